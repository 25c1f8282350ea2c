/* ranks: 3 */
/* tags: fastbox native one-host */
/* A thread with 32 KiB of stack repeats an Allreduce, past the call that sets up shared memory for it. */
#include "check.h"
#include <pthread.h>
#include <unistd.h>

static void *repeat_allreduce(UNUSED void *argument)
{
    static double data[100];
    for (int round = 0; round < 100; round++) {
        for (int i = 0; i < LENGTH(data); i++)
            data[i] = round + i;
        MPI_Allreduce(MPI_IN_PLACE, data, LENGTH(data), MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        for (int i = 0; i < LENGTH(data); i++)
            CHECK(data[i] == world_size * (round + i));
    }
    return NULL;
}

int main(void)
{
    int level;
    long least = sysconf(_SC_THREAD_STACK_MIN);
    pthread_t thread;
    pthread_attr_t attributes;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &level);
    start();
    pthread_attr_init(&attributes);
    CHECK(pthread_attr_setstacksize(&attributes, least > 32 << 10 ? least : 32 << 10) == 0);
    CHECK(pthread_create(&thread, &attributes, repeat_allreduce, NULL) == 0);
    pthread_join(thread, NULL);
    return finish();
}
