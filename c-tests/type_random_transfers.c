/* ranks: 1 2 */
/* repeat: FASTBOX_SINGLE_COPY=0 at 2 */
/* flags: -O1 */
/* Data moves between randomly nested datatypes as their type maps say, however the message is cut up. */
#include "check.h"

/* A datatype, with its type map written out: the offset of each of its bytes, all within the extent. */
typedef struct {
    MPI_Datatype type;
    int *offsets, size, extent;
} Layout;

static uint64_t state;
static int between(int least, int most) { return least + random_below(&state, most - least + 1); }

static void append(Layout *layout, const Layout *part, int at, int copies)
{
    layout->offsets = realloc(layout->offsets, (layout->size + copies * part->size + 1) * sizeof(int));
    CHECK(layout->offsets != NULL);
    for (int copy = 0; copy < copies; copy++)
        for (int i = 0; i < part->size; i++)
            layout->offsets[layout->size++] = at + copy * part->extent + part->offsets[i];
    if (at + copies * part->extent > layout->extent)
        layout->extent = at + copies * part->extent;
}

static void free_layout(Layout *layout)
{
    MPI_Type_free(&layout->type);
    free(layout->offsets);
}

static Layout random_layout(int depth)
{
    Layout layout = {0}, byte = {MPI_BYTE, (int[]){0}, 1, 1}, parts[2] = {byte, byte};
    MPI_Datatype loose;
    int count = between(1, 4), length = between(1, depth ? 3 : 24), stride = length + between(0, 2);
    for (int i = 0; depth > 0 && i < 2; i++)
        parts[i] = random_layout(between(0, depth - 1));

    switch (between(0, 2)) {
    case 0:
        MPI_Type_vector(count, length, stride, parts[0].type, &loose);
        for (int i = 0; i < count; i++)
            append(&layout, &parts[0], i * stride * parts[0].extent, length);
        break;
    case 1: {
        int lengths[] = {length, count - 1, 1}, places[] = {count + 2, 2, between(0, 1)};
        MPI_Type_indexed(3, lengths, places, parts[0].type, &loose);
        for (int i = 0; i < 3; i++)
            append(&layout, &parts[0], places[i] * parts[0].extent, lengths[i]);
        break;
    }
    default: {
        MPI_Aint places[] = {0, stride * parts[0].extent + between(0, 1)};
        MPI_Type_create_struct(2, (int[]){length, count}, places,
                               (MPI_Datatype[]){parts[0].type, parts[1].type}, &loose);
        append(&layout, &parts[0], places[0], length);
        append(&layout, &parts[1], places[1], count);
    }
    }
    layout.extent += between(0, 1) * between(0, 5);
    MPI_Type_create_resized(loose, 0, layout.extent, &layout.type);
    MPI_Type_commit(&layout.type);
    MPI_Type_free(&loose);
    for (int i = 0; depth > 0 && i < 2; i++)
        free_layout(&parts[i]);
    return layout;
}

static size_t offset_of(const Layout *layout, int byte)
{
    return (size_t)(byte / layout->size) * layout->extent + layout->offsets[byte % layout->size];
}

static void transfer(int seed)
{
    state = seed;
    Layout from = random_layout(between(0, 3)), to = random_layout(between(0, 3));
    int out_count = 1 + between(0, 1 << between(0, 18)) / from.size, bytes = out_count * from.size;
    int in_count = bytes / to.size + 1;
    size_t in_bytes = (size_t)in_count * to.extent;
    char *out = allocate(out_count, from.extent), *in = allocate(in_bytes, 1),
         *wanted = allocate(in_bytes, 1);
    MPI_Request requests[2];
    MPI_Status statuses[2];
    int elements;
    name_case("seed %d", seed);
    for (int i = 0; i < bytes; i++)
        out[offset_of(&from, i)] = wanted[offset_of(&to, i)] = 1 + i % 251;

    /* Either side may come first, and the sender's type is gone before the data moves. */
    if (seed % 2)
        MPI_Irecv(in, in_count, to.type, previous_rank(), 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(out, out_count, from.type, next_rank(), 0, MPI_COMM_WORLD, &requests[1]);
    free_layout(&from);
    MPI_Barrier(MPI_COMM_WORLD);
    if (seed % 2 == 0)
        MPI_Irecv(in, in_count, to.type, previous_rank(), 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Waitall(2, requests, statuses);

    CHECK(memcmp(in, wanted, in_bytes) == 0);
    MPI_Get_elements(&statuses[0], to.type, &elements);
    CHECK_EQ(elements, bytes);
    free_layout(&to);
    free(out), free(in), free(wanted);
}

int main(void)
{
    start();
    for (int seed = 1; seed <= 300; seed++)
        transfer(seed);
    return finish();
}
