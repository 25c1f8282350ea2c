/* Jobs that each make one mistake, or with the argument "mended" come as near to it as is allowed.
 *
 * The comment before a job gives its ranks, the kind of its mistake, and words of the report. The report must name
 * every line that ends in an arrow. */
#include <pthread.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

static int wrong, rank, size;
static int ints[8], other_ints[8];
static float floats[8];
static MPI_Request requests[4];
static MPI_Win win;

static void (*chosen)(void);
static int chosen_level;

/* The C library passes a constructor the program's arguments. */
#define JOB_AT(name, level)                                                  \
    static void name(void);                                                  \
    __attribute__((constructor)) static void offer_##name(int argc, char **argv) \
    {                                                                        \
        wrong = argc == 2;                                                   \
        if (argc >= 2 && strcmp(argv[1], #name) == 0)                        \
            chosen = name, chosen_level = level;                             \
    }                                                                        \
    static void name(void)
#define JOB(name) JOB_AT(name, MPI_THREAD_SINGLE)

/* Hides a pointer from the compiler's own warnings. */
static void *hidden(void *volatile pointer)
{
    return pointer;
}

static MPI_Datatype pair_of(MPI_Datatype first, MPI_Datatype second, MPI_Aint offset)
{
    MPI_Datatype pair;
    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, offset}, (MPI_Datatype[]){first, second}, &pair);
    MPI_Type_commit(&pair);
    return pair;
}

static void open_window(void)
{
    int *base;
    MPI_Win_allocate(8 * sizeof(int), sizeof(int), MPI_INFO_NULL, WORLD, &base, &win);
    MPI_Win_fence(0, win);
}

static void close_window(void)
{
    MPI_Win_fence(0, win);
    MPI_Win_free(&win);
}

/* 2 types: sent as MPI_INT but received as MPI_FLOAT */
JOB(message_type)
{
    if (rank == 0)
        MPI_Send(ints, 4, MPI_INT, 1, 0, WORLD); // <-
    else if (wrong)
        MPI_Recv(floats, 8, MPI_FLOAT, 0, 0, WORLD, IGNORE); // <-
    else
        MPI_Recv(floats, sizeof floats, MPI_BYTE, 0, 0, WORLD, IGNORE);
}

/* 2 types: longer than its receive */
JOB(truncation)
{
    if (rank == 0)
        MPI_Send(ints, 4, MPI_INT, 1, 0, WORLD); // <-
    else
        MPI_Recv(ints, wrong ? 3 : 5, MPI_INT, 0, 0, WORLD, IGNORE); // <-
}

/* 2 types: sent as MPI_FLOAT but received as MPI_INT */
JOB(second_field)
{
    MPI_Datatype pair = pair_of(MPI_INT, rank == 0 || !wrong ? MPI_FLOAT : MPI_INT, 4);
    char bytes[16] = "";
    if (rank == 0)
        MPI_Ssend(bytes, 2, pair, 1, 0, WORLD); // <-
    else
        MPI_Recv(bytes, 2, pair, 0, 0, WORLD, IGNORE); // <-
}

/* 2 types: sent as MPI_FLOAT but received as MPI_INT */
JOB(wildcards_completed_backwards)
{
    if (rank == 0) {
        MPI_Send(ints, 1, MPI_INT, 1, 5, WORLD);
        MPI_Send(floats, 1, MPI_FLOAT, 1, 5, WORLD); // <-
        return;
    }
    char bytes[4];
    MPI_Irecv(ints, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &requests[0]);
    MPI_Irecv(bytes, 1, wrong ? MPI_INT : MPI_FLOAT, 0, 5, WORLD, &requests[1]); // <-
    MPI_Wait(&requests[1], IGNORE);
    MPI_Wait(&requests[0], IGNORE);
}

/* 2 types: sent as MPI_INT but received as MPI_FLOAT */
JOB(persistent_to_matched_probe)
{
    char bytes[4];
    MPI_Message message;
    if (rank == 0) {
        MPI_Send_init(ints, 1, MPI_INT, 1, 0, WORLD, &requests[0]); // <-
        MPI_Start(&requests[0]);
        MPI_Wait(&requests[0], IGNORE);
    } else {
        MPI_Mprobe(0, MPI_ANY_TAG, WORLD, &message, IGNORE);
        MPI_Mrecv(bytes, 1, wrong ? MPI_FLOAT : MPI_INT, &message, IGNORE); // <-
    }
}

