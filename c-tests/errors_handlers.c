/* ranks: 2 */
/* Errors reach the handler of the right object, and users can add classes, codes and texts. */
#include "check.h"

static int calls, last_code;
static MPI_Comm last_comm;

static void record(MPI_Comm *comm, int *code, ...)
{
    calls++;
    last_comm = *comm;
    last_code = *code;
    CHECK(size_of(*comm) > 0); /* a handler may call MPI */
}

static void check_recorded(MPI_Comm comm, int class)
{
    CHECK_EQ(calls, 1);
    CHECK(last_comm == comm);
    CHECK_EQ(class_of(last_code), class);
    calls = 0;
}

static void check_handler(MPI_Comm comm, MPI_Errhandler expected)
{
    MPI_Errhandler handler;
    MPI_Comm_get_errhandler(comm, &handler);
    CHECK(handler == expected);
    MPI_Errhandler_free(&handler);
    CHECK(handler == MPI_ERRHANDLER_NULL);
}

static MPI_Comm recording_copy(void)
{
    MPI_Errhandler handler;
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_create_errhandler(record, &handler);
    MPI_Comm_set_errhandler(comm, handler);
    check_handler(comm, handler);
    MPI_Errhandler_free(&handler);
    return comm;
}

static void handlers_are_called_and_inherited(void)
{
    MPI_Comm parent = recording_copy(), child;
    check_handler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
    CHECK_ERROR(MPI_Send(NULL, 0, MPI_INT, 2, 0, parent), MPI_ERR_RANK);
    check_recorded(parent, MPI_ERR_RANK);
    MPI_Comm_split(parent, 0, 0, &child);
    MPI_Comm_free(&parent);
    CHECK_ERROR(MPI_Comm_call_errhandler(child, MPI_ERR_OTHER), MPI_SUCCESS);
    check_recorded(child, MPI_ERR_OTHER);
    MPI_Comm_free(&child);
}

static void a_failed_request_goes_to_its_communicator(void)
{
    MPI_Comm comm = recording_copy();
    MPI_Request request;
    int value;
    MPI_Irecv(&value, 1, MPI_INT, previous_rank(), 0, comm, &request);
    MPI_Send(INTS(1, 2), 2, MPI_INT, next_rank(), 0, comm);
    CHECK_ERROR(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE);
    check_recorded(comm, MPI_ERR_TRUNCATE);
    MPI_Comm_free(&comm);
}

static void record_for_file(UNUSED MPI_File *file, int *code, ...) { last_code = *code; }

static void a_file_has_its_own_handler(void)
{
    MPI_File file = scratch_file("handled", MPI_MODE_DELETE_ON_CLOSE);
    MPI_Errhandler handler, current;
    MPI_File_create_errhandler(record_for_file, &handler);
    MPI_File_set_errhandler(file, handler);
    MPI_File_get_errhandler(file, &current);
    CHECK(current == handler);
    MPI_File_call_errhandler(file, MPI_ERR_QUOTA);
    CHECK_EQ(last_code, MPI_ERR_QUOTA);
    MPI_Errhandler_free(&handler);
    MPI_Errhandler_free(&current);
    MPI_File_close(&file);
}

static const char *text_of(int code)
{
    static char text[MPI_MAX_ERROR_STRING];
    int length;
    MPI_Error_string(code, text, &length);
    CHECK_EQ(length, strlen(text));
    return text;
}

static void each_class_is_its_own_class_and_has_a_text(void)
{
    const int classes[] = {MPI_ERR_BUFFER,   MPI_ERR_COUNT,    MPI_ERR_TYPE,    MPI_ERR_TAG,
                           MPI_ERR_COMM,     MPI_ERR_RANK,     MPI_ERR_ROOT,    MPI_ERR_GROUP,
                           MPI_ERR_OP,       MPI_ERR_REQUEST,  MPI_ERR_DIMS,    MPI_ERR_ARG,
                           MPI_ERR_TOPOLOGY, MPI_ERR_TRUNCATE, MPI_ERR_PENDING, MPI_ERR_INTERN,
                           MPI_ERR_KEYVAL,   MPI_ERR_NO_MEM,   MPI_ERR_IO,      MPI_ERR_RMA_SYNC};
    CHECK(*text_of(MPI_SUCCESS));
    for (int i = 0; i < LENGTH(classes); i++) {
        CHECK_EQ(class_of(classes[i]), classes[i]);
        CHECK(*text_of(classes[i]));
    }
}

static void users_add_classes_codes_and_texts(void)
{
    int class, code, other, *last, found;
    MPI_Add_error_class(&class);
    MPI_Add_error_code(class, &code);
    MPI_Add_error_code(MPI_ERR_IO, &other);
    CHECK(class > MPI_ERR_LASTCODE && code != class && other != code);
    CHECK(class_of(class) == class && class_of(code) == class && class_of(other) == MPI_ERR_IO);
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_LASTUSEDCODE, &last, &found);
    CHECK(found && *last >= class);
    CHECK_TEXT(text_of(code), "");
    MPI_Add_error_string(code, "first");
    MPI_Add_error_string(code, "the solver diverged");
    CHECK_TEXT(text_of(code), "the solver diverged");
#if MPI_AT_LEAST(4, 1)
    MPI_Remove_error_string(code);
    CHECK_TEXT(text_of(code), "");
    return_errors();
    CHECK(MPI_Remove_error_class(class) != MPI_SUCCESS);
    CHECK_ERROR(MPI_Remove_error_code(code), MPI_SUCCESS);
    CHECK_ERROR(MPI_Remove_error_class(class), MPI_SUCCESS);
    CHECK(MPI_Remove_error_class(MPI_ERR_IO) != MPI_SUCCESS);
#endif
}

int main(void)
{
    start();
    RUN(handlers_are_called_and_inherited);
    RUN(a_failed_request_goes_to_its_communicator);
    RUN(a_file_has_its_own_handler);
    RUN(each_class_is_its_own_class_and_has_a_text);
    RUN(users_add_classes_codes_and_texts);
    return finish();
}
