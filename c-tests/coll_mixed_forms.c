/* ranks: 2 3 5 */
/* flags: -O1 */
/* Thousands of collectives of every kind and form share one communicator, while one rank lags. Several are
   outstanding at once, and each rank has its own order for starting the persistent ones and for waiting. */
#include "random.h"
#include <unistd.h>

typedef enum {
    BARRIER,
    BCAST,
    GATHER,
    GATHERV,
    SCATTER,
    SCATTERV,
    ALLGATHER,
    ALLGATHERV,
    ALLTOALL,
    ALLTOALLV,
    ALLTOALLW,
    REDUCE,
    ALLREDUCE,
    REDUCE_SCATTER,
    REDUCE_SCATTER_BLOCK,
    SCAN,
    EXSCAN,
    KINDS
} Kind;
typedef enum { BLOCKING, NONBLOCKING, PERSISTENT } Form;
enum { MOST_RANKS = 5, ROUNDS = 300, ORDERED = 6, STARTED = 4, PERSISTENT_CALLS = 3 * KINDS, UNTOUCHED = 7 };

typedef struct {
    Kind kind;
    Form form;
    int root, count, counts[MOST_RANKS], starts[MOST_RANKS], byte_starts[MOST_RANKS];
    MPI_Datatype types[MOST_RANKS];
    u32 salt, *out, *in;
    MPI_Request request;
} Call;

/* What `rank` holds at out[index]. */
static u32 value(const Call *call, int rank, int index)
{
    return call->salt + (rank + 1) * (2u * index + 7919);
}

static u32 sum(const Call *call, int ranks, int index)
{
    u32 total = 0;
    EACH(rank, ranks)
        total += value(call, rank, index);
    return total;
}

static u32 expected(const Call *call, int index)
{
    int block = index / call->count, within = index % call->count, mine = world_rank * call->count + within;
    int is_root = world_rank == call->root;
    if (block == world_size)
        return UNTOUCHED;
    switch (call->kind) {
    case GATHER:
    case GATHERV: return is_root ? value(call, block, within) : UNTOUCHED;
    case ALLGATHER:
    case ALLGATHERV: return value(call, block, within);
    case ALLTOALL:
    case ALLTOALLV:
    case ALLTOALLW: return value(call, block, mine);
    default: break;
    }
    if (block > 0)
        return UNTOUCHED;
    switch (call->kind) {
    case BCAST: return is_root ? UNTOUCHED : value(call, call->root, index);
    case SCATTER:
    case SCATTERV: return value(call, call->root, mine);
    case REDUCE: return is_root ? sum(call, world_size, index) : UNTOUCHED;
    case ALLREDUCE: return sum(call, world_size, index);
    case REDUCE_SCATTER:
    case REDUCE_SCATTER_BLOCK: return sum(call, world_size, mine);
    case SCAN: return sum(call, world_rank + 1, index);
    case EXSCAN: return world_rank ? sum(call, world_rank, index) : call->in[index]; /* undefined on rank 0 */
    default: return UNTOUCHED;
    }
}

static void fill(Call *call, u32 salt)
{
    call->salt = salt;
    EACH(i, world_size * call->count + 1)
        call->out[i] = value(call, world_rank, i), call->in[i] = UNTOUCHED;
}

static void verify(const Call *call)
{
    name_case("kind %d, form %d, count %d, root %d", call->kind, call->form, call->count, call->root);
    EACH(i, world_size * call->count + 1)
        CHECK_EQ(call->in[i], expected(call, i));
}

#if MPI_AT_LEAST(4, 0)
#define INIT(name, ...) MPI_##name##_init(__VA_ARGS__, MPI_INFO_NULL, &call->request)
#else
#define INIT(name, ...) MPI_SUCCESS
#endif
#define IN_FORM(name, nonblocking_name, ...) \
    (call->form == BLOCKING      ? MPI_##name(__VA_ARGS__) \
     : call->form == NONBLOCKING ? MPI_##nonblocking_name(__VA_ARGS__, &call->request) \
                                 : INIT(name, __VA_ARGS__))

