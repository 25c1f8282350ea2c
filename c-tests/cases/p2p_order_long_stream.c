/* ranks: 2 */
/* Messages from one sender never overtake each other, across mixed small and large
   sizes, a backlog at the receiver, and more than 65536 messages. */
#include "check.h"

enum { BATCH = 1000, BATCHES = 70, LARGE = 20000 };

static int length(int i) { return i % 250 == 7 ? LARGE : 1 + i % 5; }

int main(void)
{
    static int data[BATCH * 5 + 4 * LARGE];
    static MPI_Request sends[BATCH];
    int rank = start();

    for (int batch = 0; batch < BATCHES; batch++) {
        int *next = data;
        for (int i = 0; rank == 0 && i < BATCH; next += length(i++)) {
            next[0] = next[length(i) - 1] = batch * BATCH + i;
            MPI_Isend(next, length(i), MPI_INT, 1, i % 3, MPI_COMM_WORLD, &sends[i]);
        }
        MPI_Barrier(MPI_COMM_WORLD);
        if (rank == 0)
            MPI_Waitall(BATCH, sends, MPI_STATUSES_IGNORE);
        for (int i = 0; rank == 1 && i < BATCH; i++) {
            MPI_Status status;
            int count;
            MPI_Recv(data, LARGE, MPI_INT, i % 2 ? MPI_ANY_SOURCE : 0, MPI_ANY_TAG,
                     MPI_COMM_WORLD, &status);
            MPI_Get_count(&status, MPI_INT, &count);
            CHECK(count == length(i) && status.MPI_TAG == i % 3);
            CHECK(data[0] == batch * BATCH + i && data[count - 1] == data[0]);
        }
    }
    return finish();
}
