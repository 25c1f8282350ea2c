/* ranks: 3 */
/* MPI_Fetch_and_op hands out each ticket exactly once when only one rank exposes memory,
   and the owner polling with MPI_NO_OP and a local flush does not block the others. */
#include "check.h"

enum { RANKS = 3, DRAWS = 40, TOTAL = RANKS * DRAWS };

int main(void)
{
    static long counter;
    int rank = start(), drawn[TOTAL] = {0};
    long one = 1, ticket, previous = -1;
    MPI_Win win;

    MPI_Win_create(&counter, rank == 0 ? sizeof counter : 0, sizeof counter, MPI_INFO_NULL,
                   MPI_COMM_WORLD, &win);
    MPI_Win_lock_all(0, win);
    for (int i = 0; i < DRAWS; i++) {
        if (i % 2)
            MPI_Fetch_and_op(&one, &ticket, MPI_LONG, 0, 0, MPI_SUM, win);
        else
            MPI_Get_accumulate(&one, 1, MPI_LONG, &ticket, 1, MPI_LONG, 0, 0, 1, MPI_LONG,
                               MPI_SUM, win);
        MPI_Win_flush(0, win);
        CHECK(ticket > previous && ticket < TOTAL);
        drawn[previous = ticket]++;
    }
    while (rank == 0 && ticket != TOTAL) {
        MPI_Fetch_and_op(NULL, &ticket, MPI_LONG, 0, 0, MPI_NO_OP, win);
        MPI_Win_flush_local(0, win);
        CHECK(ticket <= TOTAL);
    }
    MPI_Win_unlock_all(win);
    MPI_Win_free(&win);

    MPI_Allreduce(MPI_IN_PLACE, drawn, TOTAL, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    for (int i = 0; i < TOTAL; i++)
        CHECK(drawn[i] == 1);
    return finish();
}
