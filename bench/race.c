/* Times common MPI patterns and checks what they delivered.
 * usage: race [threads] [FIFO-PREFIX]      with no prefix it only starts and finishes
 * Each rank sleeps on the FIFO named PREFIX.RANK. A line "CASE BYTES ROUNDS" there takes one sample,
 * and rank 0 writes its microseconds per operation to the FIFO named PREFIX.out. */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef BUFFER_MIB
#define BUFFER_MIB 16
#endif
enum { MIB = 1 << 20, BUFFER = BUFFER_MIB * MIB, WINDOW = 64, THREADS = 2, MOST_RANKS = 64 };
#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

static int rank, size, count; /* `count` doubles make the case's bytes */
static long rounds;
static double *out, *in;
static MPI_Comm thread_comms[THREADS];

static void require(int holds, const char *what) {
    if (holds) return;
    fprintf(stderr, "rank %d: wrong result: %s\n", rank, what);
    MPI_Abort(WORLD, 1);
}

/* What `owner` holds at out[index]; small integers, so that sums are exact. */
static double value(int owner, int index) { return owner + 1 + index % 251; }
static double total(int ranks, int index) { return ranks * (value(0, index) + value(ranks - 1, index)) / 2; }

#define EXPECT(n, expected) for (int i = 0; i < (n); i++) require(in[i] == (expected), __func__)

/* Runs a third as many rounds untimed first, as the ranks have just woken. */
#define TIMED(...)                                           \
    double seconds = 0;                                      \
    for (long round = -WARM; round < rounds; round++) {      \
        if (round == 0) MPI_Barrier(WORLD), seconds = MPI_Wtime(); \
        __VA_ARGS__;                                         \
    }                                                        \
    seconds = (MPI_Wtime() - seconds) / rounds
#define WARM (rounds / 3 + 1)
#define ROOT ((int)((round + WARM) % size))
#define WAITED(call, ...) do { MPI_Request r; call(__VA_ARGS__, &r); MPI_Wait(&r, IGNORE); } while (0)

/* ---- Messages. A case returns the seconds that one operation took. */

static void bounce(const void *from, void *to, int n, MPI_Datatype type, MPI_Comm comm) {
    if (rank == 0) MPI_Send(from, n, type, 1, 0, comm);
    MPI_Recv(to, n, type, 1 - rank, 0, comm, IGNORE);
    if (rank == 1) MPI_Send(from, n, type, 0, 0, comm);
}

static double latency(void) {
    TIMED(bounce(out, in, count, MPI_DOUBLE, WORLD));
    EXPECT(count, value(1 - rank, i));
    return seconds / 2;
}

/* Each side sends on what it has just received, so the data really changes caches. */
static double relay(void) {
    if (rank == 0) memcpy(in, out, count * 8);
    TIMED(bounce(in, in, count, MPI_DOUBLE, WORLD));
    EXPECT(count, value(0, i));
    return seconds / 2;
}

/* As real programs do: both ranks write what they send, and read what they receive. */
static double exchange(void) {
    MPI_Request requests[2];
    double *fresh = in + count;
    memcpy(in, out, count * 8);
    TIMED(memcpy(fresh, in, count * 8);
          MPI_Irecv(in, count, MPI_DOUBLE, 1 - rank, 0, WORLD, &requests[0]);
          MPI_Isend(fresh, count, MPI_DOUBLE, 1 - rank, 0, WORLD, &requests[1]);
          MPI_Wait(&requests[0], IGNORE); MPI_Wait(&requests[1], IGNORE));
    EXPECT(count, value((rank + WARM + rounds) % 2, i));
    return seconds;
}

static double strided(void) {
    MPI_Datatype column;
    MPI_Type_vector(count, 1, 4, MPI_DOUBLE, &column);
    MPI_Type_commit(&column);
    memset(in, 0, count * 32);
    TIMED(bounce(out, in, 1, column, WORLD));
    EXPECT(count * 4, i % 4 ? 0 : value(1 - rank, i));
    MPI_Type_free(&column);
    return seconds / 2;
}

/* Scattered blocks of one to three doubles, as an unstructured mesh has. */
static double indexed(void) {
    int blocks = count / 2, *lengths = malloc(2 * blocks * sizeof(int)), *starts = lengths + blocks;
    MPI_Datatype cells;
    for (int i = 0; i < blocks; i++) lengths[i] = 1 + i * 7 % 11 % 3, starts[i] = 4 * i;
    MPI_Type_indexed(blocks, lengths, starts, MPI_DOUBLE, &cells);
    MPI_Type_commit(&cells);
    memset(in, 0, blocks * 32);
    TIMED(bounce(out, in, 1, cells, WORLD));
    EXPECT(blocks * 4, i % 4 < lengths[i / 4] ? value(1 - rank, i) : 0);
    MPI_Type_free(&cells);
    free(lengths);
    return seconds / 2;
}

