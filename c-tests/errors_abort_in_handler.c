/* ranks: 1 2 */
/* status: 7 */
/* tags: fastbox one-host */
/* variant: -DEND=exit */
/* variant: -DEND=_exit */
/* repeat: SHARED=1 */
/* repeat: STREAM_HELD=1 at 1 */
/* A signal handler ends the job while its thread is inside MPI, with its own code as the status. */
#include "check.h"
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#ifndef END
#define END(code) MPI_Abort(MPI_COMM_WORLD, code)
#endif

static void give_up(UNUSED int signal) { END(size_of(MPI_COMM_SELF) == 1 ? 7 : 8); }

/* Competes for the library, or holds the lock of a stream for ever. */
static void *interfere(UNUSED void *argument)
{
    if (getenv("STREAM_HELD"))
        flockfile(stdout);
    for (;; usleep(100))
        if (getenv("SHARED"))
            size_of(MPI_COMM_SELF);
    return NULL;
}

int main(void)
{
    static double in[4096], inout[4096];
    int level, found;
    pthread_t thread;
    sigset_t alarm;
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    pthread_sigmask(SIG_BLOCK, &alarm, NULL);
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
    CHECK_EQ(pthread_create(&thread, NULL, interfere, NULL), 0);
    pthread_sigmask(SIG_UNBLOCK, &alarm, NULL);
    signal(SIGALRM, give_up);
    if (start() == 0)
        ualarm(20000, 0);
    for (;;) {
        MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
        MPI_Reduce_local(in, inout, LENGTH(in), MPI_DOUBLE, MPI_SUM);
    }
}
