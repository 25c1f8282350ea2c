/* ranks: 2 */
/* repeat: ALLOC_MEM_EVERY=1 at 2 */
/* repeat: FASTBOX_SINGLE_COPY=0 */
/* repeat: FASTBOX_SHARED_WINDOWS=0 */
/* flags: -pthread */
/* Threads share one passive-target epoch, and each ticket that they draw is drawn once. */
#include "windows.h"
#include <pthread.h>

enum { THREADS = 3, DRAWS = 100 };
static Window *shared;

static void *draw(void *sum)
{
    for (int i = 0; i < DRAWS; i++) {
        long one = 1, ticket;
        MPI_Fetch_and_op(&one, &ticket, MPI_LONG, 0, at(shared, 0, 0), MPI_SUM, shared->win);
        MPI_Win_flush(0, shared->win);
        *(long *)sum += ticket;
    }
    return NULL;
}

static void threads_draw_each_ticket_once(Window *window)
{
    pthread_t threads[THREADS];
    long sums[THREADS] = {0}, sum = 0, tickets = (long)world_size * THREADS * DRAWS;
    shared = window;
    MPI_Win_lock_all(0, window->win);
    for (int i = 0; i < THREADS; i++)
        CHECK_EQ(pthread_create(&threads[i], NULL, draw, &sums[i]), 0);
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        sum += sums[i];
    }
    MPI_Win_unlock_all(window->win);
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    CHECK_EQ(sum, tickets * (tickets - 1) / 2);
}

int main(void)
{
    int level;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
    start();
    CHECK_EQ(level, MPI_THREAD_MULTIPLE);
    ON_EACH_FLAVOR(threads_draw_each_ticket_once, sizeof(long));
    return finish();
}