static double stream(void) {
    MPI_Request requests[WINDOW];
    /* GCC takes MPICH's constant for an array that is too short. */
    MPI_Status *volatile no_statuses = MPI_STATUSES_IGNORE;
    int window = BUFFER / 8 / count < WINDOW ? BUFFER / 8 / count : WINDOW;
    TIMED(for (int i = 0; i < window; i++)
              if (rank == 0) MPI_Isend(out + i * count, count, MPI_DOUBLE, 1, 0, WORLD, &requests[i]);
              else MPI_Irecv(in + i * count, count, MPI_DOUBLE, 0, 0, WORLD, &requests[i]);
          MPI_Waitall(window, requests, no_statuses);
          if (rank == 0) MPI_Recv(NULL, 0, MPI_BYTE, 1, 1, WORLD, IGNORE);
          else MPI_Send(NULL, 0, MPI_BYTE, 0, 1, WORLD));
    if (rank == 1) EXPECT(window * count, value(0, i));
    return seconds / window;
}

/* The receiver learns each message's source and length by probing. */
static double probed(void) {
    MPI_Status status;
    TIMED(if (rank == 0) MPI_Send(out, count, MPI_DOUBLE, 1, 0, WORLD);
          MPI_Probe(MPI_ANY_SOURCE, 0, WORLD, &status);
          MPI_Recv(in, count, MPI_DOUBLE, status.MPI_SOURCE, 0, WORLD, IGNORE);
          if (rank == 1) MPI_Send(out, count, MPI_DOUBLE, 0, 0, WORLD));
    EXPECT(count, value(1 - rank, i));
    return seconds / 2;
}

static double ring(void) {
    int left = (rank + size - 1) % size, right = (rank + 1) % size;
    TIMED(MPI_Sendrecv(out, count, MPI_DOUBLE, right, 0, in, count, MPI_DOUBLE, left, 0, WORLD, IGNORE));
    EXPECT(count, value(left, i));
    return seconds;
}

/* ---- Collectives. Roots take turns, and the bytes are those of one rank's block. */

#define BLOCKS out, count, MPI_DOUBLE, in, count, MPI_DOUBLE
#define SUMS out, in, count, MPI_DOUBLE, MPI_SUM
#define COLLECTIVE(name, call, check) static double name(void) { TIMED(call); check; return seconds; }
#define GATHERED EXPECT(size * count, value(i / count, i % count))
#define SHUFFLED EXPECT(size * count, value(i / count, rank * count + i % count))
#define LAST_ROOT ((int)((rounds - 1 + WARM) % size))

COLLECTIVE(barrier, MPI_Barrier(WORLD), )
COLLECTIVE(ibarrier, WAITED(MPI_Ibarrier, WORLD), )
COLLECTIVE(allreduce, MPI_Allreduce(SUMS, WORLD), EXPECT(count, total(size, i)))
COLLECTIVE(iallreduce, WAITED(MPI_Iallreduce, SUMS, WORLD), EXPECT(count, total(size, i)))
COLLECTIVE(reduce, MPI_Reduce(SUMS, ROOT, WORLD), if (rank == LAST_ROOT) EXPECT(count, total(size, i)))
COLLECTIVE(scan, MPI_Scan(SUMS, WORLD), EXPECT(count, total(rank + 1, i)))
COLLECTIVE(reduce_scatter, MPI_Reduce_scatter_block(SUMS, WORLD), EXPECT(count, total(size, rank * count + i)))
COLLECTIVE(gather, MPI_Gather(BLOCKS, ROOT, WORLD), if (rank == LAST_ROOT) GATHERED)
COLLECTIVE(scatter, MPI_Scatter(BLOCKS, ROOT, WORLD), EXPECT(count, value(LAST_ROOT, rank * count + i)))
COLLECTIVE(allgather, MPI_Allgather(BLOCKS, WORLD), GATHERED)
COLLECTIVE(alltoall, MPI_Alltoall(BLOCKS, WORLD), SHUFFLED)
COLLECTIVE(ialltoall, WAITED(MPI_Ialltoall, BLOCKS, WORLD), SHUFFLED)

static double bcast(void) {
    if (rank == 0) memcpy(in, out, count * 8);
    TIMED(MPI_Bcast(in, count, MPI_DOUBLE, ROOT, WORLD));
    EXPECT(count, value(0, i));
    return seconds;
}

static double ibcast(void) {
    if (rank == 0) memcpy(in, out, count * 8);
    TIMED(WAITED(MPI_Ibcast, in, count, MPI_DOUBLE, ROOT, WORLD));
    EXPECT(count, value(0, i));
    return seconds;
}

