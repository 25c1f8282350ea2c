/* A profiling tool of one function. */
#include <mpi.h>
#include <stdio.h>

int MPI_Reduce(const void *in, void *out, int count, MPI_Datatype type, MPI_Op op, int root, MPI_Comm comm)
{
    int result = PMPI_Reduce(in, out, count, type, op, root, comm);
    printf("MPI_Reduce gave %d\n", result);
    return result;
}
