/* Ways to use a great many requests or objects at once, on two ranks. Each checks its results.
   many_objects.c runs them as tests, and bench/scale times them. */
#ifndef CROWDS_H
#define CROWDS_H
#include "check.h"

#define WORLD MPI_COMM_WORLD
#define PEER (1 - world_rank)
#define EACH(i) for (int i = 0; i < n; i++)
#define EACH_NEWEST_FIRST(i) for (int i = n; i-- > 0;)

/* Each has `n` elements. `numbers` counts up from 0, `got` starts as all -1, and `shuffled` is a permutation. */
static int *numbers, *got, *shuffled;
static MPI_Request *requests;

static void check_got(int n) { EACH(i) CHECK_EQ(got[i], i); }
static void wait_all(int n) { MPI_Waitall(n, requests, MPI_STATUSES_IGNORE); }

/* Rank 0 sends to rank 1, whose receives complete in the given order. */
static void start_transfers(int n, const int *order)
{
    EACH(i) if (world_rank == 1) MPI_Irecv(got + i, 1, MPI_INT, 0, i, WORLD, requests + i);
    MPI_Barrier(WORLD);
    EACH(i) if (world_rank == 0) MPI_Issend(order + i, 1, MPI_INT, 1, order[i], WORLD, requests + i);
}

static void check_transfers(int n)
{
    EACH(i) CHECK(requests[i] == MPI_REQUEST_NULL && (world_rank == 0 || got[i] == i));
}

static void waitall(int n) { start_transfers(n, shuffled), wait_all(n), check_transfers(n); }

static void testall(int n)
{
    start_transfers(n, numbers);
    for (int done = 0; !done;)
        MPI_Testall(n, requests, &done, MPI_STATUSES_IGNORE);
    check_transfers(n);
}

static void waitany(int n)
{
    int index;
    start_transfers(n, shuffled);
    EACH(i) {
        MPI_Waitany(n, requests, &index, MPI_STATUS_IGNORE);
        CHECK(index >= 0 && index < n && (world_rank == 0 || got[index] == index));
    }
    MPI_Waitany(n, requests, &index, MPI_STATUS_IGNORE);
    CHECK_EQ(index, MPI_UNDEFINED);
    check_transfers(n);
}

static void testany(int n)
{
    start_transfers(n, numbers);
    for (int left = n, index, found; left > 0; left -= found)
        MPI_Testany(n, requests, &index, &found, MPI_STATUS_IGNORE);
    check_transfers(n);
}

static void some(int n, __typeof__(MPI_Waitsome) *complete)
{
    int *indices = allocate(n, sizeof *indices);
    start_transfers(n, shuffled);
    for (int left = n, count; left > 0; left -= count) {
        complete(n, requests, &count, indices, MPI_STATUSES_IGNORE);
        CHECK(count >= 0 && count <= left);
    }
    check_transfers(n);
    free(indices);
}

static void waitsome(int n) { some(n, MPI_Waitsome); }
static void testsome(int n) { some(n, MPI_Testsome); }

static void cancel_all(int n)
{
    EACH_NEWEST_FIRST(i) MPI_Cancel(requests + i);
    EACH(i) {
        int cancelled;
        MPI_Status status;
        MPI_Wait(requests + i, &status);
        MPI_Test_cancelled(&status, &cancelled);
        CHECK(cancelled);
    }
}

static void cancelled_receives(int n)
{
    EACH(i) MPI_Irecv(got + i, 1, MPI_INT, PEER, 0, WORLD, requests + i);
    cancel_all(n);
}

/* Most of these are still queued at their sender. */
static void cancelled_sends(int n)
{
    EACH(i) MPI_Issend(numbers + i, 1, MPI_INT, PEER, 0, WORLD, requests + i);
    cancel_all(n);
}

/* The barrier follows these, so the receiver has seen them all. */
static void cancelled_offers(int n)
{
    EACH(i) MPI_Issend(numbers + i, 1, MPI_INT, PEER, 0, WORLD, requests + i);
    MPI_Barrier(WORLD);
    cancel_all(n);
}

static void persistent_requests(int n)
{
    EACH(i) {
        if (world_rank == 0)
            MPI_Send_init(shuffled + i, 1, MPI_INT, 1, shuffled[i], WORLD, requests + i);
        else
            MPI_Recv_init(got + i, 1, MPI_INT, 0, i, WORLD, requests + i);
    }
    MPI_Startall(n, requests);
    wait_all(n);
    EACH(i) MPI_Request_free(requests + i);
    check_transfers(n);
}

