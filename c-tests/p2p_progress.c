/* ranks: 3 */
/* A rank that is busy with one peer, or with quick collectives, still serves a third. */
#include "check.h"

enum { SERVER, PARTNER, OUTSIDER };
enum { AWAITED, RELEASE, BALL };

/* The server and its partner call `round` until the outsider's synchronous send to the server has ended. */
static void outsider_is_served_during(int (*round)(int stop, int rank, MPI_Comm pair), int rank, MPI_Comm pair)
{
    int value = 0, stop = 0;
    MPI_Request request;
    if (rank == OUTSIDER) {
        value = 42;
        MPI_Recv(NULL, 0, MPI_INT, SERVER, RELEASE, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Ssend(&value, 1, MPI_INT, SERVER, AWAITED, MPI_COMM_WORLD);
        MPI_Send(NULL, 0, MPI_INT, PARTNER, RELEASE, MPI_COMM_WORLD);
    } else if (rank == SERVER) {
        MPI_Irecv(&value, 1, MPI_INT, OUTSIDER, AWAITED, MPI_COMM_WORLD, &request);
        for (int rounds = 0; !round(0, rank, pair); rounds++)
            if (rounds == 100) MPI_Send(NULL, 0, MPI_INT, OUTSIDER, RELEASE, MPI_COMM_WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK(value == 42);
    } else {
        MPI_Irecv(NULL, 0, MPI_INT, OUTSIDER, RELEASE, MPI_COMM_WORLD, &request);
        do MPI_Test(&request, &stop, MPI_STATUS_IGNORE);
        while (!round(stop, rank, pair));
    }
}

static int ping_pong(int stop, int rank, MPI_Comm pair)
{
    if (rank == PARTNER) MPI_Send(&stop, 1, MPI_INT, SERVER, BALL, pair);
    MPI_Recv(&stop, 1, MPI_INT, 1 - rank, BALL, pair, MPI_STATUS_IGNORE);
    if (rank == SERVER) MPI_Send(&stop, 1, MPI_INT, PARTNER, BALL, pair);
    return stop;
}

static int vote(int stop, int rank, MPI_Comm pair)
{
    (void)rank;
    MPI_Allreduce(MPI_IN_PLACE, &stop, 1, MPI_INT, MPI_MAX, pair);
    return stop;
}

int main(void)
{
    int rank = start();
    MPI_Comm pair;
    MPI_Comm_split(MPI_COMM_WORLD, rank == OUTSIDER, 0, &pair);
    outsider_is_served_during(ping_pong, rank, pair);
    outsider_is_served_during(vote, rank, pair);
    MPI_Comm_free(&pair);
    return finish();
}
