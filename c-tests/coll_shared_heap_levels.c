/* ranks: 4 7 */
/* tags: fastbox own-header one-host */
/* An Allreduce over several levels ends only when the ranks of every level have read this one's shared buffers. The
   ranks of one socket look at their requests seldom, while the others overwrite their buffers at once. */
#include "check.h"
#include <unistd.h>

enum { COUNT = 32 << 10, ROUNDS = 30 };

int main(void)
{
    double *in, *out;
    setenv("FASTBOX_TOPOLOGY", "sockets:4,cores:2", 1);
    start();
    MPI_Alloc_mem(COUNT * sizeof *in, MPI_INFO_NULL, &in);
    MPI_Alloc_mem(COUNT * sizeof *out, MPI_INFO_NULL, &out);
    for (int round = 0; round < ROUNDS; round++) {
        static double result[COUNT];
        MPI_Request request;
        for (int i = 0; i < COUNT; i++)
            in[i] = round + i + world_rank;
        MPI_Iallreduce(in, out, COUNT, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &request);
        for (int done = 0; !done && world_rank / 2 == round % 2; usleep(3000))
            MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        memcpy(result, out, sizeof result);
        memset(out, 0, sizeof result);
        for (int i = 0; i < COUNT; i++)
            CHECK_EQ(result[i], world_size * (round + i) + world_size * (world_size - 1) / 2);
    }
    MPI_Free_mem(in);
    MPI_Free_mem(out);
    return finish();
}
