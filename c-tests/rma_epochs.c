/* ranks: 1 2 5 */
/* repeat: ALLOC_MEM_EVERY=1 at 3 */
/* repeat: FASTBOX_SINGLE_COPY=0 at 3 */
/* repeat: FASTBOX_SHARED_WINDOWS=0 at 2 5 */
/* Each kind of epoch orders accesses as the standard says, and passive ones need nothing of the target. */
#include "windows.h"
#include <unistd.h>

enum { ROUNDS = 40 };

static void put_long(Window *window, const long *value, int rank, MPI_Aint offset)
{
    MPI_Put(value, 1, MPI_LONG, rank, at(window, rank, offset), 1, MPI_LONG, window->win);
}

static long get_long(Window *window, int rank)
{
    long value;
    MPI_Get(&value, 1, MPI_LONG, rank, at(window, rank, 0), 1, MPI_LONG, window->win);
    MPI_Win_flush(rank, window->win);
    return value;
}

static void fences_separate_rounds(Window *window)
{
    for (long round = 1; round <= ROUNDS; round++) {
        MPI_Win_fence(MPI_MODE_NOPRECEDE, window->win);
        put_long(window, &round, next_rank(), 0);
        MPI_Win_fence(MPI_MODE_NOSTORE | MPI_MODE_NOPUT | MPI_MODE_NOSUCCEED, window->win);
        CHECK_EQ(own_long(window, 0), round);
    }
}

/* Every rank writes to its own slot in all the others. */
static void accesses_wait_for_the_post(Window *window)
{
    MPI_Group all;
    MPI_Win_get_group(window->win, &all);
    for (long round = 1; round <= ROUNDS; round++) {
        int done = 0;
        if (round == 2 && world_rank == 0)
            usleep(10000);
        for (int rank = 0; rank < world_size; rank++)
            CHECK_EQ(own_long(window, rank * sizeof(long)), round - 1);
        MPI_Win_post(all, 0, window->win);
        MPI_Win_start(all, 0, window->win);
        for (int rank = 0; rank < world_size; rank++)
            put_long(window, &round, rank, world_rank * sizeof(long));
        if (round == 3 && world_rank == 0)
            usleep(10000);
        MPI_Win_complete(window->win);
        while (round % 2 == 0 && !done)
            MPI_Win_test(window->win, &done);
        if (!done)
            MPI_Win_wait(window->win);
    }
    MPI_Group_free(&all);
}

static void epochs_may_be_empty(Window *window)
{
    MPI_Group next = group_of(1, INTS(next_rank())), previous = group_of(1, INTS(previous_rank()));
    for (int round = 0; round < 6; round++) {
        int assertion = round % 2 ? MPI_MODE_NOCHECK : 0;
        MPI_Win_post(round % 3 ? previous : MPI_GROUP_EMPTY, assertion, window->win);
        if (assertion)
            MPI_Barrier(MPI_COMM_WORLD);
        MPI_Win_start(round % 3 ? next : MPI_GROUP_EMPTY, assertion, window->win);
        CHECK_EQ(MPI_Put(&round, 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT, window->win), MPI_SUCCESS);
        MPI_Win_complete(window->win);
        MPI_Win_wait(window->win);
    }
    MPI_Group_free(&next);
    MPI_Group_free(&previous);
}

/* Writers add 1 twice without atomics, so a reader that overlaps one sees an odd number. */
static void exclusive_locks_keep_all_others_out(Window *window)
{
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window->win);
        for (int half = 0; half < 2; half++) {
            long next = get_long(window, 0) + 1;
            put_long(window, &next, 0, 0);
            MPI_Win_flush(0, window->win);
            if (round == 1 && half == 0)
                usleep(4000);
        }
        MPI_Win_unlock(0, window->win);
        round % 2 ? MPI_Win_lock_all(0, window->win) : MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window->win);
        CHECK(get_long(window, 0) % 2 == 0);
        round % 2 ? MPI_Win_unlock_all(window->win) : MPI_Win_unlock(0, window->win);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_lock(MPI_LOCK_SHARED, 0, MPI_MODE_NOCHECK, window->win);
    CHECK_EQ(get_long(window, 0), 2 * ROUNDS * world_size);
    MPI_Win_unlock(0, window->win);
}

static void polling_under_a_lock_lets_the_writer_in(Window *window)
{
    long seen = 0, one = 1;
    while (!seen) {
        int writes = world_rank == world_size - 1;
        MPI_Win_lock(writes || world_rank % 2 ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, 0, 0, window->win);
        if (writes) {
            put_long(window, &one, 0, 0);
            MPI_Win_flush(0, window->win);
        }
        seen = get_long(window, 0);
        MPI_Win_unlock(0, window->win);
    }
}

/* The other ranks make no MPI call until rank 0 has finished one epoch on each, and begun the next. */
static void a_target_outside_mpi_is_reached(Window *window)
{
    char flag = 1;
    long five = 5, old = -1;
    for (int rank = 1; world_rank == 0 && rank < world_size; rank++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, window->win);
        MPI_Fetch_and_op(&five, &old, MPI_LONG, rank, at(window, rank, 0), MPI_SUM, window->win);
        MPI_Win_unlock(rank, window->win);
        CHECK_EQ(old, 0);
        MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, window->win);
        MPI_Put(&flag, 1, MPI_CHAR, rank, at(window, rank, sizeof(long)), 1, MPI_CHAR, window->win);
        MPI_Win_unlock(rank, window->win);
    }
    if (world_rank == 0)
        return;
    while (!*(volatile char *)(window->memory + sizeof(long)))
        usleep(500);
    MPI_Win_lock(MPI_LOCK_SHARED, world_rank, 0, window->win);
    MPI_Win_sync(window->win);
    CHECK_EQ(own_long(window, 0), 5);
    MPI_Win_unlock(world_rank, window->win);
}

/* A rank that polls through the window must still take in a message that its peer waits to be rid of. */
static void polling_makes_progress(Window *window)
{
    long one = 1, received;
    MPI_Request request;
    MPI_Win_lock_all(MPI_MODE_NOCHECK, window->win);
    if (world_rank == 0) {
        MPI_Irecv(&received, 1, MPI_LONG, world_size - 1, 0, MPI_COMM_WORLD, &request);
    }
    if (world_rank == world_size - 1) {
        MPI_Ssend(&one, 1, MPI_LONG, 0, 0, MPI_COMM_WORLD);
        put_long(window, &one, 0, 0);
        MPI_Win_flush(0, window->win);
    }
    if (world_rank == 0) {
        while (own_long(window, 0) != 1)
            MPI_Win_sync(window->win);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Win_unlock_all(window->win);
}

int main(void)
{
    start();
    MPI_Aint bytes = (world_size + 1) * sizeof(long);
    ON_EACH_FLAVOR(fences_separate_rounds, bytes);
    ON_EACH_FLAVOR(accesses_wait_for_the_post, bytes);
    ON_EACH_FLAVOR(epochs_may_be_empty, bytes);
    ON_EACH_FLAVOR(exclusive_locks_keep_all_others_out, bytes);
    ON_EACH_FLAVOR(polling_under_a_lock_lets_the_writer_in, bytes);
    ON_EACH_FLAVOR(a_target_outside_mpi_is_reached, bytes);
    ON_EACH_FLAVOR(polling_makes_progress, bytes);
    return finish();
}
