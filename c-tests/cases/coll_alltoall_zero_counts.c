/* ranks: 4 */
/* In-place MPI_Alltoallv works when some counts, including a rank's own, are zero, and
   a positive count of an empty type pairs with a zero count without leaving strays. */
#include "check.h"

static int volume(int a, int b) { return a == b || a == 3 || b == 3 ? 0 : a + b; }

int main(void)
{
    int rank = start(), counts[4], offsets[4], data[16], out[4], in[4];
    int ones[] = {1, 1, 1, 1}, zeros[] = {0, 0, 0, 0};
    MPI_Datatype empty, empties[4], ints[4];

    MPI_Type_contiguous(0, MPI_INT, &empty);
    MPI_Type_commit(&empty);
    for (int peer = 0; peer < 4; peer++) {
        counts[peer] = volume(rank, peer);
        offsets[peer] = 4 * peer;
        empties[peer] = empty;
        ints[peer] = MPI_INT;
        out[peer] = 10 * rank + peer;
        in[peer] = -1;
    }
    for (int i = 0; i < 16; i++)
        data[i] = 100 * rank + i;
    MPI_Alltoallv(MPI_IN_PLACE, NULL, NULL, MPI_DATATYPE_NULL, data, counts, offsets, MPI_INT,
                  MPI_COMM_WORLD);
    for (int i = 0; i < 16; i++) {
        int peer = i / 4, k = i % 4;
        CHECK(data[i] == (k < counts[peer] ? 100 * peer + 4 * rank + k : 100 * rank + i));
    }

    MPI_Alltoallw(out, ones, zeros, empties, in, zeros, zeros, ints, MPI_COMM_WORLD);
    for (int peer = 0; peer < 4; peer++)
        offsets[peer] = peer * sizeof(int);
    MPI_Alltoallw(out, ones, offsets, ints, in, ones, offsets, ints, MPI_COMM_WORLD);
    for (int peer = 0; peer < 4; peer++)
        CHECK(in[peer] == 10 * peer + rank);
    MPI_Type_free(&empty);
    return finish();
}