/* 11 types: disagree on the type of the data */
JOB(broadcast_type)
{
    if (rank == 9 && wrong)
        MPI_Bcast(floats, 2, MPI_FLOAT, 0, WORLD); // <-
    else
        MPI_Bcast(ints, 2, MPI_INT, 0, WORLD); // <-
}

/* 3 types: disagree on the amount of data */
JOB(gatherv_count)
{
    int count = rank == 2 && wrong ? 1 : rank;
    MPI_Gatherv(ints, count, MPI_INT, other_ints, (int[]){0, 1, 2}, (int[]){0, 0, 1}, MPI_INT, 0, WORLD); // <-
}

/* 2 types: each count is for one rank */
JOB(count_for_all)
{
    MPI_Allgather(ints, 1, MPI_INT, other_ints, wrong ? size : 1, MPI_INT, WORLD); // <-
}

/* 3 types: disagree on the type of the data */
JOB(between_groups)
{
    MPI_Comm half, both;
    char bytes[8];
    MPI_Comm_split(WORLD, rank > 0, 0, &half);
    MPI_Intercomm_create(half, 0, WORLD, rank == 0, 0, &both);
    MPI_Iallgather(ints, 1, MPI_INT, bytes, 1, rank == 2 && wrong ? MPI_FLOAT : MPI_INT, both, &requests[0]); // <-
    MPI_Wait(&requests[0], IGNORE);
}

/* 3 types: disagree on the amount of data */
JOB(neighbour_count)
{
    MPI_Comm line;
    MPI_Cart_create(WORLD, 1, &size, (int[]){0}, 0, &line);
    MPI_Neighbor_allgather(ints, rank == 1 && wrong ? 1 : 2, MPI_INT, other_ints, 2, MPI_INT, line); // <-
}

/* 2 types: MPI_INT at the origin but MPI_FLOAT at the target */
JOB(target_type)
{
    open_window();
    MPI_Put(ints, 2, MPI_INT, !rank, 0, 2, wrong ? MPI_FLOAT : MPI_INT, win); // <-
    close_window();
}

/* 2 buffers: a send buffer is changed */
JOB(written_while_sent)
{
    MPI_Datatype even;
    MPI_Type_vector(4, 1, 2, MPI_INT, &even);
    MPI_Type_commit(&even);
    MPI_Isend(ints, 1, even, !rank, 0, WORLD, &requests[0]); // <-
    ints[wrong ? 6 : 5] = 1;
    MPI_Recv(other_ints, 4, MPI_INT, !rank, 0, WORLD, IGNORE);
    MPI_Wait(&requests[0], IGNORE); // <-
}

/* 2 buffers: a send buffer is changed */
JOB(written_while_reduced)
{
    MPI_Iallreduce(ints, other_ints, 4, MPI_INT, MPI_SUM, WORLD, &requests[0]); // <-
    ints[wrong ? 3 : 4] = 1;
    for (int done = 0; !done;)
        MPI_Test(&requests[0], &done, IGNORE); // <-
}

/* 2 buffers: two pending operations overlap */
JOB(overlapping_columns)
{
    MPI_Datatype column;
    MPI_Type_vector(3, 1, 2, MPI_INT, &column);
    MPI_Type_commit(&column);
    MPI_Irecv(ints, 1, column, !rank, 0, WORLD, &requests[0]); // <-
    MPI_Irecv(ints + (wrong ? 2 : 1), 1, column, !rank, 0, WORLD, &requests[1]); // <-
    MPI_Isend(other_ints, 3, MPI_INT, !rank, 0, WORLD, &requests[2]);
    MPI_Isend(other_ints, 3, MPI_INT, !rank, 0, WORLD, &requests[3]);
    for (int i = 0; i < 4; i++)
        MPI_Wait(&requests[i], IGNORE);
}

/* 2 buffers: two pending operations overlap */
JOB(answer_into_the_question)
{
    if (rank == 1) {
        MPI_Recv(ints, 1, MPI_INT, 0, 0, WORLD, IGNORE);
        MPI_Send(ints, 1, MPI_INT, 0, 0, WORLD);
        return;
    }
    MPI_Irecv(ints, 1, MPI_INT, wrong ? 1 : MPI_ANY_SOURCE, 0, WORLD, &requests[0]); // <-
    MPI_Send(ints, 1, MPI_INT, 1, 0, WORLD); // <-
    MPI_Wait(&requests[0], IGNORE);
}

