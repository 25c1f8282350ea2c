/* ranks: 1 2 */
/* A rank's MPI_Sendrecv with itself matches like any other send and receive. */
#include "check.h"

static int exchange(int out, int send_tag, int source, int receive_tag)
{
    int in = -1;
    MPI_Sendrecv(&out, 1, MPI_INT, world_rank, send_tag, &in, 1, MPI_INT, source, receive_tag, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    return in;
}

static int receive(int tag)
{
    int in = -1;
    MPI_Recv(&in, 1, MPI_INT, world_rank, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return in;
}

static void an_earlier_message_comes_first(int is_probed, int send_tag)
{
    int earlier = 1;
    MPI_Request request;
    MPI_Isend(&earlier, 1, MPI_INT, world_rank, 5, MPI_COMM_WORLD, &request);
    if (is_probed)
        MPI_Probe(world_rank, 5, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CHECK_EQ(exchange(2, send_tag, world_rank, MPI_ANY_TAG), 1);
    CHECK_EQ(receive(send_tag), 2);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void an_earlier_receive_comes_first(void)
{
    int first = -1, value = 3, in = -1;
    MPI_Request requests[2];
    MPI_Irecv(&first, 1, MPI_INT, MPI_ANY_SOURCE, 6, MPI_COMM_WORLD, &requests[0]);
    MPI_Barrier(MPI_COMM_WORLD);
    if (world_rank == 0) {
        /* The exchange's own receive is left for what rank 1 sends. */
        MPI_Isend(&value, 1, MPI_INT, 1, 7, MPI_COMM_WORLD, &requests[1]);
        CHECK_EQ(exchange(4, 6, MPI_ANY_SOURCE, MPI_ANY_TAG), 3);
        MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    } else {
        MPI_Recv(&in, 1, MPI_INT, 0, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Send(&in, 1, MPI_INT, 0, 8, MPI_COMM_WORLD);
        value = 4;
        MPI_Send(&value, 1, MPI_INT, 1, 6, MPI_COMM_WORLD);
    }
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    CHECK_EQ(first, 4);
}

static void layouts_and_lengths_may_differ(void)
{
    int out[6] = {1, 2, 3, 4, 5, 6}, in[5] = {0}, count, class;
    MPI_Datatype alternate;
    MPI_Status status;
    MPI_Type_vector(3, 1, 2, MPI_INT, &alternate);
    MPI_Sendrecv(out, 1, committed(alternate), 0, 9, in, 5, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_SELF,
                 &status);
    MPI_Get_count(&status, MPI_INT, &count);
    CHECK_ARRAY(in, 1, 3, 5, 0, 0);
    CHECK(count == 3 && status.MPI_SOURCE == 0 && status.MPI_TAG == 9);
    MPI_Type_free(&alternate);

    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    MPI_Error_class(MPI_Sendrecv(out, 6, MPI_INT, 0, 0, in, 2, MPI_INT, 0, 0, MPI_COMM_SELF, &status), &class);
    CHECK_EQ(class, MPI_ERR_TRUNCATE);
    CHECK_EQ(in[2], 5);
}

int main(void)
{
    start();
    CHECK_EQ(exchange(7, 0, world_rank, 0), 7);
    for (int is_probed = 0; is_probed < 2; is_probed++)
        for (int send_tag = 5; send_tag <= 6; send_tag++)
            an_earlier_message_comes_first(is_probed, send_tag);
    MPI_Barrier(MPI_COMM_WORLD);
    if (world_size == 2)
        an_earlier_receive_comes_first();
    layouts_and_lengths_may_differ();
    return finish();
}
