/* Prints the time in microseconds of each operation that the arguments name, at each size from 8 bytes to 4 MiB.
   Collectives use all ranks. The others use the first and the last, while the rest sleep. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BATCHES = 5, LONGEST = 4 << 20 };
static const double BATCH_SECONDS = 0.005;

static MPI_Comm comm;
static MPI_Win window;
static int rank;
static char *sent, *received;

static void pingpong(int bytes)
{
    for (int turn = 0; turn < 2; turn++) {
        if (turn == rank)
            MPI_Send(sent, bytes, MPI_BYTE, 1 - rank, 0, comm);
        else
            MPI_Recv(received, bytes, MPI_BYTE, 1 - rank, 0, comm, MPI_STATUS_IGNORE);
    }
}

static void allreduce(int bytes) { MPI_Allreduce(sent, received, bytes / 8, MPI_DOUBLE, MPI_SUM, comm); }
static void bcast(int bytes) { MPI_Bcast(received, bytes, MPI_BYTE, 0, comm); }
static void alltoall(int bytes) { MPI_Alltoall(sent, bytes, MPI_BYTE, received, bytes, MPI_BYTE, comm); }

static void put(int bytes)
{
    if (rank == 0) {
        MPI_Put(sent, bytes, MPI_BYTE, 1, 0, bytes, MPI_BYTE, window);
        MPI_Win_flush(1, window);
    }
}

static void get(int bytes)
{
    if (rank == 0) {
        MPI_Get(received, bytes, MPI_BYTE, 1, 0, bytes, MPI_BYTE, window);
        MPI_Win_flush(1, window);
    }
}

static const struct operation {
    const char *name;
    void (*run)(int bytes);
    int is_collective, uses_window, transfers;
} operations[] = {
    {"pingpong", pingpong, 0, 0, 2}, {"allreduce", allreduce, 1, 0, 1},
    {"bcast", bcast, 1, 0, 1},       {"alltoall", alltoall, 1, 0, 1},
    {"put", put, 0, 1, 1},           {"get", get, 0, 1, 1},
};

static int ascending(const void *first, const void *second)
{
    double difference = *(const double *)first - *(const double *)second;
    return (difference > 0) - (difference < 0);
}

/* The slowest rank's seconds for each run. The reduction also starts the next batch together. */
static double time_batch(const struct operation *operation, int bytes, int runs)
{
    double begin = MPI_Wtime();
    for (int run = 0; run < runs; run++)
        operation->run(bytes);
    double seconds = (MPI_Wtime() - begin) / runs;
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, comm);
    return seconds;
}

static void measure(const struct operation *operation)
{
    MPI_Comm_rank(comm, &rank);
    if (operation->uses_window) {
        char *base;
        MPI_Win_allocate(LONGEST, 1, MPI_INFO_NULL, comm, &base, &window);
        memset(base, 0, LONGEST);
        MPI_Win_lock_all(0, window);
    }
    time_batch(operation, LONGEST, 2);
    for (int bytes = 8; bytes <= LONGEST; bytes *= 2) {
        double times[BATCHES];
        int runs = 1 + BATCH_SECONDS / (time_batch(operation, bytes, 2) + 5e-6);
        for (int batch = 0; batch < BATCHES; batch++)
            times[batch] = time_batch(operation, bytes, runs);
        qsort(times, BATCHES, sizeof *times, ascending);
        if (rank == 0)
            printf("%s %d %.3f\n", operation->name, bytes, times[BATCHES / 2] / operation->transfers * 1e6);
    }
    if (operation->uses_window) {
        MPI_Win_unlock_all(window);
        MPI_Win_free(&window);
    }
}

/* Waits without taking a core from the ranks that work. */
static void meet(void)
{
    MPI_Request request;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE), !done;)
        usleep(20000);
}

int main(int argc, char **argv)
{
    int world_rank, size;
    MPI_Comm pair;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_split(MPI_COMM_WORLD, world_rank == 0 || world_rank == size - 1 ? 0 : MPI_UNDEFINED, 0, &pair);
    size_t room = (size_t)size * LONGEST;
    sent = malloc(room), received = malloc(room);
    for (size_t at = 0; at < room / 8; at++)
        ((double *)sent)[at] = ((double *)received)[at] = 1;
    for (int argument = 1; argument < argc; argument++) {
        const struct operation *operation = operations;
        while (strcmp(operation->name, argv[argument]) != 0) {
            if (++operation == operations + sizeof operations / sizeof *operations) {
                fprintf(stderr, "There is no operation named %s.\n", argv[argument]);
                MPI_Abort(MPI_COMM_WORLD, 2);
            }
        }
        comm = operation->is_collective ? MPI_COMM_WORLD : pair;
        if (comm != MPI_COMM_NULL)
            measure(operation);
        meet();
    }
    free(sent);
    free(received);
    return MPI_Finalize();
}
