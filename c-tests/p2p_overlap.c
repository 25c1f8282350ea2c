/* ranks: 2 */
/* repeat: FASTBOX_SHARED_HEAP=0 */
/* tags: fastbox native one-host */
/* Sends of any size and number arrive while their sender is outside MPI, and short sends end while their receiver is.
   A rank stays outside until its peer makes a file. */
#define _GNU_SOURCE
#include "check.h"
#include <sys/uio.h>
#include <unistd.h>

enum { BYTES = 8 << 20, MOST = 3000 };
static MPI_Request requests[MOST];

static void release_peer(void)
{
    CHECK(fclose(fopen("released", "w")) == 0);
}

static void stay_outside(void)
{
    for (int waits = 0; unlink("released") != 0; waits++) {
        CHECK(waits < 20000);
        usleep(1000);
    }
}

static int kernel_copies(void)
{
    long theirs[2], ours[2] = {getpid(), (long)ours}, seen;
    MPI_Sendrecv(ours, 2, MPI_LONG, 1 - world_rank, 0, theirs, 2, MPI_LONG, 1 - world_rank, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    struct iovec to = {&seen, sizeof seen}, from = {(void *)theirs[1], sizeof seen};
    int works = process_vm_readv(theirs[0], &to, 1, &from, 1, 0) > 0 && seen == theirs[0];
    MPI_Allreduce(MPI_IN_PLACE, &works, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    return works;
}

static char byte_at(int index) { return (char)(index % 251 + 1); }

static void prepare(char *data, int total)
{
    for (int i = 0; i < total; i++) data[i] = world_rank == 0 ? byte_at(i) : 0;
}

static void check_arrived(const char *data, int total)
{
    for (int i = 0; i < total; i++) CHECK(data[i] == byte_at(i));
}

/* All messages have one tag, so their places show their order. With `tests`, the sender begins to move them first. */
static void arrive_without_their_sender(char *data, int count, int bytes, int tests)
{
    name_case("%d sends of %d bytes, %d tests", count, bytes, tests);
    prepare(data, count * bytes);
    for (int i = 0; world_rank == 1 && tests && i < count; i++)
        MPI_Irecv(data + i * bytes, bytes, MPI_CHAR, 0, 0, MPI_COMM_WORLD, &requests[i]);
    MPI_Barrier(MPI_COMM_WORLD);
    if (world_rank == 0) {
        for (int i = 0; i < count; i++)
            MPI_Isend(data + i * bytes, bytes, MPI_CHAR, 1, 0, MPI_COMM_WORLD, &requests[i]);
        for (int done; tests > 0; tests--) MPI_Test(&requests[count - 1], &done, MPI_STATUS_IGNORE);
        stay_outside();
    } else if (!tests) {
        usleep(5000);
        for (int i = 0; i < count; i++)
            MPI_Irecv(data + i * bytes, bytes, MPI_CHAR, 0, 0, MPI_COMM_WORLD, &requests[i]);
    }
    for (int i = 0; i < count; i++) MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    check_arrived(data, count * bytes);
    if (world_rank == 1) release_peer();
}

/* Lengths on both sides of those that are copied straight from the shared heap, with the receiver away or not. */
static void short_sends_need_no_receive(char *data, int is_away)
{
    int lengths[] = {32 << 10, 64 << 10, 8, 20000, 16 << 10, 100}, total = 0;
    name_case("short sends, away %d", is_away);
    prepare(data, 1 << 18);
    MPI_Barrier(MPI_COMM_WORLD);
    if (world_rank == 1 && is_away) stay_outside();
    for (int i = 0; world_rank == 0 && i < LENGTH(lengths); total += lengths[i++]) {
        MPI_Send(data + total, lengths[i], MPI_CHAR, 1, 0, MPI_COMM_WORLD);
        memset(data + total, 0, lengths[i]);
    }
    if (world_rank == 0 && is_away) release_peer();
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; world_rank == 1 && i < LENGTH(lengths); total += lengths[i++])
        MPI_Recv(data + total, lengths[i], MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (world_rank == 1) check_arrived(data, total);
}

/* Often enough that every method has its trial. Odd lengths, and nothing is written beyond them. */
static void long_messages_arrive_by_every_method(char *data)
{
    for (int round = 0; round < 60; round++) {
        int bytes = (round % 2 ? 140001 : 50001) + 17 * round;
        name_case("round %d", round);
        prepare(data, bytes + 1);
        if (world_rank == 0) MPI_Send(data, bytes, MPI_CHAR, 1, 0, MPI_COMM_WORLD);
        else MPI_Recv(data, bytes + 1, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        check_arrived(data, bytes);
        CHECK(world_rank == 0 || data[bytes] == 0);
    }
}

int main(void)
{
    start();
    char *buffers[2] = {malloc(BYTES)};
    MPI_Alloc_mem(BYTES, MPI_INFO_NULL, &buffers[1]);
    int overlaps = kernel_copies();
    /* Each rank takes each kind of memory, against each kind at the other. */
    for (int kinds = 0; kinds < 4; kinds++) {
        char *data = buffers[kinds >> world_rank & 1];
        for (int is_away = 0; is_away < 2; is_away++) short_sends_need_no_receive(data, is_away);
        long_messages_arrive_by_every_method(data);
        for (int tests = 0; overlaps && tests <= 40; tests += 40) {
            arrive_without_their_sender(data, MOST, 24, tests);
            arrive_without_their_sender(data, 40, 50000, tests);
            arrive_without_their_sender(data, 2, BYTES / 2, tests);
        }
    }
    MPI_Free_mem(buffers[1]);
    free(buffers[0]);
    return finish();
}
