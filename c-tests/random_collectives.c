/* ranks: 2 4 */
/* repeat: FASTBOX_SHARED_MALLOC=1 at 3 */
/* flags: -O1 */
/* Seeded random collectives, in all three forms, on overlapping communicators that are used long, freed and remade,
   with point-to-point traffic pending meanwhile. Runs on any number of ranks.
   Optional arguments: seed, steps, threads, most ints in one block. */
#include "workers.h"

enum { COMMS = 6, PENDING = 6, HOLE = 0x5a5a5a5a };
enum {
    BARRIER,
    BCAST,
    GATHERV,
    SCATTERV,
    ALLGATHER,
    ALLGATHERV,
    ALLTOALL,
    ALLTOALLW,
    REDUCE,
    ALLREDUCE,
    RSCATTER,
    SCAN,
    EXSCAN,
    KINDS
};
static int seed = 1, steps = 800, threads = 0, most = 150000;
static MPI_Op affine;
static MPI_Datatype spread[2]; /* an int in every second or third place */

static u32 value(u64 id, int from, int to, int i)
{
    return (u32)id + from * 0x9e3779b1u + to * 0x85ebca6bu + i * (0xc2b2ae35u + 2 * from);
}
static u32 compose(u32 l, u32 r)
{
    return (l >> 16) * (r >> 16) << 16 | (((l & 0xffff) * (r >> 16) + r) & 0xffff);
}
static int stride_of(MPI_Datatype t)
{
    MPI_Aint lb, e;
    MPI_Type_get_extent(t, &lb, &e);
    return e / 4;
}
static void affine_op(void *in, void *io, int *n, MPI_Datatype *t)
{
    for (int i = 0, s = stride_of(*t); i < *n; i++)
        ((u32 *)io)[i * s] = compose(((u32 *)in)[i * s], ((u32 *)io)[i * s]);
}
static u32 fold(int op, u32 l, u32 r)
{
    return op == 0 ? l + r : op == 1 ? l ^ r : op == 2 ? (l > r ? l : r) : compose(l, r);
}

/* A count of ints near one of the lengths at which libraries change their method. */
static int length(u64 *s, int ranks, int limit)
{
    static const int edges[] = {0,    24,    40,    48,    112,    256,    2048,  4096,
                                8192, 16384, 32768, 65536, 131072, 262144, 524288};
    int n = edges[pick(s, pick(s, 3) ? 9 : 15)] / 4;
    if (!pick(s, 3))
        n /= ranks;
    n = pick(s, 6) ? n + (int)pick(s, 5) - 2 : (int)pick(s, n + 1);
    return n < 0 ? 0 : n > limit ? (int)pick(s, limit + 1) : n;
}

typedef struct {
    u32 *mem, *want;
    size_t n;
    int stride;
    MPI_Datatype type;
} Buf;
static Buf buffer(size_t n, int shape)
{
    Buf b = {.stride = shape + 1, .type = shape ? spread[shape - 1] : MPI_UNSIGNED};
    b.n = n * b.stride + 2;
    b.mem = malloc(8 * b.n), b.want = b.mem + b.n;
    memset(b.mem, 0x5a, 8 * b.n);
    return b;
}
#define AT(b) ((b).mem + 1)
#define GIVE(b, i, v) ((b).mem[1 + (size_t)(i) * (b).stride] = WANT(b, i) = (v))
#define WANT(b, i) (b).want[1 + (size_t)(i) * (b).stride]

typedef struct {
    int live, kind, form, n, step, comm;
    size_t checked;
    Buf s, r;
    int *ints;
    MPI_Datatype *types;
    MPI_Request req;
    u32 *first;
} Call;

static void verify(Call *c)
{
    for (int k = 0; k < 2; k++) {
        Buf *b = k ? &c->r : &c->s;
        for (size_t i = 0; i < (k ? c->checked : b->n); i++)
            if (b->mem[i] != b->want[i]) {
                fprintf(stderr, "seed %d step %d rank %d: kind %d form %d n %d: %s[%zu] is %x, not %x\n",
                        seed, c->step, world_rank, c->kind, c->form, c->n, k ? "recv" : "send", i, b->mem[i],
                        b->want[i]);
                CHECK(0);
            }
    }
}