/* 2 buffers: two buffers of one call overlap */
JOB(aliased)
{
    MPI_Allreduce(wrong ? hidden(ints) : MPI_IN_PLACE, ints, 2, MPI_INT, MPI_SUM, WORLD); // <-
}

/* 2 buffers: covers some bytes twice */
JOB(receive_type_overlaps)
{
    MPI_Datatype twice = pair_of(MPI_INT, MPI_INT, 0);
    if (wrong)
        MPI_Sendrecv(ints, 2, MPI_INT, !rank, 0, other_ints, 1, twice, !rank, 0, WORLD, IGNORE); // <-
    else
        MPI_Sendrecv(ints, 1, twice, !rank, 0, other_ints, 2, MPI_INT, !rank, 0, WORLD, IGNORE);
}

/* 2 buffers: freed while MPI uses it */
JOB(freed_while_pending)
{
    int *block = calloc(1 << 20, sizeof *block), *unrelated = hidden(malloc(4));
    MPI_Irecv(block + 1000, 4, MPI_INT, !rank, 0, WORLD, &requests[0]); // <-
    free(wrong ? block : unrelated); // <-
    MPI_Send(ints, 4, MPI_INT, !rank, 0, WORLD);
    MPI_Wait(&requests[0], IGNORE);
    free(hidden(wrong ? unrelated : block));
}

/* 2 buffers: freed while MPI uses it */
JOB(window_memory_freed)
{
    void *base;
    MPI_Alloc_mem(64, MPI_INFO_NULL, &base);
    MPI_Win_create(base, 64, 1, MPI_INFO_NULL, WORLD, &win); // <-
    MPI_Win_fence(0, win);
    MPI_Free_mem(base); // <-
    if (wrong)
        MPI_Win_fence(0, win); // <-
    MPI_Win_free(&win);
}

/* 1 buffers: has been freed before the call */
JOB(used_after_free)
{
    void *block = calloc(1, 1000), *volatile stale = block;
    if (wrong)
        free(block);
    MPI_Bcast(stale, 4, MPI_INT, 0, WORLD); // <-
}

/* 1 buffers: outside the process's memory */
JOB(unmapped)
{
    long page = sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 3 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED && munmap(pages + page, page) == 0);
    MPI_Bcast(pages, page + wrong, MPI_BYTE, 0, WORLD); // <-
}

static void receive_into_local(void)
{
    int local[4];
    MPI_Irecv(local, 4, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, &requests[0]);
    MPI_Cancel(&requests[0]);
    if (!wrong)
        MPI_Wait(&requests[0], IGNORE);
}

/* 1 buffers: a function that has returned */
JOB(frame_returned)
{
    receive_into_local();
    MPI_Wait(&requests[0], IGNORE); // <-
}

/* 2 buffers: takes 16 bytes, but its heap block has 15 */
JOB(short_block)
{
    char *block = calloc(wrong ? 19 : 20, 1);
    MPI_Allgather(ints, 2, MPI_INT, block + 4, 2, MPI_INT, WORLD); // <-
}

/* 2 buffers: the variable `int[4] local` has 16 */
JOB(short_local)
{
    int local[4] = {0};
    MPI_Bcast(hidden(local), wrong ? 5 : 4, MPI_INT, 0, WORLD); // <-
}

/* 2 buffers: passed as MPI_INT, but holds float */
JOB(global_of_another_type)
{
    MPI_Bcast(hidden(floats), 2, wrong ? MPI_INT : MPI_FLOAT, 0, WORLD); // <-
}

/* 1 buffers: passed as MPI_DOUBLE, but holds double */
JOB(padding_forgotten)
{
    struct particle {
        char kind;
        double mass;
    } *particle = calloc(1, sizeof *particle);
    MPI_Datatype type = pair_of(MPI_CHAR, MPI_DOUBLE, wrong ? 1 : offsetof(struct particle, mass));
    MPI_Bcast(particle, 1, type, 0, WORLD); // <-
}

