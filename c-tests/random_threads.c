/* ranks: 3 */
/* repeat: FASTBOX_SHARED_MALLOC=1 */
/* Threads share one communicator, one window and one file, and pause long enough for the waiting threads to fall
   asleep, so that a missed wake-up hangs. Runs on any number of ranks. Optional arguments: seed, steps. */
#include "random.h"
#include <pthread.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE
enum { THREADS = 4, MOST = 50000 };
static int seed = 1, steps = 50, me, size;
static MPI_Win win;
static MPI_File file;
static MPI_Op slow_sum;
static MPI_Comm comms[THREADS];
static pthread_barrier_t gate;
static MPI_Request passed[THREADS];
static _Atomic long tickets, taken, records;

static void nap(u64 *s)
{
    if (!pick(s, 3 * size))
        usleep(pick(s, 25000));
}
static void sum(void *in, void *io, int *n, UNUSED MPI_Datatype *t)
{
    usleep(300);
    EACH(i, *n)
        ((int *)io)[i] += ((int *)in)[i];
}
static int query(UNUSED void *x, UNUSED MPI_Status *s) { return MPI_SUCCESS; }
static int release(UNUSED void *x) { return MPI_SUCCESS; }
static int cancel(UNUSED void *x, UNUSED int done) { return MPI_SUCCESS; }

static void *work(void *arg)
{
    int t = (intptr_t)arg, *a = malloc(8 * MOST), *b = a + MOST, flag;
    u64 s = seed, own = mix(seed + 64 * me + t);
    EACH(step, steps) {
        int kind = pick(&s, 10), n = 1 + pick(&s, pick(&s, 2) ? 20 : MOST - 1), shift = pick(&s, size),
            how = pick(&s, 4);
        int to = (me + shift) % size, from = (me + size - shift) % size;
        MPI_Request req;
        MPI_Status st;
        MPI_Message message;
        MPI_Comm comm;
        EACH(i, n)
            a[i] = step + i;
        nap(&own);
        if (kind <= 2 && t % 2) {
            if (how == 0)
                MPI_Send(a, n, MPI_INT, to, step, WORLD);
            else if (how == 1)
                MPI_Ssend(a, n, MPI_INT, to, step, WORLD);
            else if (how == 2)
                MPI_Bsend(a, n, MPI_INT, to, step, WORLD);
            else
                MPI_Isend(a, n, MPI_INT, to, step, WORLD, &req), nap(&own), MPI_Wait(&req, IGNORE);
        } else if (kind <= 2) {
            if (kind == 0)
                MPI_Mprobe(MPI_ANY_SOURCE, step, WORLD, &message, IGNORE), nap(&own),
                    MPI_Mrecv(b, n, MPI_INT, &message, IGNORE);
            else if (kind == 1)
                MPI_Recv(b, n, MPI_INT, from, step, WORLD, IGNORE);
            else
                MPI_Irecv(b, n, MPI_INT, from, step, WORLD, &req), nap(&own), MPI_Wait(&req, IGNORE);
            CHECK(!memcmp(a, b, 4 * n));
        } else if (kind <= 4) {
            if (kind == 3)
                EACH(k, 8)
                    MPI_Allreduce(a, b, n, MPI_INT, MPI_SUM, comms[t]);
            else
                MPI_Iallreduce(a, b, n, MPI_INT, slow_sum, comms[t], &req), nap(&own), MPI_Wait(&req, IGNORE);
            EACH(i, n)
                CHECK(b[i] == size * a[i]);
        } else if (kind == 5) {
            EACH(k, 50) {
                int one = 1, old, target = pick(&own, size);
                if (how)
                    MPI_Fetch_and_op(&one, &old, MPI_INT, target, 0, MPI_SUM, win),
                        how == 1 ? MPI_Win_flush_all(win) : MPI_Win_flush(target, win);
                else
                    MPI_Rget_accumulate(&one, 1, MPI_INT, &old, 1, MPI_INT, target, 0, 1, MPI_INT, MPI_SUM,
                                        win, &req),
                        MPI_Wait(&req, IGNORE);
                tickets += old;
                taken++;
            }
        } else if (kind == 6) {
            /* One thread waits for a request that another cancels or completes. */
            if (t % 2 == 0 && how % 2)
                MPI_Irecv(b, 1, MPI_INT, from, 30000, WORLD, &req), passed[t] = req;
            else if (t % 2 == 0)
                MPI_Grequest_start(query, release, cancel, NULL, &req), passed[t] = req;
            pthread_barrier_wait(&gate);
            if (t % 2 == 0)
                MPI_Wait(&req, &st), MPI_Test_cancelled(&st, &flag);
            else
                nap(&own), how % 2 ? MPI_Cancel(&passed[t - 1]) : MPI_Grequest_complete(passed[t - 1]);
            pthread_barrier_wait(&gate);
        } else if (kind == 7) {
            MPI_Group group;
            MPI_Comm_group(WORLD, &group);
            if (how % 2)
                MPI_Comm_create_group(WORLD, group, t, &comm);
            else
                MPI_Comm_dup(comms[t], &comm);
            if (pick(&s, 4))
                MPI_Comm_free(&comm);
            else
                MPI_Comm_free(&comms[t]), comms[t] = comm;
            MPI_Group_free(&group);
        } else if (kind == 8) {
            EACH(k, 4)
                MPI_File_write_shared(file, &t, 1, MPI_INT, IGNORE), records++;
        } else {
#if MPI_VERSION >= 4
            int parts = 1 + how;
            n /= parts;
            if (t % 2)
                MPI_Psend_init(a, parts, n, MPI_INT, to, t / 2, WORLD, MPI_INFO_NULL, &req);
            else
                MPI_Precv_init(b, 1, parts * n, MPI_INT, from, t / 2, WORLD, MPI_INFO_NULL, &req);
            MPI_Start(&req);
            if (t % 2)
                EACH(k, parts)
                    nap(&own), MPI_Pready(parts - 1 - k, req);
            MPI_Wait(&req, IGNORE), MPI_Request_free(&req);
            CHECK(t % 2 || !memcmp(a, b, 4 * n * parts));
#endif
        }
    }
    free(a);
    return NULL;
}