static void partitioned_requests(int n)
{
    EACH(i) {
        if (world_rank == 0)
            MPI_Psend_init(numbers + i, 1, 1, MPI_INT, 1, i, WORLD, MPI_INFO_NULL, requests + i);
        else
            MPI_Precv_init(got + i, 1, 1, MPI_INT, 0, i, WORLD, MPI_INFO_NULL, requests + i);
    }
    MPI_Startall(n, requests);
    EACH(i) if (world_rank == 0) MPI_Pready(0, requests[shuffled[i]]);
    wait_all(n);
    EACH(i) MPI_Request_free(requests + i);
    check_transfers(n);
}

static void partitions(int n)
{
    if (world_rank == 0)
        MPI_Psend_init(numbers, n, 1, MPI_INT, 1, 0, WORLD, MPI_INFO_NULL, requests);
    else
        MPI_Precv_init(got, 1, n, MPI_INT, 0, 0, WORLD, MPI_INFO_NULL, requests);
    MPI_Start(requests);
    EACH(i) if (world_rank == 0) MPI_Pready(i, *requests);
    for (int arrived = world_rank == 0; !arrived;)
        MPI_Parrived(*requests, 0, &arrived);
    if (world_rank == 1)
        check_got(n);
    wait_all(1);
    MPI_Request_free(requests);
}

static void buffered_sends_and_flushes(int n)
{
    void *buffer;
    int size;
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    EACH(i) {
        MPI_Bsend(numbers + i, 1, MPI_INT, world_rank, 0, WORLD);
        MPI_Buffer_iflush(requests + i);
    }
    EACH(i) MPI_Recv(got + i, 1, MPI_INT, world_rank, 0, WORLD, MPI_STATUS_IGNORE);
    wait_all(n);
    MPI_Buffer_detach(&buffer, &size);
    check_got(n);
}

static void matched_probes(int n)
{
    MPI_Message *messages = allocate(n, sizeof *messages);
    EACH(i) MPI_Isend(numbers + i, 1, MPI_INT, PEER, i, WORLD, requests + i);
    EACH_NEWEST_FIRST(i) MPI_Mprobe(MPI_ANY_SOURCE, i, WORLD, messages + i, MPI_STATUS_IGNORE);
    EACH(i) MPI_Mrecv(got + i, 1, MPI_INT, messages + i, MPI_STATUS_IGNORE);
    wait_all(n), check_got(n), free(messages);
}

static int query_nothing(UNUSED void *state, UNUSED MPI_Status *status) { return MPI_SUCCESS; }
static int cancel_nothing(UNUSED void *state, UNUSED int complete) { return MPI_SUCCESS; }
static int note_freed(void *place) { return *(int *)place = (int *)place - got, MPI_SUCCESS; }

static void generalized_requests(int n)
{
    EACH(i) MPI_Grequest_start(query_nothing, note_freed, cancel_nothing, got + i, requests + i);
    EACH_NEWEST_FIRST(i) {
        int index;
        MPI_Grequest_complete(requests[i]);
        MPI_Waitany(n, requests, &index, MPI_STATUS_IGNORE);
        CHECK_EQ(index, i);
    }
    check_got(n);
}

static void nonblocking_collectives(int n)
{
    EACH(i) MPI_Iallreduce(numbers + i, got + i, 1, MPI_INT, MPI_MAX, WORLD, requests + i);
    wait_all(n), check_got(n);
}

static void communicators(int n)
{
    MPI_Comm *comms = allocate(n, sizeof *comms);
    EACH(i) MPI_Comm_idup(WORLD, comms + i, requests + i);
    wait_all(n);
    EACH(i) MPI_Isend(numbers + i, 1, MPI_INT, PEER, 0, comms[i], requests + i);
    EACH_NEWEST_FIRST(i) MPI_Recv(got + i, 1, MPI_INT, PEER, 0, comms[i], MPI_STATUS_IGNORE);
    wait_all(n);
    EACH(i) MPI_Comm_free(comms + shuffled[i]);
    check_got(n), free(comms);
}

/* `expected` counts down, since the latest attribute is deleted first. */
static int delete_in_turn(UNUSED MPI_Comm comm, UNUSED int key, void *value, void *expected)
{
    CHECK_EQ(*(int *)value, --*(int *)expected);
    return MPI_SUCCESS;
}

