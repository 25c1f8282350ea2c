/* ranks: 1 2 */
/* repeat: FASTBOX_SINGLE_COPY=0 at 2 */
/* A cancelled request completes without its partner, and has either no effect or its whole effect. */
#include "check.h"

static int cancel(MPI_Request *request)
{
    MPI_Status status;
    int cancelled;
    MPI_Cancel(request);
    MPI_Wait(request, &status);
    MPI_Test_cancelled(&status, &cancelled);
    return cancelled;
}

static void a_cancelled_receive_lets_the_next_one_match(void)
{
    int values[2] = {-1, -1};
    MPI_Request requests[2];
    for (int i = 0; i < 2; i++)
        MPI_Irecv(&values[i], 1, MPI_INT, previous_rank(), 0, MPI_COMM_WORLD, &requests[i]);
    CHECK(cancel(&requests[0]));
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Send(&world_size, 1, MPI_INT, next_rank(), 0, MPI_COMM_WORLD);
    MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    CHECK_ARRAY(values, -1, world_size);
}

/* Waiting for a cancelled send is local, and the message is then either withdrawn or delivered. */
static void a_send_is_cancelled_or_delivered(void)
{
    enum { LONG = 200000 };
    int *data = allocate(LONG, sizeof *data);
    for (int way = 0; way < 3; way++) {
        int count = way == 2 ? LONG : 1, cancelled, theirs, arrived;
        MPI_Request request;
        (way == 1 ? MPI_Issend : MPI_Isend)(data, count, MPI_INT, next_rank(), 1, MPI_COMM_WORLD, &request);
        cancelled = cancel(&request);
        MPI_Sendrecv(&cancelled, 1, MPI_INT, next_rank(), 2, &theirs, 1, MPI_INT, previous_rank(), 2,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (!theirs)
            MPI_Recv(data, count, MPI_INT, previous_rank(), 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Iprobe(previous_rank(), 1, MPI_COMM_WORLD, &arrived, MPI_STATUS_IGNORE);
        CHECK(!arrived);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    free(data);
}

int main(void)
{
    start();
    RUN(a_cancelled_receive_lets_the_next_one_match);
    RUN(a_send_is_cancelled_or_delivered);
    return finish();
}
