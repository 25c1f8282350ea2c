/* ranks: 5 */
/* tags: fastbox */
/* flags: -rdynamic */
/* Stands in for Lustre, mounted without `flock`: stripes are set at creation, aggregators keep to them, and no write is
   sieved. A layout is the start of `struct lov_user_md_v1`, in Lustre's lustre_user.h. */
#define _GNU_SOURCE
#include "files.h"
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { UNIT = 128 << 10, FACTOR = 2, DEFAULT_UNIT = 64 << 10, START = 3 * UNIT + 5000, COUNT = 100000 };

static struct {
    uint32_t magic, pattern, object[4], size;
    uint16_t count, first;
} layout;
static int refuses, writes, targets_used, values[COUNT], got[COUNT];
static off64_t written, data_end;

int fstatfs64(int descriptor, struct statfs64 *facts)
{
    int outcome = ((int (*)(int, struct statfs64 *))dlsym(RTLD_NEXT, "fstatfs64"))(descriptor, facts);
    facts->f_type = 0x0BD00BD0;
    return outcome;
}

int fsetxattr(int descriptor, const char *name, const void *value, size_t length, UNUSED int flags)
{
    CHECK(strcmp(name, "lustre.lov") == 0 && length == sizeof layout);
    /* Of O_LOV_DELAY_CREATE, the kernel keeps this bit. Without it, the file has its layout already. */
    if (refuses || !(fcntl(descriptor, F_GETFL) & O_ASYNC))
        return errno = refuses ? EINVAL : EEXIST, -1;
    memcpy(&layout, value, length);
    CHECK(layout.magic == 0x0BD10BD0 && layout.pattern == 1 && layout.first == 0xffff);
    return 0;
}

ssize_t fgetxattr(UNUSED int descriptor, const char *name, void *value, size_t room)
{
    CHECK(strcmp(name, "lustre.lov") == 0 && room >= sizeof layout);
    if (layout.magic == 0)
        layout.magic = 0x0BD10BD0, layout.size = DEFAULT_UNIT, layout.count = 1;
    memcpy(value, &layout, sizeof layout);
    return sizeof layout;
}

ssize_t pwrite64(int descriptor, const void *bytes, size_t length, off64_t offset)
{
    off64_t end = offset + (off64_t)length;
    if (data_end) {
        CHECK((offset == START || offset % UNIT == 0) && (end == data_end || end % UNIT == 0));
        targets_used |= 1 << offset / UNIT % FACTOR;
    }
    writes++, written += length;
    return ((ssize_t(*)(int, const void *, size_t, off64_t))dlsym(RTLD_NEXT, "pwrite64"))(descriptor, bytes, length, offset);
}

static MPI_File create(const char *unit, const char *factor)
{
    MPI_File file;
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "striping_unit", unit);
    MPI_Info_set(info, "striping_factor", factor);
    MPI_Info_set(info, "cb_buffer_size", "200000");
    MPI_Info_set(info, "romio_ds_write", "enable");
    memset(&layout, 0, sizeof layout);
    int mode = MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE;
    CHECK_ERROR(MPI_File_open(MPI_COMM_WORLD, "data", mode, info, &file), MPI_SUCCESS);
    MPI_Info_free(&info);
    return file;
}

static void check_hint(MPI_File file, const char *key, const char *expected)
{
    char value[32] = "";
    int found;
    MPI_Info info;
    MPI_File_get_info(file, &info);
    MPI_Info_get(info, key, sizeof value - 1, value, &found);
    CHECK_TEXT(value, expected);
    MPI_Info_free(&info);
}

static void aggregators_keep_to_the_stripes_asked_for(void)
{
    MPI_File file = create("131072", "2");
    check_hint(file, "striping_unit", "131072");
    check_hint(file, "striping_factor", "2");
    interleave(file, START, 1, MPI_INT);
    data_end = START + (off64_t)sizeof values * world_size;
    CHECK_ERROR(MPI_File_write_at_all(file, 0, values, COUNT, MPI_INT, MPI_STATUS_IGNORE), MPI_SUCCESS);
    data_end = 0;
    CHECK(targets_used != 3);
    int aggregators = writes > 0;
    MPI_Allreduce(MPI_IN_PLACE, &aggregators, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    CHECK_EQ(aggregators, 2 * FACTOR);
    CHECK_ERROR(MPI_File_read_at_all(file, 0, got, COUNT, MPI_INT, MPI_STATUS_IGNORE), MPI_SUCCESS);
    CHECK(memcmp(got, values, sizeof got) == 0);
    MPI_File_close(&file);
}

static void refused_stripes_leave_the_default(void)
{
    refuses = 1;
    MPI_File file = create("131072", "2000");
    check_hint(file, "striping_unit", "65536");
    check_hint(file, "striping_factor", "1");
    MPI_File_close(&file);
    refuses = 0;
}

static void only_the_given_bytes_are_written(void)
{
    MPI_File file = create("65536", "-1");
    check_hint(file, "striping_factor", "-1");
    check_hint(file, "romio_ds_write", "disable");
    interleave(file, 0, 1, MPI_INT);
    for (int atomic = 0; atomic < 2; atomic++) {
        MPI_File_set_atomicity(file, atomic);
        written = 0;
        CHECK_ERROR(MPI_File_write_at(file, 0, values, 50, MPI_INT, MPI_STATUS_IGNORE), MPI_SUCCESS);
        CHECK_EQ(written, 50 * sizeof(int));
    }
    MPI_File_close(&file);
}

int main(void)
{
    start();
    for (int i = 0; i < COUNT; i++)
        values[i] = i * world_size + world_rank;
    RUN(aggregators_keep_to_the_stripes_asked_for);
    RUN(refused_stripes_leave_the_default);
    RUN(only_the_given_bytes_are_written);
    return finish();
}