/* Only the next rank gets data. */
static double sparse_alltoallv(void) {
    int sent[MOST_RANKS] = {0}, received[MOST_RANKS] = {0}, starts[MOST_RANKS] = {0}, left = (rank + size - 1) % size;
    sent[(rank + 1) % size] = received[left] = count;
    TIMED(MPI_Alltoallv(out, sent, starts, MPI_DOUBLE, in, received, starts, MPI_DOUBLE, WORLD));
    EXPECT(count, value(left, i));
    return seconds;
}

/* Other types and operations than the sum of doubles, with a result apart from both operands. */
#define TYPED(name, type, datatype, op, expected)                                      \
    static double name(void) {                                                         \
        int n = count * 8 / sizeof(type);                                              \
        type *mine = (type *)(in + count), *result = (type *)in;                       \
        for (int i = 0; i < n; i++) mine[i] = rank + i % 100;                          \
        TIMED(MPI_Allreduce(mine, result, n, datatype, op, WORLD));                    \
        for (int i = 0; i < n; i++) require(result[i] == (type)(expected), __func__);  \
        return seconds;                                                                \
    }
TYPED(allreduce_float, float, MPI_FLOAT, MPI_SUM, size * (size - 1) / 2 + size * (i % 100))
TYPED(allreduce_int_max, int, MPI_INT, MPI_MAX, size - 1 + i % 100)
TYPED(allreduce_complex, double _Complex, MPI_C_DOUBLE_COMPLEX, MPI_SUM, size * (size - 1) / 2 + size * (i % 100))

static double comm_dup(void) {
    MPI_Comm copy;
    TIMED(MPI_Comm_dup(WORLD, &copy); MPI_Comm_free(&copy));
    return seconds;
}

static double comm_split(void) {
    MPI_Comm half;
    TIMED(MPI_Comm_split(WORLD, rank % 2, 0, &half); MPI_Comm_free(&half));
    return seconds;
}

/* ---- One-sided: rank 0 acts on rank 1's window and flushes each time. */

enum Access { PUT, GET, ACCUMULATE, FETCH_AND_OP };

static double access_window(enum Access how, int allocate) {
    MPI_Win window;
    double *base = in, *fetched = in + count;
    if (allocate) MPI_Win_allocate(count * 8, 8, MPI_INFO_NULL, WORLD, &base, &window);
    else MPI_Win_create(base, count * 8, 8, MPI_INFO_NULL, WORLD, &window);
    for (int i = 0; i < count; i++) base[i] = how == GET ? out[i] : 0;
    MPI_Win_lock_all(0, window);
    MPI_Win_sync(window);
    MPI_Barrier(WORLD);
    TIMED(if (rank != 0 && round >= 0) break;
          if (rank != 0) continue;
          if (how == PUT) MPI_Put(out, count, MPI_DOUBLE, 1, 0, count, MPI_DOUBLE, window);
          else if (how == GET) MPI_Get(fetched, count, MPI_DOUBLE, 1, 0, count, MPI_DOUBLE, window);
          else if (how == FETCH_AND_OP) MPI_Fetch_and_op(out, fetched, MPI_DOUBLE, 1, 0, MPI_SUM, window);
          else MPI_Accumulate(out, count, MPI_DOUBLE, 1, 0, count, MPI_DOUBLE, MPI_SUM, window);
          MPI_Win_flush(1, window));
    MPI_Barrier(WORLD);
    MPI_Win_sync(window);
    for (int i = 0; i < count; i++)
        if (how == GET) require(rank != 0 || fetched[i] == value(1, i), "get");
        else require(rank != 1 || base[i] == (how == PUT ? 1 : rounds + WARM) * value(0, i), "window");
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
    return seconds;
}

#define ACCESS(name, how)                                    \
    static double name(void) { return access_window(how, 1); } \
    static double name##_own(void) { return access_window(how, 0); }
ACCESS(put, PUT) ACCESS(get, GET) ACCESS(accumulate, ACCUMULATE) ACCESS(fetch_and_op, FETCH_AND_OP)

/* ---- Files: the ranks write one file in interleaved 64-byte blocks. */

static double write_all(void) {
    MPI_File file;
    MPI_Datatype blocks;
    MPI_Type_vector(count / 8, 8, 8 * size, MPI_DOUBLE, &blocks);
    MPI_Type_commit(&blocks);
    MPI_File_open(WORLD, "race.dat", MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file);
    MPI_File_set_view(file, 64 * rank, MPI_DOUBLE, blocks, "native", MPI_INFO_NULL);
    TIMED(MPI_File_write_at_all(file, 0, out, count, MPI_DOUBLE, IGNORE));
    MPI_File_read_at_all(file, 0, in, count, MPI_DOUBLE, IGNORE);
    EXPECT(count, value(rank, i));
    MPI_File_close(&file);
    MPI_Type_free(&blocks);
    return seconds;
}

