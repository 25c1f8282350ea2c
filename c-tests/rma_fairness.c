/* ranks: 4 */
/* repeat: FASTBOX_SHARED_WINDOWS=0 */
/* tags: fastbox */
/* No waiter for a lock starves, and giving it its turn deadlocks nobody. */
#include "windows.h"
#include <unistd.h>

typedef enum { READ, WRITE, ALL, WAYS } Way;

/* Turns that one rank may take while another waits for a single one. It is far more than any needs. */
enum { MOST_TURNS = 5000 };

static MPI_Win win;

/* Returns with the lock on `target` held, also where locks are taken on first use. */
static void take(Way way, int target)
{
    char byte;
    way == ALL ? MPI_Win_lock_all(0, win)
               : MPI_Win_lock(way == READ ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE, target, 0, win);
    MPI_Get(&byte, 1, MPI_CHAR, target, 0, 1, MPI_CHAR, win);
    MPI_Win_flush(target, win);
}

static void give(Way way, int target) { way == ALL ? MPI_Win_unlock_all(win) : MPI_Win_unlock(target, win); }

static void tell(int rank) { MPI_Send(NULL, 0, MPI_INT, rank, 0, MPI_COMM_WORLD); }
static void hear(int rank) { MPI_Recv(NULL, 0, MPI_INT, rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); }

/* The others hold the lock nearly all the time, and overlap, until rank 0 has had it. */
static void rank_0_gets_in(Way waiter, Way others, int spread)
{
    int target = spread ? world_rank : 1, done = 0;
    MPI_Request served;
    name_case("way %d among way %d, spread %d", waiter, others, spread);
    if (world_rank == 0) {
        for (int rank = 1; rank < world_size; rank++)
            hear(rank);
        take(waiter, 1);
        give(waiter, 1);
    }
    MPI_Ibarrier(MPI_COMM_WORLD, &served);
    for (int turn = 0; world_rank != 0 && !done; turn++) {
        CHECK(turn < MOST_TURNS);
        take(others, target);
        if (turn == 0)
            tell(0);
        usleep(2000 + 700 * world_rank);
        MPI_Test(&served, &done, MPI_STATUS_IGNORE);
        give(others, target);
    }
    MPI_Wait(&served, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void nobody_starves(void)
{
    for (Way waiter = READ; waiter < WAYS; waiter++)
        for (Way others = READ; others < WAYS; others++)
            rank_0_gets_in(waiter, others, 0);
    rank_0_gets_in(ALL, WRITE, 1);
}

/* Rank 0 keeps shared locks until rank 1 has had many, while ranks 2 and 3 wait for exclusive ones. */
static void readers_pass_a_writer_that_waits_for_them(void)
{
    for (Way way = READ; way < WAYS; way += ALL) {
        if (world_rank == 0) {
            MPI_Win_lock(MPI_LOCK_SHARED, 2, 0, win);
            MPI_Win_lock(MPI_LOCK_SHARED, 3, 0, win);
        }
        MPI_Barrier(MPI_COMM_WORLD);
        if (world_rank == 0) {
            hear(1);
            MPI_Win_unlock(2, win);
            MPI_Win_unlock(3, win);
        } else if (world_rank == 1) {
            usleep(20000);
            for (int turn = 0; turn < 200; turn++) {
                take(way, 2 + turn % 2);
                give(way, 2 + turn % 2);
            }
            tell(0);
        } else {
            take(WRITE, world_rank);
            give(WRITE, world_rank);
        }
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

int main(void)
{
    char *base;
    start();
    MPI_Win_allocate(1, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win);
    RUN(nobody_starves);
    RUN(readers_pass_a_writer_that_waits_for_them);
    MPI_Win_free(&win);
    return finish();
}