int main(int argc, char **argv)
{
    int given, room = 32 << 20;
    static int cell;
    char name[64];
    seed = argc > 1 ? atoi(argv[1]) : seed, steps = argc > 2 ? atoi(argv[2]) : steps;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &given);
    MPI_Comm_size(WORLD, &size);
    me = start();
    void *attached = malloc(room);
    MPI_Buffer_attach(attached, room), MPI_Op_create(sum, 1, &slow_sum);
    sprintf(name, "random_threads.%d.%d", seed, size), file = scratch_file(name, MPI_MODE_DELETE_ON_CLOSE);
    MPI_Win_create(&cell, 4, 4, MPI_INFO_NULL, WORLD, &win), MPI_Win_lock_all(0, win);
    pthread_t threads[THREADS];
    pthread_barrier_init(&gate, NULL, THREADS);
    EACH(t, THREADS)
        MPI_Comm_dup(WORLD, &comms[t]);
    EACH(t, THREADS)
        CHECK(!pthread_create(&threads[t], NULL, work, (void *)(intptr_t)t));
    EACH(t, THREADS)
        pthread_join(threads[t], NULL), MPI_Comm_free(&comms[t]);
    MPI_Win_unlock_all(win), MPI_Win_free(&win);
    MPI_Offset bytes;
    publish(file), MPI_File_get_size(file, &bytes), MPI_File_close(&file);
    long sums[] = {tickets - cell * (cell - 1L) / 2, taken - cell, records};
    MPI_Allreduce(MPI_IN_PLACE, sums, 3, MPI_LONG, MPI_SUM, WORLD);
    CHECK(sums[0] == 0 && sums[1] == 0 && 4 * sums[2] == bytes);
    MPI_Buffer_detach(&attached, &room), free(attached), MPI_Op_free(&slow_sum);
    return finish();
}
