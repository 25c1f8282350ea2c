/* ranks: 2 */
/* tags: fastbox */
/* Many messages, receives and communicators at once, and the cap on unexpected data. */
#define _GNU_SOURCE
#include "check.h"

#define WORLD MPI_COMM_WORLD

enum { MANY = 20000, CAP = 4 << 20, PIECE = 16 << 10, PIECES = 8 * CAP / PIECE };

/* Rank 1 stays in MPI, and so takes in whatever comes, until rank 0 has sent all that it can. */
static void meet(void)
{
    MPI_Sendrecv(NULL, 0, MPI_BYTE, 1 - world_rank, MANY, NULL, 0, MPI_BYTE, 1 - world_rank, MANY, WORLD,
                 MPI_STATUS_IGNORE);
}

static void unexpected_messages_match_in_reverse(void)
{
    for (int tag = 0; tag < MANY && world_rank == 0; tag++)
        MPI_Send(&tag, 1, MPI_INT, 1, tag, WORLD);
    meet();
    for (int tag = MANY - 1, got; tag >= 0 && world_rank == 1; tag--) {
        MPI_Recv(&got, 1, MPI_INT, tag % 2 ? 0 : MPI_ANY_SOURCE, tag, WORLD, MPI_STATUS_IGNORE);
        CHECK_EQ(got, tag);
    }
}

static void senders_wait_past_the_cap(void)
{
    static char data[PIECE];
    static MPI_Request sends[PIECES];
    static int indices[PIECES];
    for (int i = 0; i < PIECES && world_rank == 0; i++)
        MPI_Isend(data, PIECE, MPI_BYTE, 1, i, WORLD, &sends[i]);
    meet();
    if (world_rank == 0) {
        int complete;
        MPI_Testsome(PIECES, sends, &complete, indices, MPI_STATUSES_IGNORE);
        /* What was under way when the cap was reached comes on top. */
        CHECK(complete <= 2 * CAP / PIECE);
    }
    MPI_Barrier(WORLD);
    for (int i = 0; i < PIECES && world_rank == 1; i++) {
        MPI_Status status;
        MPI_Recv(data, PIECE, MPI_BYTE, 0, MPI_ANY_TAG, WORLD, &status);
        CHECK_EQ(status.MPI_TAG, i);
    }
    MPI_Waitall(world_rank == 0 ? PIECES : 0, sends, MPI_STATUSES_IGNORE);
}

static void many_communicators_stay_apart(void)
{
    static MPI_Comm comms[MANY];
    for (int i = 0; i < MANY; i++) {
        MPI_Comm_dup(WORLD, &comms[i]);
        if (world_rank == 0)
            MPI_Send(&i, 1, MPI_INT, 1, 0, comms[i]);
    }
    for (int i = MANY - 1, got = i; i >= 0; got = --i) {
        if (world_rank == 1)
            MPI_Recv(&got, 1, MPI_INT, 0, 0, comms[i], MPI_STATUS_IGNORE);
        CHECK_EQ(got, i);
        MPI_Comm_free(&comms[i]);
    }
}

int main(void)
{
    setenv("FASTBOX_UNEXPECTED_LIMIT", "4M", 1);
    start();
    RUN(unexpected_messages_match_in_reverse);
    RUN(senders_wait_past_the_cap);
    RUN(many_communicators_stay_apart);
    return finish();
}
