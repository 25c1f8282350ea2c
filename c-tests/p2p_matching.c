/* ranks: 2 3 8 */
/* repeat: FASTBOX_SINGLE_COPY=0 at 3 */
/* Messages meet receives by source, tag and communicator, in order; probes agree with that. */
#include "check.h"
#include <unistd.h>

static void send_value(int value, int to, int tag) { MPI_Send(&value, 1, MPI_INT, to, tag, MPI_COMM_WORLD); }

static int receive_value(int from, int tag)
{
    int value;
    MPI_Recv(&value, 1, MPI_INT, from, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return value;
}

static void the_earliest_fitting_receive_wins(void)
{
    const int sources[] = {0, MPI_ANY_SOURCE, 0, 0, MPI_ANY_SOURCE, 0};
    const int tags[] = {9, 1, 1, MPI_ANY_TAG, MPI_ANY_TAG, 1};
    const int sent_tags[] = {1, 1, 1, 9, 1, 1};
    int values[6];
    MPI_Request requests[6];
    for (int i = 0; world_rank == 1 && i < 6; i++)
        MPI_Irecv(&values[i], 1, MPI_INT, sources[i], tags[i], MPI_COMM_WORLD, &requests[i]);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; world_rank == 0 && i < 6; i++)
        send_value(i, 1, sent_tags[i]);
    if (world_rank == 1) {
        MPI_Waitall(6, requests, MPI_STATUSES_IGNORE);
        CHECK_ARRAY(values, 3, 0, 1, 2, 4, 5);
    }
}

static void the_earliest_fitting_message_wins(void)
{
    static const int tags[] = {1, 2, 1, 3, 2, 7}, values[] = {0, 1, 2, 3, 4, 5};
    MPI_Request requests[6];
    if (world_rank == 0) {
        for (int i = 0; i < 6; i++)
            MPI_Isend(&values[i], 1, MPI_INT, 1, tags[i], MPI_COMM_WORLD, &requests[i]);
        MPI_Waitall(6, requests, MPI_STATUSES_IGNORE);
    } else if (world_rank == 1) {
        CHECK_EQ(receive_value(0, 7), 5);
        CHECK_EQ(receive_value(MPI_ANY_SOURCE, 2), 1);
        CHECK_EQ(receive_value(0, MPI_ANY_TAG), 0);
        CHECK_EQ(receive_value(0, 2), 4);
        CHECK_EQ(receive_value(MPI_ANY_SOURCE, MPI_ANY_TAG), 2);
        CHECK_EQ(receive_value(0, 3), 3);
    }
}

static void the_largest_tag_is_usable(void)
{
    int *largest, found, value;
    MPI_Status status;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &largest, &found);
    MPI_Sendrecv(&world_rank, 1, MPI_INT, next_rank(), *largest, &value, 1, MPI_INT, MPI_ANY_SOURCE,
                 MPI_ANY_TAG, MPI_COMM_WORLD, &status);
    CHECK_EQ(status.MPI_TAG, *largest);
    CHECK_EQ(value, previous_rank());
}

static void check_is_from_nobody(const MPI_Status *status)
{
    CHECK_EQ(status->MPI_SOURCE, MPI_PROC_NULL);
    CHECK_EQ(status->MPI_TAG, MPI_ANY_TAG);
    CHECK_EQ(count_in(status, MPI_INT), 0);
}

