/* ranks: 2 */
/* tags: fastbox */
/* status: nonzero */
/* stderr: MPI_Send: dest is 4, but MPI_COMM_WORLD has ranks 0 to 1 */
/* By default an error ends the job, with a message that names the call, the argument and the cause. */
#include "check.h"

int main(void)
{
    if (start() == 1)
        MPI_Send(NULL, 0, MPI_INT, 4, 0, MPI_COMM_WORLD);
    return finish();
}
