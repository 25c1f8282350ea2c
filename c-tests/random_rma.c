/* ranks: 4 */
/* repeat: FASTBOX_SHARED_MALLOC=1 */
/* Seeded random one-sided accesses on windows of every flavour, in every kind of epoch, against a model that each rank
   keeps of all memory. Some targets sleep outside MPI meanwhile. Runs on any number of ranks.
   Optional arguments: seed, windows, threads. */
#include "workers.h"
#include <unistd.h>

enum { TICKET, SWAPPED, GUARDED, SUMS = 4, EPOCHS = 12, OPS = 6, FLUSH = -1 };
enum { FENCE, PSCW, LOCK, LOCK_ALL };
enum { PUT, GET, REPLACE, ADD, GET_ADD, FETCH, SWAP, KINDS };
static int seed = 1, windows = 12, threads = 0, me, size;

/* `n` ints in blocks with gaps, or with none if `block` is 0. */
static size_t place(int i, int block) { return block ? i / block * (block + 1) + i % block : i; }
static MPI_Datatype shape(int n, int block, int *count)
{
    MPI_Datatype t = MPI_UNSIGNED;
    *count = block ? 1 : n;
    if (block)
        MPI_Type_vector(n / block, block, block + 1, MPI_UNSIGNED, &t), MPI_Type_commit(&t);
    return t;
}

