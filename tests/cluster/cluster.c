/* What the suite does to a job that spans hosts. The argument names a scenario.
   Rank 0 and the last rank are on different hosts, except in "one-host". */
#include "check.h"
#include "sockets.h"
#include <dlfcn.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

static int last_rank;

static void chatter_for_ever(void)
{
    for (;;) {
        MPI_Barrier(MPI_COMM_WORLD);
        usleep(10000);
    }
}

static void cut_link(void)
{
    if (world_rank == last_rank)
        CHECK_EQ(system("ip link set eth0 down"), 0);
}

static void killed(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    if (world_rank == last_rank)
        raise(SIGKILL);
    chatter_for_ever();
}

static void cut_while_talking(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    cut_link();
    chatter_for_ever();
}

static void exit_now(UNUSED int signal) { exit(3); }

/* The signal most likely finds the rank inside the provider. */
static void exit_in_handler(void)
{
    signal(SIGALRM, exit_now);
    alarm(world_rank == last_rank);
    for (;;)
        MPI_Iprobe(0, 0, MPI_COMM_WORLD, &(int){0}, MPI_STATUS_IGNORE);
}

/* Nobody sends, so no send can fail. */
static void cut_before_first_message(void)
{
    usleep(300000);
    cut_link();
    MPI_Recv(NULL, 0, MPI_INT, world_rank == 0 ? last_rank : 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static double processor_seconds(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_utime.tv_sec + usage.ru_stime.tv_sec +
           (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

/* A rank that stays outside MPI for longer than the time-out is not lost, and those that wait sleep. */
static void slow(void)
{
    int pause = atoi(getenv("FASTBOX_NETWORK_TIMEOUT")) + 2;
    MPI_Barrier(MPI_COMM_WORLD);
    double before = processor_seconds();
    if (world_rank == last_rank)
        sleep(pause);
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK(processor_seconds() - before < pause / 4.0);
}

/* The receiver polls but matches nothing, while the sender offers far more than its cap. */
static void flood(void)
{
    enum { BYTES = 32 << 10, MESSAGES = 8 << 10, MOST_GROWTH_KIB = 64 << 10 };
    static int data[BYTES / sizeof(int)];
    struct rusage before, after;
    getrusage(RUSAGE_SELF, &before);
    for (double begin = MPI_Wtime(); world_rank == 0 && MPI_Wtime() - begin < 2;)
        MPI_Iprobe(last_rank, 1, MPI_COMM_WORLD, &(int){0}, MPI_STATUS_IGNORE);
    for (int message = 0; message < MESSAGES; message++) {
        if (world_rank == last_rank) {
            data[0] = message;
            MPI_Send(data, LENGTH(data), MPI_INT, 0, 0, MPI_COMM_WORLD);
        } else if (world_rank == 0) {
            MPI_Recv(data, LENGTH(data), MPI_INT, last_rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            CHECK_EQ(data[0], message);
        }
    }
    getrusage(RUSAGE_SELF, &after);
    CHECK(after.ru_maxrss - before.ru_maxrss < MOST_GROWTH_KIB);
}

/* More long messages at once than the network takes in place, and one of several pieces with a short end. */
static void long_messages(void)
{
    enum { MESSAGES = 200, COUNT = 20000, TOTAL = (32 << 20) / sizeof(int) + 100 };
    int *sent = allocate(TOTAL, sizeof(int)), *got = allocate(TOTAL, sizeof(int));
    int peer = last_rank - world_rank;
    MPI_Request requests[2 * MESSAGES];
    for (int i = 0; i < TOTAL; i++)
        sent[i] = i;
    for (int i = 0; i < MESSAGES; i++) {
        MPI_Irecv(got + i * COUNT, COUNT, MPI_INT, peer, 0, MPI_COMM_WORLD, &requests[i]);
        MPI_Isend(sent + i * COUNT, COUNT, MPI_INT, peer, 0, MPI_COMM_WORLD, &requests[MESSAGES + i]);
    }
    MPI_Waitall(LENGTH(requests), requests, MPI_STATUSES_IGNORE);
    CHECK(memcmp(sent, got, MESSAGES * COUNT * sizeof(int)) == 0);
    memset(got, 0, TOTAL * sizeof(int));
    MPI_Sendrecv(sent, TOTAL, MPI_INT, peer, 0, got, TOTAL, MPI_INT, peer, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    CHECK(memcmp(sent, got, TOTAL * sizeof(int)) == 0);
    free(sent);
    free(got);
}

static int *pattern(int count, int seed)
{
    int *values = allocate(count, sizeof(int));
    for (int i = 0; i < count; i++)
        values[i] = i + seed;
    return values;
}

/* A long message whose first bytes come unasked meets each kind of receive, posted before it or after. */
static void heads(void)
{
    enum { MOST = 100000, UNTOUCHED = -1 };
    static const int counts[] = {20000, 65536, MOST};
    int *sent = pattern(MOST, 0), *got = allocate(2 * MOST, sizeof(int)), cancelled;
    MPI_Datatype spaced;
    MPI_Request request;
    MPI_Status status;
    MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &spaced);
    MPI_Type_commit(&spaced);
    return_errors();
    for (int trial = 0; trial < 3 * 4 * 2 * 2; trial++) {
        int count = counts[trial % 3], stride = 1 + trial / 12 % 2, is_late = trial / 24;
        int room = INTS(count, count - 1, 5, 0)[trial / 3 % 4];
        name_case("%d of %d, stride %d, late %d", room, count, stride, is_late);
        memset(got, UNTOUCHED, 2 * MOST * sizeof(int));
        if (world_rank == 0 && !is_late)
            MPI_Irecv(got, room, stride == 1 ? MPI_INT : spaced, last_rank, 0, MPI_COMM_WORLD, &request);
        MPI_Barrier(MPI_COMM_WORLD);
        if (world_rank == last_rank) {
            MPI_Isend(sent, count, MPI_INT, 0, trial % 2 + 1, MPI_COMM_WORLD, &request);
            MPI_Cancel(&request);
            MPI_Wait(&request, &status);
            MPI_Test_cancelled(&status, &cancelled);
            CHECK(cancelled);
            MPI_Send(sent, count, MPI_INT, 0, 0, MPI_COMM_WORLD);
        } else if (world_rank == 0) {
            if (is_late) {
                MPI_Probe(last_rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
                usleep(trial % 2 * 5000);
                MPI_Irecv(got, room, stride == 1 ? MPI_INT : spaced, last_rank, 0, MPI_COMM_WORLD, &request);
            }
            CHECK_EQ(class_of(MPI_Wait(&request, &status)), room < count ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
            for (int i = 0; i < 2 * MOST; i++)
                CHECK_EQ(got[i], i % stride == 0 && i / stride < room ? i / stride : UNTOUCHED);
        }
    }
    MPI_Type_free(&spaced);
    free(sent);
    free(got);
}

/* Sends and puts from memory that cannot be written. */
static void read_only(void)
{
    enum { COUNT = 1 << 20, BYTES = COUNT * sizeof(int) };
    int *sent = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), *got;
    int peer = last_rank - world_rank;
    MPI_Win window;
    for (int i = 0; i < COUNT; i++)
        sent[i] = i;
    CHECK_EQ(mprotect(sent, BYTES, PROT_READ), 0);
    MPI_Win_allocate(BYTES, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &got, &window);
    MPI_Sendrecv(sent, COUNT, MPI_INT, peer, 0, got, COUNT, MPI_INT, peer, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    CHECK(memcmp(sent, got, BYTES) == 0);
    memset(got, 0, BYTES);
    MPI_Win_fence(0, window);
    MPI_Put(sent, COUNT, MPI_INT, peer, 0, COUNT, MPI_INT, window);
    MPI_Win_fence(0, window);
    CHECK(memcmp(sent, got, BYTES) == 0);
    MPI_Win_free(&window);
}

/* Each message finds its receiver asleep. Were it noticed only at a tick of the clock, this would take minutes. */
static void sleepy_round_trips(void)
{
    for (int turn = 0; turn < 600; turn++) {
        if (world_rank == turn % 2 * last_rank) {
            usleep(12000);
            MPI_Ssend(NULL, 0, MPI_INT, last_rank - world_rank, 0, MPI_COMM_WORLD);
        } else if (world_rank == 0 || world_rank == last_rank) {
            MPI_Recv(NULL, 0, MPI_INT, last_rank - world_rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
    }
}

static void universe_size(void)
{
    if (world_rank == 0)
        printf("universe %s\n", getenv("FI_UNIVERSE_SIZE"));
}

/* Prints every rank's address, once all pairs have talked. */
static void addresses(void)
{
    char (*all)[INET_ADDRSTRLEN] = allocate(world_size, INET_ADDRSTRLEN);
    struct sockets own = look_at_sockets();
    for (int step = 0; step < world_size; step++) {
        int to = (world_rank + step) % world_size, from = (world_rank + world_size - step) % world_size;
        MPI_Sendrecv(own.own_address, INET_ADDRSTRLEN, MPI_CHAR, to, 0, all[from], INET_ADDRSTRLEN, MPI_CHAR,
                     from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    for (int rank = 0; world_rank == 0 && rank < world_size; rank++)
        printf("%s%c", all[rank], rank == last_rank ? '\n' : ' ');
    free(all);
}

/* After all pairs have talked, a rank pings and answers only its two sentinels and at most five hosts of the tree. */
static void idle(void)
{
    enum { MOST_WATCHED = 7, PERIODS = 3 };
    int period = atoi(getenv("FASTBOX_NETWORK_TIMEOUT")) / 5;
    addresses();
    MPI_Barrier(MPI_COMM_WORLD);
    sleep(2 * period + 1);
    struct sockets before = look_at_sockets();
    double begin = MPI_Wtime();
    sleep(PERIODS * period);
    long packets = look_at_sockets().packets_sent - before.packets_sent;
    double periods = (MPI_Wtime() - begin) / period + 1;
    CHECK(before.connections > 4 * MOST_WATCHED);
    CHECK(packets > 0 && packets <= 2 * MOST_WATCHED * periods);
    /* Those who finish first would have the others send more. */
    sleep(period);
}

static int is_stopped(int process)
{
    char path[64], state = 0;
    snprintf(path, sizeof path, "/proc/%d/stat", process);
    FILE *file = fopen(path, "r");
    CHECK_EQ(fscanf(file, "%*d %*s %c", &state), 1);
    fclose(file);
    return state == 'T';
}

/* Ranks 0 and 1 share a host. Accesses between them finish while the target is stopped, on every kind of window. */
static void neighbors(void)
{
    enum { COUNT = 50000, BYTES = COUNT * sizeof(int) };
    int *sent = pattern(COUNT, 7), *got = allocate(COUNT, sizeof(int)), *base, target = getpid();
    MPI_Bcast(&target, 1, MPI_INT, 1, MPI_COMM_WORLD);
    for (int kind = 0; kind < 4; kind++) {
        int *own = allocate(COUNT, sizeof(int)), old = 0;
        MPI_Aint start = 0;
        MPI_Win window;
        name_case("kind %d", kind);
        if (kind == 0) {
            MPI_Win_allocate(BYTES, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &window);
        } else if (kind == 1) {
            MPI_Alloc_mem(BYTES, MPI_INFO_NULL, &base);
            MPI_Win_create(base, BYTES, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
        } else if (kind == 2) {
            MPI_Win_create(base = own, BYTES, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
        } else {
            MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window);
            MPI_Win_attach(window, base = own, BYTES);
            MPI_Get_address(base, &start);
        }
        MPI_Bcast(&start, 1, MPI_AINT, 1, MPI_COMM_WORLD);
        MPI_Win_lock_all(MPI_MODE_NOCHECK, window);
        MPI_Barrier(MPI_COMM_WORLD);
        if (world_rank == 0) {
            while (!is_stopped(target))
                usleep(1000);
            MPI_Put(sent, COUNT, MPI_INT, 1, start, COUNT, MPI_INT, window);
            MPI_Win_flush(1, window);
            MPI_Fetch_and_op(&(int){0}, &old, MPI_INT, 1, start, MPI_SUM, window);
            MPI_Get(got, COUNT, MPI_INT, 1, start, COUNT, MPI_INT, window);
            MPI_Win_flush(1, window);
            kill(target, SIGCONT);
            CHECK(old == 7 && memcmp(sent, got, BYTES) == 0);
        } else if (world_rank == 1) {
            raise(SIGSTOP);
        }
        MPI_Barrier(MPI_COMM_WORLD);
        /* Updates from both hosts meet on one element. */
        for (int turn = 0; turn < 500; turn++)
            MPI_Accumulate(&(int){1}, 1, MPI_INT, 1, start, 1, MPI_INT, MPI_SUM, window);
        MPI_Win_unlock_all(window);
        MPI_Barrier(MPI_COMM_WORLD);
        CHECK(world_rank != 1 || base[0] == 7 + 500 * world_size);
        MPI_Win_free(&window);
        if (kind == 1)
            MPI_Free_mem(base);
        free(own);
    }
    free(sent);
    free(got);
}

/* Prints how many accesses the stand-in has seen of a short and a long put and get. */
static void remote_accesses(void)
{
    enum { COUNT = 50000 };
    int *sent = pattern(COUNT, 3), *got = allocate(COUNT, sizeof(int)), *base;
    MPI_Win window;
    MPI_Win_allocate((COUNT + 1) * sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &base, &window);
    for (int count = 1; world_rank == 0 && count <= COUNT; count += COUNT - 1) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, last_rank, 0, window);
        MPI_Put(sent, count, MPI_INT, last_rank, 1, count, MPI_INT, window);
        MPI_Win_flush(last_rank, window);
        MPI_Get(got, count, MPI_INT, last_rank, 1, count, MPI_INT, window);
        MPI_Win_unlock(last_rank, window);
        CHECK(memcmp(sent, got, count * sizeof(int)) == 0);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK(world_rank != last_rank || memcmp(sent, base + 1, COUNT * sizeof(int)) == 0);
    void *library = dlopen(getenv("FASTBOX_FABRIC_LIBRARY"), RTLD_NOW);
    if (world_rank == 0)
        printf("accesses %ld\n", *(long *)dlsym(library, "stand_in_remote_accesses"));
    MPI_Win_free(&window);
    free(sent);
    free(got);
}

/* Some pairs exchange nothing but a put, and must still part with no time-out to help. */
static void only_puts(void)
{
    enum { COUNT = 5000 };
    int *sent = pattern(COUNT, world_rank), *base;
    MPI_Win window;
    MPI_Win_allocate(world_size * COUNT * sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &base,
                     &window);
    MPI_Win_fence(0, window);
    for (int target = 0; target < world_rank; target++)
        MPI_Put(sent, COUNT, MPI_INT, target, world_rank * COUNT, COUNT, MPI_INT, window);
    MPI_Win_fence(0, window);
    for (int origin = world_rank + 1; origin < world_size; origin++)
        CHECK_EQ(base[origin * COUNT + 1], origin + 1);
    MPI_Win_free(&window);
    free(sent);
}

static void chatter(void)
{
    for (;;)
        MPI_Barrier(MPI_COMM_WORLD);
}

/* The last rank sends with the wrong tag, so all wait for ever. Rank 0 prints the time at which they began to. */
static void deadlock(void)
{
    struct timespec now;
    MPI_Barrier(MPI_COMM_WORLD);
    clock_gettime(CLOCK_REALTIME, &now);
    if (world_rank == 0)
        printf("stuck since %lld%03ld ms\n", (long long)now.tv_sec, now.tv_nsec / 1000000), fflush(stdout);
    if (world_rank == last_rank)
        MPI_Send(NULL, 0, MPI_INT, 0, 5, MPI_COMM_WORLD);
    MPI_Recv(NULL, 0, MPI_INT, previous_rank(), 4, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

/* It finishes only because the sends are buffered. */
static void all_send_first(void)
{
    MPI_Send(&world_rank, 1, MPI_INT, last_rank - world_rank, 0, MPI_COMM_WORLD);
    MPI_Recv(&(int){0}, 1, MPI_INT, last_rank - world_rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void wrong_type(void)
{
    if (world_rank == 0)
        MPI_Send(&world_rank, 1, MPI_INT, last_rank, 0, MPI_COMM_WORLD);
    else if (world_rank == last_rank)
        MPI_Recv(&(float){0}, 1, MPI_FLOAT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

/* The others wait for a rank that stays outside MPI. */
static void absent(void)
{
    while (world_rank == last_rank)
        pause();
    MPI_Recv(NULL, 0, MPI_INT, last_rank, 4, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

/* At times all ranks sleep in MPI but one, and at times all do while a message is held up on the link. */
static void nearly_deadlocked(void)
{
    for (int turn = 0; turn < 2 * world_size; turn++) {
        if (world_rank == turn % world_size) {
            usleep(450000);
            MPI_Send(NULL, 0, MPI_INT, next_rank(), 0, MPI_COMM_WORLD);
        } else if (previous_rank() == turn % world_size) {
            MPI_Recv(NULL, 0, MPI_INT, previous_rank(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
    }
    addresses();
    MPI_Barrier(MPI_COMM_WORLD);
    /* The second and third hosts are no neighbours in the tree, whose signals still get through. */
    if (world_rank == last_rank) {
        CHECK_EQ(system("ip route add blackhole 192.0.2.2 && (sleep 4; ip route del blackhole 192.0.2.2) &"),
                 0);
        usleep(500000);
        MPI_Send(NULL, 0, MPI_INT, 1, 1, MPI_COMM_WORLD);
    } else if (world_rank == 1) {
        MPI_Recv(NULL, 0, MPI_INT, last_rank, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Send(NULL, 0, MPI_INT, 0, 1, MPI_COMM_WORLD);
    }
    if (world_rank == 0)
        MPI_Recv(NULL, 0, MPI_INT, 1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Bcast(&(int){0}, 1, MPI_INT, 0, MPI_COMM_WORLD);
}

/* The ranks that share memory are those with the same host name. */
static void locality(void)
{
    char own[MPI_MAX_PROCESSOR_NAME] = "", (*names)[sizeof own] = allocate(world_size, sizeof own);
    int neighbours = 0;
    MPI_Comm host;
    MPI_Get_processor_name(own, &(int){0});
    MPI_Allgather(own, sizeof own, MPI_CHAR, names, sizeof own, MPI_CHAR, MPI_COMM_WORLD);
    for (int rank = 0; rank < world_size; rank++)
        neighbours += strcmp(names[rank], own) == 0;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    CHECK_EQ(size_of(host), neighbours);
    CHECK(neighbours < world_size);
    MPI_Comm_free(&host);
    free(names);
}

static void one_host(void)
{
    char line[1024];
    FILE *maps = fopen("/proc/self/maps", "r");
    while (fgets(line, sizeof line, maps))
        CHECK(strstr(line, "libfabric") == NULL);
    fclose(maps);
}

static void start_keeping_signal_handlers(void)
{
    struct sigaction before[32] = {0}, after;
    for (int signal = 1; signal < LENGTH(before); signal++)
        sigaction(signal, NULL, &before[signal]);
    start();
    for (int signal = 1; signal < LENGTH(before); signal++) {
        name_case("signal %d", signal);
        sigaction(signal, NULL, &after);
        CHECK(after.sa_handler == before[signal].sa_handler);
    }
    name_case("%s", "");
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {
        {"killed", killed},
        {"cut-while-talking", cut_while_talking},
        {"cut-before-first-message", cut_before_first_message},
        {"exit-in-handler", exit_in_handler},
        {"slow", slow},
        {"flood", flood},
        {"long-messages", long_messages},
        {"heads", heads},
        {"read-only", read_only},
        {"sleepy-round-trips", sleepy_round_trips},
        {"universe-size", universe_size},
        {"addresses", addresses},
        {"idle", idle},
        {"neighbors", neighbors},
        {"remote-accesses", remote_accesses},
        {"only-puts", only_puts},
        {"chatter", chatter},
        {"deadlock", deadlock},
        {"all-send-first", all_send_first},
        {"wrong-type", wrong_type},
        {"absent", absent},
        {"nearly-deadlocked", nearly_deadlocked},
        {"locality", locality},
        {"one-host", one_host},
    };
    CHECK_EQ(argc, 2);
    /* A user who asks for the checks gets their handlers for crashes. */
    if (getenv("FASTBOX_CHECK"))
        start();
    else
        start_keeping_signal_handlers();
    last_rank = world_size - 1;
    for (int i = 0; i < LENGTH(scenarios); i++) {
        if (strcmp(argv[1], scenarios[i].name) == 0) {
            scenarios[i].run();
            return finish();
        }
    }
    FAIL("there is no scenario named %s", argv[1]);
}
