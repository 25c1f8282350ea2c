/* ranks: 1 4 */
/* tags: fastbox */
/* flags: -rdynamic */
/* Stands between the library and the kernel, to count its reads and writes and to make them fail. */
#define _GNU_SOURCE
#include "files.h"
#include <dlfcn.h>
#include <errno.h>
#include <unistd.h>

enum { COUNT = 50000, SHORT_TRANSFER = 1000 };

static int calls, unreliable, failure, values[COUNT], got[COUNT];
static size_t bytes_moved;

static ssize_t intercept(const char *name, int descriptor, void *buffer, size_t length, off64_t offset)
{
    ssize_t (*real)(int, void *, size_t, off64_t) = dlsym(RTLD_NEXT, name);
    calls++;
    if (failure || (unreliable && calls % 2))
        return errno = failure ? failure : EINTR, -1;
    ssize_t moved =
        real(descriptor, buffer, unreliable && length > SHORT_TRANSFER ? SHORT_TRANSFER : length, offset);
    bytes_moved += moved;
    return moved;
}

ssize_t pread64(int descriptor, void *buffer, size_t length, off64_t offset)
{
    return intercept("pread64", descriptor, buffer, length, offset);
}

ssize_t pwrite64(int descriptor, const void *buffer, size_t length, off64_t offset)
{
    return intercept("pwrite64", descriptor, (void *)buffer, length, offset);
}

static void write_and_read_back(int collective)
{
    MPI_File file = scratch_file("data", MPI_MODE_DELETE_ON_CLOSE);
    interleave(file, 0, 1, MPI_INT);
    memset(got, 0, sizeof got);
    calls = 0, bytes_moved = 0;
    (collective ? MPI_File_write_at_all : MPI_File_write_at)(file, 0, values, COUNT, MPI_INT,
                                                             MPI_STATUS_IGNORE);
    publish(file);
    (collective ? MPI_File_read_at_all : MPI_File_read_at)(file, 0, got, COUNT, MPI_INT, MPI_STATUS_IGNORE);
    CHECK(memcmp(got, values, sizeof got) == 0);
    MPI_File_close(&file);
}

static void collective_access_moves_each_byte_once(void)
{
    write_and_read_back(1);
    int totals[] = {calls, (int)bytes_moved};
    MPI_Allreduce(MPI_IN_PLACE, totals, 2, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    CHECK(totals[0] <= 2 * world_size);
    CHECK_EQ(totals[1], 2 * sizeof values * world_size);
}

static void independent_access_coalesces(void)
{
    write_and_read_back(0);
    CHECK(calls > 0 && calls < COUNT / 1000);
}

static void short_and_interrupted_transfers_are_resumed(void)
{
    unreliable = 1;
    write_and_read_back(0);
    write_and_read_back(1);
    unreliable = 0;
}

static void one_ranks_failure_reaches_all(void)
{
    const int errors[][2] = {
        {ENOSPC, MPI_ERR_NO_SPACE}, {EDQUOT, MPI_ERR_QUOTA}, {EACCES, MPI_ERR_ACCESS}, {EIO, MPI_ERR_IO}};
    char message[MPI_MAX_ERROR_STRING];
    MPI_Request request;
    MPI_File file = scratch_file("precious", MPI_MODE_DELETE_ON_CLOSE);
    MPI_File_set_errhandler(file, MPI_ERRORS_RETURN);
    interleave(file, 0, 1, MPI_INT);
    for (int i = 0, length; i < LENGTH(errors); i++) {
        failure = world_rank == world_size - 1 ? errors[i][0] : 0;
        int code = MPI_File_write_at_all(file, 0, values, COUNT, MPI_INT, MPI_STATUS_IGNORE);
        MPI_Error_string(code, message, &length);
        CHECK(class_of(code) == errors[i][1] && strstr(message, "precious"));
        CHECK_ERROR(MPI_File_read_at_all(file, 0, got, COUNT, MPI_INT, MPI_STATUS_IGNORE), errors[i][1]);
        CHECK_ERROR(MPI_File_iwrite_at_all(file, 0, values, COUNT, MPI_INT, &request), MPI_SUCCESS);
        CHECK_ERROR(MPI_Wait(&request, MPI_STATUS_IGNORE), errors[i][1]);
        CHECK_ERROR(MPI_File_write_at(file, 0, values, 1, MPI_INT, MPI_STATUS_IGNORE),
                    failure ? errors[i][1] : MPI_SUCCESS);
    }
    failure = 0;
    MPI_File_close(&file);
}

int main(void)
{
    start();
    for (int i = 0; i < COUNT; i++)
        values[i] = i * world_size + world_rank;
    RUN(collective_access_moves_each_byte_once);
    RUN(independent_access_coalesces);
    RUN(short_and_interrupted_transfers_are_resumed);
    RUN(one_ranks_failure_reaches_all);
    return finish();
}
