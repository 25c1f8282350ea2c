/* Uses mpi-ext.h as programs written for Open MPI do. */
#include <mpi.h>
#include <mpi-ext.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    int one = 1, sum = 0, size;
    MPI_Request request;

    MPI_Init(&argc, &argv);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPIX_Allreduce_init(&one, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
    if (sum != size || MPIX_CUDA_AWARE_SUPPORT || MPIX_Query_cuda_support() || MPIX_Query_rocm_support())
        return 1;
    puts("ok");
    return MPI_Finalize();
}
