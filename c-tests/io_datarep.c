/* ranks: 1 3 */
/* variant: -DLARGE_COUNT */
/* tags: fastbox */
/* A registered representation, in which numbers are decimal text, serves every kind of file access. */
#include "files.h"

#include <pthread.h>

enum { INT_WIDTH = 11, SHORT_WIDTH = 7, EACH = 6, POISON = -999, LONG_COUNT = 900001 };

typedef struct {
    short small;
    int large[2];
} Record;

static MPI_Datatype record, spaced;
static int state, conversions, with_other_thread;

static int extent_in_text(MPI_Datatype type, MPI_Aint *extent, void *extra_state)
{
    CHECK(extra_state == &state);
    *extent = type == MPI_INT ? INT_WIDTH : type == MPI_SHORT ? SHORT_WIDTH : type == MPI_FLOAT ? 0 : MPI_UNDEFINED;
    return type == MPI_DOUBLE ? MPI_ERR_OTHER : MPI_SUCCESS;
}

/* Finds a basic element of a buffer, and returns its width in the file. */
static int locate(void *userbuf, MPI_Datatype type, MPI_Offset index, void **item)
{
    MPI_Aint lb, extent;
    if (type == record) {
        Record *within = (Record *)userbuf + index / 3;
        *item = index % 3 ? (void *)&within->large[index % 3 - 1] : (void *)&within->small;
        return index % 3 ? INT_WIDTH : SHORT_WIDTH;
    }
    extent = sizeof(int);
    if (type != MPI_INT)
        MPI_Type_get_extent(type, &lb, &extent);
    *item = (char *)userbuf + index * extent;
    return INT_WIDTH;
}

static void print(char *text, int width, int value)
{
    unsigned rest = (unsigned)abs(value);
    text[0] = value < 0 ? '-' : '+';
    for (int i = width - 1; i > 0; i--, rest /= 10)
        text[i] = (char)('0' + rest % 10);
}

static int parse(const char *text, int width)
{
    int value = 0;
    for (int i = 1; i < width; i++)
        value = 10 * value + text[i] - '0';
    return text[0] == '-' ? -value : value;
}

static void *use_mpi(void *unused)
{
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_free(&info);
    return unused;
}

