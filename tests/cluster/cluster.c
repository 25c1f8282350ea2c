/* What the suite does to a job that spans hosts. The argument names a scenario.
   Rank 0 and the last rank are on different hosts, except in "one-host". */
#include "check.h"
#include <signal.h>
#include <sys/resource.h>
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
        {"locality", locality},
        {"one-host", one_host},
    };
    CHECK_EQ(argc, 2);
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
