/* ranks: 1 */
/* tags: fastbox */
/* Stale and garbage handles get their error class: they never crash, and never reach another object. */
#include "check.h"

static int number;

static void add(UNUSED void *in, UNUSED void *inout, UNUSED int *length, UNUSED MPI_Datatype *type) {}
static void ignore(UNUSED MPI_Comm *comm, UNUSED int *code, ...) {}

/* `make` and `use` are calls on `handle`. The stale copy is tried before and after its place is reused. */
#define CHECK_REFUSED(Handle, class, make, use, release) \
    do { \
        Handle handle, stale, successor; \
        make; \
        stale = handle; \
        CHECK_ERROR(use, MPI_SUCCESS); \
        release(&handle); \
        handle = stale; \
        CHECK_ERROR(use, class); \
        make; \
        successor = handle; \
        handle = stale; \
        CHECK_ERROR(use, class); \
        CHECK_ERROR(release(&handle), class); \
        for (int byte = 0x11; byte <= 0xFF; byte += 0x77) { \
            name_case("bytes of %#x", byte); \
            memset(&handle, byte, sizeof handle); \
            CHECK_ERROR(use, class); \
        } \
        CHECK_ERROR(release(&successor), MPI_SUCCESS); \
    } while (0)

static void every_kind_refuses_stale_and_garbage_handles(void)
{
    CHECK_REFUSED(MPI_Comm, MPI_ERR_COMM, MPI_Comm_dup(MPI_COMM_SELF, &handle), MPI_Barrier(handle),
                  MPI_Comm_free);
    CHECK_REFUSED(MPI_Datatype, MPI_ERR_TYPE, MPI_Type_dup(MPI_INT, &handle),
                  MPI_Send(&number, 1, handle, MPI_PROC_NULL, 0, MPI_COMM_SELF), MPI_Type_free);
    CHECK_REFUSED(MPI_Group, MPI_ERR_GROUP, MPI_Comm_group(MPI_COMM_SELF, &handle),
                  MPI_Group_size(handle, &number), MPI_Group_free);
    CHECK_REFUSED(MPI_Op, MPI_ERR_OP, MPI_Op_create(add, 1, &handle), MPI_Op_commutative(handle, &number),
                  MPI_Op_free);
    CHECK_REFUSED(MPI_Info, MPI_ERR_INFO, MPI_Info_create(&handle), MPI_Info_get_nkeys(handle, &number),
                  MPI_Info_free);
    CHECK_REFUSED(MPI_Request, MPI_ERR_REQUEST, MPI_Recv_init(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF, &handle),
                  MPI_Wait(&handle, MPI_STATUS_IGNORE), MPI_Request_free);
    CHECK_REFUSED(int, MPI_ERR_KEYVAL,
                  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &handle, NULL),
                  MPI_Comm_get_attr(MPI_COMM_SELF, handle, &(void *){NULL}, &number), MPI_Comm_free_keyval);
}

static void a_handle_of_another_kind_is_refused(void)
{
    MPI_Datatype type;
    MPI_Comm comm;
    MPI_Type_dup(MPI_INT, &type);
    MPI_Comm_dup(MPI_COMM_SELF, &comm);
    CHECK_ERROR(MPI_Comm_size((MPI_Comm)MPI_INT, &number), MPI_ERR_COMM);
    CHECK_ERROR(MPI_Comm_size((MPI_Comm)type, &number), MPI_ERR_COMM);
    CHECK_ERROR(MPI_Type_size((MPI_Datatype)comm, &number), MPI_ERR_TYPE);
    MPI_Type_free(&type);
    MPI_Comm_free(&comm);
}

static void used_up_requests_messages_and_handlers_are_refused(void)
{
    MPI_Request request, stale_request;
    MPI_Message message, stale_message;
    MPI_Errhandler handler, stale_handler;
    MPI_Isend(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF, &request);
    MPI_Mprobe(0, 0, MPI_COMM_SELF, &message, MPI_STATUS_IGNORE);
    stale_message = message;
    MPI_Mrecv(NULL, 0, MPI_INT, &message, MPI_STATUS_IGNORE);
    CHECK(MPI_Mrecv(NULL, 0, MPI_INT, &stale_message, MPI_STATUS_IGNORE) != MPI_SUCCESS);
    MPI_Wait(&request, MPI_STATUS_IGNORE);

    MPI_Irecv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF, &request);
    MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF);
    stale_request = request;
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_ERROR(MPI_Wait(&stale_request, MPI_STATUS_IGNORE), MPI_ERR_REQUEST);

    MPI_Comm_create_errhandler(ignore, &handler);
    stale_handler = handler;
    MPI_Errhandler_free(&handler);
    CHECK(MPI_Comm_set_errhandler(MPI_COMM_SELF, stale_handler) != MPI_SUCCESS);
}

int main(void)
{
    start();
    return_errors();
    RUN(every_kind_refuses_stale_and_garbage_handles);
    RUN(a_handle_of_another_kind_is_refused);
    RUN(used_up_requests_messages_and_handlers_are_refused);
    return finish();
}
