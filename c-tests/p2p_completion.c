/* ranks: 1 2 */
/* The wait and test calls report the right requests, and treat null and inactive ones as empty. */
#include "check.h"

enum { REQUESTS = 4 };
static MPI_Request requests[REQUESTS];
static MPI_Status statuses[REQUESTS];
static int values[REQUESTS];

/* Request 0 is null; each other one receives the tag of its index. */
static void post_receives(void)
{
    requests[0] = MPI_REQUEST_NULL;
    for (int i = 1; i < REQUESTS; i++) {
        values[i] = 0;
        MPI_Irecv(&values[i], 1, MPI_INT, previous_rank(), i, MPI_COMM_WORLD, &requests[i]);
    }
}

/* Lets the request with this index complete, on all ranks. */
static void deliver(int index)
{
    int value = 10 * index;
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Send(&value, 1, MPI_INT, next_rank(), index, MPI_COMM_WORLD);
}

static void check_delivered(int index, const MPI_Status *status)
{
    CHECK(requests[index] == MPI_REQUEST_NULL);
    CHECK(status->MPI_SOURCE == previous_rank() && status->MPI_TAG == index);
    CHECK_EQ(values[index], 10 * index);
}

static void check_empty(const MPI_Status *status)
{
    int cancelled;
    MPI_Test_cancelled(status, &cancelled);
    CHECK(status->MPI_SOURCE == MPI_ANY_SOURCE && status->MPI_TAG == MPI_ANY_TAG && !cancelled);
    CHECK_EQ(count_in(status, MPI_INT), 0);
}

static void any_finds_the_complete_request(void)
{
    int index, flag;
    post_receives();
    MPI_Testany(REQUESTS, requests, &index, &flag, statuses);
    CHECK(!flag && index == MPI_UNDEFINED);
    for (int i = REQUESTS - 1; i > 0; i--) {
        deliver(i);
        if (i % 2)
            MPI_Waitany(REQUESTS, requests, &index, statuses);
        else
            do
                MPI_Testany(REQUESTS, requests, &index, &flag, statuses);
            while (!flag);
        CHECK_EQ(index, i);
        check_delivered(i, statuses);
    }
}

static void some_lists_the_complete_requests(void)
{
    int count, indices[REQUESTS];
    post_receives();
    MPI_Testsome(REQUESTS, requests, &count, indices, statuses);
    CHECK_EQ(count, 0);
    deliver(2);
    while (count == 0)
        MPI_Testsome(REQUESTS, requests, &count, indices, statuses);
    CHECK(count == 1 && indices[0] == 2);
    check_delivered(2, statuses);
    deliver(3), deliver(1);
    for (int left = 2; left > 0; left -= count) {
        MPI_Waitsome(REQUESTS, requests, &count, indices, statuses);
        CHECK(count >= 1 && count <= left);
        for (int i = 0; i < count; i++)
            check_delivered(indices[i], &statuses[i]);
    }
}

static void testall_changes_nothing_until_all_are_complete(void)
{
    int flag;
    post_receives();
    deliver(1);
    do
        MPI_Request_get_status(requests[1], &flag, statuses);
    while (!flag);
    CHECK(statuses->MPI_TAG == 1 && values[1] == 10);
    MPI_Testall(REQUESTS, requests, &flag, statuses);
    CHECK(!flag && requests[1] != MPI_REQUEST_NULL);
    deliver(2), deliver(3);
    while (!flag)
        MPI_Testall(REQUESTS, requests, &flag, statuses);
    check_empty(&statuses[0]);
    for (int i = 1; i < REQUESTS; i++)
        check_delivered(i, &statuses[i]);
}

static void null_and_inactive_requests_are_empty(void)
{
    MPI_Request idle[2] = {MPI_REQUEST_NULL};
    int index, flag, count, indices[2];
    MPI_Recv_init(values, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &idle[1]);
    for (int i = 0; i < 2; i++) {
        memset(statuses, 1, sizeof statuses);
        MPI_Wait(&idle[i], &statuses[0]);
        MPI_Test(&idle[i], &flag, &statuses[1]);
        CHECK(flag);
        MPI_Request_get_status(idle[i], &flag, &statuses[2]);
        CHECK(flag);
        check_empty(&statuses[0]), check_empty(&statuses[1]), check_empty(&statuses[2]);
    }
    memset(statuses, 1, sizeof statuses);
    MPI_Waitall(2, idle, statuses);
    MPI_Waitany(2, idle, &index, &statuses[2]);
    CHECK_EQ(index, MPI_UNDEFINED);
    MPI_Testany(2, idle, &index, &flag, &statuses[3]);
    CHECK(flag && index == MPI_UNDEFINED);
    for (int i = 0; i < REQUESTS; i++)
        check_empty(&statuses[i]);
    MPI_Waitsome(2, idle, &count, indices, statuses);
    CHECK_EQ(count, MPI_UNDEFINED);
    MPI_Testsome(2, idle, &count, indices, statuses);
    CHECK_EQ(count, MPI_UNDEFINED);
    MPI_Waitall(0, NULL, MPI_STATUSES_IGNORE);
    MPI_Request_free(&idle[1]);
    CHECK(idle[1] == MPI_REQUEST_NULL);
}