static void settle(Call *c)
{
    if (!c->live)
        return;
    if (c->step & 1)
        MPI_Wait(&c->req, MPI_STATUS_IGNORE);
    else
        for (int done = 0; !done;)
            MPI_Test(&c->req, &done, MPI_STATUS_IGNORE);
    verify(c);
    if (c->form == 2)
        MPI_Request_free(&c->req);
    free(c->s.mem), free(c->r.mem), free(c->ints), free(c->types), free(c->first);
    c->live = 0;
}

#define IN_FORM(name, iname, ...) \
    (c->form == 0   ? MPI_##name(__VA_ARGS__) \
     : c->form == 1 ? MPI_##iname(__VA_ARGS__, &c->req) \
                    : INIT(name, __VA_ARGS__))
#if MPI_VERSION >= 4
#define INIT(name, ...) MPI_##name##_init(__VA_ARGS__, MPI_INFO_NULL, &c->req)
#else
#define INIT(name, ...) 0
#endif

static void collective(Call *c, MPI_Comm comm, u64 id, int step)
{
    static const int favoured[] = {BARRIER, BCAST, ALLGATHER, ALLGATHERV, ALLTOALL, ALLREDUCE, ALLREDUCE};
    int me, p;
    MPI_Comm_rank(comm, &me), MPI_Comm_size(comm, &p);
    u64 s = id, own = mix(id + me);
    int kind = pick(&s, 2) ? favoured[pick(&s, 7)] : (int)pick(&s, KINDS), root = pick(&s, p),
        in_place = !pick(&s, 3), op = pick(&s, 4);
    int whole = kind == BCAST || kind == REDUCE || kind == ALLREDUCE || kind >= SCAN;
    int n = length(&s, p, whole ? most : most / (p < 4 ? 1 : p / 2));
    *c = (Call){1, kind, pick(&s, 3) ? 0 : 1 + pick(&s, MPI_VERSION >= 4 ? 2 : 1),
                n, step, .req = MPI_REQUEST_NULL};
    int sshape = pick(&own, 2) ? 0 : pick(&own, 3), rshape = pick(&own, 2) ? 0 : pick(&own, 3);
    if (kind >= REDUCE)
        sshape = rshape = op == 3 ? pick(&s, 3) : 0;
    MPI_Op mop = op == 0 ? MPI_SUM : op == 1 ? MPI_BXOR : op == 2 ? MPI_MAX : affine;
    int *cnt = c->ints = calloc(4 * p, sizeof(int)), *dsp = cnt + p, *sdsp = dsp + p, total = 0;
    int ragged =
        kind == GATHERV || kind == SCATTERV || kind == ALLGATHERV || kind == RSCATTER || kind == ALLTOALLW;
    EACH(r, p) {
        u64 h = mix(id + (kind == ALLTOALLW ? (u64)(r + 1) * (me + 1) + r + me : (u64)r));
        cnt[r] = !ragged || h % 4 == 0 ? n : h % 4 == 1 ? 0 : (int)(h / 4 % (n + 1));
        dsp[r] = total, total += cnt[r] + (ragged && kind != RSCATTER);
    }
    Buf S = buffer(whole ? n : total, sshape), R = buffer(whole ? n : total, rshape);
    c->checked = R.n;
    if (kind == GATHERV || kind == SCATTERV || kind == REDUCE)
        in_place &= me == root;
    void *from = in_place ? MPI_IN_PLACE : AT(S);
    Buf I = in_place ? R : S;
    switch (kind) {
    case BARRIER: IN_FORM(Barrier, Ibarrier, comm); break;
    case BCAST:
        EACH(i, n)
            me == root ? GIVE(R, i, value(id, root, 0, i)) : (WANT(R, i) = value(id, root, 0, i));
        if (pick(&own, 4))
            IN_FORM(Bcast, Ibcast, AT(R), n, R.type, root, comm);
        else {
            MPI_Datatype t;
            MPI_Type_vector(n, 1, R.stride, MPI_UNSIGNED, &t), MPI_Type_commit(&t);
            IN_FORM(Bcast, Ibcast, AT(R), 1, t, root, comm);
            MPI_Type_free(&t);
        }
        break;
    case GATHERV:
    case ALLGATHER:
    case ALLGATHERV:
        EACH(i, cnt[me])
            GIVE(I, (in_place ? dsp[me] : 0) + i, value(id, me, 0, i));
        if (kind != GATHERV || me == root)
            EACH(r, p)
                EACH(i, cnt[r])
                    WANT(R, dsp[r] + i) = value(id, r, 0, i);
        if (kind == GATHERV)
            IN_FORM(Gatherv, Igatherv, from, cnt[me], S.type, AT(R), cnt, dsp, R.type, root, comm);
        else if (kind == ALLGATHER)
            IN_FORM(Allgather, Iallgather, from, n, S.type, AT(R), n, R.type, comm);
        else
            IN_FORM(Allgatherv, Iallgatherv, from, cnt[me], S.type, AT(R), cnt, dsp, R.type, comm);
        break;
    case SCATTERV:
        EACH(r, p)
            EACH(i, cnt[r])
                GIVE(S, dsp[r] + i, value(id, me, r, i));
        if (!in_place)
            EACH(i, cnt[me])
                WANT(R, i) = value(id, root, me, i);
        IN_FORM(Scatterv, Iscatterv, AT(S), cnt, dsp, S.type, in_place ? MPI_IN_PLACE : AT(R), cnt[me],
                R.type, root, comm);
        break;
    case ALLTOALL:
    case ALLTOALLW:
        EACH(r, p)
            EACH(i, cnt[r])
                GIVE(I, dsp[r] + i, value(id, me, r, i)), WANT(R, dsp[r] + i) = value(id, r, me, i);
        if (kind == ALLTOALL) {
            IN_FORM(Alltoall, Ialltoall, from, n, S.type, AT(R), n, R.type, comm);
            break;
        }
        c->types = malloc(2 * p * sizeof *c->types);
        EACH(r, p)
            c->types[r] = S.type, c->types[p + r] = R.type, sdsp[r] = dsp[r] * 4 * S.stride,
            dsp[r] *= 4 * R.stride;
        IN_FORM(Alltoallw, Ialltoallw, from, cnt, sdsp, c->types, AT(R), cnt, dsp, c->types + p, comm);
        break;
    default: {
        int upto = kind == SCAN ? me + 1 : kind == EXSCAN ? me : kind == REDUCE && me != root ? 0 : p;
        int first = kind == RSCATTER ? dsp[me] : 0, count = kind == RSCATTER ? cnt[me] : n;
        EACH(i, whole ? n : total)
            GIVE(I, i, value(id, me, 0, i) | 1 << 16);
        EACH(r, upto)
            EACH(i, count) {
                u32 v = value(id, r, 0, first + i) | 1 << 16;
                WANT(R, i) = r ? fold(op, WANT(R, i), v) : v;
            }
        if (!upto || (kind == RSCATTER && in_place))
            c->checked = upto ? 1 + count * R.stride : 1;
        if (kind == REDUCE)
            IN_FORM(Reduce, Ireduce, from, AT(R), n, R.type, mop, root, comm);
        if (kind == ALLREDUCE)
            IN_FORM(Allreduce, Iallreduce, from, AT(R), n, R.type, mop, comm);
        if (kind == RSCATTER)
            IN_FORM(Reduce_scatter, Ireduce_scatter, from, AT(R), cnt, R.type, mop, comm);
        if (kind == SCAN)
            IN_FORM(Scan, Iscan, from, AT(R), n, R.type, mop, comm);
        if (kind == EXSCAN)
            IN_FORM(Exscan, Iexscan, from, AT(R), n, R.type, mop, comm);
    }
    }
    c->s = S, c->r = R;
    if (c->form == 2) {
        c->first = memcpy(malloc(4 * R.n), R.mem, 4 * R.n);
        for (int again = pick(&s, 3); again--; memcpy(R.mem, c->first, 4 * R.n))
            MPI_Start(&c->req), MPI_Wait(&c->req, MPI_STATUS_IGNORE), verify(c);
        MPI_Start(&c->req);
    }
    if (c->form == 0)
        settle(c);
}

