/* ranks: 1 2 3 */
/* repeat: FASTBOX_SINGLE_COPY=0 at 2 */
/* Under MPI_THREAD_MULTIPLE, threads communicate at once, and one that blocks holds up no other. */
#include "check.h"
#include <pthread.h>
#include <unistd.h>

enum { THREADS = 4, ROUNDS = 100 };
static MPI_Comm comms[THREADS];
static void (*task)(int);

static void *run_task(void *thread)
{
    int is_main;
    MPI_Is_thread_main(&is_main);
    CHECK(!is_main);
    task((intptr_t)thread);
    return NULL;
}

static void on_all_threads(void (*function)(int))
{
    pthread_t threads[THREADS];
    task = function;
    for (intptr_t i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, run_task, (void *)i) == 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void each_tag_keeps_its_order(int thread)
{
    enum { LONGEST = 50000 };
    int *out = allocate(LONGEST, sizeof *out), *in = allocate(LONGEST, sizeof *in);
    for (int round = 0; round < ROUNDS; round++) {
        int count = round % 10 ? 1 + round : LONGEST;
        out[count - 1] = round * THREADS + thread;
        MPI_Sendrecv(out, count, MPI_INT, next_rank(), thread, in, LONGEST, MPI_INT, MPI_ANY_SOURCE, thread,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK_EQ(in[count - 1], round * THREADS + thread);
    }
    free(out);
    free(in);
}

/* The pauses let the waiting threads fall asleep, with no other rank to wake them. */
static void a_token_passes_between_the_threads_of_a_rank(int thread)
{
    int token = 0;
    for (int round = 0; round < 5; round++) {
        if (thread > 0 || round > 0)
            MPI_Recv(&token, 1, MPI_INT, 0, thread, MPI_COMM_SELF, MPI_STATUS_IGNORE);
        CHECK_EQ(token++, round * THREADS + thread);
        usleep(2000);
        if (token < 5 * THREADS)
            MPI_Ssend(&token, 1, MPI_INT, 0, (thread + 1) % THREADS, MPI_COMM_SELF);
    }
}

static int times_received[THREADS * ROUNDS];

static void matched_probes_share_out_the_messages(int thread)
{
    for (int round = 0; round < ROUNDS; round++) {
        int out = round * THREADS + thread, in;
        MPI_Request request;
        MPI_Message message;
        MPI_Isend(&out, 1, MPI_INT, next_rank(), 0, MPI_COMM_WORLD, &request);
        MPI_Mprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
        MPI_Mrecv(&in, 1, MPI_INT, &message, MPI_STATUS_IGNORE);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        __atomic_fetch_add(&times_received[in], 1, __ATOMIC_RELAXED);
    }
}

static void collectives_and_constructors_run_side_by_side(int thread)
{
    for (int round = 0; round < ROUNDS / 5; round++) {
        int values[2] = {thread, round};
        MPI_Datatype pair;
        MPI_Comm copy;
        MPI_Comm_split(comms[thread], 0, -world_rank, &copy);
        MPI_Allreduce(MPI_IN_PLACE, values, 2, MPI_INT, MPI_SUM, copy);
        MPI_Type_contiguous(2, MPI_INT, &pair);
        MPI_Bcast(values, 1, committed(pair), round % world_size, comms[thread]);
        CHECK_ARRAY(values, thread * world_size, round * world_size);
        MPI_Type_free(&pair);
        MPI_Comm_free(&copy);
    }
}

/* Long enough for the copies and sums to run outside the library's lock. */
static void long_data_moves_side_by_side(int thread)
{
    enum { COUNT = 12000 };
    int *out = allocate(COUNT, sizeof *out), *in = allocate(COUNT * world_size, sizeof *in);
    for (int round = 0; round < 8; round++) {
        int base = round * THREADS + thread, root = round % world_size, wrong = 0;
        for (int i = 0; i < COUNT; i++)
            out[i] = base + i + world_rank;
        MPI_Allreduce(out, in, COUNT, MPI_INT, MPI_SUM, comms[thread]);
        for (int i = 0; i < COUNT; i++)
            wrong += in[i] != (base + i) * world_size + world_size * (world_size - 1) / 2;
        MPI_Allgather(out, COUNT, MPI_INT, in, COUNT, MPI_INT, comms[thread]);
        for (int i = 0; i < COUNT * world_size; i++)
            wrong += in[i] != base + i % COUNT + i / COUNT;
        MPI_Bcast(out, COUNT, MPI_INT, root, comms[thread]);
        MPI_Sendrecv(out, COUNT, MPI_INT, world_rank, 0, in, COUNT, MPI_INT, world_rank, 0, comms[thread],
                     MPI_STATUS_IGNORE);
        for (int i = 0; i < COUNT; i++)
            wrong += in[i] != base + i + root;
        CHECK_EQ(wrong, 0);
    }
    free(out);
    free(in);
}

/* Threads copy such messages for each other: their own rank's, and a peer's from the heap or from MPI_Alloc_mem. */
static void long_messages_reach_the_right_thread(int thread)
{
    enum { COUNT = 40000 };
    int *plain = allocate(COUNT, sizeof *plain), *in = allocate(COUNT + 1, sizeof *in), *shared;
    MPI_Alloc_mem(COUNT * sizeof *shared, MPI_INFO_NULL, &shared);
    for (int round = 0; round < 24; round++) {
        int *out = round % 2 ? shared : plain, to_self = round % 3 == 0, wrong = 0;
        int source = to_self ? world_rank : (world_rank + world_size - 1) % world_size;
        MPI_Request request;
        for (int i = 0; i < COUNT; i++)
            out[i] = i + round * world_rank + thread;
        in[COUNT] = -1;
        MPI_Isend(out, COUNT, MPI_INT, to_self ? world_rank : next_rank(), (thread + 1) % THREADS, MPI_COMM_WORLD,
                  &request);
        MPI_Recv(in, COUNT + 1, MPI_INT, source, thread, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        for (int i = 0; i < COUNT; i++)
            wrong += in[i] != i + round * source + (thread + THREADS - 1) % THREADS;
        CHECK(wrong == 0 && in[COUNT] == -1);
    }
    MPI_Free_mem(shared);
    free(plain);
    free(in);
}

/* Each thread makes enough calls alone to be given the lock's bias, and then loses it to the next. */
static void threads_take_turns_at_being_alone(int thread)
{
    int token = thread;
    if (thread > 0)
        MPI_Recv(&token, 1, MPI_INT, 0, thread, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    for (int round = 0, in; round < 6000; round++) {
        MPI_Sendrecv(&round, 1, MPI_INT, 0, THREADS, &in, 1, MPI_INT, 0, THREADS, MPI_COMM_SELF, MPI_STATUS_IGNORE);
        token += in == round;
    }
    CHECK_EQ(token, 6000 * (thread + 1));
    if (thread + 1 < THREADS)
        MPI_Send(&token, 1, MPI_INT, 0, thread + 1, MPI_COMM_SELF);
}

static void tags_tell_concurrent_group_creations_apart(int thread)
{
    MPI_Group group;
    MPI_Comm comm;
    int sum;
    MPI_Comm_group(MPI_COMM_WORLD, &group);
    MPI_Comm_create_group(MPI_COMM_WORLD, group, thread, &comm);
    MPI_Allreduce(&thread, &sum, 1, MPI_INT, MPI_SUM, comm);
    CHECK_EQ(sum, thread * world_size);
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
}

static MPI_Request shared_requests[2];
static int query(UNUSED void *state, MPI_Status *status) { return MPI_Status_set_cancelled(status, 0); }
static int release(UNUSED void *state) { return MPI_SUCCESS; }
static int cancel(UNUSED void *state, UNUSED int complete) { return MPI_SUCCESS; }

static void another_thread_ends_a_wait(int thread)
{
    MPI_Request request = shared_requests[thread % 2];
    MPI_Status status;
    int cancelled;
    if (thread < 2) {
        MPI_Wait(&request, &status);
        MPI_Test_cancelled(&status, &cancelled);
        CHECK_EQ(cancelled, thread);
        return;
    }
    usleep(20000);
    if (thread == 2)
        MPI_Grequest_complete(request);
    else
        MPI_Cancel(&request);
}

int main(void)
{
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    CHECK_EQ(provided, MPI_THREAD_MULTIPLE);
    start();
    on_all_threads(each_tag_keeps_its_order);
    on_all_threads(a_token_passes_between_the_threads_of_a_rank);
    on_all_threads(matched_probes_share_out_the_messages);
    for (int i = 0; i < LENGTH(times_received); i++)
        CHECK_EQ(times_received[i], 1);

    for (int i = 0; i < THREADS; i++)
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
    on_all_threads(collectives_and_constructors_run_side_by_side);
    on_all_threads(long_data_moves_side_by_side);
    on_all_threads(long_messages_reach_the_right_thread);
    on_all_threads(threads_take_turns_at_being_alone);
    for (int i = 0; i < THREADS; i++)
        MPI_Comm_free(&comms[i]);
    on_all_threads(tags_tell_concurrent_group_creations_apart);

    MPI_Grequest_start(query, release, cancel, NULL, &shared_requests[0]);
    MPI_Irecv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF, &shared_requests[1]);
    on_all_threads(another_thread_ends_a_wait);
    return finish();
}