/* 3 luck: only because a send was buffered */
JOB(ring_of_sends)
{
    int next = (rank + 1) % size, previous = (rank + size - 1) % size, receives_first = rank == 0 && !wrong;
    if (receives_first)
        MPI_Recv(other_ints, 1, MPI_INT, previous, 0, WORLD, IGNORE);
    MPI_Send(ints, 1, MPI_INT, next, 0, WORLD); // <-
    if (!receives_first)
        MPI_Recv(other_ints, 1, MPI_INT, previous, 0, WORLD, IGNORE);
}

/* 2 luck: only because a send was buffered */
JOB(wait_before_receive)
{
    MPI_Isend(ints, 1, MPI_INT, !rank, 0, WORLD, &requests[0]);
    MPI_Isend(ints, 1, MPI_INT, !rank, 0, WORLD, &requests[1]);
    MPI_Recv(other_ints, 1, MPI_INT, !rank, 0, WORLD, IGNORE);
    MPI_Wait(&requests[wrong], IGNORE); // <-
    MPI_Recv(other_ints, 1, MPI_INT, !rank, 0, WORLD, IGNORE);
    MPI_Wait(&requests[!wrong], IGNORE);
}

/* 2 luck: only because a collective did not synchronise */
JOB(root_runs_ahead)
{
    if (rank == 1 && wrong)
        MPI_Recv(other_ints, 1, MPI_INT, 0, 0, WORLD, IGNORE); // <-
    MPI_Bcast(ints, 1, MPI_INT, 0, WORLD); // <-
    if (rank == 0)
        MPI_Ssend(ints, 1, MPI_INT, 1, 0, WORLD);
    else if (!wrong)
        MPI_Recv(other_ints, 1, MPI_INT, 0, 0, WORLD, IGNORE);
}

/* 2 luck: a ready send comes before its receive */
JOB(early_ready_send)
{
    if (rank == 1 && !wrong)
        MPI_Irecv(ints, 1, MPI_INT, 0, 0, WORLD, &requests[0]);
    MPI_Barrier(WORLD);
    if (rank == 0)
        MPI_Rsend(ints, 1, MPI_INT, 1, 0, WORLD); // <-
    MPI_Barrier(WORLD);
    if (rank == 1 && wrong)
        MPI_Irecv(ints, 1, MPI_INT, 0, 0, WORLD, &requests[0]); // <-
    if (rank == 1)
        MPI_Wait(&requests[0], IGNORE);
}

/* 4 leftovers: a request is lost */
JOB(request_overwritten)
{
    MPI_Isend(ints, 1, MPI_INT, rank, 0, WORLD, &requests[0]); // <-
    if (!wrong)
        MPI_Request_free(&requests[0]);
    MPI_Irecv(other_ints, 1, MPI_INT, rank, 0, WORLD, &requests[0]);
    MPI_Wait(&requests[0], IGNORE);
}

/* 2 leftovers: a message is never received */
JOB(message_left)
{
    if (rank == 0)
        MPI_Send(ints, 1, MPI_INT, 1, 7, WORLD); // <-
    else if (!wrong)
        MPI_Recv(ints, 1, MPI_INT, 0, 7, WORLD, IGNORE);
}

/* 2 leftovers: a receive is freed */
JOB(receive_freed)
{
    if (rank == 0) {
        MPI_Send(ints, 1, MPI_INT, 1, 0, WORLD);
    } else {
        MPI_Irecv(ints, 1, MPI_INT, 0, 0, WORLD, &requests[0]); // <-
        MPI_Request_free(&requests[0]); // <-
    }
    if (!wrong)
        MPI_Sendrecv(NULL, 0, MPI_INT, !rank, 0, NULL, 0, MPI_INT, !rank, 0, WORLD, IGNORE);
}

/* 2 leftovers: probed but never received */
JOB(probed_only)
{
    MPI_Message message;
    MPI_Isend(ints, 1, MPI_INT, !rank, 0, WORLD, &requests[0]);
    MPI_Mprobe(!rank, 0, WORLD, &message, IGNORE); // <-
    if (!wrong)
        MPI_Mrecv(other_ints, 1, MPI_INT, &message, IGNORE);
    MPI_Wait(&requests[0], IGNORE);
}

/* 2 objects: 2 objects are never freed */
JOB(objects_left)
{
    MPI_Comm copy;
    MPI_Datatype type;
    MPI_Comm_dup(WORLD, &copy); // <-
    MPI_Type_contiguous(2, MPI_INT, &type); // <-
    if (!wrong) {
        MPI_Comm_free(&copy);
        MPI_Type_free(&type);
    }
}

