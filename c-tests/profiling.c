/* ranks: 2 */
/* A profiler that replaces MPI functions sees the program's calls once each, and none of the library's. */
#include "check.h"

static int sends, receives, waits, reductions, duplicates;

int MPI_Send(const void *buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm)
{
    sends++;
    return PMPI_Send(buffer, count, type, to, tag, comm);
}

int MPI_Irecv(void *buffer, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    receives++;
    return PMPI_Irecv(buffer, count, type, from, tag, comm, request);
}

int MPI_Wait(MPI_Request *request, MPI_Status *status)
{
    waits++;
    return PMPI_Wait(request, status);
}

int MPI_Allreduce(const void *in, void *out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm)
{
    reductions++;
    return PMPI_Allreduce(in, out, count, type, op, comm);
}

int MPI_Comm_dup(MPI_Comm comm, MPI_Comm *copy)
{
    duplicates++;
    return PMPI_Comm_dup(comm, copy);
}

int main(void)
{
    MPI_Comm comm;
    MPI_Request request;
    int value;
    start();
    CHECK_EQ(MPI_Pcontrol(1, "any", 2), MPI_SUCCESS);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Irecv(&value, 1, MPI_INT, previous_rank(), 0, comm, &request);
    MPI_Send(&world_rank, 1, MPI_INT, next_rank(), 0, comm);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_EQ(value, previous_rank());
    MPI_Sendrecv_replace(&value, 1, MPI_INT, next_rank(), 0, previous_rank(), 0, comm, MPI_STATUS_IGNORE);
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, comm);
    PMPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, comm);
    CHECK_EQ(value, 2);
    MPI_Comm_free(&comm);
    finish();
    CHECK_ARRAY(INTS(sends, receives, waits, reductions, duplicates), 1, 1, 1, 1, 1);
    return 0;
}
