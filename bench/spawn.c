/* Spawns 4 workers, counts them and disconnects, as many times as its argument says. Prints the median milliseconds of
   a round, and then this process's resident KiB and descriptors, after a tenth of the rounds and after all. */
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { WORKERS = 4 };

static void count_and_disconnect(MPI_Comm others, int expected)
{
    int one = 1, count;
    MPI_Allreduce(&one, &count, 1, MPI_INT, MPI_SUM, others);
    if (count != expected)
        MPI_Abort(MPI_COMM_WORLD, 1);
    MPI_Comm_disconnect(&others);
}

static void measure(long *use)
{
    FILE *status = fopen("/proc/self/statm", "r");
    if (!status || fscanf(status, "%*d %ld", &use[0]) != 1)
        MPI_Abort(MPI_COMM_WORLD, 1);
    fclose(status);
    use[0] *= sysconf(_SC_PAGESIZE) / 1024;
    for (int descriptor = 0; descriptor < 16384; descriptor++)
        use[1] += fcntl(descriptor, F_GETFD) != -1;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv)
{
    MPI_Comm others;
    MPI_Init(&argc, &argv);
    MPI_Comm_get_parent(&others);
    if (others != MPI_COMM_NULL) {
        count_and_disconnect(others, 1);
        return MPI_Finalize();
    }
    int rounds = atoi(argv[1]);
    double times[rounds];
    long early[2] = {0}, late[2] = {0};
    for (int round = 0; round < rounds; round++)
        times[round] = MPI_Wtime();
    for (int round = 0; round < rounds; round++) {
        double start = MPI_Wtime();
        MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, WORKERS, MPI_INFO_NULL, 0, MPI_COMM_SELF, &others, MPI_ERRCODES_IGNORE);
        count_and_disconnect(others, WORKERS);
        times[round] = MPI_Wtime() - start;
        if (round == rounds / 10)
            measure(early);
    }
    measure(late);
    qsort(times, rounds, sizeof *times, ascending);
    printf("%.2f %ld %ld %ld %ld\n", 1e3 * times[rounds / 2], early[0], late[0], early[1], late[1]);
    return MPI_Finalize();
}
