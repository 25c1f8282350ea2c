/* ranks: 1 3 */
/* flags: -pthread */
/* tags: fastbox native one-host */
/* Calls of every chapter fit a thread with 32 KiB of stack. Each group runs on a painted stack, which shows how deep
   it went. SHOW_STACK=1 prints that. */
#include "check.h"
#include <pthread.h>

enum { LIMIT = 32 << 10, MOST = 1 << 16, MOST_RANKS = 4 };
#define WORLD MPI_COMM_WORLD

static double in[2 * MOST * MOST_RANKS], out[2 * MOST * MOST_RANKS];
static MPI_Datatype type;
static int count;

static void begin(void)
{
    int level;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &level);
    start();
    CHECK(world_size <= MOST_RANKS);
}

static void messages(void)
{
    MPI_Request requests[2];
    MPI_Sendrecv(in, count, type, next_rank(), 0, out, count, type, previous_rank(), 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv_replace(in, count, type, next_rank(), 0, previous_rank(), 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Irecv(out, count, type, previous_rank(), 0, WORLD, &requests[0]);
    MPI_Send(in, count, type, next_rank(), 0, WORLD);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    MPI_Ssend_init(in, count, type, next_rank(), 0, WORLD, &requests[1]);
    MPI_Start(&requests[1]);
    MPI_Probe(MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Recv(out, count, type, previous_rank(), 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    MPI_Request_free(&requests[1]);
}

static void collectives(void)
{
    /* Often enough for the shared-memory algorithms to take over. */
    for (int round = 0; round < (count < 100 ? 12 : 1); round++) {
        MPI_Barrier(WORLD);
        MPI_Bcast(in, count, type, 0, WORLD);
        MPI_Gather(in, count, type, out, count, type, 0, WORLD);
        MPI_Scatter(in, count, type, out, count, type, 0, WORLD);
        MPI_Allgather(in, count, type, out, count, type, WORLD);
        MPI_Alltoall(in, count, type, out, count, type, WORLD);
        MPI_Allreduce(in, out, count, MPI_DOUBLE, MPI_SUM, WORLD);
        MPI_Reduce(in, out, count, MPI_DOUBLE, MPI_MAX, 0, WORLD);
        MPI_Reduce_scatter_block(in, out, count, MPI_DOUBLE, MPI_SUM, WORLD);
        MPI_Scan(in, out, count, MPI_DOUBLE, MPI_SUM, WORLD);
    }
}

static void nonblocking_collectives(void)
{
    MPI_Request request;
    MPI_Iallreduce(in, out, count, MPI_DOUBLE, MPI_SUM, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Ialltoall(in, count, type, out, count, type, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void packing(void)
{
    MPI_Pack(in, count, type, out, sizeof out, INTS(0), WORLD);
    MPI_Pack_external("external32", in, count, type, out, sizeof out, &(MPI_Aint){0});
    MPI_Unpack_external("external32", out, sizeof out, &(MPI_Aint){0}, in, count, type);
}

static void windows(void)
{
    static double exposed[2 * MOST];
    for (int allocated = 0; allocated < 2; allocated++) {
        MPI_Win window;
        void *base;
        if (allocated)
            MPI_Win_allocate(sizeof exposed, 1, MPI_INFO_NULL, WORLD, &base, &window);
        else
            MPI_Win_create(exposed, sizeof exposed, 1, MPI_INFO_NULL, WORLD, &window);
        MPI_Win_fence(0, window);
        MPI_Put(in, count, type, next_rank(), 0, count, type, window);
        MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next_rank(), 0, window);
        MPI_Get_accumulate(in, count, type, out, count, type, next_rank(), 0, count, type, MPI_SUM, window);
        MPI_Win_unlock(next_rank(), window);
        MPI_Win_free(&window);
    }
}

static void files(void)
{
    MPI_Request request;
    MPI_File file = scratch_file("data", 0);
    MPI_File_set_view(file, world_rank * 16 * MOST, MPI_DOUBLE, type, "external32", MPI_INFO_NULL);
    MPI_File_write_all(file, in, count, type, MPI_STATUS_IGNORE);
    MPI_File_iread_at_all(file, 0, out, count, type, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_File_read_at(file, 0, out, count, type, MPI_STATUS_IGNORE);
    MPI_File_set_view(file, 0, MPI_DOUBLE, MPI_DOUBLE, "native", MPI_INFO_NULL);
    MPI_File_write_ordered(file, in, count, type, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

static void communicators(void)
{
    MPI_Comm made[6];
    MPI_Request request;
    int used = 0;
    MPI_Comm_idup(WORLD, &made[used++], &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Comm_split(WORLD, world_rank % 2, 0, &made[used++]);
    MPI_Cart_create(WORLD, 1, &world_size, INTS(1), 0, &made[used++]);
    MPI_Neighbor_alltoall(in, 1, MPI_INT, out, 1, MPI_INT, made[2]);
    MPI_Dist_graph_create(WORLD, 1, &world_rank, INTS(1), INTS(next_rank()), INTS(1), MPI_INFO_NULL, 0,
                          &made[used++]);
    if (world_size > 1) {
        MPI_Intercomm_create(made[1], 0, WORLD, 1 - world_rank % 2, 0, &made[used++]);
        MPI_Allreduce(in, out, MOST, MPI_DOUBLE, MPI_SUM, made[4]);
        MPI_Intercomm_merge(made[4], 0, &made[used++]);
    }
    while (used > 0)
        MPI_Comm_free(&made[--used]);
}

/* Each level puts one more double, out of order, beside the level below. */
static void deep_datatypes(void)
{
    const int depths[] = {16, 2000};
    for (int nth = 0; nth < LENGTH(depths); nth++) {
        MPI_Datatype nest = MPI_DOUBLE, outer;
        MPI_Aint extent;
        for (int level = 1; level <= depths[nth]; level++, nest = outer) {
            MPI_Type_create_struct(2, INTS(1, 1), (MPI_Aint[]){8 * level, 0}, (MPI_Datatype[]){MPI_DOUBLE, nest},
                                   &outer);
            if (level > 1)
                MPI_Type_free(&nest);
            in[level] = level;
        }
        MPI_Type_commit(&nest);
        MPI_Sendrecv(in, 1, nest, 0, 0, out, MOST, MPI_DOUBLE, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
        for (int level = 1; level <= depths[nth]; level++)
            CHECK_EQ(out[depths[nth] - level], level);
        MPI_File file = scratch_file("deep", 0);
        MPI_File_set_view(file, 0, MPI_DOUBLE, MPI_DOUBLE, "external32", MPI_INFO_NULL);
        MPI_File_get_type_extent(file, nest, &extent);
        CHECK_EQ(extent, 8 * (depths[nth] + 1));
        MPI_File_set_view(file, 0, MPI_DOUBLE, MPI_DOUBLE, "native", MPI_INFO_NULL);
        MPI_File_close(&file);
        MPI_Type_free(&nest);
    }
}

static void errors(void)
{
    static char text[MPI_MAX_ERROR_STRING];
    MPI_File file;
    return_errors();
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_RETURN);
    CHECK_ERROR(MPI_Send(in, 1, MPI_INT, world_size, 0, WORLD), MPI_ERR_RANK);
    CHECK_ERROR(MPI_File_open(WORLD, "none", MPI_MODE_RDONLY, MPI_INFO_NULL, &file), MPI_ERR_NO_SUCH_FILE);
    MPI_Error_string(MPI_ERR_RANK, text, INTS(0));
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
}

static void (*body)(void);
static void *run_body(void *unused) { return body(), unused; }

/* The C library keeps the thread's own data at the top of the stack, so that counts too. */
static void measure(void (*test)(void), const char *name)
{
    static _Alignas(65536) char stack[1 << 20];
    pthread_attr_t attributes;
    pthread_t thread;
    size_t untouched = 0;
    memset(stack, 'p', sizeof stack);
    body = test;
    pthread_attr_init(&attributes);
    CHECK_EQ(pthread_attr_setstack(&attributes, stack, sizeof stack), 0);
    CHECK_EQ(pthread_create(&thread, &attributes, run_body, NULL), 0);
    pthread_join(thread, NULL);
    while (stack[untouched] == 'p')
        untouched++;
    size_t used = sizeof stack - untouched;
    if (getenv("SHOW_STACK"))
        fprintf(stderr, "%s %zu\n", name, used);
    else if (used > LIMIT)
        FAIL("%s took %zu bytes of stack, with a count of %d", name, used, count);
}
#define MEASURE(test) measure(test, #test)

static void end(void) { finish(); }

int main(void)
{
    const int counts[] = {1, 1000, MOST};
    MPI_Datatype spaced;
    MEASURE(begin);
    MPI_Type_create_resized(MPI_DOUBLE, 0, 16, &spaced);
    MPI_Type_commit(&spaced);
    for (int trial = 0; trial < 2 * LENGTH(counts); trial++) {
        type = trial % 2 ? spaced : MPI_DOUBLE;
        count = counts[trial / 2];
        MEASURE(messages);
        MEASURE(collectives);
        MEASURE(nonblocking_collectives);
        MEASURE(packing);
        MEASURE(windows);
        MEASURE(files);
    }
    MEASURE(communicators);
    MEASURE(deep_datatypes);
    MEASURE(errors);
    MEASURE(end);
    return 0;
}
