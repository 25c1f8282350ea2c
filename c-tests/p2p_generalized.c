/* ranks: 1 */
/* Generalized requests call their user's functions at the times that the standard names. */
#include "check.h"

typedef struct {
    int queries, frees, cancels, complete_at_cancel, error;
} Log;

static int query(void *state, MPI_Status *status)
{
    Log *log = state;
    log->queries++;
    status->MPI_SOURCE = 3;
    status->MPI_TAG = 4;
    MPI_Status_set_elements(status, MPI_INT, 5);
    MPI_Status_set_cancelled(status, log->cancels > 0);
    return MPI_SUCCESS;
}

static int release(void *state)
{
    Log *log = state;
    log->frees++;
    return log->error;
}

static int cancel(void *state, int complete)
{
    Log *log = state;
    log->cancels++;
    log->complete_at_cancel = complete;
    return MPI_SUCCESS;
}

static MPI_Request begin(Log *log)
{
    MPI_Request request;
    *log = (Log){0};
    MPI_Grequest_start(query, release, cancel, log, &request);
    return request;
}

static void completion_queries_and_then_frees(void)
{
    Log log;
    MPI_Request request = begin(&log);
    MPI_Status status;
    int flag;
    MPI_Test(&request, &flag, &status);
    CHECK(!flag && log.queries == 0);
    MPI_Grequest_complete(request);
    MPI_Request_get_status(request, &flag, &status);
    CHECK(flag && log.queries == 1 && log.frees == 0);
    MPI_Wait(&request, &status);
    CHECK(request == MPI_REQUEST_NULL && log.queries == 2 && log.frees == 1);
    CHECK(status.MPI_SOURCE == 3 && status.MPI_TAG == 4 && count_in(&status, MPI_INT) == 5);
}

static void cancelling_tells_whether_it_is_complete(void)
{
    Log log;
    MPI_Request request = begin(&log);
    MPI_Status status;
    int cancelled;
    MPI_Cancel(&request);
    CHECK(log.cancels == 1 && !log.complete_at_cancel);
    MPI_Grequest_complete(request);
    MPI_Cancel(&request);
    CHECK(log.cancels == 2 && log.complete_at_cancel);
    MPI_Wait(&request, &status);
    MPI_Test_cancelled(&status, &cancelled);
    CHECK(cancelled);
}

static void a_freed_request_is_released_once(void)
{
    Log log;
    MPI_Request request = begin(&log), copy = request;
    MPI_Request_free(&request);
    MPI_Grequest_complete(copy);
    CHECK(log.frees == 1 && log.queries == 0);
}

static void errors_of_callbacks_reach_the_caller(void)
{
    Log logs[2];
    MPI_Request requests[] = {begin(&logs[0]), begin(&logs[1])};
    MPI_Status statuses[2];
    logs[1].error = MPI_ERR_IO;
    MPI_Grequest_complete(requests[0]);
    MPI_Grequest_complete(requests[1]);
    CHECK_ERROR(MPI_Waitall(2, requests, statuses), MPI_ERR_IN_STATUS);
    CHECK_ERROR(statuses[0].MPI_ERROR, MPI_SUCCESS);
    CHECK_ERROR(statuses[1].MPI_ERROR, MPI_ERR_IO);
}

static void a_status_holds_counts_beyond_32_bits(void)
{
    MPI_Count many = (MPI_Count)5 << 32, count;
    MPI_Status status;
    MPI_Status_set_elements_x(&status, MPI_SHORT, many);
    MPI_Get_elements_x(&status, MPI_SHORT, &count);
    /* Open MPI's status keeps the bytes in a size_t. */
    if (sizeof(size_t) < sizeof many)
        return;
    CHECK_EQ(count, many);
    CHECK_EQ(count_in(&status, MPI_SHORT), MPI_UNDEFINED);
#if MPI_AT_LEAST(4, 1)
    MPI_Status_set_elements_c(&status, MPI_INT, many + 1);
    MPI_Get_count_c(&status, MPI_INT, &count);
    CHECK_EQ(count, many + 1);
#endif
}

int main(void)
{
    start();
    return_errors();
    RUN(completion_queries_and_then_frees);
    RUN(cancelling_tells_whether_it_is_complete);
    RUN(a_freed_request_is_released_once);
    RUN(a_status_holds_counts_beyond_32_bits);
    RUN(errors_of_callbacks_reach_the_caller);
    return finish();
}
