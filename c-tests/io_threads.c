/* ranks: 1 2 */
/* repeat: FASTBOX_SHARED_COLLECTIVES=0 at 2 */
/* flags: -pthread */
/* Threads that share a file handle neither undo each other's strided writes nor get the same shared offset. */
#include "files.h"
#include <pthread.h>

enum { THREADS = 3, ROUNDS = 200, LONGEST = 2 * THREADS * ROUNDS };

static MPI_File strided, logged;

/* Each write covers its own two elements, and has other writers' elements between them. */
static void *write_own_places(void *thread)
{
    for (int round = 0; round < ROUNDS; round++) {
        int place = round * THREADS + (int)(intptr_t)thread, values[] = {place * world_size + world_rank, -1};
        MPI_File_write_at(strided, 2 * place, values, 2, MPI_INT, MPI_STATUS_IGNORE);
        MPI_File_write_shared(logged, values, 1, MPI_INT, MPI_STATUS_IGNORE);
    }
    return NULL;
}

int main(void)
{
    static int all[2 * LONGEST], seen[LONGEST];
    pthread_t threads[THREADS];
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    CHECK_EQ(provided, MPI_THREAD_MULTIPLE);
    start();
    strided = scratch_file("strided", 0), logged = scratch_file("logged", 0);
    interleave(strided, 0, 1, MPI_INT);
    for (intptr_t i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, write_own_places, (void *)i) == 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    MPI_File_close(&strided), MPI_File_close(&logged);
    MPI_Barrier(MPI_COMM_WORLD);

    int total = THREADS * ROUNDS * world_size;
    CHECK_EQ(load_file("strided", all, sizeof all), 2 * total * sizeof(int));
    for (int value = 0; value < total; value++) {
        int at = value / world_size * 2 * world_size + value % world_size;
        CHECK(all[at] == value && all[at + world_size] == -1);
    }
    CHECK_EQ(load_file("logged", all, sizeof all), total * sizeof(int));
    for (int i = 0; i < total; i++)
        CHECK(all[i] >= 0 && all[i] < total && seen[all[i]]++ == 0);
    return finish();
}
