/* ranks: 2 */
/* repeat: FASTBOX_SHARED_WINDOWS=0 */
/* tags: fastbox one-host */
/* A loop of any one-sided or file call moves all other operations on, though the call itself never waits. */
#include "windows.h"

static MPI_Win win, alone;
static MPI_File file, own_file;
static MPI_Request request;
static long value, zero;

#define WAITED(call) (call, MPI_Wait(&request, MPI_STATUS_IGNORE))

/* Rank 0 repeats `call` until rank 1 sets a flag, which it does once operations that need rank 0 have ended. */
#define SPIN_ON(call) \
    do { \
        name_case("%s", #call); \
        begin(); \
        for (double began = MPI_Wtime(); world_rank == 0 && *flag != round_number; (void)(call)) \
            CHECK(MPI_Wtime() - began < 20); \
        MPI_Waitall(LENGTH(pending), pending, statuses); \
    } while (0)

static volatile int *flag;
static int round_number, sum;
static MPI_Request pending[4];
static MPI_Status statuses[4];

static void begin(void)
{
    round_number++;
    MPI_Barrier(MPI_COMM_WORLD);
    if (world_rank == 1)
        MPI_Recv(NULL, 0, MPI_INT, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Irecv(NULL, 0, MPI_INT, 1 - world_rank, 0, MPI_COMM_WORLD, &pending[0]);
    MPI_Issend(NULL, 0, MPI_INT, 1 - world_rank, 0, MPI_COMM_WORLD, &pending[1]);
    MPI_Iallreduce(&round_number, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &pending[2]);
    MPI_File_iwrite_at_all(file, 4 * world_rank, &round_number, 1, MPI_INT, &pending[3]);
    if (world_rank == 0) {
        MPI_Send(NULL, 0, MPI_INT, 1, 1, MPI_COMM_WORLD);
    } else {
        MPI_Waitall(LENGTH(pending), pending, statuses);
        *flag = round_number;
    }
}

static void one_sided_calls(Window *window)
{
    MPI_Aint first = at(window, 0, 0);
    win = window->win;
    SPIN_ON((MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win), MPI_Win_unlock(0, win)));
    SPIN_ON((MPI_Win_lock_all(0, win), MPI_Win_unlock_all(win)));
    MPI_Win_lock_all(0, win);
    SPIN_ON(MPI_Win_flush(1, win));
    SPIN_ON(MPI_Win_flush_local(1, win));
    SPIN_ON(MPI_Win_flush_all(win));
    SPIN_ON(MPI_Win_flush_local_all(win));
    SPIN_ON(MPI_Win_sync(win));
    SPIN_ON(MPI_Get(&value, 1, MPI_LONG, 0, first, 1, MPI_LONG, win));
    SPIN_ON(MPI_Fetch_and_op(&zero, &value, MPI_LONG, 0, first, MPI_SUM, win));
    SPIN_ON(MPI_Compare_and_swap(&zero, &zero, &value, MPI_LONG, 0, first, win));
    SPIN_ON(WAITED(MPI_Rget(&value, 1, MPI_LONG, 0, first, 1, MPI_LONG, win, &request)));
    SPIN_ON(WAITED(MPI_Rget_accumulate(NULL, 0, MPI_LONG, &value, 1, MPI_LONG, 0, first, 1, MPI_LONG,
                                       MPI_NO_OP, win, &request)));
    MPI_Win_unlock_all(win);
}

static void active_target_calls(void)
{
    int over;
    SPIN_ON(MPI_Win_fence(0, alone));
    SPIN_ON((MPI_Win_start(MPI_GROUP_EMPTY, 0, alone), MPI_Win_complete(alone)));
    SPIN_ON((MPI_Win_post(MPI_GROUP_EMPTY, 0, alone), MPI_Win_wait(alone)));
    SPIN_ON((MPI_Win_post(MPI_GROUP_EMPTY, 0, alone), MPI_Win_test(alone, &over)));
}

static void file_calls(void)
{
    MPI_Offset offset;
    SPIN_ON(MPI_File_get_position_shared(file, &offset));
    SPIN_ON(MPI_File_get_size(file, &offset));
    SPIN_ON(MPI_File_seek(file, 0, MPI_SEEK_END));
    SPIN_ON(MPI_File_read_at(file, 0, &value, 1, MPI_LONG, MPI_STATUS_IGNORE));
    SPIN_ON(MPI_File_read_shared(file, &value, 0, MPI_LONG, MPI_STATUS_IGNORE));
    SPIN_ON(WAITED(MPI_File_iread_at(file, 0, &value, 1, MPI_LONG, &request)));
    SPIN_ON(MPI_File_read_at_all(own_file, 0, &value, 1, MPI_LONG, MPI_STATUS_IGNORE));
    SPIN_ON(MPI_File_sync(own_file));
}

int main(void)
{
    MPI_Win flags;
    MPI_Aint size;
    int unit, *base;
    start();
    file = scratch_file("polled", 0);
    MPI_File_open(MPI_COMM_SELF, "polled", MPI_MODE_RDWR, MPI_INFO_NULL, &own_file);
    MPI_Win_allocate(0, 1, MPI_INFO_NULL, MPI_COMM_SELF, &base, &alone);
    MPI_Win_allocate_shared(sizeof(int), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &flags);
    MPI_Win_shared_query(flags, 0, &size, &unit, &base);
    flag = base;
    ON_EACH_FLAVOR(one_sided_calls, sizeof(long));
    RUN(active_target_calls);
    RUN(file_calls);
    MPI_Win_free(&flags);
    MPI_Win_free(&alone);
    MPI_File_close(&own_file);
    MPI_File_close(&file);
    return finish();
}
