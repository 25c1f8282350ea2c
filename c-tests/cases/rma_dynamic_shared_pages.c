/* ranks: 2 */
/* Small, oddly aligned regions sharing a page attach to and detach from a dynamic window
   independently; the ones left attached stay readable and writable. */
#include "check.h"

enum { REGIONS = 12, BYTES = 13 };

int main(void)
{
    static unsigned char memory[REGIONS][BYTES];
    unsigned char got[BYTES], mark = 255;
    int rank = start(), peer = 1 - rank;
    MPI_Aint mine[REGIONS], theirs[REGIONS];
    MPI_Request request;
    MPI_Win win;

    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    for (int r = 0; r < REGIONS; r++) {
        memset(memory[r], 100 * rank + r, BYTES);
        MPI_Win_attach(win, memory[r], BYTES);
        MPI_Get_address(memory[r], &mine[r]);
    }
    for (int r = 0; r < REGIONS; r += 2)
        MPI_Win_detach(win, memory[r]);
    MPI_Sendrecv(mine, REGIONS, MPI_AINT, peer, 0, theirs, REGIONS, MPI_AINT, peer, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);

    for (int r = 1; r < REGIONS; r += 2) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, peer, 0, win);
        MPI_Rget(got, BYTES, MPI_BYTE, peer, theirs[r], BYTES, MPI_BYTE, win, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        for (int i = 0; i < BYTES; i++)
            CHECK(got[i] == 100 * peer + r);
        MPI_Win_flush(peer, win);
        MPI_Put(&mark, 1, MPI_BYTE, peer, MPI_Aint_add(theirs[r], r), 1, MPI_BYTE, win);
        MPI_Win_unlock(peer, win);
    }
    MPI_Barrier(MPI_COMM_WORLD);

    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, win);
    for (int r = 0; r < REGIONS; r++)
        for (int i = 0; i < BYTES; i++)
            CHECK(memory[r][i] == (r % 2 && i == r ? mark : 100 * rank + r));
    MPI_Win_unlock(rank, win);
    for (int r = 1; r < REGIONS; r += 2)
        MPI_Win_detach(win, memory[r]);
    MPI_Win_free(&win);
    return finish();
}
