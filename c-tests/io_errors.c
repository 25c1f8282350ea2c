/* ranks: 1 3 */
/* tags: fastbox */
/* Bad arguments and missing files get their error class, on every rank, and files return errors by default. */
#include "files.h"

static void check_open_fails(const char *name, int mode, int class)
{
    char message[MPI_MAX_ERROR_STRING];
    int length;
    MPI_File file;
    int code = MPI_File_open(MPI_COMM_WORLD, name, mode, MPI_INFO_NULL, &file);
    name_case("%s with mode %d", name, mode);
    MPI_Error_string(code, message, &length);
    CHECK_EQ(class_of(code), class);
    CHECK(file == MPI_FILE_NULL);
    CHECK(strstr(message, class == MPI_ERR_AMODE || class == MPI_ERR_NOT_SAME ? "amode" : name));
}

static void opening_fails_everywhere(void)
{
    store_file("present", "abcd", 4);
    check_open_fails("absent", MPI_MODE_RDONLY, MPI_ERR_NO_SUCH_FILE);
    check_open_fails("absent/file", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_ERR_NO_SUCH_FILE);
    check_open_fails("present", MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_RDWR, MPI_ERR_FILE_EXISTS);
    check_open_fails("present/file", MPI_MODE_RDONLY, MPI_ERR_BAD_FILE);
    check_open_fails(".", MPI_MODE_RDONLY, MPI_ERR_BAD_FILE);
    check_open_fails("present", MPI_MODE_CREATE, MPI_ERR_AMODE);
    check_open_fails("present", MPI_MODE_RDONLY | MPI_MODE_RDWR, MPI_ERR_AMODE);
    check_open_fails("present", MPI_MODE_RDONLY | MPI_MODE_CREATE, MPI_ERR_AMODE);
    check_open_fails("present", MPI_MODE_RDWR | MPI_MODE_SEQUENTIAL, MPI_ERR_AMODE);
    if (world_size > 1)
        check_open_fails("present", world_rank ? MPI_MODE_RDONLY : MPI_MODE_RDWR, MPI_ERR_NOT_SAME);

    MPI_File file;
    const char *name = world_rank == world_size - 1 ? "absent" : "present";
    CHECK_ERROR(MPI_File_open(MPI_COMM_WORLD, name, MPI_MODE_RDONLY, MPI_INFO_NULL, &file),
                MPI_ERR_NO_SUCH_FILE);
    CHECK_ERROR(MPI_File_delete("absent", MPI_INFO_NULL), MPI_ERR_NO_SUCH_FILE);
}

static void the_access_mode_is_enforced(void)
{
    char byte = 0;
    MPI_File file = open_file(MPI_COMM_WORLD, "present", MPI_MODE_RDONLY);
    CHECK_ERROR(MPI_File_write(file, &byte, 1, MPI_CHAR, MPI_STATUS_IGNORE), MPI_ERR_READ_ONLY);
    CHECK_ERROR(MPI_File_set_size(file, 0), MPI_ERR_READ_ONLY);
    MPI_File_close(&file);
    file = open_file(MPI_COMM_WORLD, "present", MPI_MODE_WRONLY | MPI_MODE_SEQUENTIAL);
    CHECK_ERROR(MPI_File_read_shared(file, &byte, 1, MPI_CHAR, MPI_STATUS_IGNORE), MPI_ERR_ACCESS);
    CHECK_ERROR(MPI_File_write_at(file, 0, &byte, 1, MPI_CHAR, MPI_STATUS_IGNORE),
                MPI_ERR_UNSUPPORTED_OPERATION);
    CHECK_ERROR(MPI_File_seek(file, 0, MPI_SEEK_SET), MPI_ERR_UNSUPPORTED_OPERATION);
    MPI_File_close(&file);
}