/* 2 one-sided: outside an epoch */
JOB(no_epoch)
{
    open_window();
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    MPI_Win_fence(wrong ? MPI_MODE_NOSUCCEED : 0, win);
    MPI_Put(ints, 1, MPI_INT, !rank, 0, 1, MPI_INT, win); // <-
    close_window();
}

/* 2 one-sided: an origin buffer is changed */
JOB(put_buffer_written)
{
    open_window();
    MPI_Put(ints, 2, MPI_INT, !rank, 0, 2, MPI_INT, win); // <-
    ints[wrong ? 1 : 2] = 1;
    MPI_Win_fence(0, win); // <-
    MPI_Win_free(&win);
}

/* 2 one-sided: an origin buffer is changed */
JOB(get_buffer_written)
{
    MPI_Win_create(other_ints, sizeof other_ints, 1, MPI_INFO_NULL, WORLD, &win);
    MPI_Win_lock(MPI_LOCK_SHARED, !rank, 0, win);
    MPI_Get(ints, 2, MPI_INT, !rank, 0, 2, MPI_INT, win); // <-
    if (!wrong)
        MPI_Win_flush_local(!rank, win);
    ints[0]++;
    MPI_Win_unlock(!rank, win); // <-
    MPI_Win_free(&win);
}

/* 2 one-sided: two accesses to the same bytes */
JOB(get_after_put)
{
    open_window();
    MPI_Win_lock_all(0, win);
    MPI_Put(ints, 2, MPI_INT, !rank, 0, 2, MPI_INT, win); // <-
    (wrong ? MPI_Win_flush_local : MPI_Win_flush)(!rank, win);
    MPI_Get(other_ints, 2, MPI_INT, !rank, 1, 2, MPI_INT, win); // <-
    MPI_Win_unlock_all(win);
    close_window();
}

/* 3 one-sided: two ranks access the same bytes */
JOB(puts_between_fences)
{
    open_window();
    if (wrong)
        MPI_Put(ints, 1, MPI_INT, 0, 0, 1, MPI_INT, win); // <-
    else
        MPI_Accumulate(ints, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_REPLACE, win);
    close_window();
}

/* 3 one-sided: two ranks access the same bytes */
JOB(puts_in_one_exposure)
{
    MPI_Group all, target, origins;
    MPI_Comm_group(WORLD, &all);
    MPI_Group_incl(all, 1, (int[]){0}, &target);
    MPI_Group_excl(all, 1, (int[]){0}, &origins);
    open_window();
    for (int round = 0; round < 2; round++) {
        if (rank == 0) {
            MPI_Win_post(origins, 0, win);
            MPI_Win_wait(win);
            continue;
        }
        MPI_Win_start(target, 0, win);
        MPI_Put(ints, 1, MPI_INT, 0, wrong ? round : (rank + round) % 2, 1, MPI_INT, win); // <-
        MPI_Win_complete(win);
    }
    close_window();
}

/* 3 one-sided: two ranks access the same bytes */
JOB(puts_under_shared_locks)
{
    open_window();
    if (rank > 0) {
        MPI_Win_lock(wrong ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE, 0, 0, win);
        MPI_Put(ints, 1, MPI_INT, 0, 0, 1, MPI_INT, win); // <-
        MPI_Win_unlock(0, win);
    }
    close_window();
}

/* 3 one-sided: two ranks access the same bytes */
JOB(puts_ordered_by_a_message)
{
    open_window();
    MPI_Win_lock_all(0, win);
    if (rank == 2 && !wrong)
        MPI_Recv(NULL, 0, MPI_INT, 1, 0, WORLD, IGNORE);
    if (rank > 0)
        MPI_Put(ints, 1, MPI_INT, 0, 0, 1, MPI_INT, win); // <-
    MPI_Win_unlock_all(win);
    if (rank == 1 && !wrong)
        MPI_Send(NULL, 0, MPI_INT, 2, 0, WORLD);
    close_window();
}

/* 2 one-sided: asserts MPI_MODE_NOPRECEDE */
JOB(false_assertion)
{
    open_window();
    MPI_Get(ints, 1, MPI_INT, !rank, 0, 1, MPI_INT, win); // <-
    MPI_Win_fence(wrong ? MPI_MODE_NOPRECEDE : MPI_MODE_NOSTORE, win); // <-
    MPI_Win_free(&win);
}

