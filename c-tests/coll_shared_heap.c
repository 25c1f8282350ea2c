/* ranks: 2 3 5 */
/* repeat: FASTBOX_SHARED_HEAP=0 at 3 */
/* flags: -O1 */
/* Long collectives are right when all, some or none of the ranks take their buffers from MPI_Alloc_mem, and a rank may
   overwrite what it sent as soon as its call returns. */
#include "check.h"

#define WORLD MPI_COMM_WORLD
enum { LONGEST = 50021, KINDS = 9 };
static int rank, size;

static int value(int owner, int index, int round) { return owner * 7 + index % 1009 + round; }

static int total(int ranks, int index, int round)
{
    return ranks * (value(0, index, round) + value(ranks - 1, index, round)) / 2;
}

/* Returns how many elements of `in` hold the result. */
static int call(int kind, int *out, int *in, int in_place, int count, int root)
{
    void *from = in_place ? MPI_IN_PLACE : out, *from_at_root = rank == root ? from : out;
    if (in_place) memcpy(kind == 5 ? in + rank * count : in, out, (kind == 5 ? 1 : size) * count * sizeof *in);
    switch (kind) {
    case 0: MPI_Allreduce(from, in, count, MPI_INT, MPI_SUM, WORLD); return count;
    case 1: MPI_Reduce(from_at_root, in, count, MPI_INT, MPI_SUM, root, WORLD); return rank == root ? count : 0;
    case 2: MPI_Scan(from, in, count, MPI_INT, MPI_SUM, WORLD); return count;
    case 3: MPI_Reduce_scatter_block(from, in, count, MPI_INT, MPI_SUM, WORLD); return count;
    case 4: MPI_Alltoall(from, count, MPI_INT, in, count, MPI_INT, WORLD); return size * count;
    case 5: MPI_Allgather(from, count, MPI_INT, in, count, MPI_INT, WORLD); return size * count;
    case 6: MPI_Gather(out, count, MPI_INT, in, count, MPI_INT, root, WORLD); return rank == root ? size * count : 0;
    case 7: MPI_Scatter(out, count, MPI_INT, in, count, MPI_INT, root, WORLD); return count;
    default: MPI_Bcast(rank == root ? out : in, count, MPI_INT, root, WORLD); return rank == root ? 0 : count;
    }
}

static int expected(int kind, int index, int count, int root, int round)
{
    switch (kind) {
    case 0:
    case 1: return total(size, index, round);
    case 2: return total(rank + 1, index, round);
    case 3: return total(size, rank * count + index, round);
    case 4: return value(index / count, rank * count + index % count, round);
    case 5:
    case 6: return value(index / count, index % count, round);
    case 7: return value(root, rank * count + index, round);
    default: return value(root, index, round);
    }
}

int main(void)
{
    rank = start(), size = world_size;
    size_t half = (size_t)size * LONGEST;
    int *shared, *own = malloc(2 * half * sizeof *own);
    MPI_Alloc_mem(2 * half * sizeof *shared, MPI_INFO_NULL, &shared);
    for (int round = 0; round < 8 * KINDS; round++) {
        int kind = round % KINDS, variant = round / KINDS, root = round % size;
        int count = variant & 1 ? LONGEST : 17001, *out = variant & 4 && rank % 2 ? own : shared, *in = out + half;
        for (int i = 0; i < size * count; i++) out[i] = value(rank, i, round);
        int results = call(kind, out, in, variant & 2, count, root);
        memset(out, -1, size * count * sizeof *out);
        for (int i = 0; i < results; i++) CHECK_EQ(in[i], expected(kind, i, count, root, round));
        memset(in, -1, size * count * sizeof *in);
    }
    MPI_Free_mem(shared);
    free(own);
    return finish();
}
