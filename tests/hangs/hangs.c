/* Jobs that hang, or only seem to. The argument names one, and test-hangs judges what is reported. */
#define _GNU_SOURCE
#include "check.h"
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

/* Several times as long as a deadlock takes to prove. */
enum { LONG_US = 900000 };

static int value;
static sem_t alarmed;

static void receive(int source, int tag) { MPI_Recv(&value, 1, MPI_INT, source, tag, WORLD, IGNORE); }
static void send(int dest, int tag) { MPI_Send(INTS(0), 1, MPI_INT, dest, tag, WORLD); }

static pthread_t spawn(void *(*work)(void *), void *argument)
{
    pthread_t thread;
    CHECK_EQ(pthread_create(&thread, NULL, work, argument), 0);
    return thread;
}

/* Deadlocks. */

static void ring(void) { receive(previous_rank(), 7); }

static void near_misses(void)
{
    MPI_Comm other;
    MPI_Request request;
    MPI_Comm_dup(WORLD, &other);
    MPI_Comm_set_name(other, "solver");
    if (world_rank == 0) {
        send(1, 5);
        MPI_Ssend(&value, 1, MPI_INT, 1, 4, other);
    }
    MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 9, WORLD, &request);
    MPI_Probe(0, 4, WORLD, IGNORE);
}

static void collectives(void)
{
    if (world_rank == 0)
        MPI_Bcast(&value, 1, MPI_INT, 0, WORLD);
    else
        MPI_Barrier(WORLD);
}

/* By now the barriers use no messages. */
static void busy_barrier(void)
{
    for (int i = 0; i < 100; i++)
        MPI_Barrier(WORLD);
    if (world_rank == 1)
        receive(MPI_ANY_SOURCE, MPI_ANY_TAG);
    MPI_Barrier(WORLD);
}

static void nonblocking(void)
{
    MPI_Comm half;
    MPI_Request request;
    MPI_Comm_split(WORLD, world_rank > 0, 0, &half);
    if (world_rank == 1) {
        MPI_Iallreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, half, &request);
        MPI_Wait(&request, IGNORE);
    } else if (world_rank == 2) {
        MPI_Recv(&value, 1, MPI_INT, 0, 0, half, IGNORE);
    }
}

static void *probe(UNUSED void *argument) { return MPI_Probe(next_rank(), 1, WORLD, IGNORE), NULL; }
static void *wait_in_ring(UNUSED void *argument) { return ring(), NULL; }
static void *wait_for_alarm(UNUSED void *argument)
{
    while (sem_wait(&alarmed))
        continue;
    send(world_rank, 0);
    return NULL;
}

/* Two threads wait in MPI, one on a semaphore that nothing posts, and the main thread for them. */
static void threads(void)
{
    spawn(wait_for_alarm, NULL);
    spawn(probe, NULL);
    pthread_join(spawn(wait_in_ring, NULL), NULL);
}

#if MPI_AT_LEAST(4, 0)
/* A communicator of `count` ranks in a row, from a new session. */
static MPI_Comm open_session(MPI_Session *session, int first, int count)
{
    MPI_Group all, some;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, session);
    MPI_Group_from_session_pset(*session, "mpi://WORLD", &all);
    MPI_Group_range_incl(all, 1, (int[][3]){{first, first + count - 1, 1}}, &some);
    MPI_Comm_create_from_group(some, "some", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    return comm;
}

static void session(void)
{
    MPI_Session session;
    MPI_Comm comm = open_session(&session, 0, 2);
    if (rank_in(comm) == 1)
        MPI_Recv(&value, 1, MPI_INT, 0, 0, comm, IGNORE);
    MPI_Session_finalize(&session);
}

/* Ranks 1 and 2 talk for some time. Rank 0 need not use MPI. */
static void session_of_some(void)
{
    MPI_Session session;
    MPI_Comm comm = open_session(&session, 1, 2);
    usleep(LONG_US / 2);
    MPI_Barrier(comm);
    MPI_Session_finalize(&session);
}

