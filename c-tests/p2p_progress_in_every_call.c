/* ranks: 2 */
/* tags: own-header fastbox one-host */
/* Rank 0 repeats one call that has nothing to wait for. Meanwhile rank 1 needs it to match a synchronous
   send and to take part in a collective, and then says so through shared memory. */
#include "check.h"
#include <sched.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE
enum { ALWAYS_THERE = 1, NEEDS_PROGRESS, STOCKED, STOCK = 500 };

static MPI_Request null = MPI_REQUEST_NULL, complete, inactive, request;
static MPI_Message message;
static int flag, place;

static void wait_null(void) { MPI_Wait(&null, IGNORE); }
static void test_null(void) { MPI_Test(&null, &flag, IGNORE); }
static void waitall_null(void) { MPI_Waitall(1, &null, MPI_STATUSES_IGNORE); }
static void testall_null(void) { MPI_Testall(1, &null, &flag, MPI_STATUSES_IGNORE); }
static void waitany_null(void) { MPI_Waitany(1, &null, &place, IGNORE); }
static void testany_null(void) { MPI_Testany(1, &null, &place, &flag, IGNORE); }
static void testsome_null(void) { MPI_Testsome(1, &null, &flag, &place, MPI_STATUSES_IGNORE); }
static void wait_inactive(void) { MPI_Wait(&inactive, IGNORE); }
static void get_status(void) { MPI_Request_get_status(complete, &flag, IGNORE); }
static void parrived(void) { MPI_Parrived(null, 0, &flag); }
static void probe(void) { MPI_Probe(1, ALWAYS_THERE, WORLD, IGNORE); }
static void iprobe(void) { MPI_Iprobe(1, ALWAYS_THERE, WORLD, &flag, IGNORE); }
static void probe_nobody(void) { MPI_Iprobe(MPI_PROC_NULL, 0, WORLD, &flag, IGNORE); }
static void mprobe_nobody(void) { MPI_Mprobe(MPI_PROC_NULL, 0, WORLD, &message, IGNORE); }
static void send_to_nobody(void) { MPI_Send(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, WORLD); }
static void receive_from_nobody(void) { MPI_Recv(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, WORLD, IGNORE); }
static void barrier_alone(void) { MPI_Barrier(MPI_COMM_SELF); }
static void flush(void) { MPI_Buffer_flush(); }
static void eager_send(void) { MPI_Send(&flag, 1, MPI_INT, 1, STOCKED, WORLD); }

static void isend_and_wait(void)
{
    MPI_Isend(&flag, 1, MPI_INT, 1, STOCKED, WORLD, &request);
    MPI_Wait(&request, IGNORE);
}

#define CALL(function) {#function, function}
static const struct {
    const char *name;
    void (*call)(void);
} calls[] = {CALL(wait_null), CALL(test_null), CALL(waitall_null), CALL(testall_null), CALL(waitany_null),
             CALL(testany_null), CALL(testsome_null), CALL(wait_inactive), CALL(get_status), CALL(parrived),
             CALL(probe), CALL(iprobe), CALL(probe_nobody), CALL(mprobe_nobody), CALL(send_to_nobody),
             CALL(receive_from_nobody), CALL(barrier_alone), CALL(flush), CALL(eager_send),
             CALL(isend_and_wait)};

/* How many rounds each rank has come. */
static int *rounds;
static int rounds_of(int rank) { return __atomic_load_n(rounds + rank, __ATOMIC_ACQUIRE); }
static void announce(int round) { __atomic_store_n(rounds + world_rank, round, __ATOMIC_RELEASE); }

static void repeat_while_needed(void (*call)(void), int round)
{
    MPI_Request needed[2];
    MPI_Ibarrier(WORLD, needed);
    if (world_rank == 0) {
        MPI_Irecv(NULL, 0, MPI_INT, 1, NEEDS_PROGRESS, WORLD, needed + 1);
        announce(round);
        for (int made = 1; rounds_of(1) < round; made++) {
            call();
            if (made % STOCK == 0)
                sched_yield();
        }
    } else {
        while (rounds_of(0) < round)
            sched_yield();
        MPI_Issend(NULL, 0, MPI_INT, 0, NEEDS_PROGRESS, WORLD, needed + 1);
    }
    MPI_Waitall(2, needed, MPI_STATUSES_IGNORE);
    announce(round);
}

/* The same for receives whose messages have all come. They are limited, so rank 1 only sends. */
static void receive_a_stock(int round)
{
    int value = -1;
    for (int i = 0; i < STOCK && world_rank == 1; i++)
        MPI_Send(&i, 1, MPI_INT, 0, STOCKED, WORLD);
    MPI_Barrier(WORLD);
    if (world_rank == 0) {
        MPI_Irecv(&value, 1, MPI_INT, 1, NEEDS_PROGRESS, WORLD, &request);
        announce(round);
        while (rounds_of(1) < round)
            sched_yield();
        for (int i = 0; i < STOCK; i++)
            MPI_Recv(&flag, 1, MPI_INT, MPI_ANY_SOURCE, STOCKED, WORLD, IGNORE);
        CHECK_EQ(value, round);
        MPI_Wait(&request, IGNORE);
    } else {
        while (rounds_of(0) < round)
            sched_yield();
        MPI_Send(&round, 1, MPI_INT, 0, NEEDS_PROGRESS, WORLD);
        announce(round);
    }
}

int main(void)
{
    MPI_Win window;
    MPI_Aint size;
    start();
    MPI_Win_allocate_shared(world_rank ? 0 : 2 * sizeof(int), 1, MPI_INFO_NULL, WORLD, &rounds, &window);
    MPI_Win_shared_query(window, 0, &size, &place, &rounds);
    announce(0);
    MPI_Irecv(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, WORLD, &complete);
    MPI_Recv_init(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, WORLD, &inactive);
    MPI_Send(NULL, 0, MPI_INT, next_rank(), ALWAYS_THERE, WORLD);
    MPI_Barrier(WORLD);
    for (int i = 0; i < LENGTH(calls); i++) {
        name_case("%s", calls[i].name);
        repeat_while_needed(calls[i].call, i + 1);
    }
    receive_a_stock(LENGTH(calls) + 1);
    MPI_Barrier(WORLD);
    MPI_Recv(NULL, 0, MPI_INT, next_rank(), ALWAYS_THERE, WORLD, IGNORE);
    for (int left = world_rank; left;) {
        MPI_Improbe(0, STOCKED, WORLD, &left, &message, IGNORE);
        if (left)
            MPI_Mrecv(&flag, 1, MPI_INT, &message, IGNORE);
    }
    MPI_Barrier(WORLD);
    MPI_Wait(&complete, IGNORE);
    MPI_Request_free(&inactive);
    MPI_Win_free(&window);
    return finish();
}