static void persistent_requests_restart_together(void)
{
    int out, in;
    MPI_Recv_init(&in, 1, MPI_INT, previous_rank(), 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Send_init(&out, 1, MPI_INT, next_rank(), 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Send_init(&out, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &requests[2]);
    for (out = 0; out < 20; out++) {
        MPI_Startall(3, requests);
        MPI_Waitall(3, requests, statuses);
        CHECK_EQ(in, out);
    }
    for (int i = 0; i < 3; i++)
        MPI_Request_free(&requests[i]);
}

static void a_freed_send_still_arrives(void)
{
    enum { COUNT = 100000 };
    static int out[COUNT], in[COUNT];
    out[COUNT - 1] = 6;
    MPI_Isend(out, COUNT, MPI_INT, next_rank(), 0, MPI_COMM_WORLD, requests);
    MPI_Request_free(requests);
    MPI_Recv(in, COUNT, MPI_INT, previous_rank(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CHECK_EQ(in[COUNT - 1], 6);
}

static void single_completions_leave_the_error_field_alone(void)
{
    MPI_Status status;
    status.MPI_ERROR = 12345;
    MPI_Irecv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF, requests);
    MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF);
    MPI_Wait(requests, &status);
    MPI_Sendrecv(NULL, 0, MPI_INT, 0, 0, NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF, &status);
    CHECK_EQ(status.MPI_ERROR, 12345);
}

#if MPI_AT_LEAST(4, 1)
static void looking_at_statuses_completes_nothing(void)
{
    int index, flag, count, indices[REQUESTS];
    post_receives();
    deliver(2);
    do
        MPI_Request_get_status_any(REQUESTS, requests, &index, &flag, statuses);
    while (!flag);
    CHECK(index == 2 && statuses->MPI_TAG == 2);
    MPI_Request_get_status_some(REQUESTS, requests, &count, indices, statuses);
    CHECK(count == 1 && indices[0] == 2 && statuses->MPI_TAG == 2);
    MPI_Request_get_status_all(REQUESTS, requests, &flag, statuses);
    CHECK(!flag);
    deliver(1), deliver(3);
    while (!flag)
        MPI_Request_get_status_all(REQUESTS, requests, &flag, statuses);
    CHECK_EQ(statuses[3].MPI_TAG, 3);
    MPI_Waitall(REQUESTS, requests, statuses);
    for (int i = 1; i < REQUESTS; i++)
        check_delivered(i, &statuses[i]);
}

static void accessors_reach_the_status_fields(void)
{
    MPI_Status status;
    int fields[3];
    MPI_Status_set_source(&status, 3);
    MPI_Status_set_tag(&status, 4);
    MPI_Status_set_error(&status, MPI_ERR_TAG);
    CHECK(status.MPI_SOURCE == 3 && status.MPI_TAG == 4 && status.MPI_ERROR == MPI_ERR_TAG);
    MPI_Status_get_source(&status, &fields[0]);
    MPI_Status_get_tag(&status, &fields[1]);
    MPI_Status_get_error(&status, &fields[2]);
    CHECK_ARRAY(fields, 3, 4, MPI_ERR_TAG);
}
#endif

int main(void)
{
    start();
    RUN(any_finds_the_complete_request);
    RUN(some_lists_the_complete_requests);
    RUN(testall_changes_nothing_until_all_are_complete);
    RUN(null_and_inactive_requests_are_empty);
    RUN(persistent_requests_restart_together);
    RUN(a_freed_send_still_arrives);
    RUN(single_completions_leave_the_error_field_alone);
#if MPI_AT_LEAST(4, 1)
    RUN(looking_at_statuses_completes_nothing);
    RUN(accessors_reach_the_status_fields);
#endif
    return finish();
}
