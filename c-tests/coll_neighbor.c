/* ranks: 1 2 3 5 8 */
/* variant: -DLARGE_COUNT */
/* Neighbourhood collectives follow the edges of each kind of topology, also missing and repeated ones. */
#include "trials.h"

typedef enum { ALLGATHER, ALLGATHERV, ALLTOALL, ALLTOALLV, ALLTOALLW } Kind;

typedef struct {
    const char *name;
    MPI_Comm comm;
    int in_degree, out_degree;
    int sources[4];
    int source_slots[4]; /* which of its blocks each source sends here */
} Neighbourhood;

static void call(Kind kind, MPI_Comm comm, Buffer *out, Buffer *in, TypedBlocks *typed_out,
                 TypedBlocks *typed_in, int count)
{
#define SAME(buffer) buffer->data, count, buffer->type
#define MANY(buffer) buffer->data, buffer->counts, buffer->displacements, buffer->type
#define TYPED(buffer, blocks) buffer->data, blocks->counts, blocks->addresses, blocks->types
    switch (kind) {
    case ALLGATHER: COLLECTIVE(Neighbor_allgather, Ineighbor_allgather, SAME(out), SAME(in), comm); break;
    case ALLGATHERV:
        COLLECTIVE(Neighbor_allgatherv, Ineighbor_allgatherv, out->data, out->counts[0], out->type, MANY(in),
                   comm);
        break;
    case ALLTOALL: COLLECTIVE(Neighbor_alltoall, Ineighbor_alltoall, SAME(out), SAME(in), comm); break;
    case ALLTOALLV: COLLECTIVE(Neighbor_alltoallv, Ineighbor_alltoallv, MANY(out), MANY(in), comm); break;
    case ALLTOALLW:
        COLLECTIVE(Neighbor_alltoallw, Ineighbor_alltoallw, TYPED(out, typed_out), TYPED(in, typed_in), comm);
    }
}

static void blocks_follow_the_edges(const Neighbourhood *near, Kind kind, int count, int gapped)
{
    int personal = kind >= ALLTOALL, varying = kind != ALLGATHER && kind != ALLTOALL;
    int out_blocks = personal ? near->out_degree : 1, out_counts[4], in_counts[4];
    name_case("kind %d on %s, count %d, gapped %d", kind, near->name, count, gapped);
    for (int i = 0; i < out_blocks; i++)
        out_counts[i] = varying ? count * ((world_rank + i + 1) % 3) : count;
    for (int i = 0; i < near->in_degree; i++) {
        int spread = abs(near->sources[i]) + personal * near->source_slots[i];
        in_counts[i] = varying ? count * ((spread + 1) % 3) : count;
    }
    Buffer out = new_buffer(out_blocks, out_counts, varying && personal, gapped && world_rank % 2);
    Buffer in = new_buffer(near->in_degree, in_counts, varying, gapped);
    TypedBlocks typed_out = typed_blocks(&out, out_blocks), typed_in = typed_blocks(&in, near->in_degree);

    for (form = BLOCKING; form <= LAST_FORM; form++) {
        wipe(&out);
        wipe(&in);
        for (int i = 0; i < out_blocks; i++)
            give(&out, i, world_rank, i);
        for (int i = 0; i < near->in_degree; i++)
            if (near->sources[i] != MPI_PROC_NULL)
                want(&in, i, near->sources[i], personal * near->source_slots[i]);
        call(kind, near->comm, &out, &in, &typed_out, &typed_in, count);
        verify(&out, "send");
        verify(&in, "receive");
    }
    free_typed_blocks(&typed_out);
    free_typed_blocks(&typed_in);
    free_buffer(&out);
    free_buffer(&in);
}

static void try_and_free(Neighbourhood *near)
{
    for (Kind kind = ALLGATHER; kind <= ALLTOALLW; kind++) {
        blocks_follow_the_edges(near, kind, 0, 0);
        blocks_follow_the_edges(near, kind, 3, 0);
        blocks_follow_the_edges(near, kind, 50, 1);
        blocks_follow_the_edges(near, kind, 40000 / world_size, kind % 2);
    }
    MPI_Comm_free(&near->comm);
}

/* What goes down a dimension arrives from above, even where both neighbours are the same rank. */
static void grid(int periodic)
{
    Neighbourhood near = {periodic ? "torus" : "grid", MPI_COMM_NULL, 4, 4, {0}, {1, 0, 3, 2}};
    int dims[2] = {0, 0}, periods[2] = {periodic, periodic};
    MPI_Dims_create(world_size, 2, dims);
    MPI_Cart_create(MPI_COMM_WORLD, 2, dims, periods, 0, &near.comm);
    MPI_Cart_shift(near.comm, 0, 1, &near.sources[0], &near.sources[1]);
    MPI_Cart_shift(near.comm, 1, 1, &near.sources[2], &near.sources[3]);
    try_and_free(&near);
}

/* A path: each rank lists the next one first. */
static void graph(void)
{
    Neighbourhood near = {.name = "graph"};
    int index[MAX_BLOCKS], edges[2 * MAX_BLOCKS] = {0}, edge_count = 0;
    for (int rank = 0; rank < world_size; rank++) {
        if (rank + 1 < world_size)
            edges[edge_count++] = rank + 1;
        if (rank > 0)
            edges[edge_count++] = rank - 1;
        index[rank] = edge_count;
    }
    if (world_rank + 1 < world_size) {
        near.sources[near.in_degree] = world_rank + 1;
        near.source_slots[near.in_degree++] = world_rank + 2 < world_size;
    }
    if (world_rank > 0)
        near.sources[near.in_degree++] = world_rank - 1;
    near.out_degree = near.in_degree;
    MPI_Graph_create(MPI_COMM_WORLD, world_size, index, edges, 0, &near.comm);
    try_and_free(&near);
}

/* Each rank sends to itself, and twice to the next one, if there is one. */
static void distributed_graph(void)
{
    int me = world_rank, destinations[] = {me, me + 1, me + 1}, weights[] = {1, 1, 1};
    Neighbourhood near = {"distributed graph",         MPI_COMM_NULL,        me > 0 ? 3 : 1,
                          me + 1 < world_size ? 3 : 1, {me, me - 1, me - 1}, {0, 1, 2}};
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, near.in_degree, near.sources, weights, near.out_degree,
                                   destinations, weights, MPI_INFO_NULL, 0, &near.comm);
    try_and_free(&near);
}

int main(void)
{
    start();
    grid(0);
    grid(1);
    graph();
    distributed_graph();
    return finish();
}
