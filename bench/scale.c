/* Measures how time and memory grow. The argument names a figure, which one rank prints. See ./scale. */
#define _GNU_SOURCE
#include "check.h"
#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD

/* A field of /proc/self/status, in MiB. */
static double memory(const char *field)
{
    char text[8192] = "";
    int file = open("/proc/self/status", O_RDONLY);
    CHECK(read(file, text, sizeof text - 1) > 0 && strstr(text, field));
    close(file);
    return atof(strstr(text, field) + strlen(field) + 1) / 1024;
}

/* The pages that exist of the job's shared memory, in MiB. */
static double shared_memory(void)
{
    DIR *folder = opendir("/proc/self/fd");
    struct stat status;
    for (struct dirent *entry; (entry = readdir(folder));) {
        char target[64] = "";
        if (readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1) > 0 &&
            strstr(target, "memfd:fastbox") && fstat(atoi(entry->d_name), &status) == 0)
            return status.st_blocks / 2048.0;
    }
    FAIL("the job's shared memory is not open");
}

static double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

/* Leaves rank 1 with `count` unexpected 8-byte messages, whose tags count up from 1 if `distinct`. */
static void flood(int count, int distinct)
{
    for (int i = 0; i < count && world_rank == 0; i++)
        MPI_Send(&(int64_t){i}, 1, MPI_INT64_T, 1, 1 + distinct * i, WORLD);
    MPI_Barrier(WORLD);
}

static void receive(int tag, int64_t expected)
{
    int64_t got;
    MPI_Recv(&got, 1, MPI_INT64_T, 0, tag, WORLD, MPI_STATUS_IGNORE);
    CHECK_EQ(got, expected);
}

/* Nanoseconds to match each of `count` unexpected messages, newest first. */
static double matching(int count)
{
    flood(count, 1);
    double began = cpu_seconds();
    for (int i = count - 1; i >= 0 && world_rank == 1; i--)
        receive(1 + i, i);
    return (cpu_seconds() - began) / count * 1e9;
}

static double unexpected(int count)
{
    flood(count, 0);
    for (int i = 0; i < count && world_rank == 1; i++)
        receive(1, i);
    return memory("VmHWM");
}

/* Rank 0 sends `mebibytes` as fast as it may, while rank 1 stays in MPI and receives nothing for a second. */
static double producer(int mebibytes)
{
    static char piece[8 << 10];
    int found;
    for (double end = MPI_Wtime() + 1; world_rank == 1 && MPI_Wtime() < end;)
        MPI_Iprobe(0, 1, WORLD, &found, MPI_STATUS_IGNORE);
    for (int i = 0; i < mebibytes * ((1 << 20) / LENGTH(piece)); i++)
        if (world_rank == 0)
            MPI_Send(piece, LENGTH(piece), MPI_BYTE, 1, 0, WORLD);
        else
            MPI_Recv(piece, LENGTH(piece), MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
    return memory("VmHWM");
}

static double alltoall(int block)
{
    char *out = allocate(world_size, block), *in = allocate(world_size, block);
    memset(out, world_rank, (size_t)world_size * block);
    /* Long enough for every fastbox to have gone round, if blocks are short. */
    for (int round = 0; round < (block > 4096 ? 2 : 40); round++)
        MPI_Alltoall(out, block, MPI_BYTE, in, block, MPI_BYTE, WORLD);
    for (int rank = 0; rank < world_size; rank++)
        CHECK_EQ(in[(size_t)rank * block + block - 1], (char)rank);
    MPI_Barrier(WORLD);
    return shared_memory();
}

/* The number of ranks, as an Allreduce counts them. */
static double census(int rounds)
{
    int total = 0;
    while (rounds--)
        MPI_Allreduce(INTS(1), &total, 1, MPI_INT, MPI_SUM, WORLD);
    return total;
}

/* Nanoseconds of MPI_Finalize for each of `count` freed transfers, datatypes, communicators and attributes. */
static double leftovers(int count)
{
    int *data = allocate(count, sizeof *data), key;
    for (int i = 0; i < count; i++) {
        MPI_Request request;
        MPI_Datatype type;
        MPI_Comm comm;
        MPI_Type_contiguous(1, MPI_INT, &type);
        MPI_Comm_dup(MPI_COMM_SELF, &comm);
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &key, NULL);
        MPI_Comm_set_attr(WORLD, key, NULL);
        if (world_rank == 0)
            MPI_Issend(data + i, 1, MPI_INT, 1, 0, WORLD, &request);
        else
            MPI_Irecv(data + i, 1, MPI_INT, 0, 0, WORLD, &request);
        MPI_Request_free(&request);
    }
    MPI_Barrier(WORLD);
    double began = cpu_seconds();
    MPI_Finalize();
    return (cpu_seconds() - began) / count * 1e9;
}

static double private_memory(UNUSED int nothing) { return memory("RssAnon"); }

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        double (*measure)(int);
    } figures[] = {{"matching", matching}, {"unexpected", unexpected}, {"producer", producer},
                   {"alltoall", alltoall}, {"census", census},         {"private", private_memory},
                   {"leftovers", leftovers}};
    int figure = 0, finalized;
    CHECK(argc == 3);
    while (strcmp(argv[1], figures[figure].name) != 0)
        CHECK(++figure < LENGTH(figures));
    start();
    double value = figures[figure].measure(atoi(argv[2]));
    if (world_rank == 1)
        printf("%.2f\n", value);
    MPI_Finalized(&finalized);
    return finalized ? 0 : MPI_Finalize();
}
