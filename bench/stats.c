/* Prints the nanoseconds for each call in a few loops that do nothing but call MPI. bench/stats.py runs it. */
#include <mpi.h>
#include <stdio.h>

/* Few enough that a trace of them all stays within its default limit. */
enum { ROUNDS = 20000 };

static int rank;
static double out, in;
static MPI_Win window;

static void exchange_with_self(void)
{
    MPI_Request requests[2];
    MPI_Irecv(&in, 1, MPI_DOUBLE, rank, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(&out, 1, MPI_DOUBLE, rank, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void ping_pong(void)
{
    if (rank == 0)
        MPI_Send(&out, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
    MPI_Recv(&in, 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 1)
        MPI_Send(&out, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
}

static void allreduce(void)
{
    MPI_Allreduce(&out, &in, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static void put(void)
{
    MPI_Put(&out, 1, MPI_DOUBLE, 1 - rank, 0, 1, MPI_DOUBLE, window);
}

static void probe(void)
{
    int found;
    MPI_Iprobe(1 - rank, 1, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
}

/* `calls` is the number that a round takes one after the other. */
static void measure(const char *name, void (*round)(void), int calls)
{
    double began = 0;
    for (int count = -ROUNDS / 4; count < ROUNDS; count++) {
        if (count == 0) {
            MPI_Barrier(MPI_COMM_WORLD);
            began = MPI_Wtime();
        }
        round();
    }
    if (rank == 0)
        printf("%s\t%.1f\n", name, 1e9 * (MPI_Wtime() - began) / ROUNDS / calls);
}

int main(int argc, char **argv)
{
    double *base;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Win_allocate(sizeof *base, sizeof *base, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &window);
    MPI_Win_lock_all(0, window);
    measure("Irecv, Isend, Waitall", exchange_with_self, 3);
    measure("Send, Recv", ping_pong, 4);
    measure("Allreduce", allreduce, 1);
    measure("Put", put, 1);
    measure("Iprobe", probe, 1);
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
    return MPI_Finalize();
}
