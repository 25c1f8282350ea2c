/* ranks: 16 */
/* tags: fastbox native one-host */
/* Busy communicators leave most of a limited address space to the program. */
#include "check.h"
#include <sys/resource.h>

int main(void)
{
    MPI_Comm comms[64];
    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){1 << 30, 1 << 30}) == 0);
    start();
    for (int i = 0; i < LENGTH(comms); i++) {
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
        for (int round = 0; round < 40; round++)
            MPI_Barrier(comms[i]);
    }
    void *volatile memory = malloc(400 << 20);
    CHECK(memory != NULL);
    free(memory);
    for (int i = 0; i < LENGTH(comms); i++)
        MPI_Comm_free(&comms[i]);
    return finish();
}