static int issue(Call *call)
{
    const MPI_Comm comm = MPI_COMM_WORLD;
    const MPI_Datatype type = MPI_UNSIGNED, *types = call->types;
    const int n = call->count, root = call->root, *counts = call->counts, *at = call->starts,
              *bytes = call->byte_starts;
    u32 *out = call->out, *in = call->in;
    switch (call->kind) {
    case BCAST: return IN_FORM(Bcast, Ibcast, world_rank == root ? out : in, n, type, root, comm);
    case GATHER: return IN_FORM(Gather, Igather, out, n, type, in, n, type, root, comm);
    case GATHERV: return IN_FORM(Gatherv, Igatherv, out, n, type, in, counts, at, type, root, comm);
    case SCATTER: return IN_FORM(Scatter, Iscatter, out, n, type, in, n, type, root, comm);
    case SCATTERV: return IN_FORM(Scatterv, Iscatterv, out, counts, at, type, in, n, type, root, comm);
    case ALLGATHER: return IN_FORM(Allgather, Iallgather, out, n, type, in, n, type, comm);
    case ALLGATHERV: return IN_FORM(Allgatherv, Iallgatherv, out, n, type, in, counts, at, type, comm);
    case ALLTOALL: return IN_FORM(Alltoall, Ialltoall, out, n, type, in, n, type, comm);
    case ALLTOALLV: return IN_FORM(Alltoallv, Ialltoallv, out, counts, at, type, in, counts, at, type, comm);
    case ALLTOALLW:
        return IN_FORM(Alltoallw, Ialltoallw, out, counts, bytes, types, in, counts, bytes, types, comm);
    case REDUCE: return IN_FORM(Reduce, Ireduce, out, in, n, type, MPI_SUM, root, comm);
    case ALLREDUCE: return IN_FORM(Allreduce, Iallreduce, out, in, n, type, MPI_SUM, comm);
    case REDUCE_SCATTER:
        return IN_FORM(Reduce_scatter, Ireduce_scatter, out, in, counts, type, MPI_SUM, comm);
    case REDUCE_SCATTER_BLOCK:
        return IN_FORM(Reduce_scatter_block, Ireduce_scatter_block, out, in, n, type, MPI_SUM, comm);
    case SCAN: return IN_FORM(Scan, Iscan, out, in, n, type, MPI_SUM, comm);
    case EXSCAN: return IN_FORM(Exscan, Iexscan, out, in, n, type, MPI_SUM, comm);
    default: return IN_FORM(Barrier, Ibarrier, comm);
    }
}

static void make(Call *call, Kind kind, Form form, u64 *shared)
{
    static const int counts[] = {1, 2, 10, 11, 100, 1025, 5000, 40000};
    *call = (Call){.kind = kind, .form = form, .root = pick(shared, world_size), .request = MPI_REQUEST_NULL};
    call->count = counts[pick(shared, pick(shared, 4) ? 5 : LENGTH(counts))];
    EACH(rank, world_size) {
        call->counts[rank] = call->count;
        call->starts[rank] = rank * call->count;
        call->byte_starts[rank] = call->starts[rank] * sizeof(u32);
        call->types[rank] = MPI_UNSIGNED;
    }
    call->out = allocate(world_size * call->count, sizeof(u32));
    call->in = allocate(world_size * call->count, sizeof(u32));
    fill(call, *shared);
    issue(call);
}

static void release(Call *call)
{
    if (call->request != MPI_REQUEST_NULL)
        MPI_Request_free(&call->request);
    free(call->out);
    free(call->in);
}

static void shuffle(Call **calls, int count, u64 *state)
{
    for (int last = count - 1; last > 0; last--) {
        int other = pick(state, last + 1);
        Call *moved = calls[other];
        calls[other] = calls[last];
        calls[last] = moved;
    }
}

static void one_round(Call **persistent, u64 *shared, u64 *own)
{
    Call ordered[ORDERED], *active[STARTED + ORDERED];
    int starts = MPI_AT_LEAST(4, 0) ? STARTED : 0, started = 0,
        slow = (int)pick(shared, 3 * world_size) == world_rank;
    shuffle(persistent, PERSISTENT_CALLS, shared);
    EACH(i, starts)
        fill(active[i] = persistent[i], *shared + i);
    shuffle(active, starts, own);
    EACH(i, ORDERED) {
        Kind kind = pick(shared, KINDS);
        Form form = pick(shared, 2) ? BLOCKING : NONBLOCKING;
        if (slow && !pick(own, 3))
            usleep(300);
        while (started < starts && (i == ORDERED - 1 || pick(own, 2)))
            MPI_Start(&active[started++]->request);
        make(active[starts + i] = &ordered[i], kind, form, shared);
        if (form == BLOCKING)
            verify(&ordered[i]);
    }
    shuffle(active, starts + ORDERED, own);
    EACH(i, starts + ORDERED) {
        MPI_Wait(&active[i]->request, MPI_STATUS_IGNORE);
        verify(active[i]);
    }
    EACH(i, ORDERED)
        release(&ordered[i]);
}

int main(void)
{
    static Call calls[PERSISTENT_CALLS], *persistent[PERSISTENT_CALLS];
    u64 shared = 1, own = mix(start());
    CHECK(world_size <= MOST_RANKS);
    /* Some requests are made on a fresh communicator, and the rest on a busy one. */
    EACH(i, PERSISTENT_CALLS) {
        make(persistent[i] = &calls[i], i % KINDS, PERSISTENT, &shared);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    EACH(round, ROUNDS)
        one_round(persistent, &shared, &own);
    EACH(i, PERSISTENT_CALLS)
        release(&calls[i]);
    return finish();
}
