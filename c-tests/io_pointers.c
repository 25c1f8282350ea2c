/* ranks: 1 2 5 */
/* repeat: FASTBOX_SHARED_COLLECTIVES=0 at 3 */
/* variant: -DLARGE_COUNT */
/* Individual and shared file pointers, ordered access and sequential files. */
#include "files.h"

static MPI_Offset position(MPI_File file)
{
    MPI_Offset offset;
    MPI_File_get_position(file, &offset);
    return offset;
}

/* Collective, so that no rank moves the pointer while another looks. */
static MPI_Offset shared_position(MPI_File file)
{
    MPI_Offset offset;
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_File_get_position_shared(file, &offset);
    MPI_Barrier(MPI_COMM_WORLD);
    return offset;
}

static void the_individual_pointer_counts_etypes_of_the_view(void)
{
    int values[] = {1, 2, 3, 4, 5, 6}, got[4];
    MPI_Offset byte;
    MPI_Request requests[2];
    MPI_File file = scratch_file("individual", MPI_MODE_DELETE_ON_CLOSE);
    interleave(file, 8, 2, MPI_INT);
    SIZED(MPI_File_iwrite)(file, values, 1, MPI_INT, &requests[0]);
    CHECK_EQ(position(file), 1);
    SIZED(MPI_File_iwrite_all)(file, values + 1, 3, MPI_INT, &requests[1]);
    CHECK_EQ(position(file), 4);
    MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    SIZED(MPI_File_write_all_begin)(file, values + 4, 2, MPI_INT);
    MPI_File_write_all_end(file, values + 4, MPI_STATUS_IGNORE);
    publish(file);

    MPI_File_get_byte_offset(file, 3, &byte);
    CHECK_EQ(byte, 8 + sizeof(int) * (2 * world_size + 2 * world_rank + 1));
    MPI_File_seek(file, -4, MPI_SEEK_END);
    CHECK_EQ(position(file), 2);
    MPI_File_seek(file, -1, MPI_SEEK_CUR);
    SIZED(MPI_File_iread)(file, got, 1, MPI_INT, &requests[0]);
    SIZED(MPI_File_iread_all)(file, got + 1, 1, MPI_INT, &requests[1]);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    SIZED(MPI_File_read_all_begin)(file, got + 2, 2, MPI_INT);
    MPI_File_read_all_end(file, got + 2, MPI_STATUS_IGNORE);
    CHECK_ARRAY(got, 2, 3, 4, 5);
    interleave(file, 0, 1, MPI_INT);
    CHECK_EQ(position(file), 0);
    MPI_File_close(&file);
}

static void shared_accesses_take_each_place_once(void)
{
    enum { EACH = 200 };
    int *seen = allocate(EACH * world_size, sizeof(int));
    MPI_Request request;
    MPI_Status status;
    MPI_File file = scratch_file("shared", MPI_MODE_DELETE_ON_CLOSE);
    MPI_File_set_view(file, 12, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
    for (int value = EACH * world_rank; value < EACH * (world_rank + 1); value++) {
        if (value % 2) {
            SIZED(MPI_File_write_shared)(file, &value, 1, MPI_INT, &status);
        } else {
            SIZED(MPI_File_iwrite_shared)(file, &value, 1, MPI_INT, &request);
            MPI_Wait(&request, &status);
        }
        CHECK_EQ(count_in(&status, MPI_INT), 1);
    }
    publish(file);
    CHECK_EQ(shared_position(file), EACH * world_size);
    CHECK_EQ(position(file), 0);

    MPI_File_seek_shared(file, -EACH * world_size, MPI_SEEK_END);
    for (int i = 0, value; i < EACH; i++) {
        if (i % 2) {
            SIZED(MPI_File_read_shared)(file, &value, 1, MPI_INT, &status);
        } else {
            SIZED(MPI_File_iread_shared)(file, &value, 1, MPI_INT, &request);
            MPI_Wait(&request, &status);
        }
        seen[value]++;
    }
    MPI_Allreduce(MPI_IN_PLACE, seen, EACH * world_size, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    for (int value = 0; value < EACH * world_size; value++)
        CHECK_EQ(seen[value], 1);
    MPI_File_close(&file);
    free(seen);
}

static void ordered_accesses_follow_the_ranks(void)
{
    char mine[8], got[8] = "", all[64];
    int total = world_size * (world_size - 1) / 2, before = world_rank * (world_rank - 1) / 2;
    MPI_Status status;
    MPI_File file = scratch_file("ordered", 0);
    memset(mine, 'a' + world_rank, sizeof mine);
    SIZED(MPI_File_write_ordered)(file, mine, world_rank, MPI_CHAR, &status);
    SIZED(MPI_File_write_ordered_begin)(file, mine, 1, MPI_CHAR);
    MPI_File_write_ordered_end(file, mine, &status);
    CHECK_EQ(count_in(&status, MPI_CHAR), 1);
    publish(file);
    CHECK_EQ(load_file("ordered", all, sizeof all), total + world_size);
    CHECK(memcmp(all + before, mine, world_rank) == 0 && all[total + world_rank] == mine[0]);

    MPI_File_seek_shared(file, -total - world_size, MPI_SEEK_CUR);
    SIZED(MPI_File_read_ordered_begin)(file, got, world_rank, MPI_CHAR);
    MPI_File_read_ordered_end(file, got, &status);
    SIZED(MPI_File_read_ordered)(file, got + world_rank, 1, MPI_CHAR, &status);
    CHECK(memcmp(got, mine, world_rank + 1) == 0);
    MPI_File_set_view(file, 0, MPI_CHAR, MPI_CHAR, "native", MPI_INFO_NULL);
    CHECK_EQ(shared_position(file), 0);
    MPI_File_close(&file);
}

static void a_sequential_view_starts_at_the_shared_pointer(void)
{
    char representation[MPI_MAX_DATAREP_STRING];
    int all[8];
    MPI_Datatype etype, filetype;
    MPI_Offset displacement;
    MPI_File file =
        open_file(MPI_COMM_WORLD, "tape", MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_SEQUENTIAL);
    if (world_rank == 0)
        MPI_File_write_shared(file, "head", 4, MPI_CHAR, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_File_set_view(file, MPI_DISPLACEMENT_CURRENT, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
    MPI_File_get_view(file, &displacement, &etype, &filetype, representation);
    CHECK(displacement == 4 && etype == MPI_INT && filetype == MPI_INT);
    CHECK_TEXT(representation, "native");
    MPI_File_write_ordered(file, &world_rank, 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK_EQ(load_file("tape", all, sizeof all), 4 + 4 * world_size);
    CHECK_EQ(all[1 + world_rank], world_rank);
}

int main(void)
{
    start();
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    RUN(the_individual_pointer_counts_etypes_of_the_view);
    RUN(shared_accesses_take_each_place_once);
    RUN(ordered_accesses_follow_the_ranks);
    RUN(a_sequential_view_starts_at_the_shared_pointer);
    return finish();
}