static void attributes(int n)
{
    int expected, found, *value;
    MPI_Comm comms[2];
    MPI_Comm_dup(MPI_COMM_SELF, comms);
    EACH(i) MPI_Comm_create_keyval(MPI_COMM_DUP_FN, delete_in_turn, got + shuffled[i], &expected);
    EACH(i) MPI_Comm_set_attr(comms[0], got[i], numbers + i);
    MPI_Comm_dup(comms[0], comms + 1);
    EACH(i) {
        MPI_Comm_get_attr(comms[1], got[i], &value, &found);
        CHECK(found && *value == i);
        MPI_Comm_free_keyval(got + i);
    }
    for (int i = 0; i < 2; i++) {
        expected = n;
        MPI_Comm_free(comms + i);
        CHECK_EQ(expected, 0);
    }
}

static void info_keys(int n)
{
    char key[MPI_MAX_INFO_KEY + 1];
    MPI_Info info;
    MPI_Info_create(&info);
    EACH(i) sprintf(key, "%d", shuffled[i]), MPI_Info_set(info, key, key);
    EACH(i) {
        MPI_Info_get_nthkey(info, i, key);
        CHECK_EQ(atoi(key), shuffled[i]);
    }
    /* Deletes every second key, and then the rest from the end. */
    for (int i = 0; i < n / 2; i++) {
        MPI_Info_get_nthkey(info, i + 1, key);
        CHECK_EQ(atoi(key), shuffled[2 * i + 1]);
        MPI_Info_delete(info, key);
    }
    for (int i = (n + 1) / 2; i-- > 0;) {
        MPI_Info_get_nthkey(info, i, key);
        CHECK_EQ(atoi(key), shuffled[2 * i]);
        MPI_Info_delete(info, key);
    }
    MPI_Info_free(&info);
}

static void error_codes(int n)
{
    int class;
    MPI_Add_error_class(&class);
    EACH(i) MPI_Add_error_code(class, got + i);
    EACH(i) CHECK_EQ(class_of(got[i]), class);
    EACH(i) MPI_Remove_error_code(got[shuffled[i]]);
    MPI_Remove_error_class(class);
}

static void groups_datatypes_and_memory(int n)
{
    struct {
        MPI_Group group;
        MPI_Datatype type;
        void *block;
    } *all = allocate(n, sizeof *all);
    MPI_Group everyone;
    MPI_Comm_group(WORLD, &everyone);
    EACH(i) {
        MPI_Group_incl(everyone, 1, INTS(i % 2), &all[i].group);
        MPI_Type_vector(i + 1, 1, 2, MPI_BYTE, &all[i].type);
        MPI_Type_commit(&all[i].type);
        MPI_Alloc_mem(8, MPI_INFO_NULL, &all[i].block);
    }
    EACH(i) {
        int at = shuffled[i], size, rank;
        MPI_Type_size(all[at].type, &size);
        MPI_Group_translate_ranks(all[at].group, 1, INTS(0), everyone, &rank);
        CHECK(size == at + 1 && rank == at % 2);
        MPI_Group_free(&all[at].group), MPI_Type_free(&all[at].type), MPI_Free_mem(all[at].block);
    }
    MPI_Group_free(&everyone), free(all);
}

static void datatype_blocks(int n)
{
    MPI_Datatype type;
    MPI_Type_create_indexed_block(n, 1, shuffled, MPI_INT, &type);
    MPI_Type_commit(&type);
    MPI_Sendrecv(shuffled, n, MPI_INT, PEER, 0, got, 1, type, PEER, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Type_free(&type), check_got(n);
}

#define CROWD(function) {#function, function}
static const struct {
    const char *name;
    void (*use)(int n);
} crowds[] = {CROWD(waitall), CROWD(testall), CROWD(waitany), CROWD(testany), CROWD(waitsome), CROWD(testsome),
              CROWD(cancelled_receives), CROWD(cancelled_sends), CROWD(cancelled_offers),
              CROWD(persistent_requests), CROWD(partitioned_requests), CROWD(partitions),
              CROWD(buffered_sends_and_flushes), CROWD(matched_probes), CROWD(generalized_requests),
              CROWD(nonblocking_collectives), CROWD(communicators), CROWD(attributes), CROWD(info_keys),
              CROWD(error_codes), CROWD(groups_datatypes_and_memory), CROWD(datatype_blocks)};

static void prepare_crowd(int n)
{
    uint64_t seed = 1;
    free(numbers), free(requests);
    numbers = allocate(3 * n, sizeof *numbers), got = numbers + n, shuffled = got + n;
    requests = allocate(n, sizeof *requests);
    EACH(i) {
        int other = random_below(&seed, i + 1);
        numbers[i] = i, got[i] = -1, shuffled[i] = shuffled[other];
        shuffled[other] = i;
    }
    MPI_Barrier(WORLD);
}
#endif
