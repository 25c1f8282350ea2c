/* Prints each message size and its one-way time in microseconds between ranks 0 and 1: the median over
   batches of round trips. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BATCHES = 21, LONGEST = 4 << 20 };

static int ascending(const void *first, const void *second)
{
    double difference = *(const double *)first - *(const double *)second;
    return (difference > 0) - (difference < 0);
}

static double time_batch(int rank, char *data, int bytes)
{
    int trips = 2 + (2 << 20) / (bytes + (8 << 10));
    double begin = MPI_Wtime();
    for (int turn = 0; turn < 2 * trips; turn++) {
        if (turn % 2 == rank)
            MPI_Send(data, bytes, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD);
        else
            MPI_Recv(data, bytes, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    return (MPI_Wtime() - begin) / (2 * trips) * 1e6;
}

int main(void)
{
    static const int sizes[] = {8, 1 << 10, 16 << 10, 64 << 10, 128 << 10, 1 << 20, LONGEST};
    char *data = malloc(LONGEST);
    int rank;
    memset(data, 1, LONGEST);
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (size_t size = 0; size < sizeof sizes / sizeof *sizes; size++) {
        double times[BATCHES];
        for (int batch = 0; batch < BATCHES; batch++)
            times[batch] = time_batch(rank, data, sizes[size]);
        qsort(times, BATCHES, sizeof *times, ascending);
        if (rank == 0)
            printf("%d %.3f\n", sizes[size], times[BATCHES / 2]);
    }
    free(data);
    return MPI_Finalize();
}
