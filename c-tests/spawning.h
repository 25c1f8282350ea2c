/* For tests that spawn copies of themselves. A copy gets the name of its part as its first argument. */
#ifndef SPAWNING_H
#define SPAWNING_H
#include "check.h"

static char *own_program;

struct part {
    const char *name;
    void (*play)(MPI_Comm parent, char **arguments);
};
#define PART(function) {#function, function}

/* Starts MPI. A spawned copy plays its part and exits. */
static inline void start_or_play(char **argv, const struct part *parts, int count)
{
    MPI_Comm parent;
    own_program = argv[0];
    start();
    MPI_Comm_get_parent(&parent);
    if (parent == MPI_COMM_NULL)
        return;
    int found = 0;
    while (found < count && strcmp(parts[found].name, argv[1]) != 0)
        found++;
    CHECK(found < count);
    parts[found].play(parent, argv + 2);
    exit(MPI_Finalize());
}

static inline MPI_Comm spawn(const char *part, int copies, MPI_Comm comm)
{
    MPI_Comm children;
    char *arguments[] = {(char *)part, NULL};
    MPI_Comm_spawn(own_program, arguments, copies, MPI_INFO_NULL, size_of(comm) - 1, comm, &children,
                   MPI_ERRCODES_IGNORE);
    return children;
}

static inline int remote_size_of(MPI_Comm comm)
{
    int size;
    MPI_Comm_remote_size(comm, &size);
    return size;
}

/* Every process of an intracommunicator, or of the other group, is there to be counted. */
static inline void check_all_answer(MPI_Comm comm)
{
    int is_inter, one = 1, count = 0;
    MPI_Comm_test_inter(comm, &is_inter);
    MPI_Allreduce(&one, &count, 1, MPI_INT, MPI_SUM, comm);
    CHECK_EQ(count, is_inter ? remote_size_of(comm) : size_of(comm));
}

static inline void check_and_disconnect(MPI_Comm *comm)
{
    check_all_answer(*comm);
    MPI_Comm_disconnect(comm);
    CHECK(*comm == MPI_COMM_NULL);
}

static inline MPI_Info info_with(const char *key, const char *value)
{
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, key, value);
    return info;
}
#endif