static void *meet_in_session(void *is_late)
{
    MPI_Session session;
    usleep(is_late ? 2 * LONG_US : LONG_US / 2);
    MPI_Barrier(open_session(&session, 0, 2));
    MPI_Session_finalize(&session);
    return NULL;
}

/* Rank 1 answers rank 0's main thread only once another thread there has opened a session. */
static void late_session(void)
{
    if (world_rank == 0) {
        pthread_t thread = spawn(meet_in_session, &value);
        receive(1, 0);
        pthread_join(thread, NULL);
    } else {
        meet_in_session(NULL);
        send(0, 0);
    }
}

/* Rank 1 fails after a session has come and gone, while rank 0 polls for ever. */
static void reopened(void)
{
    MPI_Session session;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Session_finalize(&session);
    start();
    MPI_Barrier(WORLD);
    for (int found; world_rank == 0; usleep(1000))
        MPI_Iprobe(1, 0, WORLD, &found, IGNORE);
    exit(3);
}
#endif

static void window(void)
{
    MPI_Win win;
    MPI_Win_create(&value, sizeof value, 1, MPI_INFO_NULL, WORLD, &win);
    if (world_rank == 0)
        MPI_Win_fence(0, win);
    MPI_Barrier(WORLD);
}

/* Long waits that end. */

static void slow_rank(void)
{
    if (world_rank == 0)
        usleep(LONG_US);
}

static void *send_late(UNUSED void *argument) { return usleep(LONG_US), send(world_rank, 0), NULL; }

static void late_thread(void)
{
    pthread_t thread = spawn(send_late, NULL);
    receive(world_rank, 0);
    pthread_join(thread, NULL);
}

static void post(UNUSED int signal) { sem_post(&alarmed); }

/* The timer stands for an operator who sends the signal that SIGNAL numbers. */
static void signalled_thread(void)
{
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = atoi(getenv("SIGNAL"))};
    signal(event.sigev_signo, post);
    CHECK_EQ(timer_create(CLOCK_MONOTONIC, &event, &timer), 0);
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = LONG_US * 1000}, NULL);
    pthread_t thread = spawn(wait_for_alarm, NULL);
    receive(world_rank, 0);
    pthread_join(thread, NULL);
}

static void *complete_late(void *request)
{
    return usleep(LONG_US), MPI_Grequest_complete(*(MPI_Request *)request), NULL;
}
static int query(UNUSED void *state, UNUSED MPI_Status *status) { return MPI_SUCCESS; }
static int release(UNUSED void *state) { return MPI_SUCCESS; }
static int cancel(UNUSED void *state, UNUSED int complete) { return MPI_SUCCESS; }

static void generalized(void)
{
    MPI_Request request, copy;
    MPI_Grequest_start(query, release, cancel, NULL, &request);
    copy = request;
    pthread_t thread = spawn(complete_late, &copy);
    MPI_Wait(&request, IGNORE);
    pthread_join(thread, NULL);
}

static void polling(void)
{
    int found;
    for (double end = MPI_Wtime() + LONG_US * 1e-6; world_rank == 0 && MPI_Wtime() < end; usleep(100))
        MPI_Iprobe(1, 0, WORLD, &found, IGNORE);
}

/* Rank 1 is stopped while it dozes, is then sent its message, and cannot answer until it is continued. */
static void stopped(void)
{
    int pid = getpid();
    MPI_Bcast(&pid, 1, MPI_INT, 1, WORLD);
    if (world_rank == 0) {
        usleep(LONG_US / 2);
        kill(pid, SIGSTOP);
        if (fork() == 0)
            _exit((usleep(LONG_US), kill(pid, SIGCONT)));
        send(1, 0);
    }
    receive(1 - world_rank, 0);
    if (world_rank == 1)
        send(0, 0);
}

