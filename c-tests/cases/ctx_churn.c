/* ranks: 2 */
/* Communicators can be made in large batches and freed again and again, each with its own
   message space. Optional arguments: rounds, communicators per batch, survivors per round. */
#include "check.h"

/* Sends in one order and receives in the other, so shared contexts would swap values. */
static void check_isolated(MPI_Comm *comms, int count, int rank)
{
    int *values = malloc(count * sizeof *values), got;
    MPI_Request *sends = malloc(count * sizeof *sends);
    CHECK(values && sends);
    for (int i = 0; i < count; i++) {
        values[i] = i;
        MPI_Isend(&values[i], 1, MPI_INT, 1 - rank, 0, comms[i], &sends[i]);
    }
    for (int i = count - 1; i >= 0; i--) {
        MPI_Recv(&got, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comms[i], MPI_STATUS_IGNORE);
        CHECK(got == i);
    }
    MPI_Waitall(count, sends, MPI_STATUSES_IGNORE);
    free(values);
    free(sends);
}

int main(int argc, char **argv)
{
    int rank = start(), live = 0;
    int rounds = argc > 1 ? atoi(argv[1]) : 2;
    int batch = argc > 2 ? atoi(argv[2]) : 1500;
    int survivors = argc > 3 ? atoi(argv[3]) : 100;
    CHECK(rounds > 0 && survivors > 0 && survivors <= batch);
    MPI_Comm *comms = malloc(batch * sizeof *comms);
    CHECK(comms != NULL);

    for (int round = 0; round < rounds; round++) {
        for (; live < batch; live++) {
            if (live % 4 == 3)
                MPI_Comm_split(comms[live - 1], 0, rank, &comms[live]);
            else
                MPI_Comm_dup(MPI_COMM_WORLD, &comms[live]);
        }
        check_isolated(comms, live, rank);

        /* Scattered survivors leave holes for the next round to fill. */
        live = 0;
        for (int i = 0; i < batch; i++) {
            if (i % (batch / survivors) == 0 && live < survivors) {
                comms[live++] = comms[i];
            } else {
                MPI_Comm_free(&comms[i]);
                CHECK(comms[i] == MPI_COMM_NULL);
            }
        }
    }
    while (live > 0)
        MPI_Comm_free(&comms[--live]);
    free(comms);
    return finish();
}
