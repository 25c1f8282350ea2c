/* ranks: 1 3 */
/* tags: fastbox one-host */
/* Where the standard leaves a choice, and Open MPI and MPICH make the same one. See docs/manual/choices.md. */
#include "waits.h"
#include <limits.h>

#define WORLD MPI_COMM_WORLD

static void call_empty_collectives(void)
{
    int *none = allocate(world_size, sizeof *none), in, out = 0;
    for (int root = 0; root < world_size; root++) {
        CHECK_ERROR(MPI_Bcast(&out, 0, MPI_INT, root, WORLD), MPI_SUCCESS);
        CHECK_ERROR(MPI_Reduce(&out, &in, 0, MPI_INT, MPI_SUM, root, WORLD), MPI_SUCCESS);
        CHECK_ERROR(MPI_Gather(&out, 0, MPI_INT, &in, 0, MPI_INT, root, WORLD), MPI_SUCCESS);
        CHECK_ERROR(MPI_Scatter(&out, 0, MPI_INT, &in, 0, MPI_INT, root, WORLD), MPI_SUCCESS);
    }
    CHECK_ERROR(MPI_Allgather(&out, 0, MPI_INT, &in, 0, MPI_INT, WORLD), MPI_SUCCESS);
    CHECK_ERROR(MPI_Allgatherv(&out, 0, MPI_INT, &in, none, none, MPI_INT, WORLD), MPI_SUCCESS);
    CHECK_ERROR(MPI_Alltoall(&out, 0, MPI_INT, &in, 0, MPI_INT, WORLD), MPI_SUCCESS);
    CHECK_ERROR(MPI_Reduce_scatter(&out, &in, none, MPI_INT, MPI_SUM, WORLD), MPI_SUCCESS);
    CHECK_ERROR(MPI_Reduce_scatter_block(&out, &in, 0, MPI_INT, MPI_SUM, WORLD), MPI_SUCCESS);
    CHECK_ERROR(MPI_Scan(&out, &in, 0, MPI_INT, MPI_SUM, WORLD), MPI_SUCCESS);
    CHECK_ERROR(MPI_Exscan(&out, &in, 0, MPI_INT, MPI_SUM, WORLD), MPI_SUCCESS);
    CHECK_ERROR(MPI_Bcast(&out, 0, MPI_INT, world_size, WORLD), MPI_ERR_ROOT);
    free(none);
}

/* Often enough for the communicator to change to its shared-memory algorithms. */
static void an_empty_collective_involves_no_other_rank(void)
{
    for (int round = 0; round < 50; round++) {
        int ranks = 1;
        if (round % world_size == world_rank)
            call_empty_collectives();
        MPI_Allreduce(MPI_IN_PLACE, &ranks, 1, MPI_INT, MPI_SUM, WORLD);
        CHECK_EQ(ranks, world_size);
    }
}

static void start_waits_for_the_post_on_a_shared_window(void)
{
    int *mine, *theirs, unit;
    MPI_Aint size;
    MPI_Group all;
    MPI_Win win;
    MPI_Comm_group(WORLD, &all);
    MPI_Win_allocate_shared(sizeof *mine, sizeof *mine, MPI_INFO_NULL, WORLD, &mine, &win);
    for (int late = 0; late < world_size; late++) {
        MPI_Win_shared_query(win, late, &size, &unit, &theirs);
        WAITS_FOR(late, *mine = 100 + late; MPI_Win_post(all, 0, win); MPI_Win_start(all, 0, win));
        CHECK_EQ(*theirs, 100 + late);
        MPI_Win_complete(win);
        MPI_Win_wait(win);
    }
    MPI_Win_free(&win);
    MPI_Group_free(&all);
}

static void windows_and_files_synchronise(void)
{
    int late = world_size - 1;
    MPI_File file;
    MPI_Win win;
    WAITS_FOR(late, MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &win));
    WAITS_FOR(late, MPI_Win_fence(MPI_MODE_NOPRECEDE | MPI_MODE_NOSUCCEED, win));
    WAITS_FOR(late, MPI_Win_free(&win));
    WAITS_FOR(late, MPI_File_open(WORLD, "waits", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file));
    WAITS_FOR(late, MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL));
    WAITS_FOR(late, MPI_File_set_size(file, 64));
    WAITS_FOR(late, MPI_File_seek_shared(file, 0, MPI_SEEK_SET));
    WAITS_FOR(late, MPI_File_close(&file));
}