/* 3 order: different collective calls */
JOB(split_against_barrier)
{
    MPI_Comm part;
    if (rank == 1 && wrong)
        MPI_Barrier(WORLD); // <-
    MPI_Comm_split(WORLD, 0, 0, &part); // <-
}

/* 2 order: different collective calls */
JOB(window_on_one_rank)
{
    if (rank == 0 || !wrong) {
        MPI_Win_create(ints, sizeof ints, 1, MPI_INFO_NULL, WORLD, &win); // <-
        MPI_Win_free(&win);
    }
}

/* 2 order: different collective calls */
JOB(collective_write_on_one_rank)
{
    MPI_File file;
    int mode = MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_DELETE_ON_CLOSE;
    CHECK(MPI_File_open(WORLD, "data", mode, MPI_INFO_NULL, &file) == MPI_SUCCESS);
    if (rank == 0 || !wrong)
        MPI_File_write_all(file, ints, rank == 0, MPI_INT, IGNORE); // <-
    MPI_File_close(&file); // <-
}

/* 2 order: disagree on the root */
JOB(two_roots)
{
    MPI_Bcast(ints, 1, MPI_INT, wrong ? rank : 1, WORLD); // <-
}

/* 2 order: disagree on the operation */
JOB(two_operations)
{
    MPI_Scan(ints, other_ints, 1, MPI_INT, rank == 0 && wrong ? MPI_MAX : MPI_SUM, WORLD); // <-
}

/* 2 order: disagree on dims and periods */
JOB(two_grids)
{
    MPI_Comm grid;
    MPI_Cart_create(WORLD, 1, &size, (int[]){wrong ? rank : rank + 1}, 0, &grid); // <-
}

static void *barrier(void *unused)
{
    MPI_Barrier(WORLD);
    return unused;
}

/* 2 order: a thread other than the main one calls MPI under MPI_THREAD_FUNNELED */
JOB_AT(not_funneled, wrong ? MPI_THREAD_FUNNELED : MPI_THREAD_SERIALIZED)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, barrier, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

static void *synchronous_send(void *unused)
{
    MPI_Ssend(other_ints, 1, MPI_INT, 0, 0, WORLD);
    return unused;
}

/* 1 order: two threads are in MPI at once under MPI_THREAD_SERIALIZED */
JOB_AT(not_serialized, wrong ? MPI_THREAD_SERIALIZED : MPI_THREAD_MULTIPLE)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, synchronous_send, NULL) == 0);
    MPI_Recv(ints, 1, MPI_INT, 0, 0, WORLD, IGNORE); // <-
    CHECK(pthread_join(thread, NULL) == 0);
}

/* The jobs from here on are for the suite's own tests. */

JOB(tags_differ)
{
    if (rank == 0)
        MPI_Send(ints, 1, MPI_INT, 1, 0, WORLD);
    MPI_Recv(ints, 1, MPI_INT, !rank, 1, WORLD, IGNORE);
}

/* The library's fork handlers allocate, between those of the recorder of blocks. */
JOB(forks)
{
    void *shared;
    int status;
    MPI_Alloc_mem(1 << 20, MPI_INFO_NULL, &shared);
    pid_t child = fork();
    if (child == 0)
        _exit(hidden(malloc(100)) == NULL);
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

JOB(bad_argument)
{
    MPI_Bcast(ints, -1, MPI_INT, 0, WORLD);
}

/* Rank 1 spins, so no deadlock can be proved while the first send is held. */
JOB(polls_for_a_later_message)
{
    for (int tag = 0; tag < 2 && rank == 0; tag++)
        MPI_Send(ints, 1, MPI_INT, 1, tag, WORLD);
    for (int has_come = rank == 0; !has_come; usleep(10000))
        MPI_Iprobe(0, 1, WORLD, &has_come, IGNORE);
    for (int tag = 0; tag < 2 && rank == 1; tag++)
        MPI_Recv(ints, 1, MPI_INT, 0, tag, WORLD, IGNORE);
}

int main(void)
{
    int level;
    CHECK(chosen);
    MPI_Init_thread(NULL, NULL, chosen_level, &level);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    chosen();
    return MPI_Finalize();
}
