/* ranks: 1 3 */
/* status: 7 */
/* MPI_Abort on one rank ends the whole job, with its code as the status. */
#include "check.h"
#include <unistd.h>

int main(void)
{
    if (start() == world_size - 1)
        MPI_Abort(MPI_COMM_WORLD, 7);
    for (;;)
        pause();
}
