/* ranks: 2 3 5 */
/* repeat: FASTBOX_TOPOLOGY=sockets:2,caches:2,cores:3 at 11 */
/* flags: -O1 */
/* On a busy communicator, collectives of changing kinds and lengths never see each other's data. */
#include "check.h"

#define WORLD MPI_COMM_WORLD
enum { MOST_RANKS = 20, LONGEST = 40000, ROUNDS = 150 };

static int out[MOST_RANKS * LONGEST], in[MOST_RANKS * LONGEST + 1];

static int value(int round, int rank, int index) { return round * 1000003 + rank * 7919 + index; }

static void blocks_change_places(int round, int count, const void *source)
{
    MPI_Alltoall(source, count, MPI_INT, in, count, MPI_INT, WORLD);
    for (int i = 0; i < world_size * count; i++)
        CHECK_EQ(in[i], value(round, i / count, world_rank * count + i % count));
}

static void elements_are_summed(int round, int count, const void *source)
{
    MPI_Allreduce(source, in, count, MPI_INT, MPI_SUM, WORLD);
    for (int i = 0; i < count; i++)
        CHECK_EQ(in[i], world_size * value(round, 0, i) + value(0, world_size * (world_size - 1) / 2, 0));
}

static void blocks_are_gathered(int round, int count)
{
    MPI_Allgather(out, count, MPI_INT, in, count, MPI_INT, WORLD);
    for (int i = 0; i < world_size * count; i++)
        CHECK_EQ(in[i], value(round, i / count, i % count));
}

int main(void)
{
    const int counts[] = {1, 100, 1023, 1024, 5001, 13104, 13105, 21840, 21841, 32768, 32769, LONGEST};
    uint64_t seed = 1;
    start();
    CHECK(world_size <= MOST_RANKS);
    for (int round = 0; round < ROUNDS; round++) {
        int count = counts[random_below(&seed, LENGTH(counts))], kind = random_below(&seed, 4);
        int in_place = random_below(&seed, 2);
        name_case("round %d, count %d", round, count);
        for (int i = 0; i < world_size * count; i++) {
            out[i] = value(round, world_rank, i);
            in[i] = in_place ? out[i] : -1;
        }
        in[world_size * count] = -1;
        if (kind == 0)
            blocks_are_gathered(round, count);
        else
            (kind == 1 ? elements_are_summed : blocks_change_places)(round, count,
                                                                     in_place ? MPI_IN_PLACE : out);
        CHECK_EQ(in[world_size * count], -1);
    }
    return finish();
}
