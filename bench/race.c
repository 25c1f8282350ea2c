/* Times common MPI patterns and checks what they delivered.
 * usage: race CASE...      prints "CASE microseconds-per-operation" for each */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef BUFFER_MIB
#define BUFFER_MIB 16
#endif

/* How far the buffers start into a page. A long block from malloc has 16. */
#ifndef BUFFER_OFFSET
#define BUFFER_OFFSET 0
#endif

enum { KIB = 1024, MIB = KIB * KIB, BUFFER = BUFFER_MIB * MIB, WINDOW = 64, SAMPLES = 5 };
static const double SAMPLE_SECONDS = 0.02;
#define WORLD MPI_COMM_WORLD

static int rank, size;
static double *out, *in;

static void require(int holds, const char *what) {
    if (holds) return;
    fprintf(stderr, "rank %d: wrong result: %s\n", rank, what);
    MPI_Abort(WORLD, 1);
}

/* What `owner` holds at out[index]; small integers, so that sums are exact. */
static double value(int owner, int index) { return owner + 1 + index % 251; }

static void require_from(int owner, int count, int stride) {
    for (int i = 0; i < count; i++) require(in[i * stride] == value(owner, i * stride), "payload");
}

/* A case does `rounds` rounds and returns the seconds that one operation took. */
typedef double Case(int bytes, long rounds);

#define TIMED(seconds, ...)                                \
    MPI_Barrier(WORLD);                                    \
    double seconds = MPI_Wtime();                          \
    for (long round = 0; round < rounds; round++) { __VA_ARGS__; } \
    seconds = (MPI_Wtime() - seconds) / rounds