static void a_communicator_has_one_group_handle(void)
{
    MPI_Group first, second;
    MPI_Comm comm;
    int size;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_group(comm, &first);
    MPI_Group_free(&first);
    MPI_Comm_group(comm, &first);
    MPI_Comm_group(comm, &second);
    CHECK(first == second);
    MPI_Group_free(&first);
    MPI_Comm_free(&comm);
    CHECK_ERROR(MPI_Group_size(second, &size), MPI_SUCCESS);
    CHECK_EQ(size, world_size);
    CHECK_ERROR(MPI_Group_free(&second), MPI_SUCCESS);
}

static void an_adjacent_graph_may_have_null_neighbours(void)
{
    int sources[] = {MPI_PROC_NULL, previous_rank()}, destinations[] = {next_rank(), MPI_PROC_NULL};
    int weights[] = {1, 1}, got[] = {-1, -1};
    MPI_Comm ring;
    CHECK_ERROR(
        MPI_Dist_graph_create_adjacent(WORLD, 2, sources, weights, 2, destinations, weights, MPI_INFO_NULL, 0, &ring),
        MPI_SUCCESS);
    MPI_Neighbor_alltoall(INTS(world_rank, 99), 1, MPI_INT, got, 1, MPI_INT, ring);
    CHECK_ARRAY(got, -1, previous_rank());
    MPI_Dist_graph_neighbors(ring, 2, got, weights, 2, sources, weights);
    CHECK_ARRAY(got, MPI_PROC_NULL, previous_rank());
    CHECK_ARRAY(sources, next_rank(), MPI_PROC_NULL);
    MPI_Comm_free(&ring);
    CHECK_ERROR(
        MPI_Dist_graph_create(WORLD, 1, &world_rank, INTS(2), destinations, weights, MPI_INFO_NULL, 0, &ring),
        MPI_ERR_RANK);
}

static void cart_get_fills_as_many_axes_as_fit(void)
{
    int dims[] = {-1, -1}, periods[] = {-1, -1}, coords[] = {-1, -1};
    MPI_Comm grid;
    MPI_Cart_create(WORLD, 2, INTS(world_size, 1), INTS(1, 0), 0, &grid);
    CHECK_ERROR(MPI_Cart_get(grid, 1, dims, periods, coords), MPI_SUCCESS);
    CHECK_ARRAY(dims, world_size, -1);
    CHECK_ARRAY(periods, 1, -1);
    CHECK_ARRAY(coords, world_rank, -1);
    MPI_Comm_free(&grid);
}

static void a_packed_size_that_does_not_fit_is_undefined(void)
{
    int size;
    CHECK_ERROR(MPI_Pack_size(INT_MAX, MPI_INT, WORLD, &size), MPI_SUCCESS);
    CHECK_EQ(size, MPI_UNDEFINED);
}

static void negative_sizes_are_bad_arguments(void)
{
    int position = 0, packed;
    MPI_Comm grid;
    CHECK_ERROR(MPI_Cart_create(WORLD, -1, INTS(1), INTS(0), 0, &grid), MPI_ERR_ARG);
    CHECK_ERROR(MPI_Pack(&world_rank, 1, MPI_INT, &packed, -1, &position, WORLD), MPI_ERR_ARG);
}

int main(void)
{
    start();
    return_errors();
    RUN(an_empty_collective_involves_no_other_rank);
    RUN(start_waits_for_the_post_on_a_shared_window);
    RUN(windows_and_files_synchronise);
    RUN(a_communicator_has_one_group_handle);
    RUN(an_adjacent_graph_may_have_null_neighbours);
    RUN(cart_get_fills_as_many_axes_as_fit);
    RUN(a_packed_size_that_does_not_fit_is_undefined);
    RUN(negative_sizes_are_bad_arguments);
    /* MPI_Finalize must end the job although no other rank joins this broadcast. */
    MPI_Barrier(WORLD);
    if (world_rank == 0)
        MPI_Bcast(&world_size, 1, MPI_INT, 0, WORLD);
    MPI_Finalize();
    if (world_rank == 0)
        puts("ok");
    return 0;
}
