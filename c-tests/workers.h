/* Runs a test on several threads, each with its own duplicate of MPI_COMM_WORLD. */
#ifndef WORKERS_H
#define WORKERS_H
#include "random.h"
#include <pthread.h>

typedef struct {
    MPI_Comm comm;
    int number;
    pthread_t thread;
} Worker;

/* `work` gets a Worker. The caller is worker 0, and the only one if `threads` is 0. */
static inline void run_workers(int threads, void *(*work)(void *))
{
    Worker workers[16];
    int count = threads ? threads : 1;
    EACH(t, count)
        MPI_Comm_dup(MPI_COMM_WORLD, &workers[t].comm), workers[t].number = t;
    for (int t = 1; t < count; t++)
        CHECK(!pthread_create(&workers[t].thread, NULL, work, &workers[t]));
    work(&workers[0]);
    for (int t = 1; t < count; t++)
        pthread_join(workers[t].thread, NULL);
    EACH(t, count)
        MPI_Comm_free(&workers[t].comm);
}
#endif
