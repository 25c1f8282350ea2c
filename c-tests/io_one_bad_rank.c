/* ranks: 3 */
/* tags: fastbox */
/* A bad argument on one rank of a collective call on files or windows fails it on all, and the next one works. */
#include "files.h"

enum { COUNT = 64 };

static int is_bad;
#define OR(good, bad) (is_bad ? (bad) : (good))

static int waited(int code, MPI_Request *request)
{
    return code == MPI_SUCCESS ? MPI_Wait(request, MPI_STATUS_IGNORE) : code;
}

static void data_access(MPI_File file)
{
    int data[COUNT] = {0}, count = OR(COUNT, -1), length;
    char message[MPI_MAX_ERROR_STRING];
    MPI_Status *none = MPI_STATUS_IGNORE;
    MPI_Request request;
    CHECK_ERROR(MPI_File_write_all(file, data, count, MPI_INT, none), MPI_ERR_COUNT);
    MPI_Error_string(MPI_File_read_all(file, data, count, MPI_INT, none), message, &length);
    CHECK(strstr(message, "count is -1") && is_bad == !strstr(message, "on rank"));
    CHECK_ERROR(MPI_File_write_at_all(file, OR(0, -1), data, COUNT, MPI_INT, none), MPI_ERR_ARG);
    CHECK_ERROR(MPI_File_read_at_all(file, 0, OR(data, NULL), COUNT, MPI_INT, none), MPI_ERR_BUFFER);
    CHECK_ERROR(MPI_File_write_ordered(file, data, COUNT, OR(MPI_INT, MPI_DATATYPE_NULL), none), MPI_ERR_TYPE);
    CHECK_ERROR(MPI_File_read_ordered(file, data, count, MPI_INT, none), MPI_ERR_COUNT);
    CHECK_ERROR(MPI_File_write_all_begin(file, data, count, MPI_INT), MPI_ERR_COUNT);
    CHECK_ERROR(MPI_File_read_at_all_begin(file, OR(0, -1), data, COUNT, MPI_INT), MPI_ERR_ARG);
    CHECK_ERROR(MPI_File_write_ordered_begin(file, data, count, MPI_INT), MPI_ERR_COUNT);
    CHECK_ERROR(waited(MPI_File_iwrite_all(file, data, count, MPI_INT, &request), &request), MPI_ERR_COUNT);
    CHECK_ERROR(waited(MPI_File_iread_at_all(file, 0, data, count, MPI_INT, &request), &request),
                MPI_ERR_COUNT);
    CHECK_ERROR(waited(MPI_File_iwrite_all(file, data, COUNT, MPI_INT, OR(&request, NULL)), &request), MPI_ERR_ARG);

    CHECK_ERROR(MPI_File_read_all_begin(file, data, 1, MPI_INT), MPI_SUCCESS);
    if (!is_bad)
        CHECK_ERROR(MPI_File_read_all_end(file, data, none), MPI_SUCCESS);
    CHECK_ERROR(MPI_File_read_all_begin(file, data, 1, MPI_INT), MPI_ERR_IO);
    if (is_bad)
        CHECK_ERROR(MPI_File_read_all_end(file, data, none), MPI_SUCCESS);
}

static void properties(MPI_File file)
{
    MPI_Info info = MPI_INFO_NULL;
    CHECK_ERROR(MPI_File_set_size(file, OR(8, -1)), MPI_ERR_ARG);
    CHECK_ERROR(MPI_File_preallocate(file, OR(8, -1)), MPI_ERR_ARG);
    CHECK_ERROR(MPI_File_seek_shared(file, 0, OR(MPI_SEEK_SET, -1)), MPI_ERR_ARG);
    CHECK_ERROR(MPI_File_set_view(file, OR(0, -1), MPI_INT, MPI_INT, "native", info), MPI_ERR_ARG);
    CHECK_ERROR(MPI_File_set_view(file, 0, MPI_INT, OR(MPI_INT, MPI_SHORT), "native", info), MPI_ERR_ARG);
    CHECK_ERROR(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, OR("native", "ebcdic"), info),
                MPI_ERR_UNSUPPORTED_DATAREP);
}

static void opening(void)
{
    MPI_File file;
    MPI_Info stale, info;
    MPI_Info_create(&info);
    stale = info;
    MPI_Info_free(&info);
    CHECK_ERROR(MPI_File_open(MPI_COMM_WORLD, "data", OR(MPI_MODE_RDWR, 0), info, &file), MPI_ERR_AMODE);
    CHECK_ERROR(MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_RDWR, OR(info, stale), &file), MPI_ERR_INFO);
    CHECK_ERROR(MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_RDWR, info, OR(&file, NULL)), MPI_ERR_ARG);

    MPI_Win win;
    void *base;
    CHECK_ERROR(MPI_Win_create(OR(&base, NULL), 1, 1, info, MPI_COMM_WORLD, &win), MPI_ERR_BASE);
    CHECK_ERROR(MPI_Win_create(&base, 1, OR(1, 0), info, MPI_COMM_WORLD, &win), MPI_ERR_DISP);
    CHECK_ERROR(MPI_Win_allocate(OR(1, -1), 1, info, MPI_COMM_WORLD, &base, &win), MPI_ERR_SIZE);
    CHECK_ERROR(MPI_Win_allocate_shared(1, 1, info, MPI_COMM_WORLD, OR(&base, NULL), &win), MPI_ERR_ARG);
    CHECK_ERROR(MPI_Win_create_dynamic(OR(info, stale), MPI_COMM_WORLD, &win), MPI_ERR_INFO);
    CHECK_ERROR(MPI_Win_create_dynamic(info, MPI_COMM_WORLD, OR(&win, NULL)), MPI_ERR_ARG);
}

int main(void)
{
    MPI_Datatype interleaved;
    start();
    return_errors();
    MPI_File file = open_file(MPI_COMM_WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR);
    MPI_Type_create_resized(MPI_INT, 0, world_size * sizeof(int), &interleaved);
    MPI_Type_commit(&interleaved);
    for (int bad = 0; bad < world_size; bad++) {
        int written = 10 * bad + world_rank, read = -1;
        name_case("rank %d is bad", bad);
        is_bad = world_rank == bad;
        MPI_File_set_view(file, world_rank * sizeof(int), MPI_INT, interleaved, "native", MPI_INFO_NULL);
        data_access(file);
        properties(file);
        opening();
        CHECK_ERROR(MPI_File_write_at_all(file, 0, &written, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_SUCCESS);
        CHECK_ERROR(MPI_File_read_at_all(file, 0, &read, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_SUCCESS);
        CHECK_EQ(read, written);
    }
    MPI_Type_free(&interleaved);
    MPI_File_close(&file);
    return finish();
}
