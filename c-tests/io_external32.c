/* ranks: 1 3 */
/* tags: fastbox */
/* variant: -DLARGE_COUNT */
/* An external32 file holds big-endian numbers of the standard's sizes, and its views are measured in them. */
#include "files.h"

static void views_are_measured_in_external_sizes(void)
{
    long values[] = {-2, 0x01020300 + world_rank}, got[3] = {0};
    int lengths[] = {1, 1}, places[] = {world_rank, world_size + world_rank};
    unsigned char bytes[64];
    char representation[MPI_MAX_DATAREP_STRING];
    ByteCount extent;
    MPI_Datatype mine, etype;
    MPI_Offset displacement;
    MPI_Status status;
    MPI_File file = scratch_file("longs", 0);
    MPI_Type_indexed(2, lengths, places, MPI_LONG, &mine);
    MPI_File_set_view(file, 2, MPI_LONG, committed(mine), "external32", MPI_INFO_NULL);
    MPI_Type_free(&mine);
    MPI_File_get_view(file, &displacement, &etype, &mine, representation);
    CHECK_TEXT(representation, "external32");
    SIZED(MPI_File_get_type_extent)(file, mine, &extent);
    CHECK_EQ(extent, 4 * (world_size + 1));
    MPI_Type_free(&mine);

    MPI_File_write_all(file, values, 2, MPI_LONG, &status);
    CHECK_EQ(count_in(&status, MPI_LONG), 2);
    publish(file);
    CHECK_EQ(load_file("longs", bytes, sizeof bytes), 2 + 8 * world_size);
    CHECK_ARRAY(bytes + 2 + 4 * places[0], 0xff, 0xff, 0xff, 0xfe);
    CHECK_ARRAY(bytes + 2 + 4 * places[1], 1, 2, 3, world_rank);
    MPI_File_read_at(file, 0, got, 2, MPI_LONG, &status);
    CHECK_ARRAY(got, values[0], values[1], 0);
    MPI_File_close(&file);
}

/* Several megabytes of 9-byte records, so that conversion has to stop and resume inside one. */
static void long_transfers_match_pack_external(void)
{
    enum { RECORD = 9 };
    struct record {
        char letter;
        double number;
    };
    int count = world_rank == world_size - 1 ? 600000 : 100, lengths[] = {1, 1};
    MPI_Aint offsets[] = {offsetof(struct record, letter), offsetof(struct record, number)},
             packed_length = 0;
    MPI_Offset start = (MPI_Offset)world_rank * 100 * RECORD;
    MPI_Datatype types[] = {MPI_CHAR, MPI_DOUBLE}, type;
    MPI_Status status;
    struct record *records = allocate(count, sizeof *records);
    char *packed = allocate(count, RECORD), *stored = allocate(start + count * RECORD, 1);
    for (int i = 0; i < count; i++)
        records[i] = (struct record){'a' + i % 26, i + 0.5};
    MPI_Type_create_struct(2, lengths, offsets, types, &type);
    MPI_Type_commit(&type);
    MPI_Pack_external("external32", records, count, type, packed, count * RECORD, &packed_length);

    MPI_File file = scratch_file("records", MPI_MODE_DELETE_ON_CLOSE);
    MPI_File_set_view(file, start, MPI_BYTE, MPI_BYTE, "external32", MPI_INFO_NULL);
    MPI_File_write_all(file, records, count, type, MPI_STATUS_IGNORE);
    publish(file);
    CHECK_EQ(load_file("records", stored, start + packed_length), start + packed_length);
    CHECK(memcmp(stored + start, packed, packed_length) == 0);
    for (int collective = 0; collective < 2; collective++) {
        int beyond_the_end = world_rank == world_size - 1;
        memset(records, 0, count * sizeof *records);
        (collective ? MPI_File_read_at_all : MPI_File_read_at)(file, 0, records, count + beyond_the_end, type,
                                                               &status);
        CHECK_EQ(count_in(&status, type), count);
        for (int i = 0; i < count; i++)
            CHECK(records[i].letter == 'a' + i % 26 && records[i].number == i + 0.5);
    }
    MPI_File_close(&file);
    MPI_Type_free(&type);
    free(records), free(packed), free(stored);
}

int main(void)
{
    start();
    RUN(views_are_measured_in_external_sizes);
    RUN(long_transfers_match_pack_external);
    return finish();
}
