/* Checks that a collective call holds every rank until a late one has entered it. All ranks must share a clock. */
#ifndef WAITS_H
#define WAITS_H
#include "check.h"
#include <time.h>

static inline double host_time(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

/* A slow machine can hide a fault from this check, but cannot make it fail. */
#define WAITS_FOR(late, ...) \
    do { \
        MPI_Barrier(MPI_COMM_WORLD); \
        if (world_rank == (late)) \
            nanosleep(&(struct timespec){.tv_nsec = 3000000}, NULL); \
        double entered_ = host_time(); \
        __VA_ARGS__; \
        double left_ = host_time(); \
        MPI_Bcast(&entered_, 1, MPI_DOUBLE, late, MPI_COMM_WORLD); \
        if (left_ < entered_) \
            FAIL("%s did not wait for rank %d", #__VA_ARGS__, late); \
    } while (0)
#endif
