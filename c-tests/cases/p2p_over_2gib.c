/* ranks: 2 */
/* tags: large-memory */
/* One contiguous message longer than 2 GiB arrives whole and is counted correctly.
   Needs about 2.1 GiB of memory: the sender touches only a few of its pages. */
#include "check.h"

enum { COUNT = (1 << 28) + (1 << 17), STEP = 1 << 16 };

int main(void)
{
    int rank = start(), count;
    long long *data = calloc(COUNT, sizeof *data);
    MPI_Status status;
    MPI_Count elements;
    CHECK(data != NULL);

    if (rank == 0) {
        for (int i = STEP - 1; i < COUNT; i += STEP)
            data[i] = i;
        MPI_Send(data, COUNT, MPI_LONG_LONG, 1, 0, MPI_COMM_WORLD);
    } else {
        MPI_Recv(data, COUNT, MPI_LONG_LONG, 0, 0, MPI_COMM_WORLD, &status);
        MPI_Get_count(&status, MPI_LONG_LONG, &count);
        MPI_Get_elements_x(&status, MPI_LONG_LONG, &elements);
        CHECK(count == COUNT && elements == COUNT);
        for (int i = STEP - 1; i < COUNT; i += STEP)
            CHECK(data[i] == i && data[i - 1] == 0);
    }
    free(data);
    return finish();
}
