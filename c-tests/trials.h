/* What the tests of communication share: one body for all forms of a call, buffers that know what they
   should hold afterwards, and the communicators to try. */
#ifndef TRIALS_H
#define TRIALS_H
#include "check.h"

enum { MAX_BLOCKS = 32, UNTOUCHED = 0xEE };

/* RESTARTED starts the request that PERSISTENT made once more, on new data. */
typedef enum { BLOCKING, NONBLOCKING, PERSISTENT, RESTARTED } Form;
static Form form;
static MPI_Request form_request;

#if MPI_AT_LEAST(4, 0)
#define LAST_FORM RESTARTED
#define MAKE_PERSISTENT(name, ...) SIZED(MPI_##name##_init)(__VA_ARGS__, MPI_INFO_NULL, &form_request)
#else
#define LAST_FORM NONBLOCKING
#define MAKE_PERSISTENT(name, ...) FAIL("this header has no persistent collectives")
#endif

static inline void complete_form(void)
{
    if (form >= PERSISTENT)
        MPI_Start(&form_request);
    if (form != BLOCKING)
        MPI_Wait(&form_request, MPI_STATUS_IGNORE);
    if (form == RESTARTED)
        MPI_Request_free(&form_request);
}

/* Does a collective in the current form, from start to end. */
#define COLLECTIVE(name, nonblocking_name, ...) \
    do { \
        if (form == BLOCKING) \
            SIZED(MPI_##name)(__VA_ARGS__); \
        else if (form == NONBLOCKING) \
            SIZED(MPI_##nonblocking_name)(__VA_ARGS__, &form_request); \
        else if (form == PERSISTENT) \
            MAKE_PERSISTENT(name, __VA_ARGS__); \
        complete_form(); \
    } while (0)

/* Blocks of unsigned values. When `gapped`, each value follows a hole, so its type has a lower bound
   that is not its true one. Everything else, up to a guard at the end, must stay UNTOUCHED. */
typedef struct {
    unsigned *data, *wanted;
    size_t bytes;
    int gapped;
    MPI_Datatype type;
    Count counts[MAX_BLOCKS];
    Displacement displacements[MAX_BLOCKS];
} Buffer;

/* `scattered` blocks lie in reverse order with space between them, as only the v and w calls allow. */
static inline Buffer new_buffer(int blocks, const int *counts, int scattered, int gapped)
{
    Buffer buffer = {.gapped = gapped, .type = MPI_UNSIGNED};
    int end = 0, one = 1;
    CHECK(blocks <= MAX_BLOCKS);
    for (int i = 0; i < blocks; i++) {
        int block = scattered ? blocks - 1 - i : i;
        buffer.counts[block] = counts[block];
        buffer.displacements[block] = end + scattered;
        end += counts[block] + scattered;
    }
    buffer.bytes = (end + 16) * (1 + gapped) * sizeof(unsigned);
    buffer.data = malloc(buffer.bytes);
    buffer.wanted = malloc(buffer.bytes);
    CHECK(buffer.data && buffer.wanted);
    if (gapped) {
        MPI_Datatype shifted;
        MPI_Type_indexed(1, &one, &one, MPI_UNSIGNED, &shifted);
        MPI_Type_create_resized(shifted, 0, 2 * sizeof(unsigned), &buffer.type);
        MPI_Type_commit(&buffer.type);
        MPI_Type_free(&shifted);
    }
    return buffer;
}

static inline void free_buffer(Buffer *buffer)
{
    free(buffer->data);
    free(buffer->wanted);
    if (buffer->gapped)
        MPI_Type_free(&buffer->type);
}

static inline void wipe(Buffer *buffer)
{
    memset(buffer->data, UNTOUCHED, buffer->bytes);
    memset(buffer->wanted, UNTOUCHED, buffer->bytes);
}

static inline size_t position(const Buffer *buffer, int block, int index)
{
    return (size_t)(buffer->displacements[block] + index) * (1 + buffer->gapped) + buffer->gapped;
}

/* The values differ with the sender, the destination, the position and the form. */
static inline unsigned value_of(int from, int to, int index)
{
    return ((from * 37u + to) * 4u + form + 1) * 2654435761u + index * 40503u * (2 * from + 1);
}

/* The block should end up with what `from` sends to `to`. */
static inline void want(Buffer *buffer, int block, int from, int to)
{
    for (int i = 0; i < buffer->counts[block]; i++)
        buffer->wanted[position(buffer, block, i)] = value_of(from, to, i);
}

/* The block starts with what `from` sends to `to`, and keeps it unless `want` says otherwise. */
static inline void give(Buffer *buffer, int block, int from, int to)
{
    for (int i = 0; i < buffer->counts[block]; i++) {
        size_t at = position(buffer, block, i);
        buffer->data[at] = buffer->wanted[at] = value_of(from, to, i);
    }
}

static inline void verify(const Buffer *buffer, const char *which)
{
    size_t at = 0;
    if (memcmp(buffer->data, buffer->wanted, buffer->bytes) == 0)
        return;
    while (buffer->data[at] == buffer->wanted[at])
        at++;
    FAIL("in form %d, word %zu of the %s buffer is %#x, not %#x", form, at, which, buffer->data[at],
         buffer->wanted[at]);
}

/* A buffer as the w calls take it. Every other block is one element of a type of its own. */
typedef struct {
    int blocks;
    Count counts[MAX_BLOCKS];
    Displacement offsets[MAX_BLOCKS];
    MPI_Aint addresses[MAX_BLOCKS];
    MPI_Datatype types[MAX_BLOCKS];
} TypedBlocks;

static inline TypedBlocks typed_blocks(const Buffer *buffer, int blocks)
{
    TypedBlocks typed = {.blocks = blocks};
    for (int i = 0; i < blocks; i++) {
        int whole = i % 2 && buffer->counts[i] > 0;
        typed.counts[i] = whole ? 1 : buffer->counts[i];
        typed.offsets[i] = buffer->displacements[i] * (1 + buffer->gapped) * sizeof(unsigned);
        typed.addresses[i] = typed.offsets[i];
        MPI_Type_contiguous(whole ? buffer->counts[i] : 1, buffer->type, &typed.types[i]);
        MPI_Type_commit(&typed.types[i]);
    }
    return typed;
}

static inline void free_typed_blocks(TypedBlocks *typed)
{
    for (int i = 0; i < typed->blocks; i++)
        MPI_Type_free(&typed->types[i]);
}

/* A communicator, with the world ranks of those it exchanges data with. */
typedef struct {
    const char *name;
    MPI_Comm comm;
    int inter, rank, size, peers, peer[MAX_BLOCKS];
} Team;

static inline Team team_of(const char *name, MPI_Comm comm)
{
    Team team = {.name = name, .comm = comm, .rank = rank_in(comm), .size = size_of(comm)};
    MPI_Group group, world;
    MPI_Comm_test_inter(comm, &team.inter);
    (team.inter ? MPI_Comm_remote_group : MPI_Comm_group)(comm, &group);
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_size(group, &team.peers);
    CHECK(team.peers <= MAX_BLOCKS);
    for (int i = 0; i < team.peers; i++)
        MPI_Group_translate_ranks(group, 1, &i, world, &team.peer[i]);
    MPI_Group_free(&group);
    MPI_Group_free(&world);
    return team;
}

/* The two sides of the intercommunicator: every third rank, and the rest. */
static inline int side_of(int rank) { return rank % 3 == 1; }

/* Calls `test` on the world, on the world in reverse, and on an intercommunicator of unequal sides. */
static inline void for_each_team(void (*test)(const Team *))
{
    MPI_Comm comm, side;
    Team team = team_of("world", MPI_COMM_WORLD);
    test(&team);
    if (world_size == 1)
        return;

    MPI_Comm_split(MPI_COMM_WORLD, 0, -world_rank, &comm);
    team = team_of("reversed", comm);
    test(&team);
    MPI_Comm_free(&comm);

    MPI_Comm_split(MPI_COMM_WORLD, side_of(world_rank), 0, &side);
    MPI_Intercomm_create(side, 0, MPI_COMM_WORLD, !side_of(world_rank), 0, &comm);
    team = team_of("inter", comm);
    test(&team);
    MPI_Comm_free(&comm);
    MPI_Comm_free(&side);
}

/* The root argument that makes this world rank the root. */
static inline int root_argument(const Team *team, int root)
{
    for (int i = 0; i < team->peers; i++)
        if (team->peer[i] == root)
            return i;
    return root == world_rank ? MPI_ROOT : MPI_PROC_NULL;
}

/* One use of a collective. `root` is a world rank. */
typedef struct {
    int count, root, in_place, gapped;
    Form first_form, last_form;
} Trial;

/* Calls `test` with short data in every way, and with long data, up to a few MiB a rank and across the
   protocol switches, in ways drawn from a sequence that all ranks share. */
static inline void for_each_trial(const Team *team, void (*test)(const Team *, Trial))
{
    static const int short_counts[] = {0, 1, 13, 300}, long_totals[] = {9001, 70001, 600011};
    static uint64_t ways;
    ways += world_size;
    for (int i = 0; i < LENGTH(short_counts); i++)
        for (int in_place = 0; in_place <= !team->inter; in_place++)
            for (int gapped = 0; gapped <= 1; gapped++)
                test(team, (Trial){short_counts[i], random_below(&ways, world_size), in_place, gapped,
                                   BLOCKING, LAST_FORM});
    /* The longest data takes most of the time, so only the world gets it, and only in one form. */
    int lengths = USES_LARGE_COUNT ? 1 : LENGTH(long_totals) - (team->comm != MPI_COMM_WORLD);
    for (int i = 0; i < lengths; i++) {
        unsigned way = random_below(&ways, 8);
        Trial trial = {long_totals[i] / world_size,
                       random_below(&ways, world_size),
                       !team->inter && way & 1,
                       way >> 1 & 1,
                       BLOCKING,
                       LAST_FORM};
        if (i > 0)
            trial.first_form = trial.last_form = way & 4 ? NONBLOCKING : BLOCKING;
        test(team, trial);
    }
}
#endif
