/* ranks: 5 */
/* Intracommunicator constructors give the right members and a message space of their own. */
#include "members.h"

static int compared_with_world(MPI_Comm comm)
{
    int result;
    MPI_Comm_compare(MPI_COMM_WORLD, comm, &result);
    return result;
}

static void a_duplicate_is_congruent_but_separate(void)
{
    MPI_Comm copy;
    MPI_Request request;
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    CHECK_EQ(compared_with_world(MPI_COMM_WORLD), MPI_IDENT);
    CHECK_EQ(compared_with_world(copy), MPI_CONGRUENT);
    CHECK_EQ(compared_with_world(MPI_COMM_SELF), MPI_UNEQUAL);
    MPI_Isend("?", 1, MPI_CHAR, next_rank(), 0, MPI_COMM_WORLD, &request);
    check_and_free(copy, "01234", NULL);
    MPI_Recv(&(char){0}, 1, MPI_CHAR, previous_rank(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void a_split_orders_by_key_and_then_by_rank(void)
{
    const int colours[] = {7, 1 << 30, 7, MPI_UNDEFINED, 7}, keys[] = {5, 0, -2, 0, 5};
    MPI_Comm part;
    MPI_Comm_split(MPI_COMM_WORLD, colours[world_rank], keys[world_rank], &part);
    check_and_free(part, world_rank == 1 ? "1" : "204", NULL);
    MPI_Comm_split(MPI_COMM_WORLD, 0, -world_rank, &part);
    CHECK_EQ(compared_with_world(part), MPI_SIMILAR);
    check_and_free(part, "43210", NULL);
}

static void ranks_that_share_memory_are_those_on_one_host(void)
{
    char hosts[5][MPI_MAX_PROCESSOR_NAME] = {""}, expected[6] = "";
    MPI_Comm near;
    int length;
    MPI_Get_processor_name(hosts[world_rank], &length);
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, hosts, sizeof *hosts, MPI_CHAR, MPI_COMM_WORLD);
    for (int rank = 4; rank > 0; rank--)
        if (strcmp(hosts[rank], hosts[world_rank]) == 0)
            expected[strlen(expected)] = '0' + rank;
    MPI_Comm_split_type(MPI_COMM_WORLD, world_rank ? MPI_COMM_TYPE_SHARED : MPI_UNDEFINED, -world_rank,
                        MPI_INFO_NULL, &near);
    check_and_free(near, expected, NULL);
#if MPI_AT_LEAST(4, 0)
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_hw_resource_type", "mpi_shared_memory");
    MPI_Comm_split_type(MPI_COMM_WORLD, world_rank ? MPI_COMM_TYPE_HW_GUIDED : MPI_UNDEFINED, -world_rank,
                        info, &near);
    check_and_free(near, expected, NULL);
    MPI_Info_free(&info);
#endif
}

static void disjoint_groups_are_created_in_one_call(void)
{
    const char *mine = is_among("30") ? "30" : is_among("14") ? "14" : "";
    MPI_Group group = group_of(mine);
    MPI_Comm comm;
    MPI_Comm_create(MPI_COMM_WORLD, group, &comm);
    MPI_Group_free(&group);
    check_and_free(comm, mine, NULL);
}

static void only_members_take_part_in_create_group(void)
{
    const char *const groups[] = {"420", "21", "3"};
    for (int i = 0; i < LENGTH(groups); i++) {
        MPI_Group group = group_of(groups[i]);
        MPI_Comm comm = MPI_COMM_NULL;
        if (is_among(groups[i]))
            MPI_Comm_create_group(MPI_COMM_WORLD, group, 0, &comm);
        MPI_Group_free(&group);
        check_and_free(comm, groups[i], NULL);
    }
}

/* Each rank starts its duplicates only after the one before it has returned from starting its own. */
static void nonblocking_duplicates_do_not_wait_for_others(void)
{
    MPI_Comm copies[3];
    MPI_Request requests[2];
    if (world_rank > 0)
        MPI_Recv(NULL, 0, MPI_INT, world_rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Comm_idup(MPI_COMM_WORLD, &copies[0], &requests[0]);
#if MPI_AT_LEAST(4, 0)
    MPI_Comm_idup_with_info(MPI_COMM_WORLD, MPI_INFO_NULL, &copies[1], &requests[1]);
#else
    MPI_Comm_idup(MPI_COMM_WORLD, &copies[1], &requests[1]);
#endif
    if (world_rank < 4)
        MPI_Ssend(NULL, 0, MPI_INT, world_rank + 1, 0, MPI_COMM_WORLD);
    MPI_Comm_dup(MPI_COMM_WORLD, &copies[2]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < 3; i++)
        check_and_free(copies[i], "01234", NULL);
}

static void pending_messages_outlive_their_communicator(void)
{
    MPI_Comm comm;
    MPI_Request requests[2];
    int got;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Irecv(&got, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, &requests[0]);
    MPI_Issend(&world_rank, 1, MPI_INT, next_rank(), 0, comm, &requests[1]);
    MPI_Comm_free(&comm);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    check_and_free(comm, "01234", NULL);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    CHECK_EQ(got, previous_rank());
}

static const char *name_of(MPI_Comm comm)
{
    static char name[MPI_MAX_OBJECT_NAME];
    int length;
    MPI_Comm_get_name(comm, name, &length);
    CHECK_EQ(length, strlen(name));
    return name;
}

static void names_are_local_and_cut_to_fit(void)
{
    char long_name[2 * MPI_MAX_OBJECT_NAME] = "";
    MPI_Comm comm;
    CHECK_TEXT(name_of(MPI_COMM_WORLD), "MPI_COMM_WORLD");
    CHECK_TEXT(name_of(MPI_COMM_SELF), "MPI_COMM_SELF");
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_name(comm, world_rank ? " solver" : "writer");
    CHECK_TEXT(name_of(comm), world_rank ? " solver" : "writer");
    memset(long_name, 'n', sizeof long_name - 1);
    MPI_Comm_set_name(comm, long_name);
    CHECK_EQ(strlen(name_of(comm)), MPI_MAX_OBJECT_NAME - 1);
    MPI_Comm_free(&comm);
}

static void check_hint(MPI_Comm comm, const char *key)
{
    char value[16];
    int found;
    MPI_Info info;
    MPI_Comm_get_info(comm, &info);
    MPI_Info_get(info, key, sizeof value - 1, value, &found);
    CHECK(found);
    CHECK_TEXT(value, "true");
    MPI_Info_free(&info);
}

static void standard_hints_are_kept(void)
{
    MPI_Comm comm;
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_assert_no_any_tag", "true");
    MPI_Comm_dup_with_info(MPI_COMM_WORLD, info, &comm);
    check_hint(comm, "mpi_assert_no_any_tag");
    MPI_Info_set(info, "mpi_assert_allow_overtaking", "true");
    MPI_Comm_set_info(comm, info);
    check_hint(comm, "mpi_assert_allow_overtaking");
    MPI_Info_free(&info);
    check_and_free(comm, "01234", NULL);
}

static void a_launched_job_has_no_parent_and_may_disconnect(void)
{
    MPI_Comm comm;
    MPI_Comm_get_parent(&comm);
    CHECK(comm == MPI_COMM_NULL);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_disconnect(&comm);
    CHECK(comm == MPI_COMM_NULL);
}

int main(void)
{
    start();
    RUN(a_duplicate_is_congruent_but_separate);
    RUN(a_split_orders_by_key_and_then_by_rank);
    RUN(ranks_that_share_memory_are_those_on_one_host);
    RUN(disjoint_groups_are_created_in_one_call);
    RUN(only_members_take_part_in_create_group);
    RUN(nonblocking_duplicates_do_not_wait_for_others);
    RUN(pending_messages_outlive_their_communicator);
    RUN(names_are_local_and_cut_to_fit);
    RUN(standard_hints_are_kept);
    RUN(a_launched_job_has_no_parent_and_may_disconnect);
    return finish();
}
