/* ranks: 2 */
/* A cancelled MPI_ANY_SOURCE receive, plain or persistent, reports cancellation and takes
   no later message; one that has already matched reports success instead. */
#include "check.h"

static int was_cancelled(MPI_Request *request)
{
    MPI_Status status;
    int flag;
    MPI_Cancel(request);
    MPI_Wait(request, &status);
    MPI_Test_cancelled(&status, &flag);
    return flag;
}

int main(void)
{
    int rank = start(), peer = 1 - rank, stale = -1, got;
    MPI_Request plain, persistent;

    MPI_Recv_init(&got, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &persistent);
    for (int round = 0; round < 20; round++) {
        int mine = 10 * round + rank;
        got = -1;
        MPI_Irecv(&stale, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &plain);
        MPI_Start(&persistent);
        CHECK(was_cancelled(&persistent));
        CHECK(was_cancelled(&plain));
        CHECK(got == -1);

        /* The synchronous send and the barrier prove that the restart has matched. */
        MPI_Start(&persistent);
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Ssend(&mine, 1, MPI_INT, peer, 0, MPI_COMM_WORLD);
        MPI_Barrier(MPI_COMM_WORLD);
        CHECK(!was_cancelled(&persistent));
        CHECK(got == 10 * round + peer && stale == -1);
    }
    MPI_Request_free(&persistent);
    return finish();
}