static void one_window(MPI_Comm comm, u64 s)
{
    /* Each target has three counters, an area that all add to, and an area for each origin. */
    static const int rooms[] = {64, 2000, 20000, 70000};
    int room = rooms[pick(&s, size > 8 ? 2 : 4)], total = SUMS + (size + 1) * room, flavour = pick(&s, 4),
        near;
    u32 *mine, *model = calloc((size_t)size * total, 4);
    MPI_Aint *base = calloc(size, sizeof *base), unit = flavour == 3 ? 4 : 1;
    MPI_Win win;
    MPI_Comm host;
    MPI_Group all;
    MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host), MPI_Comm_size(host, &near),
        MPI_Comm_free(&host);
    if (flavour == 1 && near < size)
        flavour = 0;
    if (flavour == 0)
        MPI_Win_allocate(4L * total, 4, MPI_INFO_NULL, comm, &mine, &win);
    else if (flavour == 1)
        MPI_Win_allocate_shared(4L * total, 4, MPI_INFO_NULL, comm, &mine, &win);
    else if (flavour == 2)
        MPI_Win_create(mine = malloc(4L * total), 4L * total, 4, MPI_INFO_NULL, comm, &win);
    else {
        MPI_Win_create_dynamic(MPI_INFO_NULL, comm, &win),
            MPI_Win_attach(win, mine = malloc(4L * total), 4L * total);
        MPI_Get_address(mine, &base[me]), MPI_Allgather(MPI_IN_PLACE, 1, MPI_AINT, base, 1, MPI_AINT, comm);
    }
    MPI_Win_get_group(win, &all);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, me, 0, win), memset(mine, 0, 4L * total), MPI_Win_unlock(me, win);
    long long tickets = 0;
    EACH(epoch, EPOCHS) {
        int style = pick(&s, 4), held = 0;
        struct {
            u32 *mem, *want;
            int n, block, ticket;
        } later[OPS];
        MPI_Barrier(comm);
        if (style == FENCE)
            MPI_Win_fence(MPI_MODE_NOPRECEDE, win);
        if (style == PSCW)
            MPI_Win_post(all, 0, win), MPI_Win_start(all, 0, win);
        if (style == LOCK_ALL)
            MPI_Win_lock_all(0, win);
        EACH(origin, size) {
            u64 o = mix(s + origin);
            int ops = pick(&o, OPS + 1), passive = style >= LOCK, act = origin == me;
            if (act && ops < 2)
                usleep(2000);
            EACH(op, ops) {
                int target = pick(&o, size), kind = pick(&o, passive ? KINDS : SWAP),
                    request = passive && pick(&o, 2);
                /* Without flushes, accesses stay apart from each other. */
                int span = passive ? room : room / OPS, blocks[] = {0, 0, 0, 1, 3, 12, 6000};
                int tblock = blocks[pick(&o, 7)], oblock = blocks[pick(&o, 7)],
                    n = pick(&o, 2) ? pick(&o, span / 2) : pick(&o, 5);
                if (tblock > n)
                    tblock = 0;
                if (oblock > n)
                    oblock = 0;
                n -= n % (tblock > oblock ? tblock : oblock ? oblock : 1);
                int at = SUMS + (kind == ADD ? 0 : (origin + 1) * room) + (passive ? 0 : op * span) +
                         pick(&o, span - place(n, tblock) + 1);
                int exclusive = pick(&o, 2) && style == LOCK;
                u32 key = o, *there = model + (size_t)target * total, *mem = NULL, *want = NULL,
                    *operand = NULL;
                if (act) {
                    size_t room = place(n, oblock) + 2;
                    mem = calloc(3 * room, 4), want = mem + room, operand = want + room;
                    later[held].mem = mem, later[held].want = want, later[held].n = room,
                    later[held++].ticket = kind == FETCH || kind == SWAP;
                }
                if (kind == FETCH || kind == SWAP)
                    there[kind == FETCH ? TICKET : SWAPPED]++;
                else
                    EACH(i, n) {
                        u32 v = key + i * 2654435761u, *cell = there + at + place(i, tblock);
                        if (act)
                            operand[place(i, oblock)] = v;
                        if (act && (kind == GET || kind == GET_ADD))
                            want[place(i, oblock)] = *cell;
                        *cell = kind == GET ? *cell : kind == PUT || kind == REPLACE ? v : *cell + v;
                    }
                there[GUARDED] += exclusive;
                if (!act)
                    continue;
                int tc, oc;
                MPI_Datatype tt = shape(n, tblock, &tc), ot = shape(n, oblock, &oc);
                MPI_Aint disp = base[target] + at * unit;
                MPI_Request req = MPI_REQUEST_NULL;
                if (style == LOCK)
                    MPI_Win_lock(exclusive ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, target, 0, win);
#define IN_FORM(name, rname, ...) \
    (request ? MPI_##rname(__VA_ARGS__, win, &req) : MPI_##name(__VA_ARGS__, win))
                if (kind == PUT)
                    IN_FORM(Put, Rput, operand, oc, ot, target, disp, tc, tt);
                if (kind == GET)
                    IN_FORM(Get, Rget, mem, oc, ot, target, disp, tc, tt);
                if (kind == REPLACE || kind == ADD)
                    IN_FORM(Accumulate, Raccumulate, operand, oc, ot, target, disp, tc, tt,
                            kind == ADD ? MPI_SUM : MPI_REPLACE);
                if (kind == GET_ADD)
                    IN_FORM(Get_accumulate, Rget_accumulate, operand, oc, ot, mem, oc, ot, target, disp, tc,
                            tt, MPI_SUM);
                if (kind == FETCH)
                    *operand = 1, MPI_Fetch_and_op(operand, mem, MPI_UNSIGNED, target,
                                                   base[target] + TICKET * unit, MPI_SUM, win);
                for (u32 guess = 0, next = 1; kind == SWAP; guess = *mem, next = guess + 1) {
                    MPI_Compare_and_swap(&next, &guess, mem, MPI_UNSIGNED, target,
                                         base[target] + SWAPPED * unit, win);
                    MPI_Win_flush_local(target, win);
                    if (*mem == guess)
                        break;
                }
                if (tblock)
                    MPI_Type_free(&tt);
                if (oblock)
                    MPI_Type_free(&ot);
                MPI_Wait(&req, MPI_STATUS_IGNORE);
                if (request && kind < FETCH)
                    CHECK(!memcmp(mem, want, 4 * later[held - 1].n));
                u32 count;
                if (exclusive) {
                    MPI_Get(&count, 1, MPI_UNSIGNED, target, base[target] + GUARDED * unit, 1, MPI_UNSIGNED,
                            win),
                        MPI_Win_flush(target, win);
                    count++, MPI_Put(&count, 1, MPI_UNSIGNED, target, base[target] + GUARDED * unit, 1,
                                     MPI_UNSIGNED, win);
                }
                if (style == LOCK)
                    MPI_Win_unlock(target, win);
                if (style == LOCK_ALL)
                    key & 1 ? MPI_Win_flush(target, win) : MPI_Win_flush_all(win);
            }
        }
        if (style == FENCE)
            MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
        if (style == PSCW)
            MPI_Win_complete(win), MPI_Win_wait(win);
        if (style == LOCK_ALL)
            MPI_Win_unlock_all(win);
        EACH(k, held) {
            if (later[k].ticket)
                tickets += later[k].mem[0];
            else
                CHECK(!memcmp(later[k].mem, later[k].want, 4 * later[k].n));
            free(later[k].mem);
        }
        MPI_Barrier(comm);
        MPI_Win_lock(MPI_LOCK_SHARED, me, 0, win);
        CHECK(!memcmp(mine, model + (size_t)me * total, 4L * total));
        MPI_Win_unlock(me, win);
    }
    EACH(k, 2)
        tickets -= mine[k] * (mine[k] - 1LL) / 2;
    MPI_Allreduce(MPI_IN_PLACE, &tickets, 1, MPI_LONG_LONG, MPI_SUM, comm);
    CHECK(tickets == 0);
    if (flavour == 3)
        MPI_Win_detach(win, mine);
    MPI_Group_free(&all), MPI_Win_free(&win);
    if (flavour >= 2)
        free(mine);
    free(model), free(base);
}

static void *work(void *arg)
{
    const Worker *worker = arg;
    EACH(k, windows)
        one_window(worker->comm, mix(seed * 1000 + worker->number) + k);
    return NULL;
}

int main(int argc, char **argv)
{
    int *settings[] = {&seed, &windows, &threads}, given;
    for (int i = 1; i < argc && i <= 3; i++)
        *settings[i - 1] = atoi(argv[i]);
    MPI_Init_thread(NULL, NULL, threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &given);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    me = start();
    run_workers(threads, work);
    return finish();
}