/* ---- Threads: each has its own communicator and its own part of `in`. */

static void (*thread_step)(double *to, MPI_Comm comm);
static void swap_step(double *to, MPI_Comm comm) {
    MPI_Sendrecv(out, count, MPI_DOUBLE, size - 1 - rank, 0, to, count, MPI_DOUBLE, size - 1 - rank, 0, comm, IGNORE);
}
static void allreduce_step(double *to, MPI_Comm comm) { MPI_Allreduce(out, to, count, MPI_DOUBLE, MPI_SUM, comm); }

static void *thread_main(void *which) {
    for (long round = 0; round < rounds; round++) thread_step(in + (long)which * MIB / 8, thread_comms[(long)which]);
    return NULL;
}

static double in_threads(void (*step)(double *, MPI_Comm)) {
    pthread_t threads[THREADS];
    thread_step = step;
    MPI_Barrier(WORLD);
    double began = MPI_Wtime();
    for (long i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, thread_main, (void *)i);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    double seconds = (MPI_Wtime() - began) / rounds;
    EXPECT(count, step == swap_step ? value(size - 1 - rank, i) : total(size, i));
    return seconds;
}

static double threads_sendrecv(void) { return in_threads(swap_step); }
static double threads_allreduce(void) { return in_threads(allreduce_step); }

#define CASE(name) {#name, name}
static const struct { const char *name; double (*run)(void); } CASES[] = {
    CASE(latency), CASE(relay), CASE(exchange), CASE(strided), CASE(indexed), CASE(stream), CASE(probed), CASE(ring),
    CASE(barrier), CASE(ibarrier), CASE(allreduce), CASE(iallreduce), CASE(reduce), CASE(scan), CASE(reduce_scatter),
    CASE(gather), CASE(scatter), CASE(allgather), CASE(alltoall), CASE(ialltoall), CASE(bcast), CASE(ibcast),
    CASE(sparse_alltoallv), CASE(allreduce_float), CASE(allreduce_int_max), CASE(allreduce_complex), CASE(comm_dup),
    CASE(comm_split), CASE(put), CASE(put_own), CASE(get), CASE(get_own), CASE(accumulate), CASE(accumulate_own),
    CASE(fetch_and_op), CASE(fetch_and_op_own), CASE(write_all), CASE(threads_sendrecv), CASE(threads_allreduce),
};

/* Buffers come from malloc, or from MPI_Alloc_mem for a case whose name ends in "+". */
static void use_buffers(int from_mpi) {
    static double *buffers[2][2];
    size_t bytes = size > 8 ? MIB : BUFFER;
    for (int i = 0; i < 2 && !buffers[from_mpi][1]; i++) {
        if (from_mpi) MPI_Alloc_mem(bytes, MPI_INFO_NULL, &buffers[1][i]);
        else buffers[0][i] = malloc(bytes);
        for (size_t j = 0; j < bytes / 8; j++) buffers[from_mpi][i][j] = i ? 0 : value(rank, j);
    }
    out = buffers[from_mpi][0], in = buffers[from_mpi][1];
}

static double sample(const char *name) {
    size_t length = strcspn(name, "+");
    use_buffers(name[length] == '+');
    memset(in, 0, count * 8);
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++)
        if (strlen(CASES[i].name) == length && !strncmp(name, CASES[i].name, length)) return CASES[i].run();
    require(0, "no such case");
    return 0;
}

static void serve(const char *prefix) {
    char path[4096], name[64];
    int bytes;
    snprintf(path, sizeof path, "%s.%d", prefix, rank);
    FILE *orders = fopen(path, "r");
    snprintf(path, sizeof path, "%s.out", prefix);
    FILE *results = rank == 0 ? fopen(path, "w") : NULL;
    while (fscanf(orders, "%63s %d %ld", name, &bytes, &rounds) == 3 && rounds > 0) {
        count = bytes / 8;
        double mine = sample(name), slowest;
        MPI_Allreduce(&mine, &slowest, 1, MPI_DOUBLE, MPI_MAX, WORLD);
        if (results) fprintf(results, "%.5f\n", slowest * 1e6), fflush(results);
    }
}

int main(int argc, char **argv) {
    int threaded = argc > 2, provided;
    MPI_Init_thread(&argc, &argv, threaded ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    require(size <= MOST_RANKS && (!threaded || provided == MPI_THREAD_MULTIPLE), "the job's shape");
    for (int i = 0; threaded && i < THREADS; i++) MPI_Comm_dup(WORLD, &thread_comms[i]);
    if (argc > 1) serve(argv[argc - 1]);
    return MPI_Finalize();
}
