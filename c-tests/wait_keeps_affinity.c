/* ranks: 2 */
/* tags: fastbox one-host */
/* Ranks that find each other on one core may move apart, but stay free to run wherever they were allowed to. */
#define _GNU_SOURCE
#include "check.h"
#include <sched.h>

int main(void)
{
    cpu_set_t allowed, first, afterwards;
    int cpu = 0;
    start();
    CHECK(sched_getaffinity(0, sizeof allowed, &allowed) == 0);
    while (!CPU_ISSET(cpu, &allowed))
        cpu++;
    CPU_ZERO(&first);
    CPU_SET(cpu, &first);
    for (int round = 0; round < 6; round++) {
        const cpu_set_t *wanted = round % 2 ? &allowed : &first;
        CHECK(sched_setaffinity(0, sizeof *wanted, wanted) == 0);
        for (int i = 0; i < 30; i++)
            MPI_Barrier(MPI_COMM_WORLD);
        CHECK(sched_getaffinity(0, sizeof afterwards, &afterwards) == 0);
        CHECK(CPU_EQUAL(&afterwards, wanted));
    }
    return finish();
}
