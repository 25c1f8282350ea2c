/* Groups and communicators, seen as lists of world ranks. */
#ifndef MEMBERS_H
#define MEMBERS_H
#include "check.h"

/* The world ranks of a group as one digit each, such as "031". Frees the group. */
static inline const char *members(MPI_Group group)
{
    static char digits[11];
    MPI_Group world;
    int size;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_size(group, &size);
    CHECK(size <= 10);
    for (int rank = 0, translated; rank < size; rank++) {
        MPI_Group_translate_ranks(group, 1, &rank, world, &translated);
        digits[rank] = '0' + translated;
    }
    digits[size] = '\0';
    MPI_Group_free(&world);
    MPI_Group_free(&group);
    return digits;
}

static inline MPI_Group group_of(const char *digits)
{
    int ranks[10] = {0}, size = strlen(digits);
    MPI_Group world, group;
    for (int i = 0; i < size; i++)
        ranks[i] = digits[i] - '0';
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, size, ranks, &group);
    MPI_Group_free(&world);
    return group;
}

static inline int is_among(const char *digits) { return strchr(digits, '0' + world_rank) != NULL; }

/* Checks that `comm` has these members, and that data flows between the ranks it names; then frees it.
   `remote` is null for an intracommunicator. A rank that is no member must have MPI_COMM_NULL. */
static inline void check_and_free(MPI_Comm comm, const char *local, const char *remote)
{
    const char *peers = remote ? remote : local;
    char mine = '0' + world_rank, gathered[11] = "";
    MPI_Group group;
    int inter;
    CHECK_EQ(comm != MPI_COMM_NULL, is_among(local));
    if (comm == MPI_COMM_NULL)
        return;
    MPI_Comm_test_inter(comm, &inter);
    CHECK_EQ(inter, remote != NULL);
    CHECK_EQ(size_of(comm), strlen(local));
    CHECK_EQ(local[rank_in(comm)], mine);
    MPI_Comm_group(comm, &group);
    CHECK_TEXT(members(group), local);
    if (remote) {
        MPI_Comm_remote_group(comm, &group);
        CHECK_TEXT(members(group), remote);
    }
    MPI_Allgather(&mine, 1, MPI_CHAR, gathered, 1, MPI_CHAR, comm);
    CHECK_TEXT(gathered, peers);

    MPI_Request sends[10];
    for (int i = 0; peers[i]; i++)
        MPI_Isend(&mine, 1, MPI_CHAR, i, 0, comm, &sends[i]);
    for (int i = 0; peers[i]; i++) {
        MPI_Status status;
        MPI_Recv(gathered, 1, MPI_CHAR, MPI_ANY_SOURCE, 0, comm, &status);
        CHECK_EQ(gathered[0], peers[status.MPI_SOURCE]);
    }
    MPI_Waitall(strlen(peers), sends, MPI_STATUSES_IGNORE);
    MPI_Comm_free(&comm);
    CHECK(comm == MPI_COMM_NULL);
}
#endif