static void note_call(Count count, void *extra_state)
{
    pthread_t thread;
    CHECK(extra_state == &state && count > 0);
    conversions++;
    if (with_other_thread)
        CHECK(pthread_create(&thread, NULL, use_mpi, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

static int to_text(void *userbuf, MPI_Datatype type, Count count, void *filebuf, MPI_Offset position, void *extra)
{
    char *text = filebuf;
    note_call(count, extra);
    for (void *item; count > 0; count--) {
        int width = locate(userbuf, type, position++, &item);
        int value = width == INT_WIDTH ? *(int *)item : *(short *)item;
        if (value == POISON)
            return MPI_ERR_OTHER;
        print(text, width, value);
        text += width;
    }
    return MPI_SUCCESS;
}

static int from_text(void *userbuf, MPI_Datatype type, Count count, void *filebuf, MPI_Offset position, void *extra)
{
    const char *text = filebuf;
    note_call(count, extra);
    for (void *item; count > 0; count--) {
        int width = locate(userbuf, type, position++, &item);
        if (*text != '+' && *text != '-')
            return MPI_ERR_OTHER;
        if (width == INT_WIDTH)
            *(int *)item = parse(text, width);
        else
            *(short *)item = (short)parse(text, width);
        text += width;
    }
    return MPI_SUCCESS;
}

static int native_extent(MPI_Datatype type, MPI_Aint *extent, UNUSED void *extra_state)
{
    MPI_Aint lb;
    return MPI_Type_get_extent(type, &lb, extent);
}

static void names_are_checked(void)
{
    char name[2 * MPI_MAX_DATAREP_STRING] = "";
#define REGISTER(name, extent) SIZED(MPI_Register_datarep)(name, from_text, to_text, extent, &state)
    CHECK_ERROR(REGISTER("text", NULL), MPI_ERR_ARG);
    CHECK_ERROR(REGISTER("text", extent_in_text), MPI_SUCCESS);
    CHECK_ERROR(REGISTER("text too", extent_in_text), MPI_SUCCESS);
    CHECK_ERROR(REGISTER("text", extent_in_text), MPI_ERR_DUP_DATAREP);
    CHECK_ERROR(REGISTER("external32", extent_in_text), MPI_ERR_DUP_DATAREP);
    CHECK_ERROR(REGISTER(NULL, extent_in_text), MPI_ERR_ARG);
    CHECK_ERROR(REGISTER(name, extent_in_text), MPI_ERR_ARG);
    memset(name, 'x', sizeof name - 1);
    CHECK_ERROR(REGISTER(name, extent_in_text), MPI_ERR_ARG);
}

static MPI_File text_file(MPI_Datatype etype, MPI_Datatype filetype, MPI_Offset start)
{
    MPI_File file = open_file(MPI_COMM_WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE);
    CHECK_ERROR(MPI_File_set_view(file, start, etype, filetype, "text", MPI_INFO_NULL), MPI_SUCCESS);
    return file;
}

/* One element in every `world_size`. Its extent is in elements, so it grows with them. */
static MPI_Datatype interleaved(void)
{
    MPI_Datatype type;
    MPI_Type_create_subarray(1, &world_size, INTS(1), &world_rank, MPI_ORDER_C, MPI_INT, &type);
    return committed(type);
}

enum { WAYS = 14 };

/* Moves this rank's block, for which the individual pointer is set, in one of the standard's ways. */
#define ACCESS(verb, way, file, data, type, status) \
    do { \
        MPI_Request request = MPI_REQUEST_NULL; \
        MPI_Offset at = EACH * world_rank; \
        for (int turn = 0; (way == 4 || way == 5) && turn < world_rank; turn++) \
            MPI_Barrier(MPI_COMM_WORLD); \
        switch (way) { \
        case 0: MPI_File_##verb(file, data, EACH, type, status); break; \
        case 1: MPI_File_i##verb(file, data, EACH, type, &request); break; \
        case 2: MPI_File_##verb##_at(file, at, data, EACH, type, status); break; \
        case 3: MPI_File_i##verb##_at(file, at, data, EACH, type, &request); break; \
        case 4: MPI_File_##verb##_shared(file, data, EACH, type, status); break; \
        case 5: MPI_File_i##verb##_shared(file, data, EACH, type, &request); break; \
        case 6: MPI_File_##verb##_all(file, data, EACH, type, status); break; \
        case 7: MPI_File_i##verb##_all(file, data, EACH, type, &request); break; \
        case 8: MPI_File_##verb##_at_all(file, at, data, EACH, type, status); break; \
        case 9: MPI_File_i##verb##_at_all(file, at, data, EACH, type, &request); break; \
        case 10: MPI_File_##verb##_ordered(file, data, EACH, type, status); break; \
        case 11: \
            MPI_File_##verb##_all_begin(file, data, EACH, type); \
            MPI_File_##verb##_all_end(file, data, status); \
            break; \
        case 12: \
            MPI_File_##verb##_at_all_begin(file, at, data, EACH, type); \
            MPI_File_##verb##_at_all_end(file, data, status); \
            break; \
        default: \
            MPI_File_##verb##_ordered_begin(file, data, EACH, type); \
            MPI_File_##verb##_ordered_end(file, data, status); \
        } \
        if (request != MPI_REQUEST_NULL) \
            MPI_Wait(&request, status); \
        for (int turn = world_rank; (way == 4 || way == 5) && turn < world_size; turn++) \
            MPI_Barrier(MPI_COMM_WORLD); \
        CHECK_EQ(count_in(status, type), EACH); \
    } while (0)

static void rewind_file(MPI_File file)
{
    publish(file);
    MPI_File_seek(file, EACH * world_rank, MPI_SEEK_SET);
    MPI_File_seek_shared(file, 0, MPI_SEEK_SET);
}

static void every_access_converts(void)
{
    MPI_File file = text_file(MPI_INT, MPI_INT, 0);
    MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);
    char *text = allocate(EACH * world_size, INT_WIDTH);
    MPI_Status status;
    with_other_thread = 1;
    for (int round = 0; round < 2 * WAYS; round++) {
        int way = round % WAYS, mine[EACH], got[2 * EACH] = {0};
        name_case("way %d, atomic %d", way, round / WAYS);
        MPI_File_set_atomicity(file, round / WAYS);
        for (int i = 0; i < EACH; i++)
            mine[i] = -1000 * round - EACH * world_rank - i;
        rewind_file(file);
        ACCESS(write, way, file, mine, MPI_INT, &status);
        rewind_file(file);
        CHECK_EQ(load_file("data", text, EACH * world_size * INT_WIDTH + 1), EACH * world_size * INT_WIDTH);
        for (int i = 0; i < EACH * world_size; i++)
            CHECK_EQ(parse(text + i * INT_WIDTH, INT_WIDTH), -1000 * round - i);
        ACCESS(read, way, file, got, spaced, &status);
        for (int i = 0; i < 2 * EACH; i++)
            CHECK_EQ(got[i], i % 2 ? 0 : mine[i / 2]);
    }
    with_other_thread = 0;
    free(text);
    MPI_File_close(&file);
}

static void views_use_the_sizes_in_the_file(void)
{
    MPI_Datatype tile = interleaved(), etype, filetype;
    MPI_File file = text_file(MPI_INT, tile, 5);
    char name[MPI_MAX_DATAREP_STRING];
    MPI_Offset offset;
    MPI_Aint extent;
    MPI_File_get_view(file, &offset, &etype, &filetype, name);
    CHECK_TEXT(name, "text");
    MPI_File_get_type_extent(file, tile, &extent);
    CHECK_EQ(extent, INT_WIDTH * world_size);
    MPI_File_get_type_extent(file, MPI_SHORT_INT, &extent);
    CHECK_EQ(extent, SHORT_WIDTH + INT_WIDTH);
    MPI_File_get_byte_offset(file, 3, &offset);
    CHECK_EQ(offset, 5 + INT_WIDTH * (3 * world_size + world_rank));
    CHECK_ERROR(MPI_File_get_type_extent(file, MPI_DOUBLE, &extent), MPI_ERR_CONVERSION);
    CHECK_ERROR(MPI_File_get_type_extent(file, MPI_FLOAT, &extent), MPI_ERR_CONVERSION);
    CHECK(MPI_File_get_type_extent(file, MPI_LONG, &extent) != MPI_SUCCESS);
    CHECK_ERROR(MPI_File_set_view(file, 0, MPI_INT, world_rank ? MPI_INT : MPI_DOUBLE, "text", MPI_INFO_NULL),
                MPI_ERR_CONVERSION);
    CHECK_ERROR(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, world_rank ? "text too" : "text", MPI_INFO_NULL),
                world_size > 1 ? MPI_ERR_NOT_SAME : MPI_SUCCESS);
    MPI_Type_free(&tile);
    MPI_Type_free(&filetype);
    MPI_File_close(&file);
}

/* Rank 0's data takes several calls, and the program frees the datatype before they are made. */
static void long_interleaved_data_goes_in_pieces(void)
{
    MPI_Datatype tile = interleaved(), element;
    MPI_File file = text_file(MPI_INT, tile, 0);
    int count = world_rank ? 1000 : LONG_COUNT / 2, *data = allocate(count, sizeof(int));
    MPI_Request request;
    for (int i = 0; i < count; i++)
        data[i] = i * world_size + world_rank;
    conversions = 0;
    MPI_Type_contiguous(1, MPI_INT, &element);
    MPI_Type_commit(&element);
    CHECK_ERROR(MPI_File_iwrite_at_all(file, 0, data, count, element, &request), MPI_SUCCESS);
    MPI_Type_free(&element);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(world_rank > 0 || conversions > 1);
    publish(file);
    for (int atomic = 0; atomic < 2; atomic++) {
        MPI_File_set_atomicity(file, atomic);
        memset(data, 0, count * sizeof(int));
        CHECK_ERROR(MPI_File_read_at_all(file, 0, data, count, MPI_INT, MPI_STATUS_IGNORE), MPI_SUCCESS);
        for (int i = 0; i < count; i++)
            CHECK_EQ(data[i], i * world_size + world_rank);
    }
    free(data);
    MPI_Type_free(&tile);
    MPI_File_close(&file);
}

/* Chunks end inside a record, and the file ends inside an element. */
static void records_are_cut_between_elements(void)
{
    enum { RECORDS = LONG_COUNT / 6, WIDTH = SHORT_WIDTH + 2 * INT_WIDTH };
    MPI_File file = text_file(MPI_SHORT, MPI_SHORT, 0);
    Record *records = allocate(RECORDS, sizeof(Record));
    MPI_Status status;
    int elements;
    for (int i = 0; i < RECORDS; i++)
        records[i] = (Record){(short)(i % 30000), {i, 2 * i}};
    CHECK_ERROR(MPI_File_write_at_all(file, 0, records, world_rank ? 0 : RECORDS, record, &status), MPI_SUCCESS);
    MPI_File_set_size(file, RECORDS * WIDTH - 3);
    publish(file);
    memset(records, 0, RECORDS * sizeof(Record));
    CHECK_ERROR(MPI_File_read_at(file, 0, records, RECORDS, record, &status), MPI_SUCCESS);
    MPI_Get_elements(&status, record, &elements);
    CHECK_EQ(elements, 3 * RECORDS - 1);
    for (int i = 0; i < RECORDS; i++)
        CHECK(records[i].small == i % 30000 && records[i].large[0] == i &&
              records[i].large[1] == (i < RECORDS - 1 ? 2 * i : 0));
    free(records);
    MPI_File_close(&file);
}

static void a_failed_conversion_fails_the_call_on_all_ranks(void)
{
    MPI_Datatype tile = interleaved();
    MPI_File file = text_file(MPI_INT, tile, 0);
    int is_last = world_rank == world_size - 1, data[2] = {1, is_last ? POISON : 2};
    MPI_Status *none = MPI_STATUS_IGNORE;
    CHECK_ERROR(MPI_File_write_at(file, 0, data, 2, MPI_INT, none), is_last ? MPI_ERR_CONVERSION : MPI_SUCCESS);
    CHECK_ERROR(MPI_File_write_at_all(file, 0, data, 2, MPI_INT, none), MPI_ERR_CONVERSION);
    MPI_File_set_size(file, 1000);
    publish(file);
    /* The last rank finds the zeros of a hole. */
    CHECK_ERROR(MPI_File_read_at_all(file, 0, data, 2, MPI_INT, none), MPI_ERR_CONVERSION);
    CHECK_ERROR(MPI_File_write_at_all(file, 0, INTS(3, 4), 2, MPI_INT, none), MPI_SUCCESS);
    CHECK_ERROR(MPI_File_read_at_all(file, 0, data, 2, MPI_INT, none), MPI_SUCCESS);
    CHECK_ARRAY(data, 3, 4);
    MPI_Type_free(&tile);
    MPI_File_close(&file);
}

static void null_functions_move_native_bytes(void)
{
    int got[2], *all = allocate(2 * world_size, sizeof(int));
    MPI_Register_datarep("as it is", MPI_CONVERSION_FN_NULL, MPI_CONVERSION_FN_NULL, native_extent, NULL);
    MPI_File file = text_file(MPI_INT, MPI_INT, 0);
    CHECK_ERROR(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "as it is", MPI_INFO_NULL), MPI_SUCCESS);
    MPI_File_write_ordered(file, INTS(world_rank, 7), 2, MPI_INT, MPI_STATUS_IGNORE);
    publish(file);
    load_file("data", all, 2 * world_size * sizeof(int));
    CHECK_ARRAY(all + 2 * next_rank(), next_rank(), 7);
    MPI_File_read_at(file, 2 * next_rank(), got, 2, MPI_INT, MPI_STATUS_IGNORE);
    CHECK_ARRAY(got, next_rank(), 7);
    free(all);
    MPI_File_close(&file);
}

int main(void)
{
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    start();
    MPI_Type_create_struct(2, INTS(1, 2), (MPI_Aint[]){offsetof(Record, small), offsetof(Record, large)},
                           (MPI_Datatype[]){MPI_SHORT, MPI_INT}, &record);
    MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &spaced);
    MPI_Type_commit(&record);
    MPI_Type_commit(&spaced);
    RUN(names_are_checked);
    RUN(every_access_converts);
    RUN(views_use_the_sizes_in_the_file);
    RUN(long_interleaved_data_goes_in_pieces);
    RUN(records_are_cut_between_elements);
    RUN(a_failed_conversion_fails_the_call_on_all_ranks);
    RUN(null_functions_move_native_bytes);
    MPI_Type_free(&record);
    MPI_Type_free(&spaced);
    return finish();
}
