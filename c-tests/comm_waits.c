/* ranks: 2 5 */
/* repeat: FASTBOX_EAGER_LIMIT=0 at 3 */
/* tags: fastbox one-host */
/* No rank leaves a call that makes a communicator before every member has entered it. */
#include "waits.h"

static MPI_Comm made, half, inter;
static MPI_Group all;

/* The new communicator must also work, which shows that its members agree on its context. */
#define MAKES(...) \
    for (int late = 0; late < world_size; late++) { \
        WAITS_FOR(late, __VA_ARGS__); \
        if (made != MPI_COMM_NULL) { \
            MPI_Barrier(made); \
            MPI_Comm_free(&made); \
        } \
    }

static void duplicate_and_wait(MPI_Comm comm)
{
    MPI_Request request;
    MPI_Comm_idup(comm, &made, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void from_a_communicator(MPI_Comm comm)
{
    MPI_Group local;
    MPI_Comm_group(comm, &local);
    MAKES(MPI_Comm_dup(comm, &made))
    MAKES(duplicate_and_wait(comm))
    MAKES(MPI_Comm_create(comm, local, &made))
    MAKES(MPI_Comm_create(comm, MPI_GROUP_EMPTY, &made))
    MAKES(MPI_Comm_split(comm, world_rank < 2 ? 0 : MPI_UNDEFINED, 0, &made))
    MPI_Group_free(&local);
}

static void from_the_world(void)
{
    from_a_communicator(MPI_COMM_WORLD);
    MAKES(MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &made))
    MAKES(MPI_Comm_create_group(MPI_COMM_WORLD, all, 1, &made))
#if MPI_AT_LEAST(4, 0)
    MAKES(MPI_Comm_create_from_group(all, "waits", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &made))
#endif
}

static void between_two_groups(void)
{
    int other_leader = 1 - world_rank % 2;
    MPI_Comm_split(MPI_COMM_WORLD, world_rank % 2, 0, &half);
    MAKES(MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, other_leader, 1, &made))
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, other_leader, 1, &inter);
    from_a_communicator(inter);
    MAKES(MPI_Intercomm_merge(inter, world_rank % 2, &made))
#if MPI_AT_LEAST(4, 0)
    MPI_Group local, remote;
    MPI_Comm_group(inter, &local);
    MPI_Comm_remote_group(inter, &remote);
    MAKES(MPI_Intercomm_create_from_groups(local, 0, remote, 0, "waits", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &made))
#endif
}

static void with_a_topology(void)
{
    MPI_Comm world = MPI_COMM_WORLD, grid;
    int none[1] = {0};
    MAKES(MPI_Cart_create(world, 1, INTS(1), none, 0, &made))
    MAKES(MPI_Graph_create(world, 1, none, none, 0, &made))
    MAKES(MPI_Dist_graph_create(world, 0, none, none, none, none, MPI_INFO_NULL, 0, &made))
    MAKES(MPI_Dist_graph_create_adjacent(world, 0, none, none, 0, none, none, MPI_INFO_NULL, 0, &made))
    MPI_Cart_create(world, 1, &world_size, none, 0, &grid);
    MAKES(MPI_Cart_sub(grid, none, &made))
}

int main(void)
{
    start();
    MPI_Comm_group(MPI_COMM_WORLD, &all);
    RUN(from_the_world);
    RUN(between_two_groups);
    RUN(with_a_topology);
    return finish();
}
