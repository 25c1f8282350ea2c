/* ranks: 1 2 3 */
/* Partitions may be marked ready in any order, and the two sides may divide a message differently. */
#include "check.h"

#if MPI_AT_LEAST(4, 0)
enum { PARTITIONS = 6 };

static void mark_ready(MPI_Request send)
{
    int list[] = {5, 0};
    MPI_Pready(4, send);
    MPI_Pready_list(2, list, send);
    MPI_Pready_range(1, 3, send);
}

static void transfer(int per_partition, int receive_partitions)
{
    int total = PARTITIONS * per_partition, each = total / receive_partitions, flag;
    int *out = allocate(total, sizeof *out), *in = allocate(total, sizeof *in);
    MPI_Request send, receive;
    MPI_Status status;
    name_case("%d values into %d partitions", total, receive_partitions);
    MPI_Psend_init(out, PARTITIONS, per_partition, MPI_INT, next_rank(), 3, MPI_COMM_WORLD, MPI_INFO_NULL,
                   &send);
    MPI_Precv_init(in, receive_partitions, each, MPI_INT, previous_rank(), 3, MPI_COMM_WORLD, MPI_INFO_NULL,
                   &receive);
    for (int round = 1; round <= 3; round++) {
        MPI_Start(&receive);
        MPI_Start(&send);
        MPI_Parrived(receive, 0, &flag);
        CHECK(!flag || total == 0);
        MPI_Barrier(MPI_COMM_WORLD);
        for (int i = 0; i < total; i++)
            out[i] = i * round + world_rank;
        mark_ready(send);
        for (int partition = receive_partitions - 1; partition >= 0; partition--) {
            do
                MPI_Parrived(receive, partition, &flag);
            while (!flag);
            for (int i = partition * each; i < (partition + 1) * each; i++)
                CHECK_EQ(in[i], i * round + previous_rank());
        }
        MPI_Wait(&send, MPI_STATUS_IGNORE);
        MPI_Wait(&receive, &status);
        CHECK(status.MPI_SOURCE == previous_rank() && status.MPI_TAG == 3);
        CHECK_EQ(count_in(&status, MPI_INT), total);
    }
    MPI_Request_free(&send);
    MPI_Request_free(&receive);
    free(out);
    free(in);
}

static void partitions_arrive_in_every_round(void)
{
    transfer(0, 1);
    transfer(2, PARTITIONS);
    transfer(2, 4);
    transfer(30000, 1);
    transfer(30000, 9);
}

/* Pairs match in the order of their creation, not of their start, and never with ordinary messages. */
static void pairs_match_when_they_are_made(void)
{
    int out[] = {1, 2, 3}, in[3];
    MPI_Request requests[5];
    MPI_Irecv(&in[2], 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &requests[4]);
    for (int i = 0; i < 2; i++) {
        MPI_Psend_init(&out[i], 1, 1, MPI_INT, next_rank(), 0, MPI_COMM_WORLD, MPI_INFO_NULL, &requests[i]);
        MPI_Precv_init(&in[i], 1, 1, MPI_INT, previous_rank(), 0, MPI_COMM_WORLD, MPI_INFO_NULL,
                       &requests[2 + i]);
    }
    MPI_Startall(2, &requests[2]);
    for (int i = 1; i >= 0; i--) {
        MPI_Start(&requests[i]);
        MPI_Pready(0, requests[i]);
    }
    MPI_Send(&out[2], 1, MPI_INT, next_rank(), 0, MPI_COMM_WORLD);
    MPI_Waitall(5, requests, MPI_STATUSES_IGNORE);
    CHECK_ARRAY(in, 1, 2, 3);
    for (int i = 0; i < 4; i++)
        MPI_Request_free(&requests[i]);
}

static void an_empty_partition_arrives_only_when_it_is_ready(void)
{
    MPI_Request both[2];
    int flag;
    MPI_Psend_init(NULL, 2, 0, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_INFO_NULL, &both[0]);
    MPI_Precv_init(NULL, 2, 0, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_INFO_NULL, &both[1]);
    MPI_Startall(2, both);
    MPI_Pready(0, both[0]);
    do
        MPI_Parrived(both[1], 0, &flag);
    while (!flag);
    MPI_Parrived(both[1], 1, &flag);
    CHECK(!flag);
    MPI_Pready(1, both[0]);
    MPI_Waitall(2, both, MPI_STATUSES_IGNORE);
    MPI_Request_free(&both[0]);
    MPI_Request_free(&both[1]);
}
#endif

int main(void)
{
    start();
#if MPI_AT_LEAST(4, 0)
    RUN(partitions_arrive_in_every_round);
    RUN(pairs_match_when_they_are_made);
    RUN(an_empty_partition_arrives_only_when_it_is_ready);
#endif
    return finish();
}
