/* ranks: 1 3 */
/* tags: fastbox */
/* Whole files: sizes, hints, names, consistency, and what is left in the folder. */
#define _FILE_OFFSET_BITS 64
#include "files.h"
#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static MPI_Offset size_of_file(MPI_File file)
{
    MPI_Offset size;
    MPI_File_get_size(file, &size);
    return size;
}

static int files_here(void)
{
    int count = -2; /* "." and ".." */
    MPI_Barrier(MPI_COMM_WORLD);
    DIR *folder = opendir(".");
    while (readdir(folder))
        count++;
    closedir(folder);
    MPI_Barrier(MPI_COMM_WORLD);
    return count;
}

static void only_the_named_file_appears_and_goes(void)
{
    int before = files_here(),
        mode = MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_WRONLY | MPI_MODE_UNIQUE_OPEN, got;
    MPI_Group group;
    MPI_File file = open_file(MPI_COMM_WORLD, "ufs:at 12:30", mode);
    MPI_File_write_shared(file, "x", 1, MPI_CHAR, MPI_STATUS_IGNORE);
    CHECK(access("at 12:30", F_OK) == 0);
    CHECK_EQ(files_here(), before + 1);
    MPI_File_get_amode(file, &got);
    CHECK_EQ(got, mode);
    MPI_File_get_group(file, &group);
    MPI_Group_rank(group, &got);
    CHECK_EQ(got, world_rank);
    MPI_Group_free(&group);
    MPI_File_close(&file);
    CHECK(file == MPI_FILE_NULL);
    if (world_rank == 0)
        MPI_File_delete("at 12:30", MPI_INFO_NULL);

    file = scratch_file("doomed", MPI_MODE_DELETE_ON_CLOSE);
    int here = open(".", O_RDONLY);
    CHECK(chdir("/") == 0);
    MPI_File_close(&file);
    CHECK(fchdir(here) == 0 && close(here) == 0);
    CHECK_EQ(files_here(), before);
}

static void resizing_keeps_the_data_that_fits(void)
{
    char got[8];
    store_file("sized", "abcdef", 6);
    MPI_File file = open_file(MPI_COMM_WORLD, "sized", MPI_MODE_RDWR);
    MPI_File_preallocate(file, 2);
    CHECK_EQ(size_of_file(file), 6);
    MPI_File_set_size(file, 3);
    CHECK_EQ(size_of_file(file), 3);
    MPI_File_preallocate(file, 5);
    CHECK(load_file("sized", got, sizeof got) == 5 && memcmp(got, "abc\0\0", 5) == 0);
    MPI_File_close(&file);
}