/* Others. */

/* One rank of each sort, until the launcher ends the job. */
static void assorted(void)
{
    MPI_Request request;
    MPI_Barrier(WORLD);
    puts("ready");
    if (world_rank == 0)
        receive(1, 3);
    if (world_rank == 3)
        raise(SIGSTOP);
    MPI_Irecv(&value, 1, MPI_INT, 0, 8, WORLD, &request);
    for (int done;; usleep(1000))
        if (world_rank == 1)
            MPI_Test(&request, &done, IGNORE);
}

/* A reduction with a user's function needs scratch space as large as its data. */
static void keep(UNUSED void *in, UNUSED void *inout, UNUSED int *count, UNUSED MPI_Datatype *type) {}

static void out_of_memory(void)
{
    enum { BYTES = 600 << 20, LIMIT = 800 << 20 };
    MPI_Op op;
    MPI_Op_create(keep, 0, &op);
    CHECK_EQ(setrlimit(RLIMIT_AS, &(struct rlimit){LIMIT, LIMIT}), 0);
    MPI_Scan(MPI_IN_PLACE, allocate(BYTES, 1), BYTES, MPI_BYTE, op, WORLD);
}

static void bad_argument(void) { MPI_Bcast(NULL, -1, MPI_INT, 0, WORLD); }

static int *volatile nowhere;
static void (*volatile no_function)(void);

static void bad_store(void) { *nowhere = 1; }

static void bad_jump(void) { no_function(); }

static void bad_buffer(void) { MPI_Allreduce((int *)16, &(int){0}, 1, MPI_INT, MPI_SUM, MPI_COMM_SELF); }

static void overflow(void)
{
    volatile char page[4096] = {0};
    if (!nowhere)
        overflow();
    page[0] = page[1];
}

static void no_handler(void)
{
    struct sigaction action;
    CHECK(sigaction(SIGSEGV, NULL, &action) == 0 && action.sa_handler == SIG_DFL);
}

int main(int argc, char **argv)
{
#define JOB(name, level) \
    { \
#name, name, MPI_THREAD_##level \
    }
    enum { NO_INIT = -1 };
    static const struct {
        const char *name;
        void (*run)(void);
        int level;
    } jobs[] = {
        JOB(ring, SINGLE),
        JOB(near_misses, SINGLE),
        JOB(collectives, SINGLE),
        JOB(busy_barrier, SINGLE),
        JOB(nonblocking, SINGLE),
        JOB(threads, MULTIPLE),
        JOB(window, SINGLE),
        JOB(slow_rank, SINGLE),
        JOB(late_thread, MULTIPLE),
        JOB(signalled_thread, MULTIPLE),
        JOB(generalized, SERIALIZED),
        JOB(polling, SINGLE),
        JOB(stopped, SINGLE),
        JOB(assorted, SINGLE),
        JOB(out_of_memory, SINGLE),
        JOB(bad_argument, SINGLE),
        JOB(bad_store, SINGLE),
        JOB(bad_jump, SINGLE),
        JOB(bad_buffer, SINGLE),
        JOB(overflow, SINGLE),
        JOB(no_handler, SINGLE),
#if MPI_AT_LEAST(4, 0)
        JOB(late_session, FUNNELED),
        {"session", session, NO_INIT},
        {"session_of_some", session_of_some, NO_INIT},
        {"reopened", reopened, NO_INIT},
#endif
    };
    int job = 0, level;
    CHECK(argc == 2 && sem_init(&alarmed, 0, 0) == 0);
    while (strcmp(argv[1], jobs[job].name) != 0)
        CHECK(++job < LENGTH(jobs));
    if (jobs[job].level == NO_INIT)
        return jobs[job].run(), 0;
    MPI_Init_thread(NULL, NULL, jobs[job].level, &level);
    start();
    jobs[job].run();
    return MPI_Finalize();
}
