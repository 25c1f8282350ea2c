/* ranks: 4 */
/* repeat: FASTBOX_SHARED_MALLOC=1 */
/* Seeded random messages in every send mode, received by wildcards, probes, matched probes and posted receives that
   may be cancelled, by ranks that fall behind. Every match is checked against MPI's order. Runs on any number of ranks.
   Optional arguments: seed, rounds, threads. */
#include "workers.h"
#include <unistd.h>

enum { TAGS = 4, MOST = 80000, SLOTS = 40, PER_PAIR = 60 };
static int seed = 1, rounds = 30, threads = 0, me, size;
static MPI_Datatype spread;

typedef struct {
    int tag, n, taken;
    u32 key;
} Msg;

/* What one rank sends another in a round. */
static int plan(u64 round, int from, int to, Msg *list)
{
    static const int edges[] = {0, 6, 10, 64, 512, 2048, 4096, 8192, 16384, 32768, 70000};
    u64 s = mix(round + from * 4099 + to), style = round;
    int top = 3 + pick(&style, 9),
        count = pick(&s, size) > 3 ? 0 : pick(&s, top > 8 ? PER_PAIR / 4 : PER_PAIR);
    EACH(k, count) {
        int n = edges[pick(&s, top)] + (int)pick(&s, 5) - 2;
        list[k] = (Msg){pick(&s, TAGS), n < 0 ? 0 : n, 0, (u32)s};
    }
    return count;
}

typedef struct {
    MPI_Request req;
    u32 *buf;
    int source, tag, stride, cancel;
} Slot;

/* Receives are checked in the order of their posting: each must have got the oldest message that it accepts. */
static void account(Msg (*in)[PER_PAIR], int *counts, Slot *slot, MPI_Status *st)
{
    int n, k = 0, from = st->MPI_SOURCE;
    CHECK(slot->source == MPI_ANY_SOURCE || slot->source == from);
    while (k < counts[from] &&
           (in[from][k].taken || (slot->tag != MPI_ANY_TAG && slot->tag != in[from][k].tag)))
        k++;
    CHECK(k < counts[from]);
    Msg *m = &in[from][k];
    MPI_Get_count(st, MPI_UNSIGNED, &n);
    CHECK(m->tag == st->MPI_TAG && m->n == n);
    EACH(i, n)
        CHECK(slot->buf[i * slot->stride] == m->key + i * 2654435761u);
    m->taken = 1;
}

