/* ranks: 2 3 5 */
/* tags: fastbox */
/* In the v and w collectives, neither side of an empty block waits for the other. One rank has only empty blocks,
   and messages make it call strictly before or strictly after the rest. If either side waits, the job deadlocks. */
#include "check.h"

#define WORLD MPI_COMM_WORLD
enum { GATHERV, SCATTERV, ALLTOALLV, ALLTOALLW, KINDS };
enum { MOST_RANKS = 5, LONGEST = 5000 };

static void call_without(int idle, int kind, int root, int length)
{
    static int out[MOST_RANKS * LONGEST], in[MOST_RANKS * LONGEST];
    int counts[MOST_RANKS], starts[MOST_RANKS], byte_starts[MOST_RANKS];
    MPI_Datatype types[MOST_RANKS];
    for (int peer = 0; peer < world_size; peer++) {
        counts[peer] = peer == idle || world_rank == idle ? 0 : length;
        starts[peer] = peer * length;
        byte_starts[peer] = starts[peer] * sizeof(int);
        types[peer] = MPI_INT;
    }
    for (int i = 0; i < world_size * length; i++)
        out[i] = world_rank, in[i] = -1;

    if (kind == GATHERV)
        MPI_Gatherv(out, counts[root], MPI_INT, in, counts, starts, MPI_INT, root, WORLD);
    else if (kind == SCATTERV)
        MPI_Scatterv(out, counts, starts, MPI_INT, in + starts[root], counts[root], MPI_INT, root, WORLD);
    else if (kind == ALLTOALLV)
        MPI_Alltoallv(out, counts, starts, MPI_INT, in, counts, starts, MPI_INT, WORLD);
    else
        MPI_Alltoallw(out, counts, byte_starts, types, in, counts, byte_starts, types, WORLD);

    for (int i = 0; i < world_size * length; i++) {
        int peer = i / length;
        int sends = kind == GATHERV ? world_rank == root : kind == SCATTERV ? peer == root : 1;
        CHECK_EQ(in[i], sends && counts[peer] ? peer : -1);
    }
}

/* Sends an empty message to each rank on the other side, or receives one from each. */
static void signal_across(int idle, int sending)
{
    for (int peer = 0; peer < world_size; peer++) {
        if ((peer == idle) == (world_rank == idle))
            continue;
        if (sending)
            MPI_Send(NULL, 0, MPI_INT, peer, 0, WORLD);
        else
            MPI_Recv(NULL, 0, MPI_INT, peer, 0, WORLD, MPI_STATUS_IGNORE);
    }
}

int main(void)
{
    uint64_t seed = 1;
    start();
    CHECK(world_size <= MOST_RANKS);
    for (int round = 0; round < 200; round++) {
        int idle = random_below(&seed, world_size), root = random_below(&seed, world_size);
        int length = random_below(&seed, 4) ? 3 : LONGEST;
        int first = (world_rank == idle) == random_below(&seed, 2);
        name_case("round %d, idle rank %d, root %d, length %d", round, idle, root, length);
        if (!first)
            signal_across(idle, 0);
        call_without(idle, round % KINDS, root, length);
        if (first)
            signal_across(idle, 1);
        /* The later rounds find the communicator on its shared-memory algorithms. */
        if (round >= 100)
            MPI_Barrier(WORLD);
    }
    return finish();
}
