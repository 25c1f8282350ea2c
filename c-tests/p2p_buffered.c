/* ranks: 1 2 */
/* variant: -DLARGE_COUNT */
/* Buffered sends return without their receive, from the process's, a communicator's or a session's buffer. */
#include "check.h"

enum { COUNT = 100000, MESSAGES = 3, SPACE = MESSAGES * (COUNT * sizeof(int) + MPI_BSEND_OVERHEAD) };
static int data[COUNT];
static char space[SPACE];
static void *detached;
static Count detached_size;

static void send_all(MPI_Comm comm)
{
    for (int i = 0; i < MESSAGES; i++) {
        data[0] = data[COUNT - 1] = i + 1;
        MPI_Bsend(data, COUNT, MPI_INT, next_rank(), i, comm);
    }
}

static void receive_all(MPI_Comm comm)
{
    for (int i = MESSAGES - 1; i >= 0; i--) {
        MPI_Recv(data, COUNT, MPI_INT, previous_rank(), i, comm, MPI_STATUS_IGNORE);
        CHECK(data[0] == i + 1 && data[COUNT - 1] == i + 1);
    }
}

static void check_detached(void) { CHECK(detached == space && detached_size == SPACE); }

static void the_documented_size_is_enough_again_and_again(void)
{
    SIZED(MPI_Buffer_attach)(space, SPACE);
    for (int round = 0; round < 5; round++) {
        send_all(MPI_COMM_WORLD);
        receive_all(MPI_COMM_WORLD);
        /* The reply proves that the messages have left the buffer. */
        MPI_Sendrecv(NULL, 0, MPI_INT, previous_rank(), 9, NULL, 0, MPI_INT, next_rank(), 9, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
    }
    SIZED(MPI_Buffer_detach)(&detached, &detached_size);
    check_detached();
}

static void a_detached_buffer_is_no_longer_read(void)
{
    SIZED(MPI_Buffer_attach)(space, SPACE);
    send_all(MPI_COMM_WORLD);
    if (world_rank == 0)
        receive_all(MPI_COMM_WORLD);
    SIZED(MPI_Buffer_detach)(&detached, &detached_size);
    memset(space, 0, SPACE);
    if (world_rank > 0)
        receive_all(MPI_COMM_WORLD);
}

#if MPI_AT_LEAST(4, 1)
/* After either kind of flush the buffer is still attached, and empty. */
#define SEND_AND_FLUSH_TWICE(comm, flush, start_flush) \
    do { \
        MPI_Request request; \
        send_all(comm), receive_all(comm); \
        flush; \
        send_all(comm); \
        start_flush; \
        receive_all(comm); \
        MPI_Wait(&request, MPI_STATUS_IGNORE); \
        send_all(comm), receive_all(comm); \
    } while (0)

static void an_automatic_buffer_needs_no_size(void)
{
    SIZED(MPI_Buffer_attach)(MPI_BUFFER_AUTOMATIC, 0);
    SEND_AND_FLUSH_TWICE(MPI_COMM_WORLD, MPI_Buffer_flush(), MPI_Buffer_iflush(&request));
    SIZED(MPI_Buffer_detach)(&detached, &detached_size);
    CHECK(detached == MPI_BUFFER_AUTOMATIC);
}

static void a_communicator_has_its_own_buffer(void)
{
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    SIZED(MPI_Comm_attach_buffer)(comm, space, SPACE);
    SEND_AND_FLUSH_TWICE(comm, MPI_Comm_flush_buffer(comm), MPI_Comm_iflush_buffer(comm, &request));
    SIZED(MPI_Comm_detach_buffer)(comm, &detached, &detached_size);
    check_detached();
    MPI_Comm_free(&comm);
}

static void a_session_has_its_own_buffer(void)
{
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "buffered", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    SIZED(MPI_Session_attach_buffer)(session, space, SPACE);
    SEND_AND_FLUSH_TWICE(comm, MPI_Session_flush_buffer(session),
                         MPI_Session_iflush_buffer(session, &request));
    SIZED(MPI_Session_detach_buffer)(session, &detached, &detached_size);
    check_detached();
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    MPI_Session_finalize(&session);
}
#endif

int main(void)
{
    start();
    RUN(the_documented_size_is_enough_again_and_again);
    RUN(a_detached_buffer_is_no_longer_read);
#if MPI_AT_LEAST(4, 1)
    RUN(an_automatic_buffer_needs_no_size);
    RUN(a_communicator_has_its_own_buffer);
    RUN(a_session_has_its_own_buffer);
#endif
    return finish();
}
