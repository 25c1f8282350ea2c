/* ranks: 3 */
/* Ranks may describe one broadcast with different counts and type maps as long as the
   signatures agree, at any size and from any root. */
#include "check.h"

enum { RANKS = 3, MAX = 7 * 16384 };

/* Four ways to describe n ints; the last two place them in every second slot. */
static MPI_Datatype describe(int style, int n, int *count)
{
    MPI_Datatype type;
    switch (style) {
    case 0: MPI_Type_dup(MPI_INT, &type); *count = n; break;
    case 1: MPI_Type_contiguous(7, MPI_INT, &type); *count = n / 7; break;
    case 2: MPI_Type_vector(n, 1, 2, MPI_INT, &type); *count = 1; break;
    default: MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &type); *count = n;
    }
    MPI_Type_commit(&type);
    return type;
}

int main(void)
{
    static int data[2 * MAX];
    int rank = start();

    for (int n = 7; n <= MAX; n *= 4) {
        for (int turn = 0; turn < 4; turn++) {
            int style = (rank + turn) % 4, stride = style >= 2 ? 2 : 1, root = turn % RANKS, count;
            MPI_Datatype type = describe(style, n, &count);
            for (int i = 0; i < n * stride; i++)
                data[i] = rank == root && i % stride == 0 ? i / stride + turn : -1 - rank;
            MPI_Bcast(data, count, type, root, MPI_COMM_WORLD);
            for (int i = 0; i < n * stride; i++)
                CHECK(data[i] == (i % stride == 0 ? i / stride + turn : -1 - rank));
            MPI_Type_free(&type);
        }
    }
    return finish();
}