static void bounce(int count, MPI_Datatype type) {
    if (rank == 0) MPI_Send(out, count, type, 1, 0, WORLD);
    MPI_Recv(in, count, type, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
    if (rank == 1) MPI_Send(out, count, type, 0, 0, WORLD);
}

static double latency(int bytes, long rounds) {
    TIMED(seconds, bounce(bytes / 8, MPI_DOUBLE));
    require_from(1 - rank, bytes / 8, 1);
    return seconds / 2;
}

/* Each side sends on what it has just received, so the data really changes caches. */
static double relay(int bytes, long rounds) {
    int count = bytes / 8;
    if (rank == 0) memcpy(in, out, bytes);
    TIMED(seconds,
          if (rank == 0) MPI_Send(in, count, MPI_DOUBLE, 1, 0, WORLD);
          MPI_Recv(in, count, MPI_DOUBLE, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
          if (rank == 1) MPI_Send(in, count, MPI_DOUBLE, 0, 0, WORLD));
    require_from(0, count, 1);
    return seconds / 2;
}

static double strided(int bytes, long rounds) {
    MPI_Datatype column;
    MPI_Type_vector(bytes / 8, 1, 4, MPI_DOUBLE, &column);
    MPI_Type_commit(&column);
    TIMED(seconds, bounce(1, column));
    require_from(1 - rank, bytes / 8, 4);
    MPI_Type_free(&column);
    return seconds / 2;
}

static double stream(int bytes, long rounds) {
    MPI_Request requests[WINDOW];
    int count = bytes / 8, window = BUFFER / bytes < WINDOW ? BUFFER / bytes : WINDOW;
    TIMED(seconds,
          for (int i = 0; i < window; i++)
              if (rank == 0) MPI_Isend(out + i * count, count, MPI_DOUBLE, 1, 0, WORLD, &requests[i]);
              else MPI_Irecv(in + i * count, count, MPI_DOUBLE, 0, 0, WORLD, &requests[i]);
          MPI_Waitall(window, requests, MPI_STATUSES_IGNORE);
          if (rank == 0) MPI_Recv(NULL, 0, MPI_BYTE, 1, 1, WORLD, MPI_STATUS_IGNORE);
          else MPI_Send(NULL, 0, MPI_BYTE, 0, 1, WORLD));
    if (rank == 1) require_from(0, window * count, 1);
    return seconds / window;
}

static double ring(int bytes, long rounds) {
    int left = (rank + size - 1) % size, right = (rank + 1) % size;
    TIMED(seconds, MPI_Sendrecv(out, bytes / 8, MPI_DOUBLE, right, 0, in, bytes / 8, MPI_DOUBLE,
                                left, 0, WORLD, MPI_STATUS_IGNORE));
    require_from(left, bytes / 8, 1);
    return seconds;
}

static double barrier(int bytes, long rounds) {
    (void)bytes;
    TIMED(seconds, MPI_Barrier(WORLD));
    return seconds;
}

static double allreduce(int bytes, long rounds) {
    TIMED(seconds, MPI_Allreduce(out, in, bytes / 8, MPI_DOUBLE, MPI_SUM, WORLD));
    for (int i = 0; i < bytes / 8; i++)
        require(in[i] == size * (value(0, i) + value(size - 1, i)) / 2, "sum");
    return seconds;
}

static double bcast(int bytes, long rounds) {
    if (rank == 0) memcpy(in, out, bytes);
    TIMED(seconds, MPI_Bcast(in, bytes / 8, MPI_DOUBLE, (int)(round % size), WORLD));
    require_from(0, bytes / 8, 1);
    return seconds;
}

static double alltoall(int bytes, long rounds) {
    int count = bytes / 8;
    TIMED(seconds, MPI_Alltoall(out, count, MPI_DOUBLE, in, count, MPI_DOUBLE, WORLD));
    for (int i = 0; i < size * count; i++)
        require(in[i] == value(i / count, rank * count + i % count), "block");
    return seconds;
}

static double comm_dup(int bytes, long rounds) {
    (void)bytes;
    MPI_Comm copy;
    TIMED(seconds, MPI_Comm_dup(WORLD, &copy); MPI_Comm_free(&copy));
    return seconds;
}

enum Update { ACCUMULATE, FETCH_AND_OP };
enum Memory { ALLOCATED, USERS_OWN };

/* Rank 0 adds into rank 1's window and flushes each time. */
static double update(enum Update how, enum Memory memory, int bytes, long rounds) {
    MPI_Win window;
    double *base = in, before;
    int count = bytes / 8;
    if (memory == ALLOCATED) MPI_Win_allocate(bytes, 8, MPI_INFO_NULL, WORLD, &base, &window);
    else MPI_Win_create(base, bytes, 8, MPI_INFO_NULL, WORLD, &window);
    memset(base, 0, bytes);
    MPI_Win_lock_all(0, window);
    MPI_Win_sync(window);
    TIMED(seconds,
          if (rank != 0) break;
          if (how == FETCH_AND_OP) MPI_Fetch_and_op(out, &before, MPI_DOUBLE, 1, 0, MPI_SUM, window);
          else MPI_Accumulate(out, count, MPI_DOUBLE, 1, 0, count, MPI_DOUBLE, MPI_SUM, window);
          MPI_Win_flush(1, window));
    MPI_Barrier(WORLD);
    MPI_Win_sync(window);
    for (int i = 0; rank == 1 && i < count; i++) require(base[i] == rounds * value(0, i), "window");
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
    return seconds;
}

static double accumulate(int bytes, long rounds) { return update(ACCUMULATE, ALLOCATED, bytes, rounds); }
static double accumulate_own(int bytes, long rounds) { return update(ACCUMULATE, USERS_OWN, bytes, rounds); }
static double fetch_and_op(int bytes, long rounds) { return update(FETCH_AND_OP, ALLOCATED, bytes, rounds); }

/* The ranks write one file in interleaved 64-byte blocks. */
static double write_all(int bytes, long rounds) {
    MPI_File file;
    MPI_Datatype blocks;
    MPI_Type_vector(bytes / 64, 8, 8 * size, MPI_DOUBLE, &blocks);
    MPI_Type_commit(&blocks);
    MPI_File_open(WORLD, "race.dat", MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
                  MPI_INFO_NULL, &file);
    MPI_File_set_view(file, 64 * rank, MPI_DOUBLE, blocks, "native", MPI_INFO_NULL);
    TIMED(seconds, MPI_File_write_at_all(file, 0, out, bytes / 8, MPI_DOUBLE, MPI_STATUS_IGNORE));
    MPI_File_read_at_all(file, 0, in, bytes / 8, MPI_DOUBLE, MPI_STATUS_IGNORE);
    require_from(rank, bytes / 8, 1);
    MPI_File_close(&file);
    MPI_Type_free(&blocks);
    return seconds;
}

static const struct { const char *name; Case *run; } CASES[] = {
    {"latency", latency},       {"relay", relay},         {"strided", strided},
    {"stream", stream},         {"ring", ring},           {"barrier", barrier},
    {"allreduce", allreduce},   {"bcast", bcast},         {"alltoall", alltoall},
    {"comm_dup", comm_dup},     {"accumulate", accumulate}, {"accumulate_own", accumulate_own},
    {"fetch_and_op", fetch_and_op}, {"write_all", write_all},
};

static int ascending(const void *a, const void *b) {
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

/* Seconds per operation on the slowest rank, and whether the sample was long enough to trust. */
static double sample(Case *run, int bytes, long rounds, int *long_enough) {
    double mine = run(bytes, rounds), slowest;
    MPI_Allreduce(&mine, &slowest, 1, MPI_DOUBLE, MPI_MAX, WORLD);
    *long_enough = slowest * rounds * (run == stream ? WINDOW : 1) >= SAMPLE_SECONDS;
    return slowest;
}

static double median_seconds(Case *run, int bytes) {
    double samples[SAMPLES];
    long rounds = 2;
    int long_enough;
    memset(in, 0, BUFFER / size * 2);
    sample(run, bytes, rounds, &long_enough); /* warms pages and connections */
    for (long_enough = 0; !long_enough; sample(run, bytes, rounds, &long_enough)) rounds *= 2;
    for (int i = 0; i < SAMPLES; i++) samples[i] = sample(run, bytes, rounds, &long_enough);
    qsort(samples, SAMPLES, sizeof *samples, ascending);
    return samples[SAMPLES / 2];
}

static void run_case(const char *label) {
    char name[32];
    int bytes = 0;
    sscanf(label, "%31[^:]:%d", name, &bytes);
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++) {
        if (strcmp(name, CASES[i].name)) continue;
        double seconds = median_seconds(CASES[i].run, bytes);
        if (rank == 0) printf("%s %.4f\n", label, seconds * 1e6), fflush(stdout);
        return;
    }
    require(0, "no such case");
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    require(size >= 2, "one rank, where the race needs two or more");
    if (argc > 1) {
        out = (double *)aligned_alloc(4096, BUFFER + 4096) + BUFFER_OFFSET / 8;
        in = (double *)aligned_alloc(4096, BUFFER + 4096) + BUFFER_OFFSET / 8;
        for (int i = 0; i < BUFFER / size * 2 / 8; i++) out[i] = value(rank, i);
    }
    for (int i = 1; i < argc; i++) run_case(argv[i]);
    return MPI_Finalize();
}