static void *work(void *arg)
{
    const Worker *worker = arg;
    MPI_Comm comm = worker->comm;
    u64 shared = seed * 1000 + worker->number, own = mix(shared + 31 * me);
    Msg(*in)[PER_PAIR] = malloc(size * sizeof *in), (*out)[PER_PAIR] = malloc(size * sizeof *in);
    int *counts = calloc(3 * size, sizeof(int)), *outs = counts + size, *sent = outs + size;
    MPI_Request *sends = malloc(size * PER_PAIR * sizeof *sends);
    u32 **kept = malloc(size * PER_PAIR * sizeof *kept);
    Slot slots[SLOTS];
    EACH(k, SLOTS)
        slots[k].buf = malloc(8 * MOST);
    EACH(round, rounds) {
        int left = 0, unsent = 0, started = 0;
        shared = mix(shared);
        EACH(r, size)
            left += counts[r] = plan(shared, r, me, in[r]), unsent += outs[r] = plan(shared, me, r, out[r]),
                    sent[r] = 0;
        MPI_Request persistent[8];
        int persistents = 0;
        while (unsent || left) {
            if (!pick(&own, 60))
                usleep(pick(&own, 3000));
            if (unsent && (!left || pick(&own, 4))) {
                int to = pick(&own, size), stride = 1 + !pick(&own, 4), mode = pick(&own, 6);
                while (sent[to] == outs[to])
                    to = (to + 1) % size;
                Msg *m = &out[to][sent[to]++];
                u32 *buf = kept[started] = malloc(8 * m->n + 1);
                MPI_Datatype type = stride == 1 ? MPI_UNSIGNED : spread;
                MPI_Request *req = &sends[started++];
                EACH(i, m->n)
                    buf[i * stride] = m->key + i * 2654435761u;
                if (mode == 0)
                    MPI_Issend(buf, m->n, type, to, m->tag, comm, req);
                else if (mode == 1)
                    MPI_Ibsend(buf, m->n, type, to, m->tag, comm, req);
                else if (mode == 2)
                    MPI_Bsend(buf, m->n, type, to, m->tag, comm), *req = MPI_REQUEST_NULL,
                                                                  memset(buf, 0, 8 * m->n);
                else if (mode == 3 && persistents < 8)
                    MPI_Send_init(buf, m->n, type, to, m->tag, comm, req), MPI_Start(req),
                        persistent[persistents++] = *req;
                else
                    MPI_Isend(buf, m->n, type, to, m->tag, comm, req);
                unsent--;
                continue;
            }
            /* Nothing may block while this rank still has something to send. */
            int how = pick(&own, 6), batch = how ? 1 : 1 + pick(&own, SLOTS), flag = 1;
            EACH(k, batch) {
                Slot *s = &slots[k];
                int from = pick(&own, size), at;
                for (;; from = (from + 1) % size) {
                    for (at = pick(&own, 2) ? 0 : pick(&own, PER_PAIR);
                         at < counts[from] && in[from][at].taken;)
                        at++;
                    if (at < counts[from])
                        break;
                }
                s->source = pick(&own, 3) ? from : MPI_ANY_SOURCE,
                s->tag = pick(&own, 3) ? in[from][at].tag : MPI_ANY_TAG;
                s->stride = 1 + !pick(&own, 4);
            }
            Slot *s = slots;
            MPI_Datatype type = s->stride == 1 ? MPI_UNSIGNED : spread;
            MPI_Status st;
            MPI_Message message;
            if (how == 0) {
                EACH(k, batch)
                    MPI_Irecv(s[k].buf, MOST, s[k].stride == 1 ? MPI_UNSIGNED : spread, s[k].source, s[k].tag,
                              comm, &s[k].req);
                EACH(k, (int)pick(&own, 30))
                    MPI_Request_get_status(s[pick(&own, batch)].req, &flag, MPI_STATUS_IGNORE);
                EACH(k, batch)
                    MPI_Cancel(&s[batch - 1 - k].req);
                EACH(k, batch) {
                    MPI_Wait(&s[k].req, &st), MPI_Test_cancelled(&st, &flag);
                    if (!flag)
                        account(in, counts, s + k, &st), left--;
                }
                continue;
            }
            if (how == 1) {
                if (unsent)
                    MPI_Improbe(s->source, s->tag, comm, &flag, &message, &st);
                else
                    MPI_Mprobe(s->source, s->tag, comm, &message, &st);
                if (flag)
                    MPI_Mrecv(s->buf, MOST, type, &message, &st);
            } else if (how == 2 || unsent) {
                if (unsent)
                    MPI_Iprobe(s->source, s->tag, comm, &flag, &st);
                else
                    MPI_Probe(s->source, s->tag, comm, &st);
                int n = 0;
                if (flag)
                    MPI_Get_count(&st, MPI_UNSIGNED, &n),
                        MPI_Recv(s->buf, n, type, st.MPI_SOURCE, st.MPI_TAG, comm, &st);
            } else
                MPI_Recv(s->buf, MOST, type, s->source, s->tag, comm, &st);
            if (flag)
                account(in, counts, s, &st), left--;
        }
        for (int index = 0; index != MPI_UNDEFINED;)
            MPI_Waitany(started, sends, &index, MPI_STATUS_IGNORE);
        EACH(k, persistents)
            MPI_Request_free(&persistent[k]);
        EACH(k, started)
            free(kept[k]);
        MPI_Barrier(comm);
    }
    EACH(k, SLOTS)
        free(slots[k].buf);
    free(in), free(out), free(counts), free(sends), free(kept);
    return NULL;
}

int main(int argc, char **argv)
{
    int *settings[] = {&seed, &rounds, &threads}, given, room = 64 << 20;
    for (int i = 1; i < argc && i <= 3; i++)
        *settings[i - 1] = atoi(argv[i]);
    MPI_Init_thread(NULL, NULL, threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &given);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    me = start();
    void *attached = malloc(room);
    MPI_Buffer_attach(attached, room);
    MPI_Type_create_resized(MPI_UNSIGNED, 0, 8, &spread), MPI_Type_commit(&spread);
    run_workers(threads, work);
    MPI_Buffer_detach(&attached, &room), free(attached);
    MPI_Type_free(&spread);
    return finish();
}
