/* ranks: 2 */
/* Threads working on separate parents may each keep several MPI_Comm_idup calls in flight,
   mixed with duplicates of a one-rank communicator, and get distinct message spaces. */
#include "check.h"
#include <pthread.h>

enum { THREADS = 2, ROUNDS = 4, COPIES = 3 };
static struct job { int id, rank; MPI_Comm world, self; } jobs[THREADS];

static void *work(void *argument)
{
    struct job *job = argument;
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Comm copies[COPIES + 1];
        MPI_Request requests[COPIES + 1];
        int out[COPIES], got;
        for (int i = 0; i <= COPIES; i++)
            MPI_Comm_idup(i < COPIES ? job->world : job->self, &copies[i], &requests[i]);
        MPI_Waitall(COPIES + 1, requests, MPI_STATUSES_IGNORE);

        for (int i = 0; i < COPIES; i++) {
            out[i] = 100 * job->id + 10 * round + i;
            MPI_Isend(&out[i], 1, MPI_INT, 1 - job->rank, 0, copies[i], &requests[i]);
        }
        for (int i = COPIES - 1; i >= 0; i--) {
            MPI_Message message;
            MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, copies[i], &message, MPI_STATUS_IGNORE);
            MPI_Mrecv(&got, 1, MPI_INT, &message, MPI_STATUS_IGNORE);
            CHECK(got == out[i]);
        }
        MPI_Waitall(COPIES, requests, MPI_STATUSES_IGNORE);
        for (int i = 0; i <= COPIES; i++)
            MPI_Comm_free(&copies[i]);
    }
    MPI_Comm_free(&job->world);
    MPI_Comm_free(&job->self);
    return NULL;
}

int main(void)
{
    pthread_t threads[THREADS];
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    CHECK(provided == MPI_THREAD_MULTIPLE);
    int rank = start();

    for (int t = 0; t < THREADS; t++) {
        jobs[t] = (struct job){.id = t, .rank = rank};
        MPI_Comm_dup(MPI_COMM_WORLD, &jobs[t].world);
        MPI_Comm_dup(MPI_COMM_SELF, &jobs[t].self);
    }
    for (int t = 0; t < THREADS; t++)
        CHECK(pthread_create(&threads[t], NULL, work, &jobs[t]) == 0);
    for (int t = 0; t < THREADS; t++)
        pthread_join(threads[t], NULL);
    return finish();
}