static void the_null_process_answers_at_once(void)
{
    int value = 4, flag;
    MPI_Status statuses[7];
    MPI_Request request;
    MPI_Message message;
    MPI_Ssend(&value, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
    MPI_Bsend(&value, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
    MPI_Recv(&value, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &statuses[0]);
    MPI_Irecv(&value, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, &statuses[1]);
    MPI_Probe(MPI_PROC_NULL, 0, MPI_COMM_WORLD, &statuses[2]);
    MPI_Iprobe(MPI_PROC_NULL, 0, MPI_COMM_WORLD, &flag, &statuses[3]);
    MPI_Mprobe(MPI_PROC_NULL, 0, MPI_COMM_WORLD, &message, &statuses[4]);
    CHECK(flag && message == MPI_MESSAGE_NO_PROC);
    MPI_Mrecv(&value, 1, MPI_INT, &message, &statuses[5]);
    MPI_Sendrecv_replace(&value, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_PROC_NULL, 0, MPI_COMM_WORLD,
                         &statuses[6]);
    CHECK(value == 4 && message == MPI_MESSAGE_NULL);
    for (int i = 0; i < LENGTH(statuses); i++)
        check_is_from_nobody(&statuses[i]);
}

static void a_probe_leaves_the_message_and_a_matched_probe_takes_it(void)
{
    int flag, values[] = {10, 20}, got;
    MPI_Request requests[2];
    MPI_Message message;
    MPI_Status status;
    MPI_Improbe(MPI_ANY_SOURCE, 4, MPI_COMM_WORLD, &flag, &message, &status);
    CHECK(!flag);
    for (int i = 0; i < 2; i++)
        MPI_Isend(&values[i], 1, MPI_INT, next_rank(), 3, MPI_COMM_WORLD, &requests[i]);
    while (!flag)
        MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &flag, &status);
    CHECK(status.MPI_SOURCE == previous_rank() && status.MPI_TAG == 3);
    CHECK_EQ(count_in(&status, MPI_INT), 1);
    CHECK_EQ(count_in(&status, MPI_DOUBLE), MPI_UNDEFINED);
    MPI_Improbe(MPI_ANY_SOURCE, 3, MPI_COMM_WORLD, &flag, &message, &status);
    CHECK(flag);
    CHECK_EQ(receive_value(MPI_ANY_SOURCE, 3), 20);
    MPI_Mrecv(&got, 1, MPI_INT, &message, &status);
    CHECK_EQ(got, 10);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void a_synchronous_send_waits_for_its_receive(void)
{
    MPI_Request request;
    int done;
    MPI_Issend(NULL, 0, MPI_INT, next_rank(), 0, MPI_COMM_WORLD, &request);
    MPI_Probe(previous_rank(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    CHECK(!done);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Recv(NULL, 0, MPI_INT, previous_rank(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static int length_of_message(int from, int to, int sequence)
{
    uint64_t state = (from * 64 + to) * 1000 + sequence;
    random_below(&state, 2);
    return 1 + random_below(&state, 1 << random_below(&state, 16));
}

/* Everyone floods everyone, itself included, while some ranks doze, so that every queue fills. */
static void random_traffic_arrives_whole_and_in_order(void)
{
    int each = 600 / world_size, total = each * world_size, *next = allocate(world_size, sizeof *next);
    int *ramp = allocate(1 << 16, sizeof *ramp), *in = allocate(1 << 15, sizeof *in);
    MPI_Request *sends = allocate(total, sizeof *sends);
    for (int i = 0; i < 1 << 16; i++)
        ramp[i] = i;
    for (int i = 0; i < total; i++) {
        int to = i % world_size, sequence = i / world_size;
        (i % 7 ? MPI_Isend : MPI_Issend)(ramp + sequence + world_rank,
                                         length_of_message(world_rank, to, sequence), MPI_INT, to,
                                         sequence % 3, MPI_COMM_WORLD, &sends[i]);
    }
    for (int i = 0; i < total; i++) {
        MPI_Status status;
        if (i % 200 == world_rank * 20)
            usleep(2000);
        MPI_Recv(in, 1 << 15, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
        int from = status.MPI_SOURCE, sequence = next[from]++, length = count_in(&status, MPI_INT);
        CHECK_EQ(status.MPI_TAG, sequence % 3);
        CHECK_EQ(length, length_of_message(from, world_rank, sequence));
        CHECK(memcmp(in, ramp + sequence + from, length * sizeof *in) == 0);
    }
    MPI_Waitall(total, sends, MPI_STATUSES_IGNORE);
    free(next), free(ramp), free(in), free(sends);
}

int main(void)
{
    start();
    RUN(the_earliest_fitting_receive_wins);
    RUN(the_earliest_fitting_message_wins);
    RUN(the_largest_tag_is_usable);
    RUN(the_null_process_answers_at_once);
    RUN(a_probe_leaves_the_message_and_a_matched_probe_takes_it);
    RUN(a_synchronous_send_waits_for_its_receive);
    RUN(random_traffic_arrives_whole_and_in_order);
    return finish();
}
