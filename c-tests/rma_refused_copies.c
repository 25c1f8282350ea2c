/* ranks: 3 */
/* variant: -DLATE */
/* tags: native fastbox one-host */
/* A seccomp filter on one rank refuses its cross-process writes. If that was in place when the window was made,
   helper threads serve the sleeping targets; if it comes later, they serve themselves from inside MPI. */
#include "windows.h"
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef LATE
enum { IS_LATE = 1 };
#else
enum { IS_LATE = 0 };
#endif
enum { BYTES = 300000 };

static void refuse_writes(void)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_writev, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {LENGTH(filter), filter};
    CHECK_EQ(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    CHECK_EQ(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), 0);
}

int main(void)
{
    static char ones[BYTES];
    memset(ones, 1, BYTES);
    if (start() == 0 && !IS_LATE)
        refuse_writes();
    Window window = open_window(CREATED, BYTES + 1);
    if (world_rank == 0 && IS_LATE)
        refuse_writes();
    MPI_Win_lock_all(0, window.win);
    if (world_rank == 0) {
        /* By now the targets are asleep. */
        usleep(20000);
        MPI_Put(ones, BYTES, MPI_CHAR, 1, 0, BYTES, MPI_CHAR, window.win);
        MPI_Accumulate(ones, BYTES, MPI_INT8_T, 2, 0, BYTES, MPI_INT8_T, MPI_SUM, window.win);
        MPI_Win_flush_all(window.win);
        for (int target = 1; target < world_size; target++)
            MPI_Put(ones, 1, MPI_CHAR, target, BYTES, 1, MPI_CHAR, window.win);
        MPI_Win_flush_all(window.win);
    }
    while (world_rank != 0 && !IS_LATE && !((volatile char *)window.memory)[BYTES])
        usleep(500);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_sync(window.win);
    CHECK(world_rank == 0 || memcmp(window.memory, ones, BYTES) == 0);
    MPI_Win_unlock_all(window.win);
    close_window(&window);
    return finish();
}
