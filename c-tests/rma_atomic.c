/* ranks: 1 8 */
/* repeat: ALLOC_MEM_EVERY=1 at 3 */
/* repeat: ALLOC_MEM_EVERY=2 at 3 */
/* repeat: FASTBOX_SINGLE_COPY=0 at 2 8 */
/* repeat: FASTBOX_SHARED_WINDOWS=0 at 2 8 */
/* repeat: FASTBOX_SINGLE_COPY=1 at 2 */
/* Atomic updates of every kind and size mix on the same unaligned elements, and keep their order. */
#include "windows.h"

/* More than any route moves in one piece. */
enum { LONGS = 20000, ROUNDS = 12, SINGLES = 10 };
#define BYTES (LONGS * (MPI_Aint)sizeof(long))

static void add_by_compare_and_swap(Window *window, int target, MPI_Aint where)
{
    long seen = 0, guess;
    do {
        long next = (guess = seen) + 1;
        MPI_Compare_and_swap(&next, &guess, &seen, MPI_LONG, target, where, window->win);
        MPI_Win_flush(target, window->win);
    } while (seen != guess);
}

static void mixed_updates_reach_the_exact_total(Window *window)
{
    static long ones[LONGS], old[LONGS];
    const int hot[] = {0, LONGS / 2, LONGS - 2}, target = world_size - 1;
    MPI_Win win = window->win;
    MPI_Datatype evens;
    MPI_Request request;
    MPI_Type_vector(LONGS / 2, 1, 2, MPI_LONG, &evens);
    MPI_Type_commit(&evens);
    for (int i = 0; i < LONGS; i++)
        ones[i] = 1;

    MPI_Win_lock_all(0, win);
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Aint all = at(window, target, 0);
        switch ((round + world_rank) % 3) {
        case 0: MPI_Accumulate(ones, LONGS, MPI_LONG, target, all, LONGS, MPI_LONG, MPI_SUM, win); break;
        case 1:
            MPI_Raccumulate(ones, LONGS / 2, MPI_LONG, target, all, 1, evens, MPI_SUM, win, &request);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
            break;
        default:
            MPI_Get_accumulate(ones, LONGS, MPI_LONG, old, LONGS, MPI_LONG, target, all, LONGS, MPI_LONG,
                               MPI_SUM, win);
        }
        for (int i = 0; i < SINGLES * LENGTH(hot); i++) {
            MPI_Aint where = at(window, target, hot[i % LENGTH(hot)] * sizeof(long));
            long before;
            MPI_Accumulate(ones, 1, MPI_LONG, target, where, 1, MPI_LONG, MPI_SUM, win);
            MPI_Fetch_and_op(ones, &before, MPI_LONG, target, where, MPI_SUM, win);
            add_by_compare_and_swap(window, target, where);
            CHECK(before > 0);
        }
    }
    MPI_Win_unlock_all(win);
    MPI_Barrier(MPI_COMM_WORLD);

    MPI_Win_lock(MPI_LOCK_SHARED, world_rank, 0, win);
    for (int i = 0; i < LONGS; i++) {
        int is_hot = i == hot[0] || i == hot[1] || i == hot[2];
        long each = ROUNDS / 3 * (i % 2 ? 2 : 3) + is_hot * ROUNDS * SINGLES * 3;
        CHECK_EQ(own_long(window, i * sizeof(long)), world_rank == target ? world_size * each : 0);
    }
    MPI_Win_unlock(world_rank, win);
    MPI_Type_free(&evens);
}

static void updates_from_one_origin_keep_their_order(Window *window)
{
    static long fives[LONGS];
    long three = 3, four = 4, seen[2];
    int target = next_rank();
    MPI_Aint last = at(window, target, BYTES - sizeof(long));
    for (int i = 0; i < LONGS; i++)
        fives[i] = 5;
    MPI_Win_lock(MPI_LOCK_SHARED, target, 0, window->win);
    MPI_Accumulate(fives, LONGS, MPI_LONG, target, at(window, target, 0), LONGS, MPI_LONG, MPI_REPLACE,
                   window->win);
    MPI_Accumulate(&three, 1, MPI_LONG, target, last, 1, MPI_LONG, MPI_PROD, window->win);
    MPI_Fetch_and_op(&four, &seen[0], MPI_LONG, target, last, MPI_SUM, window->win);
    MPI_Fetch_and_op(NULL, &seen[1], MPI_LONG, target, last, MPI_NO_OP, window->win);
    MPI_Win_unlock(target, window->win);
    CHECK_ARRAY(seen, 15, 19);
}

/* The element is wider than any atomic instruction. */
static void a_wide_element_is_never_seen_half_written(Window *window)
{
    MPI_Win_lock_all(0, window->win);
    for (int i = 0; i < 300; i++) {
        long double mine[2] = {i * 100 + world_rank, i * 100 + world_rank}, seen[2];
        MPI_Fetch_and_op(mine, seen, MPI_C_LONG_DOUBLE_COMPLEX, 0, at(window, 0, 50), MPI_REPLACE,
                         window->win);
        MPI_Win_flush_local(0, window->win);
        CHECK(seen[0] == seen[1]);
    }
    MPI_Win_unlock_all(window->win);
}

int main(void)
{
    start();
    ON_EACH_FLAVOR(mixed_updates_reach_the_exact_total, BYTES);
    ON_EACH_FLAVOR(updates_from_one_origin_keep_their_order, BYTES);
    ON_EACH_FLAVOR(a_wide_element_is_never_seen_half_written, 128);
    return finish();
}
