/* ranks: 2 */
/* Concurrent accumulates with different strided origin and target types all add up, leave
   the gaps alone, and a strided MPI_Rget has its data once its request completes. */
#include "check.h"

enum { N = 500, ROUNDS = 10 };

int main(void)
{
    static double exposed[3 * N], local[2 * N], fetched[2 * N];
    int rank = start();
    MPI_Datatype every_second, every_third;
    MPI_Request request;
    MPI_Win win;

    MPI_Type_vector(N, 1, 2, MPI_DOUBLE, &every_second);
    MPI_Type_vector(N, 1, 3, MPI_DOUBLE, &every_third);
    MPI_Type_commit(&every_second);
    MPI_Type_commit(&every_third);
    for (int i = 0; i < 3 * N; i++)
        exposed[i] = 7;
    for (int i = 0; i < 2 * N; i++)
        local[i] = i % 2 ? -1e6 : (rank + 1) * (i / 2 + 1);
    MPI_Win_create(exposed, sizeof exposed, sizeof(double), MPI_INFO_NULL, MPI_COMM_WORLD, &win);

    MPI_Win_lock_all(0, win);
    for (int i = 0; i < 2 * ROUNDS; i++)
        MPI_Accumulate(local, 1, every_second, i % 2, 1, 1, every_third, MPI_SUM, win);
    MPI_Win_flush_all(win);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Rget(fetched, 1, every_second, 1 - rank, 1, 1, every_third, win, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int i = 0; i < 2 * N; i++)
        CHECK(fetched[i] == (i % 2 ? 0 : 7 + 3 * ROUNDS * (i / 2 + 1)));
    MPI_Win_unlock_all(win);
    MPI_Win_free(&win);

    for (int i = 0; i < 3 * N; i++)
        CHECK(exposed[i] == (i % 3 == 1 ? 7 + 3 * ROUNDS * (i / 3 + 1) : 7));
    MPI_Type_free(&every_second);
    MPI_Type_free(&every_third);
    return finish();
}
