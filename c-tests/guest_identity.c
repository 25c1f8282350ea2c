/* ranks: 2 */
/* variant: -DFORKED */
/* flags: -pthread */
/* tags: fastbox native one-host */
/* Direct copies reach the peer itself while it is outside MPI, and no process that resembles it. With FORKED, a child
   carries on as rank 1 and its parent keeps stale data. The launcher's tests also run this in pid namespaces. */
#include "check.h"
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

enum { BYTES = 1 << 20 };
static char own[BYTES], fetched[BYTES];

/* Takes a pid, which in another namespace may be the other rank's. */
static void *idle(void *unused) { return pause(), unused; }

static void message(void)
{
    MPI_Request request;
    if (world_rank == 0) {
        MPI_Recv(fetched, BYTES, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK_EQ(fetched[BYTES / 2], own[0] + 1);
    } else {
        MPI_Isend(own, BYTES, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &request);
        usleep(100000);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

static void window(void)
{
    MPI_Win window;
    char first = own[0];
    MPI_Win_create(own, BYTES, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_fence(0, window);
    MPI_Get(fetched, BYTES, MPI_BYTE, 1 - world_rank, 0, BYTES, MPI_BYTE, window);
    MPI_Win_fence(0, window);
    CHECK_EQ(fetched[BYTES / 2], first ^ 1);
    MPI_Put(fetched, BYTES, MPI_BYTE, 1 - world_rank, 0, BYTES, MPI_BYTE, window);
    MPI_Win_fence(0, window);
    CHECK_EQ(own[BYTES / 2], first);
    MPI_Win_free(&window);
}

int main(void)
{
    int level;
    pthread_t thread;
    CHECK_EQ(pthread_create(&thread, NULL, idle, NULL), 0);
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &level);
    memset(own, 10 + start(), BYTES);
    RUN(message);
#ifdef FORKED
    int status;
    if (world_rank == 1 && fork() != 0)
        _exit(wait(&status) < 0 || status != 0);
#endif
    memset(own, 20 + world_rank, BYTES);
    RUN(message);
    RUN(window);
    return finish();
}
