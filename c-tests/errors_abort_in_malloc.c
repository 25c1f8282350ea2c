/* ranks: 1 2 */
/* status: 7 */
/* stderr: MPI_Abort was called with error code 7 */
/* tags: fastbox one-host */
/* A signal lands inside a malloc that the library has called, and its handler calls MPI_Abort. */
#include "check.h"
#include <signal.h>
#include <unistd.h>

extern void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t);
static __thread volatile enum { IDLE, ARMED, INTERRUPTED } stage;

/* As with a real allocator, a call waits for the lock that an interrupted one holds. */
static void enter_allocator(void)
{
    while (stage == INTERRUPTED)
        pause();
    if (stage == ARMED)
        stage = INTERRUPTED, raise(SIGUSR1);
}

void *malloc(size_t bytes) { return enter_allocator(), __libc_malloc(bytes); }
void *calloc(size_t count, size_t bytes) { return enter_allocator(), __libc_calloc(count, bytes); }

static void give_up(UNUSED int signal) { MPI_Abort(MPI_COMM_WORLD, 7); }

int main(void)
{
    MPI_Comm copy;
    signal(SIGUSR1, give_up);
    if (start() == 0)
        stage = ARMED;
    MPI_Comm_dup(MPI_COMM_SELF, &copy);
    return finish();
}
