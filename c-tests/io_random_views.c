/* ranks: 1 2 3 5 */
/* variant: -DLARGE_COUNT */
/* Writes and reads through random views, in every form, and compares the file with a plain array.
   All ranks draw the same random numbers, so each can work out what every other one does. */
#include "files.h"

enum {
    TRIALS = 120,
    MOST_BLOCKS = 40,
    MOST_TILE = 1 << 17,
    MOST_FILE = 3 << 20,
    NOBODY = -1,
    UNTOUCHED = 0xee
};
enum form { AT, POINTER, NONBLOCKING, AT_ALL, POINTER_ALL, NONBLOCKING_ALL, SPLIT, FORMS };

static const char *const NAME = "views";
static uint64_t seed = 1;
static int below(int bound) { return random_below(&seed, bound); }

/* The file repeats a tile from `origin` on. Each byte of the tile belongs to one rank or to nobody. */
static int origin, tile_length, owner[MOST_TILE];
static unsigned char expected[MOST_FILE], actual[MOST_FILE + 1], memory[2 * MOST_FILE];
static int places[MOST_FILE];

static MPI_Datatype irregular_tile(void)
{
    int lengths[MOST_BLOCKS], count = 0, longest = below(4) ? 1 + below(40) : MOST_TILE / MOST_BLOCKS;
    MPI_Aint starts[MOST_BLOCKS];
    MPI_Datatype blocks, tile;
    tile_length = 0;
    for (int left = 1 + below(MOST_BLOCKS); left > 0; left--) {
        int rank = below(world_size + 1) - 1, length = 1 + below(longest);
        if (rank == world_rank)
            starts[count] = tile_length, lengths[count++] = length;
        while (length-- > 0)
            owner[tile_length++] = rank;
    }
    MPI_Type_create_hindexed(count, lengths, starts, MPI_BYTE, &blocks);
    MPI_Type_create_resized(blocks, 0, tile_length, &tile);
    MPI_Type_free(&blocks);
    return tile;
}

/* Each rank has a band of columns, or of rows, short of the last few. */
static MPI_Datatype banded_tile(void)
{
    int axis = below(2), width = 1 + below(20), sizes[2], band[2], starts[2] = {0, 0};
    MPI_Datatype tile;
    sizes[axis] = width * world_size + below(3);
    sizes[!axis] = band[!axis] = 1 + below(900);
    band[axis] = width;
    starts[axis] = width * world_rank;
    tile_length = sizes[0] * sizes[1];
    for (int i = 0; i < tile_length; i++) {
        int rank = (axis ? i % sizes[1] : i / sizes[1]) / width;
        owner[i] = rank < world_size ? rank : NOBODY;
    }
    MPI_Type_create_subarray(2, sizes, band, starts, MPI_ORDER_C, MPI_BYTE, &tile);
    return tile;
}

static MPI_Datatype cyclic_tile(void)
{
    int length = 1 + below(70), distribution = MPI_DISTRIBUTE_CYCLIC;
    MPI_Datatype tile;
    tile_length = length * world_size + below(5000);
    for (int i = 0; i < tile_length; i++)
        owner[i] = i / length % world_size;
    MPI_Type_create_darray(world_size, world_rank, 1, &tile_length, &distribution, &length, &world_size,
                           MPI_ORDER_C, MPI_BYTE, &tile);
    return tile;
}

struct part {
    int offset, count;
};

/* Draws a part of `rank`'s view below `limit`, and lists its bytes' places in the file. */
static struct part draw_part(int rank, int limit)
{
    int visible = 0;
    for (int at = origin; at < limit; at++)
        if (owner[(at - origin) % tile_length] == rank)
            places[visible++] = at;
    struct part part = {below(3) ? 0 : below(visible + 1), 0};
    part.count = below(2) ? visible - part.offset : below(8) ? below(visible - part.offset + 1) : 0;
    memmove(places, places + part.offset, part.count * sizeof *places);
    return part;
}

static void set_random_hints(MPI_File file, int limit)
{
    char text[16];
    MPI_Info info;
    MPI_Info_create(&info);
    sprintf(text, "%d", below(2) ? 1 << 20 : limit / 12 + 1 + below(5000));
    MPI_Info_set(info, "cb_buffer_size", text);
    sprintf(text, "%d", 1 + below(world_size));
    MPI_Info_set(info, "cb_nodes", text);
    MPI_Info_set(info, "romio_ds_write", below(4) ? "automatic" : "disable");
    MPI_Info_set(info, "romio_cb_write", below(2) ? "automatic" : "enable");
    MPI_Info_set(info, "romio_cb_read", below(2) ? "automatic" : "enable");
    MPI_File_set_info(file, info);
    MPI_Info_free(&info);
}

