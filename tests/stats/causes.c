/* Jobs with one planted cause of slowness each, and their balanced twins.
 * usage: causes CAUSE planted|balanced [sleep|spin|work] [MILLISECONDS]
 *
 * A comment in capitals marks the line that a finding must name. Work is a sleep unless the third argument says
 * otherwise, so that a busy machine changes little. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { ROUNDS = 4, NUMBERS = 50000 };

static int rank, size, planted, token;
static const char *manner = "sleep";
static double unit = 0.05;

static double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec + 1e-9 * now.tv_nsec;
}

static void work(double units)
{
    if (!strcmp(manner, "sleep")) {
        usleep(1e6 * units * unit);
        return;
    }
    double (*now)(void) = strcmp(manner, "spin") ? cpu_seconds : MPI_Wtime;
    for (double end = now() + units * unit; now() < end;)
        continue;
}

static void overload(void)
{
    work(planted && rank == size - 1 ? 4 : 1);
    MPI_Allreduce(MPI_IN_PLACE, &token, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD); /* OVERLOAD */
}

/* Rank 1 sends to rank 0, and the others only wait for both. */
static void late_sender(void)
{
    work(planted && rank == 1 ? 4 : 1);
    if (rank == 1)
        MPI_Send(&token, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    if (rank == 0)
        MPI_Recv(&token, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* LATE_SENDER */
    MPI_Barrier(MPI_COMM_WORLD);
}

static void late_receiver(void)
{
    static char data[1 << 18];
    work(planted && rank == 1 ? 4 : 1);
    if (rank != 1)
        MPI_Send(data, sizeof data, MPI_CHAR, 1, 0, MPI_COMM_WORLD); /* LATE_RECEIVER */
    for (int from = 0; rank == 1 && from < size; from++)
        if (from != 1)
            MPI_Recv(data, sizeof data, MPI_CHAR, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void halo(void)
{
    int got;
    MPI_Request requests[2];
    MPI_Irecv(&got, 1, MPI_INT, (rank + size - 1) % size, 0, MPI_COMM_WORLD, &requests[0]); /* HALO_START */
    work(planted && rank == 1 ? 4 : 1);
    MPI_Isend(&token, 1, MPI_INT, (rank + 1) % size, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE); /* HALO */
    MPI_Barrier(MPI_COMM_WORLD);
}

static void chain(void)
{
    if (!planted)
        work(1);
    if (rank > 0)
        MPI_Recv(&token, 1, MPI_INT, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* CHAIN */
    if (planted)
        work(4.0 / size);
    if (rank < size - 1)
        MPI_Send(&token, 1, MPI_INT, rank + 1, 0, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
}

/* The twin sends as many numbers in one message. */
static void flood(void)
{
    static int numbers[NUMBERS];
    int count = planted ? 1 : NUMBERS;
    if (!planted)
        work(1);
    for (int *next = numbers; next < numbers + NUMBERS; next += count) {
        if (rank == 1)
            MPI_Send(next, count, MPI_INT, 0, 0, MPI_COMM_WORLD); /* FLOOD */
        if (rank == 0)
            MPI_Recv(next, count, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

static void lock(void)
{
    static MPI_Win window = MPI_WIN_NULL;
    static int round, *base;
    if (round++ == 0)
        MPI_Win_allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &base, &window);
    int target = planted ? 1 : rank;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, window); /* LOCK */
    MPI_Put(&rank, 1, MPI_INT, target, 0, 1, MPI_INT, window);
    work(planted ? 4.0 / size : 1);
    MPI_Win_unlock(target, window);
    if (round == ROUNDS)
        MPI_Win_free(&window);
}

static void polling(void)
{
    int has_come = rank != 0;
    work(planted && rank == 1 ? 4 : 1);
    if (rank == 1)
        MPI_Send(&token, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    MPI_Request request;
    if (rank == 0)
        MPI_Irecv(&token, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
    while (!has_come)
        MPI_Test(&request, &has_come, MPI_STATUS_IGNORE); /* POLLING */
    MPI_Barrier(MPI_COMM_WORLD);
}

/* Rank 0 first asks for the last of many messages. */
static void queue(void)
{
    static char data[256];
    int count = planted ? 1500 : 15;
    work(1);
    for (int message = 1; rank == 1 && message <= count; message++)
        MPI_Send(data, sizeof data, MPI_CHAR, 0, message == count, MPI_COMM_WORLD);
    if (rank == 0)
        MPI_Recv(data, sizeof data, MPI_CHAR, 1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* QUEUE */
    for (int message = 1; rank == 0 && message < count; message++)
        MPI_Recv(data, sizeof data, MPI_CHAR, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*round)(void);
    } causes[] = {{"overload", overload}, {"late_sender", late_sender}, {"late_receiver", late_receiver},
                  {"halo", halo}, {"chain", chain}, {"flood", flood}, {"lock", lock}, {"polling", polling},
                  {"queue", queue}};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    planted = argc > 2 && !strcmp(argv[2], "planted");
    manner = argc > 3 ? argv[3] : manner;
    unit = argc > 4 ? atof(argv[4]) / 1000 : unit;
    for (size_t cause = 0; argc > 2 && cause < sizeof causes / sizeof *causes; cause++) {
        if (strcmp(argv[1], causes[cause].name))
            continue;
        MPI_Barrier(MPI_COMM_WORLD);
        for (int round = 0; round < ROUNDS; round++)
            causes[cause].round();
        return MPI_Finalize();
    }
    fputs("usage: causes CAUSE planted|balanced [sleep|spin|work] [MILLISECONDS]\n", stderr);
    return MPI_Abort(MPI_COMM_WORLD, 2);
}