static MPI_Comm remake(MPI_Comm base, u64 id)
{
    MPI_Comm comm;
    MPI_Request req;
    u64 s = id, own = mix(id + world_rank);
    int how = pick(&s, 5), colors = 1 + pick(&s, 2), color = pick(&own, colors);
    if (how == 0)
        MPI_Comm_dup(base, &comm);
    else if (how == 1)
        MPI_Comm_idup(base, &comm, &req), MPI_Wait(&req, MPI_STATUS_IGNORE);
    else
        MPI_Comm_split(base, how == 2 && !pick(&own, 4) ? MPI_UNDEFINED : color, pick(&own, 100), &comm);
    return comm;
}

static void *work(void *arg)
{
    const Worker *worker = arg;
    MPI_Comm base = worker->comm, comms[COMMS];
    static _Thread_local Call pending[PENDING];
    u64 s = seed * 1000 + worker->number, own = mix(s + 77 * world_rank);
    EACH(k, COMMS)
        comms[k] = remake(base, s = mix(s));
    for (int step = 0, k = 0; step < steps; step++) {
        if (!pick(&s, 4))
            k = pick(&s, COMMS);
        u64 id = mix(s = mix(s));
        if (!pick(&s, 150)) {
            if (comms[k] != MPI_COMM_NULL)
                MPI_Comm_free(&comms[k]);
            comms[k] = remake(base, id);
        }
        /* The receive is posted before the collective and awaited after it; a blocking send before it needs progress there. */
        int talk = !pick(&s, 4), shift = pick(&s, world_size), n = talk ? length(&s, 1, most) : 0,
            how = pick(&s, 3);
        int to = (world_rank + shift) % world_size, from = (world_rank + world_size - shift) % world_size;
        Call m = {
            .step = step, .kind = -1, .n = n, .s = buffer(n, pick(&own, 2)), .r = buffer(n, pick(&own, 2))};
        MPI_Request reqs[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
        if (talk) {
            m.checked = m.r.n;
            EACH(i, n)
                GIVE(m.s, i, value(id, world_rank, 0, i)), WANT(m.r, i) = value(id, from, 0, i);
            MPI_Irecv(AT(m.r), n, m.r.type, from, 7, base, reqs);
            if (how == 0)
                MPI_Isend(AT(m.s), n, m.s.type, to, 7, base, reqs + 1);
            else
                (how == 1 ? MPI_Send : MPI_Ssend)(AT(m.s), n, m.s.type, to, 7, base);
        }
        Call *c = &pending[pick(&own, PENDING)];
        settle(c);
        if (comms[k] != MPI_COMM_NULL)
            collective(c, comms[k], id, step);
        MPI_Waitall(2, reqs, MPI_STATUSES_IGNORE);
        verify(&m), free(m.s.mem), free(m.r.mem);
    }
    EACH(k, PENDING)
        settle(&pending[k]);
    EACH(k, COMMS)
        if (comms[k] != MPI_COMM_NULL)
            MPI_Comm_free(&comms[k]);
    return NULL;
}

int main(int argc, char **argv)
{
    int *settings[] = {&seed, &steps, &threads, &most}, given;
    for (int i = 1; i < argc && i <= 4; i++)
        *settings[i - 1] = atoi(argv[i]);
    MPI_Init_thread(NULL, NULL, threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &given);
    start();
    MPI_Op_create(affine_op, 0, &affine);
    EACH(k, 2)
        MPI_Type_create_resized(MPI_UNSIGNED, 0, 8 + 4 * k, &spread[k]), MPI_Type_commit(&spread[k]);
    run_workers(threads, work);
    EACH(k, 2)
        MPI_Type_free(&spread[k]);
    MPI_Op_free(&affine);
    return finish();
}