#define EITHER(prefix, suffix, ...) \
    (writes ? SIZED(MPI_File_##prefix##write##suffix)(__VA_ARGS__) \
            : SIZED(MPI_File_##prefix##read##suffix)(__VA_ARGS__))

/* Moves the part from or to every `stride`th byte of `memory`, and returns the count. */
static int transfer(MPI_File file, int writes, struct part part, int stride)
{
    enum form form = below(FORMS);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Datatype type;
    MPI_Status status;
    MPI_Type_create_resized(MPI_BYTE, 0, stride, &type);
    MPI_Type_commit(&type);
    MPI_File_seek(file, part.offset, MPI_SEEK_SET);
    switch (form) {
    case AT: EITHER(, _at, file, part.offset, memory, part.count, type, &status); break;
    case POINTER: EITHER(, , file, memory, part.count, type, &status); break;
    case NONBLOCKING: EITHER(i, _at, file, part.offset, memory, part.count, type, &request); break;
    case AT_ALL: EITHER(, _at_all, file, part.offset, memory, part.count, type, &status); break;
    case POINTER_ALL: EITHER(, _all, file, memory, part.count, type, &status); break;
    case NONBLOCKING_ALL: EITHER(i, _at_all, file, part.offset, memory, part.count, type, &request); break;
    default:
        EITHER(, _at_all_begin, file, part.offset, memory, part.count, type);
        writes ? MPI_File_write_at_all_end(file, memory, &status)
               : MPI_File_read_at_all_end(file, memory, &status);
    }
    MPI_Type_free(&type);
    if (form == NONBLOCKING || form == NONBLOCKING_ALL)
        MPI_Wait(&request, &status);
    return count_in(&status, MPI_BYTE);
}

static MPI_File open_with_view(int mode, MPI_Datatype tile, int limit)
{
    MPI_File file = open_file(MPI_COMM_WORLD, NAME, mode);
    MPI_File_set_view(file, origin, MPI_BYTE, tile, "native", MPI_INFO_NULL);
    set_random_hints(file, limit);
    MPI_File_set_atomicity(file, below(8) == 0);
    return file;
}

/* Returns the file's new length. */
static int check_write(MPI_Datatype tile, int limit, int length)
{
    int stride = 1 + below(2);
    struct part mine = {0, 0};
    for (int rank = 0; rank < world_size; rank++) {
        struct part part = draw_part(rank, limit);
        for (int i = 0; i < part.count; i++) {
            expected[places[i]] = (unsigned char)(i % 251 + 40 * rank);
            length = places[i] < length ? length : places[i] + 1;
            if (rank == world_rank)
                memory[i * stride] = expected[places[i]];
        }
        mine = rank == world_rank ? part : mine;
    }
    MPI_File file = open_with_view(below(2) ? MPI_MODE_WRONLY : MPI_MODE_RDWR, tile, limit);
    CHECK_EQ(transfer(file, 1, mine, stride), mine.count);
    MPI_File_close(&file);
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK_EQ(load_file(NAME, actual, sizeof actual), length);
    CHECK(memcmp(actual, expected, length) == 0);
    return length;
}

static void check_read(MPI_Datatype tile, int limit, int length)
{
    int stride = 1 + below(2), available = 0;
    struct part mine = {0, 0};
    for (int rank = 0; rank < world_size; rank++) {
        struct part part = draw_part(rank, limit);
        if (rank != world_rank)
            continue;
        mine = part;
        memset(actual, UNTOUCHED, part.count);
        for (; available < part.count && places[available] < length; available++)
            actual[available] = expected[places[available]];
    }
    memset(memory, UNTOUCHED, mine.count * stride + 1);
    MPI_File file = open_with_view(MPI_MODE_RDONLY, tile, limit);
    CHECK_EQ(transfer(file, 0, mine, stride), available);
    MPI_File_close(&file);
    for (int i = 0; i <= mine.count * stride; i++)
        CHECK_EQ(memory[i], i % stride == 0 && i / stride < mine.count ? actual[i / stride] : UNTOUCHED);
}

int main(void)
{
    start();
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    for (int trial = 0; trial < TRIALS; trial++) {
        int limit = 1 + below(trial % 30 == 0 ? MOST_FILE : 30000), length = below(2) * below(limit);
        MPI_Datatype tile = committed(trial % 4 < 2    ? irregular_tile()
                                      : trial % 4 == 2 ? banded_tile()
                                                       : cyclic_tile());
        name_case("trial %d", trial);
        origin = below(2) * below(5000);
        for (int i = 0; i < limit; i++)
            expected[i] = i < length ? (unsigned char)(i % 241 + 1) : 0;
        store_file(NAME, expected, length);
        check_read(tile, limit, length);
        check_read(tile, limit, check_write(tile, limit, length));
        MPI_Type_free(&tile);
    }
    return finish();
}
