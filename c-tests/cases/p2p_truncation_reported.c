/* ranks: 2 */
/* A receive that is too short returns MPI_ERR_TRUNCATE, writes nothing past its buffer
   and leaves the channel usable, for small and large messages alike. */
#include "check.h"

enum { MAX = 300000 };

int main(void)
{
    static int data[MAX];
    int rank = start();
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);

    for (int n = 3; n <= MAX; n *= 10) {
        int room = n / 3, follower = n, code, class, index;
        MPI_Request request;
        for (int i = 0; i < n; i++)
            data[i] = rank == 0 ? i : -1;
        if (rank == 0) {
            MPI_Send(data, n, MPI_INT, 1, 0, MPI_COMM_WORLD);
            MPI_Send(&follower, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
            continue;
        }
        code = MPI_Irecv(data, room, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
        if (code == MPI_SUCCESS)
            code = MPI_Waitany(1, &request, &index, MPI_STATUS_IGNORE);
        MPI_Error_class(code, &class);
        CHECK(class == MPI_ERR_TRUNCATE);
        for (int i = room; i < n; i++)
            CHECK(data[i] == -1);
        follower = 0;
        code = MPI_Recv(&follower, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK(code == MPI_SUCCESS && follower == n);
    }
    return finish();
}