static void bad_arguments_are_refused(void)
{
    int value = 0;
    MPI_Datatype loose, empty;
    MPI_File file = open_file(MPI_COMM_WORLD, "present", MPI_MODE_RDWR), stale = file;
    MPI_Type_contiguous(2, MPI_INT, &loose);
    MPI_Type_contiguous(0, MPI_INT, &empty);
    CHECK_ERROR(MPI_File_read_at(file, -1, &value, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_ARG);
    CHECK_ERROR(MPI_File_read_at(file, INT64_MAX, &value, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_ARG);
    CHECK_ERROR(MPI_File_read(file, &value, -1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_COUNT);
    CHECK_ERROR(MPI_File_read(file, NULL, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_BUFFER);
    CHECK_ERROR(MPI_File_seek(file, -5, MPI_SEEK_END), MPI_ERR_ARG);
    CHECK_ERROR(MPI_File_seek_shared(file, -1, MPI_SEEK_CUR), MPI_ERR_ARG);
    CHECK_ERROR(MPI_File_seek(file, 0, -1), MPI_ERR_ARG);
    CHECK_ERROR(MPI_File_set_size(file, -1), MPI_ERR_ARG);
    CHECK_ERROR(MPI_File_set_size(file, 4 + world_rank), world_size > 1 ? MPI_ERR_NOT_SAME : MPI_SUCCESS);
    CHECK_ERROR(MPI_File_set_view(file, 0, MPI_INT, loose, "native", MPI_INFO_NULL), MPI_ERR_TYPE);
    CHECK_ERROR(MPI_File_set_view(file, 0, MPI_INT, MPI_SHORT, "native", MPI_INFO_NULL), MPI_ERR_ARG);
    CHECK_ERROR(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "ebcdic", MPI_INFO_NULL),
                MPI_ERR_UNSUPPORTED_DATAREP);
    CHECK_ERROR(MPI_File_set_view(file, MPI_DISPLACEMENT_CURRENT, MPI_INT, MPI_INT, "native", MPI_INFO_NULL),
                MPI_ERR_ARG);

    CHECK_ERROR(MPI_File_read_all_end(file, &value, MPI_STATUS_IGNORE), MPI_ERR_IO);
    CHECK_ERROR(MPI_File_read_all_begin(file, &value, 1, MPI_INT), MPI_SUCCESS);
    CHECK_ERROR(MPI_File_read_all_begin(file, &value, 1, MPI_INT), MPI_ERR_IO);
    CHECK_ERROR(MPI_File_write_all_end(file, &value, MPI_STATUS_IGNORE), MPI_ERR_IO);
    CHECK_ERROR(MPI_File_read_all_end(file, &value, MPI_STATUS_IGNORE), MPI_SUCCESS);

    CHECK_ERROR(MPI_File_set_view(file, 0, MPI_INT, committed(empty), "native", MPI_INFO_NULL), MPI_SUCCESS);
    CHECK_ERROR(MPI_File_write(file, &value, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_ARG);
    MPI_File_close(&file);
    CHECK_ERROR(MPI_File_sync(stale), MPI_ERR_FILE);
    MPI_Type_free(&loose);
    MPI_Type_free(&empty);
}

static void views_must_move_forwards(void)
{
    const int starts[][2] = {{-2, 2}, {3, 0}, {0, 1}}, lengths[] = {2, 1};
    MPI_File file = open_file(MPI_COMM_WORLD, "present", MPI_MODE_RDWR);
    for (int i = 0; i < LENGTH(starts); i++) {
        MPI_Datatype type;
        MPI_Type_indexed(2, lengths, starts[i], MPI_INT, &type);
        CHECK_ERROR(MPI_File_set_view(file, 0, MPI_INT, committed(type), "native", MPI_INFO_NULL),
                    MPI_ERR_IO);
        MPI_Type_free(&type);
    }
    MPI_File_close(&file);
}

static void forgive(UNUSED MPI_File *file, int *code, ...) { *code = MPI_SUCCESS; }

static void a_call_returns_the_code_that_its_handler_leaves(void)
{
    MPI_Errhandler handler;
    MPI_File_create_errhandler(forgive, &handler);
    MPI_File_set_errhandler(MPI_FILE_NULL, handler);
    MPI_Errhandler_free(&handler);
    CHECK_ERROR(MPI_File_delete("absent", MPI_INFO_NULL), MPI_SUCCESS);
}

int main(void)
{
    start();
    RUN(opening_fails_everywhere);
    RUN(the_access_mode_is_enforced);
    RUN(bad_arguments_are_refused);
    RUN(views_must_move_forwards);
    RUN(a_call_returns_the_code_that_its_handler_leaves);
    return finish();
}
