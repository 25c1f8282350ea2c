/* For each use of many requests or objects, prints the CPU time for each item with a few and with ten times as
   many, and the ratio of the totals. See ./scale. */
#include "crowds.h"
#include <time.h>

enum { RUNS = 3 };

static double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

static int ascending(const void *a, const void *b)
{
    return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b);
}

/* The median nanoseconds for each item, on the slower rank. */
static double cost(void (*use)(int), int n)
{
    double costs[RUNS];
    for (int run = 0; run < RUNS; run++) {
        prepare_crowd(n);
        double began = cpu_seconds();
        use(n);
        costs[run] = (cpu_seconds() - began) / n * 1e9;
    }
    MPI_Allreduce(MPI_IN_PLACE, costs, RUNS, MPI_DOUBLE, MPI_MAX, WORLD);
    qsort(costs, RUNS, sizeof *costs, ascending);
    return costs[RUNS / 2];
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    start();
    for (int i = 0, n = atoi(argv[1]); i < LENGTH(crowds); i++) {
        double few = cost(crowds[i].use, n), many = cost(crowds[i].use, 10 * n);
        if (world_rank == 0)
            printf("%s %.0f %.0f %.1f\n", crowds[i].name, few, many, 10 * many / few);
        fflush(stdout);
    }
    return MPI_Finalize();
}
