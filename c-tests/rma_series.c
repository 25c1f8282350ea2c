/* ranks: 2 3 */
/* repeat: FASTBOX_SINGLE_COPY=0 at 2 */
/* repeat: ALLOC_MEM_EVERY=2 at 3 */
/* Many puts or gets in a row are all complete when their epoch ends, and a long access whether or not its target polls. */
#include "windows.h"
#include <unistd.h>

enum { ACCESSES = 1500, PLACE = 64, INTS_IN_ALL = ACCESSES * PLACE, LONGEST = PLACE - 1 };
typedef enum { FENCE, START, LOCK, LOCK_ALL, EPOCHS } Epoch;
static int sent[INTS_IN_ALL], fetched[INTS_IN_ALL];

static void open_epoch(Epoch epoch, MPI_Win win)
{
    MPI_Group origin = group_of(1, INTS(previous_rank())), target = group_of(1, INTS(next_rank()));
    if (epoch == FENCE)
        MPI_Win_fence(0, win);
    else if (epoch == START)
        MPI_Win_post(origin, 0, win), MPI_Win_start(target, 0, win);
    else if (epoch == LOCK)
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next_rank(), 0, win);
    else
        MPI_Win_lock_all(0, win);
    MPI_Group_free(&origin), MPI_Group_free(&target);
}

static void close_epoch(Epoch epoch, MPI_Win win)
{
    if (epoch == FENCE)
        MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    else if (epoch == START)
        MPI_Win_complete(win), MPI_Win_wait(win);
    else if (epoch == LOCK)
        MPI_Win_unlock(next_rank(), win);
    else
        MPI_Win_unlock_all(win);
}

/* At first short and irregular, and then adjacent. */
static int length_of(int nth) { return nth < 1000 ? 1 + nth * nth % 7 : nth < 1200 ? LONGEST : PLACE; }

static void short_accesses(Window *window)
{
    for (Epoch epoch = FENCE; epoch < EPOCHS; epoch++) {
        for (int i = 0; i < INTS_IN_ALL; i++)
            sent[i] = i * EPOCHS + epoch, fetched[i] = -1;
        for (int gets = 0; gets < 2; gets++) {
            MPI_Barrier(MPI_COMM_WORLD);
            open_epoch(epoch, window->win);
            for (int nth = 0; nth < ACCESSES; nth++) {
                int first = nth * PLACE, count = length_of(nth);
                MPI_Aint place = at(window, next_rank(), first * sizeof(int));
                if (gets)
                    MPI_Get(fetched + first, count, MPI_INT, next_rank(), place, count, MPI_INT, window->win);
                else
                    MPI_Put(sent + first, count, MPI_INT, next_rank(), place, count, MPI_INT, window->win);
            }
            close_epoch(epoch, window->win);
        }
        for (int i = 0; i < INTS_IN_ALL; i++) {
            int own, is_covered = i % PLACE < length_of(i / PLACE);
            memcpy(&own, window->memory + i * sizeof(int), sizeof own);
            CHECK_EQ(own, is_covered ? sent[i] : 0);
            CHECK_EQ(fetched[i], is_covered ? sent[i] : -1);
        }
    }
}

static void long_accesses(Window *window)
{
    MPI_Win win = window->win;
    MPI_Aint first = at(window, 1, 0);
    for (int round = 0, count = INTS_IN_ALL; count > 4000; round++, count = count * 3 / 4) {
        if (world_rank == 1 && round % 4 == 3)
            usleep(2000);
        if (world_rank == 0) {
            for (int i = 0; i < count; i++)
                sent[i] = i + round;
            MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, win);
            MPI_Put(sent, count, MPI_INT, 1, first, count, MPI_INT, win);
            MPI_Win_flush(1, win);
            MPI_Accumulate(sent, count, MPI_INT, 1, first, count, MPI_INT, MPI_SUM, win);
            MPI_Get_accumulate(sent, count, MPI_INT, fetched, count, MPI_INT, 1, first, count, MPI_INT, MPI_SUM, win);
            MPI_Win_flush(1, win);
            for (int i = 0; i < count; i++)
                CHECK_EQ(fetched[i], 2 * sent[i]);
            MPI_Get(fetched, count, MPI_INT, 1, first, count, MPI_INT, win);
            MPI_Win_unlock(1, win);
            for (int i = 0; i < count; i++)
                CHECK_EQ(fetched[i], 3 * sent[i]);
        }
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

int main(void)
{
    start();
    ON_EACH_FLAVOR(short_accesses, sizeof sent);
    ON_EACH_FLAVOR(long_accesses, sizeof sent);
    return finish();
}