static void offsets_pass_4_gib(void)
{
    const MPI_Offset far = (5LL << 30) + 4;
    int values[] = {world_rank, 7, 8, 9}, got[4];
    MPI_File file = scratch_file("sparse", MPI_MODE_DELETE_ON_CLOSE);
    interleave(file, 0, 1, MPI_INT);
    MPI_File_write_at_all(file, far / 4, values, 2, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_write_at(file, far / 4 + 2, values + 2, 2, MPI_INT, MPI_STATUS_IGNORE);
    publish(file);
    CHECK_EQ(size_of_file(file), (far + 16) * world_size);
    interleave(file, far * world_size, 1, MPI_INT);
    MPI_File_read_all(file, got, 4, MPI_INT, MPI_STATUS_IGNORE);
    CHECK_ARRAY(got, world_rank, 7, 8, 9);
    MPI_File_close(&file);
}

static void hints_are_used_and_reported(void)
{
    char value[MPI_MAX_INFO_VAL + 1];
    int found;
    struct stat status;
    MPI_Info info;
    MPI_File file;
    MPI_Info_create(&info);
    MPI_Info_set(info, "file_perm", "0600");
    MPI_Info_set(info, "cb_buffer_size", "8192");
    MPI_Info_set(info, "cb_nodes", "many");
    MPI_Info_set(info, "unheard_of", "1");
    MPI_File_open(MPI_COMM_WORLD, "hinted", MPI_MODE_CREATE | MPI_MODE_RDWR, info, &file);
    MPI_Info_free(&info);
    CHECK(stat("hinted", &status) == 0 && (status.st_mode & 0777) == 0600);
    MPI_File_get_info(file, &info);
    MPI_Info_get(info, "cb_buffer_size", MPI_MAX_INFO_VAL, value, &found);
    CHECK(found && atoi(value) == 8192);
    MPI_Info_get(info, "cb_nodes", MPI_MAX_INFO_VAL, value, &found);
    CHECK(found && atoi(value) == world_size);
    MPI_Info_get(info, "unheard_of", MPI_MAX_INFO_VAL, value, &found);
    CHECK(!found);
    MPI_Info_free(&info);
    MPI_File_close(&file);
}

static void a_reading_view_may_repeat_bytes(void)
{
    int lengths[] = {3, 3}, starts[] = {0, 1};
    char got[10] = "";
    MPI_Datatype overlapping;
    MPI_Status status;
    store_file("letters", "abcdef", 6);
    MPI_File file = open_file(MPI_COMM_WORLD, "letters", MPI_MODE_RDONLY);
    MPI_Type_indexed(world_rank == 0 ? 2 : 1, lengths, starts, MPI_CHAR, &overlapping);
    MPI_File_set_view(file, 0, MPI_CHAR, committed(overlapping), "native", MPI_INFO_NULL);
    MPI_Type_free(&overlapping);
    MPI_File_read_all(file, got, 9, MPI_CHAR, &status);
    CHECK_TEXT(got, world_rank == 0 ? "abcbcdef" : "abcdef");
    CHECK_EQ(count_in(&status, MPI_CHAR), strlen(got));
    MPI_File_close(&file);
}

static void atomic_transfers_never_mix(void)
{
    enum { COUNT = 40, GAP = 100000 };
    int values[COUNT], atomic;
    MPI_Datatype spread;
    MPI_File file = scratch_file("atomic", MPI_MODE_DELETE_ON_CLOSE);
    MPI_Type_vector(COUNT, 1, GAP, MPI_INT, &spread);
    MPI_File_set_view(file, 0, MPI_INT, committed(spread), "native", MPI_INFO_NULL);
    MPI_Type_free(&spread);
    MPI_File_set_atomicity(file, 1);
    MPI_File_get_atomicity(file, &atomic);
    CHECK(atomic);
    for (int round = 0; round < 200; round++) {
        for (int i = 0; i < COUNT; i++)
            values[i] = round * world_size + world_rank;
        MPI_File_write_at(file, 0, values, COUNT, MPI_INT, MPI_STATUS_IGNORE);
        MPI_File_read_at(file, 0, values, COUNT, MPI_INT, MPI_STATUS_IGNORE);
        for (int i = 0; i < COUNT; i++)
            CHECK_EQ(values[i], values[0]);
    }
    MPI_File_close(&file);
}

/* The last rank has no view and a handle of its own, and writes into the others' holes. */
static void strided_writes_never_undo_another_handles(void)
{
    enum { COUNT = 2000 };
    int values[COUNT], last = world_rank == world_size - 1;
    store_file("holes", "", 0);
    MPI_File file = open_file(MPI_COMM_SELF, "holes", MPI_MODE_RDWR);
    if (!last)
        interleave(file, 0, 1, MPI_INT);
    for (int i = 0; i < COUNT; i++)
        values[i] = i * world_size + world_rank;
    for (int i = 0; i < COUNT; i++) {
        if (last)
            MPI_File_write_at(file, values[i] * sizeof(int), &values[i], 1, MPI_INT, MPI_STATUS_IGNORE);
        else if (i % 4 == 0)
            MPI_File_write_at(file, 0, values, COUNT, MPI_INT, MPI_STATUS_IGNORE);
    }
    MPI_File_close(&file);
    MPI_Barrier(MPI_COMM_WORLD);
    int *all = allocate(COUNT * world_size, sizeof(int));
    load_file("holes", all, sizeof values * world_size);
    for (int i = 0; i < COUNT * world_size; i++)
        CHECK_EQ(all[i], i);
    free(all);
}

int main(void)
{
    start();
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    RUN(only_the_named_file_appears_and_goes);
    RUN(resizing_keeps_the_data_that_fits);
    RUN(offsets_pass_4_gib);
    RUN(hints_are_used_and_reported);
    RUN(a_reading_view_may_repeat_bytes);
    RUN(atomic_transfers_never_mix);
    RUN(strided_writes_never_undo_another_handles);
    return finish();
}
