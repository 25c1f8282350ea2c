/* Jobs whose traffic, timeline or end is known. usage: jobs NAME */
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int rank, size;
static char out[1 << 18], in[1 << 18];

static void ring(int bytes, int tag)
{
    MPI_Request requests[2];
    MPI_Irecv(in + tag * bytes, bytes, MPI_CHAR, (rank + size - 1) % size, tag, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(out, bytes, MPI_CHAR, (rank + 1) % size, tag, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void messages(void)
{
    int lengths[] = {10, 10, 100000};
    for (int message = 0; message < 3; message++) {
        if (rank == 0)
            MPI_Send(out, lengths[message], MPI_CHAR, 1, 0, MPI_COMM_WORLD);
        if (rank == 1)
            MPI_Recv(in, sizeof in, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

/* For 3 ranks. */
static void traffic(void)
{
    messages();
    int counts[] = {1, 2, 3}, places[] = {0, 1, 3};
    MPI_Bcast(out, 1000, MPI_CHAR, 2, MPI_COMM_WORLD);
    MPI_Gather(out, 100, MPI_CHAR, in, 100, MPI_CHAR, 0, MPI_COMM_WORLD);
    MPI_Allreduce(out, in, 10, MPI_BYTE, MPI_BOR, MPI_COMM_WORLD);
    MPI_Scatterv(out, counts, places, MPI_CHAR, in, counts[rank], MPI_CHAR, 0, MPI_COMM_WORLD);

    char *base;
    MPI_Win window;
    MPI_Win_allocate(1000, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &window);
    MPI_Win_fence(0, window);
    if (rank == 0) {
        MPI_Put(out, 300, MPI_CHAR, 1, 0, 300, MPI_CHAR, window);
        MPI_Get(in, 70, MPI_CHAR, 2, 0, 70, MPI_CHAR, window);
    }
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);

    MPI_File file;
    int mode = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE;
    MPI_File_open(MPI_COMM_WORLD, "data", mode, MPI_INFO_NULL, &file);
    MPI_File_write_at_all(file, 500 * rank, out, 500, MPI_CHAR, MPI_STATUS_IGNORE);
    MPI_File_read_at(file, 500 * rank, in, 40, MPI_CHAR, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

static void *exchange(void *tag)
{
    ring(8, *(int *)tag);
    return NULL;
}

/* Each rank sends one message in phase 1, five in a pause, a long one in phase 2, and one from another thread. */
static void phases(void)
{
    MPI_Pcontrol(1);
    ring(8, 0);
    MPI_Pcontrol(0);
    for (int round = 0; round < 5; round++)
        ring(8, 0);
    MPI_Pcontrol(2);
    ring(sizeof out, 0);
    pthread_t thread;
    int tag = 1;
    pthread_create(&thread, NULL, exchange, &tag);
    pthread_join(thread, NULL);
}

/* Two polls take turns in runs of many lengths, and the second's are followed by work. The last poll succeeds. */
static void polls(void)
{
    int found;
    for (int length = 1; length <= 400; length++) {
        for (int poll = 0; poll < length; poll++)
            MPI_Iprobe(rank, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE); /* FIRST POLL */
        for (int poll = 0; poll < 100; poll++)
            MPI_Iprobe(rank, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE); /* SECOND POLL */
        usleep(500);
    }
    MPI_Request request;
    MPI_Irecv(in, 8, MPI_CHAR, 1 - rank, 0, MPI_COMM_WORLD, &request);
    usleep(20000 * rank);
    MPI_Send(out, 8, MPI_CHAR, 1 - rank, 0, MPI_COMM_WORLD);
    long tests = 0;
    for (found = 0; !found; tests++)
        MPI_Test(&request, &found, MPI_STATUS_IGNORE); /* LAST POLL */
    printf("%ld\n", tests);
}

/* A grid of ranks, of which one has more to do. */
static void grid(void)
{
    int shape[2] = {0, 0}, periodic[2] = {1, 1};
    MPI_Comm comm;
    MPI_Dims_create(size, 2, shape);
    MPI_Cart_create(MPI_COMM_WORLD, 2, shape, periodic, 0, &comm);
    for (int step = 0; step < 3; step++) {
        usleep(rank == size * 3 / 4 ? 600000 : 150000 + 100000 * rank / size);
        for (int axis = 0; axis < 2; axis++) {
            int from, to, bytes = 512 << 4 * axis;
            MPI_Cart_shift(comm, axis, 1, &from, &to);
            MPI_Sendrecv(out, bytes, MPI_CHAR, to, 0, in, bytes, MPI_CHAR, from, 0, comm, MPI_STATUS_IGNORE);
        }
        MPI_Allreduce(out, in, 8, MPI_BYTE, MPI_BOR, comm);
    }
}

/* The last rank ends the job in the given way, or never comes, while the others wait for it. */
static void end(const char *how)
{
    ring(8, 0);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank != size - 1)
        MPI_Recv(in, 1, MPI_CHAR, size - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* END */
    usleep(500000);
    if (!strcmp(how, "abort"))
        MPI_Abort(MPI_COMM_WORLD, 7);
    if (!strcmp(how, "kill"))
        raise(SIGKILL);
    puts("ready");
    fflush(stdout);
    sleep(100);
}

/* The child, which has one rank, ends last. */
static void spawn(char *program)
{
    MPI_Comm other;
    MPI_Comm_get_parent(&other);
    int is_child = other != MPI_COMM_NULL;
    if (!is_child)
        MPI_Comm_spawn(program, (char *[]){"spawn", NULL}, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other,
                       MPI_ERRCODES_IGNORE);
    MPI_Allreduce(out, in, 8, MPI_BYTE, MPI_BOR, other);
    if (rank == 0)
        MPI_Sendrecv(out, 8, MPI_CHAR, 0, 0, in, 8, MPI_CHAR, 0, 0, other, MPI_STATUS_IGNORE);
    MPI_Comm_disconnect(&other);
    usleep(is_child ? 300000 : 0);
}

static void hostile(void);

int main(int argc, char **argv)
{
    int level;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (!strcmp(argv[1], "traffic"))
        traffic();
    else if (!strcmp(argv[1], "messages"))
        messages();
    else if (!strcmp(argv[1], "phases"))
        phases();
    else if (!strcmp(argv[1], "polls"))
        polls();
    else if (!strcmp(argv[1], "spawn"))
        spawn(argv[0]);
    else if (!strcmp(argv[1], "grid"))
        grid();
    else if (!strcmp(argv[1], "hostile"))
        hostile();
    else if (!strcmp(argv[1], "many"))
        for (int round = 0; round < 2000; round++)
            MPI_Sendrecv(out, 8, MPI_CHAR, rank, 0, in, 8, MPI_CHAR, rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    else
        end(argv[1]);
    return MPI_Finalize();
}

#line 1 "<!--<script>\"&amp;<img src=x onerror=alert(1)>.c"
static void hostile(void)
{
    usleep(rank == 0 ? 400000 : 0);
    MPI_Barrier(MPI_COMM_WORLD);
}
