/* Sends memory that it has never written. */
#include <mpi.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    int rank, *data = malloc(sizeof *data);

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    /* The test names the line of the send. */
    if (rank == 0)
        MPI_Send(data, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
    else
        MPI_Recv(data, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    free(data);
    return MPI_Finalize();
}
