/* ranks: 1 */
/* flags: -pthread */
/* Info objects may be used from any thread, whatever the thread level and whatever the main thread calls. */
#include "check.h"
#include <pthread.h>

enum { THREADS = 4, ROUNDS = 20000 };

static void *churn(void *text)
{
    for (int round = 0; round < ROUNDS; round++) {
        char value[8];
        int found;
        MPI_Info info;
        MPI_Info_create(&info);
        MPI_Info_set(info, "thread", text);
        MPI_Info_get(info, "thread", sizeof value - 1, value, &found);
        CHECK(found);
        CHECK_TEXT(value, (char *)text);
        MPI_Info_free(&info);
    }
    return NULL;
}

int main(void)
{
    char names[THREADS][2] = {"a", "b", "c", "d"};
    pthread_t threads[THREADS];
    if (!MPI_AT_LEAST(4, 0))
        start();
    for (int i = 0; i < THREADS; i++)
        CHECK_EQ(pthread_create(&threads[i], NULL, churn, names[i]), 0);
    if (MPI_AT_LEAST(4, 0))
        start();
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Info info;
        MPI_Comm_get_info(MPI_COMM_SELF, &info);
        MPI_Comm_set_info(MPI_COMM_SELF, info);
        MPI_Info_free(&info);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return finish();
}
