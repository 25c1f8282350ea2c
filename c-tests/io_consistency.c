/* ranks: 2 4 */
/* tags: fastbox */
/* repeat: FILE_PREFIX=nfs: */
/* The standard's consistency, in the cases that a client's cache or its own locks would break. tests/cluster/file-systems
   also runs it on NFS. An argument chooses the one case whose name contains it. */
#define _GNU_SOURCE
#include "files.h"
#include <unistd.h>

enum { ROUNDS = 4, COUNT = 600, CREATE = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE };

static int data[COUNT];
static MPI_Status status;

static MPI_File open_named(MPI_Comm comm, const char *name, int mode)
{
    char whole[64];
    snprintf(whole, sizeof whole, "%s%s", getenv("FILE_PREFIX") ? getenv("FILE_PREFIX") : "", name);
    return open_file(comm, whole, mode);
}

static void write_value(MPI_File file, MPI_Offset offset, int count, int value)
{
    for (int i = 0; i < count; i++)
        data[i] = value;
    MPI_File_write_at(file, offset, data, count, MPI_INT, &status);
}

static void expect_value(MPI_File file, MPI_Offset offset, int count, int value)
{
    MPI_File_read_at(file, offset, data, count, MPI_INT, &status);
    CHECK_EQ(count_in(&status, MPI_INT), count);
    for (int i = 0; i < count; i++)
        CHECK_EQ(data[i], value);
}

/* Each round overwrites what all have read, and makes the file longer. */
static void take_turns(MPI_File writing, MPI_File reading)
{
    MPI_Offset size;
    for (int round = 1; round <= ROUNDS; round++) {
        if (world_rank == round % world_size)
            write_value(writing, 0, round * COUNT / ROUNDS, round);
        MPI_File_sync(writing);
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_File_sync(reading);
        expect_value(reading, 0, round * COUNT / ROUNDS, round);
        MPI_File_get_size(reading, &size);
        CHECK_EQ(size, round * COUNT / ROUNDS * sizeof(int));
        publish(reading);
    }
}

static void sync_barrier_sync_shows_new_bytes(void)
{
    MPI_File file = open_named(MPI_COMM_WORLD, "synced", CREATE);
    take_turns(file, file);
    MPI_File_close(&file);
}

static void a_separate_reader_sees_new_bytes(void)
{
    MPI_File writing = open_named(MPI_COMM_WORLD, "separate", CREATE);
    MPI_File reading = open_named(MPI_COMM_SELF, "separate", MPI_MODE_RDONLY);
    take_turns(writing, reading);
    MPI_File_close(&reading);
    MPI_File_close(&writing);
}

static void reopening_shows_a_new_file_and_new_bytes(void)
{
    CHECK(access("reopened", F_OK) != 0);
    for (int round = 1; round <= ROUNDS; round++) {
        MPI_Barrier(MPI_COMM_WORLD);
        if (world_rank == 0) {
            MPI_File file = open_named(MPI_COMM_SELF, "reopened", MPI_MODE_CREATE | MPI_MODE_WRONLY);
            write_value(file, 0, COUNT, round);
            MPI_File_close(&file);
        }
        MPI_Barrier(MPI_COMM_WORLD);
        int mode = MPI_MODE_RDONLY | (round == ROUNDS ? MPI_MODE_DELETE_ON_CLOSE : 0);
        MPI_File file = open_named(MPI_COMM_WORLD, "reopened", mode);
        expect_value(file, 0, COUNT, round);
        MPI_File_close(&file);
    }
}

/* The name stands for another file each time, by deletion or by renaming. */
static void a_name_leads_to_its_present_file(void)
{
    for (int round = 1; round <= 2 * ROUNDS; round++) {
        int renames = round > ROUNDS && round < 2 * ROUNDS;
        char old_name[16];
        MPI_File file = open_named(MPI_COMM_WORLD, "replaced", renames ? CREATE & ~MPI_MODE_DELETE_ON_CLOSE : CREATE);
        write_value(file, world_rank * sizeof(int), 1, round);
        publish(file);
        expect_value(file, 0, world_size, round);
        MPI_File_close(&file);
        snprintf(old_name, sizeof old_name, "old %d", round);
        CHECK(!renames || world_rank > 0 || rename("replaced", old_name) == 0);
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

/* All ranks write into the same pages at once, having read them. */
static void neighbours_keep_their_bytes(void)
{
    enum { EACH = 40 };
    MPI_File file = open_named(MPI_COMM_WORLD, "interleaved", CREATE);
    interleave(file, 0, 1, MPI_INT);
    for (int round = 1; round <= 3 * ROUNDS; round++) {
        MPI_Barrier(MPI_COMM_WORLD);
        write_value(file, 0, EACH, 100 * round + world_rank);
        publish(file);
        expect_value(file, 0, EACH, 100 * round + world_rank);
        MPI_File_read_at_all(file, 0, data, EACH, MPI_INT, &status);
        CHECK(data[0] == 100 * round + world_rank && data[EACH - 1] == data[0]);
        publish(file);
    }
    MPI_File_close(&file);
}

/* A read finds one whole write, and after a barrier none from an earlier round. */
static void atomic_accesses_do_not_mix(void)
{
    enum { PIECES = 12 };
    MPI_Datatype sparse;
    MPI_File file = open_named(MPI_COMM_WORLD, "atomic", CREATE);
    MPI_Type_create_resized(MPI_INT, 0, 20000, &sparse);
    MPI_Type_commit(&sparse);
    MPI_File_set_view(file, 0, MPI_INT, sparse, "native", MPI_INFO_NULL);
    MPI_File_set_atomicity(file, 1);
    for (int round = 1; round <= 3 * ROUNDS; round++) {
        if (round % 2 || world_rank == world_size - 1)
            write_value(file, 0, PIECES, 100 * round + world_rank);
        if (round % 2 == 0)
            MPI_Barrier(MPI_COMM_WORLD);
        MPI_File_read_at(file, 0, data, PIECES, MPI_INT, &status);
        CHECK(count_in(&status, MPI_INT) == PIECES && data[0] / 100 == round);
        for (int i = 1; i < PIECES; i++)
            CHECK_EQ(data[i], data[0]);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Type_free(&sparse);
    MPI_File_close(&file);
}

static void all_ranks_see_a_change_of_size(void)
{
    MPI_Offset size;
    MPI_File file = open_named(MPI_COMM_WORLD, "resized", CREATE);
    if (world_rank == world_size - 1)
        write_value(file, 0, COUNT, 7);
    publish(file);
    MPI_File_preallocate(file, 1500000);
    MPI_File_get_size(file, &size);
    CHECK_EQ(size, 1500000);
    expect_value(file, 0, COUNT, 7);
    MPI_File_set_size(file, 8);
    MPI_File_get_size(file, &size);
    CHECK_EQ(size, 8);
    MPI_File_close(&file);
}

#define CASE(test) (strstr(#test, argc > 1 ? argv[1] : "") ? RUN(test) : (void)0)

int main(int argc, char **argv)
{
    start();
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    CASE(sync_barrier_sync_shows_new_bytes);
    CASE(a_separate_reader_sees_new_bytes);
    CASE(reopening_shows_a_new_file_and_new_bytes);
    CASE(a_name_leads_to_its_present_file);
    CASE(neighbours_keep_their_bytes);
    CASE(atomic_accesses_do_not_mix);
    CASE(all_ranks_see_a_change_of_size);
    return finish();
}
