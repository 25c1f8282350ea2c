/* ranks: 2 */
/* repeat: ALLOC_MEM_EVERY=1 at 2 */
/* repeat: ALLOC_MEM_EVERY=2 at 2 */
/* repeat: FASTBOX_SHARED_WINDOWS=0 */
/* tags: fastbox */
/* A bad one-sided call gets its error class, and leaves the target's memory alone. */
#include "windows.h"

enum { BYTES = 200000 };
static char ones[2 * BYTES];

/* Across hosts, only the target of a dynamic window knows its ranges, so the flush may be the one to tell. */
static int flushed(int code, Window *window)
{
    int flush_code = MPI_Win_flush_all(window->win);
    return code != MPI_SUCCESS ? code : flush_code;
}

static void check_untouched(Window *window)
{
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; i < BYTES; i++)
        CHECK_EQ(window->memory[i], 0);
}

static void accesses_outside_the_window_are_refused(Window *window)
{
    int to = next_rank(), old;
    MPI_Win win = window->win;
    MPI_Aint first = at(window, to, 0), late = at(window, to, BYTES - 3);
    MPI_Datatype backwards, spread;
    MPI_Type_vector(2, 1, -8, MPI_CHAR, &backwards);
    MPI_Type_vector(BYTES / 2 + 1, 1, 2, MPI_CHAR, &spread);
    MPI_Type_commit(&backwards);
    MPI_Type_commit(&spread);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    MPI_Win_lock_all(0, win);
#define OUTSIDE(call) CHECK_ERROR(flushed(call, window), MPI_ERR_RMA_RANGE)
    OUTSIDE(MPI_Put(ones, 4, MPI_CHAR, to, late, 4, MPI_CHAR, win));
    OUTSIDE(MPI_Put(ones, 1, MPI_CHAR, to, at(window, to, -2), 1, MPI_CHAR, win));
    OUTSIDE(MPI_Put(ones, BYTES + 1, MPI_CHAR, to, first, BYTES + 1, MPI_CHAR, win));
    OUTSIDE(MPI_Put(ones, 2, MPI_CHAR, to, first, 1, backwards, win));
    OUTSIDE(MPI_Put(ones, 4, MPI_CHAR, to, INTPTR_MAX - 1, 4, MPI_CHAR, win));
    OUTSIDE(MPI_Get(&old, 1, MPI_INT, to, late, 1, MPI_INT, win));
    OUTSIDE(MPI_Accumulate(ones, BYTES / 2 + 1, MPI_CHAR, to, first, 1, spread, MPI_REPLACE, win));
    OUTSIDE(MPI_Fetch_and_op(ones, &old, MPI_INT, to, late, MPI_SUM, win));
    OUTSIDE(MPI_Compare_and_swap(ones, INTS(0), &old, MPI_INT, to, late, win));
    CHECK_ERROR(flushed(MPI_Put(ones, 0, MPI_INT, to, late + 100, 0, MPI_INT, win), window), MPI_SUCCESS);
    MPI_Barrier(MPI_COMM_WORLD);
    if (window->flavor == DYNAMIC) {
        CHECK_ERROR(MPI_Win_attach(win, window->block, 2), MPI_ERR_RMA_ATTACH);
        CHECK_ERROR(MPI_Win_detach(win, window->block), MPI_ERR_BASE);
        MPI_Win_detach(win, window->memory);
        MPI_Barrier(MPI_COMM_WORLD);
        OUTSIDE(MPI_Put(ones, 1, MPI_CHAR, to, first, 1, MPI_CHAR, win));
    } else {
        CHECK_ERROR(MPI_Win_attach(win, ones, 2), MPI_ERR_RMA_FLAVOR);
    }
    MPI_Win_unlock_all(win);
    check_untouched(window);
    MPI_Type_free(&backwards);
    MPI_Type_free(&spread);
}

static void calls_out_of_their_epoch_are_refused(Window *window)
{
    int to = next_rank(), flag;
    MPI_Win win = window->win;
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
#define UNSYNCED(call) CHECK_ERROR(call, MPI_ERR_RMA_SYNC)
#define PUT(count) MPI_Put(ones, count, MPI_CHAR, to, at(window, to, 0), count, MPI_CHAR, win)
    UNSYNCED(PUT(1));
    UNSYNCED(MPI_Win_unlock(to, win));
    UNSYNCED(MPI_Win_unlock_all(win));
    UNSYNCED(MPI_Win_flush(to, win));
    UNSYNCED(MPI_Win_flush_all(win));
    UNSYNCED(MPI_Win_complete(win));
    UNSYNCED(MPI_Win_wait(win));
    UNSYNCED(MPI_Win_test(win, &flag));

    MPI_Win_lock(MPI_LOCK_SHARED, world_rank, 0, win);
    UNSYNCED(PUT(1));
    UNSYNCED(MPI_Win_lock(MPI_LOCK_SHARED, world_rank, 0, win));
    UNSYNCED(MPI_Win_lock_all(0, win));
    UNSYNCED(MPI_Win_fence(0, win));
    UNSYNCED(MPI_Win_start(MPI_GROUP_EMPTY, 0, win));
    UNSYNCED(MPI_Win_free(&win));
    MPI_Win_unlock(world_rank, win);

    /* A fence that a lock follows has opened no epoch. */
    MPI_Win_fence(0, win);
    MPI_Win_lock_all(0, win);
    UNSYNCED(MPI_Win_unlock(to, win));
    MPI_Win_unlock_all(win);
    UNSYNCED(PUT(1));
    UNSYNCED(PUT(1));

    MPI_Win_post(MPI_GROUP_EMPTY, 0, win);
    UNSYNCED(MPI_Win_post(MPI_GROUP_EMPTY, 0, win));
    UNSYNCED(MPI_Win_free(&win));
    MPI_Win_start(MPI_GROUP_EMPTY, 0, win);
    UNSYNCED(PUT(1));
    MPI_Win_complete(win);
    MPI_Win_wait(win);

    MPI_Win_fence(0, win);
    CHECK_ERROR(PUT(0), MPI_SUCCESS);
    UNSYNCED(MPI_Win_lock(MPI_LOCK_SHARED, to, 0, win));
    MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    UNSYNCED(PUT(1));
    check_untouched(window);
}

static void ignore(void *in UNUSED, void *inout UNUSED, int *count UNUSED, MPI_Datatype *type UNUSED) {}

static void bad_arguments_get_their_class(Window *window)
{
    int to = next_rank();
    double old[2];
    MPI_Aint first = at(window, to, 0);
    MPI_Win win = window->win;
    MPI_Datatype pair;
    MPI_Op own;
    MPI_Type_contiguous(2, MPI_INT, &pair);
    MPI_Op_create(ignore, 1, &own);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    CHECK_ERROR(MPI_Win_lock(-7, to, 0, win), MPI_ERR_LOCKTYPE);
    CHECK_ERROR(MPI_Win_lock(MPI_LOCK_SHARED, world_size, 0, win), MPI_ERR_RANK);
    CHECK_ERROR(MPI_Win_fence(-1, win), MPI_ERR_ASSERT);
    MPI_Win_lock_all(0, win);
    CHECK_ERROR(MPI_Put(ones, 1, MPI_INT, world_size, first, 1, MPI_INT, win), MPI_ERR_RANK);
    CHECK_ERROR(MPI_Put(ones, 1, MPI_INT, to, first, -1, MPI_INT, win), MPI_ERR_COUNT);
    CHECK_ERROR(MPI_Put(ones, -1, MPI_INT, to, first, -1, MPI_INT, win), MPI_ERR_COUNT);
    CHECK_ERROR(MPI_Get(old, 1, MPI_DATATYPE_NULL, to, first, 1, MPI_DATATYPE_NULL, win), MPI_ERR_TYPE);
    CHECK_ERROR(MPI_Fetch_and_op(ones, NULL, MPI_INT, to, first, MPI_SUM, win), MPI_ERR_BUFFER);
    CHECK_ERROR(MPI_Put(NULL, 1, MPI_INT, to, first, 1, MPI_INT, win), MPI_ERR_BUFFER);
    CHECK_ERROR(MPI_Put(ones, 2, MPI_INT, to, first, 1, pair, win), MPI_ERR_TYPE);
    CHECK_ERROR(MPI_Put(ones, 2, MPI_INT, to, first, 1, MPI_INT, win), MPI_ERR_TRUNCATE);
    CHECK_ERROR(MPI_Get(old, 1, MPI_INT, to, first, 2, MPI_INT, win), MPI_ERR_TRUNCATE);
    CHECK_ERROR(MPI_Accumulate(ones, 1, MPI_INT, to, first, 1, MPI_INT, own, win), MPI_ERR_OP);
    CHECK_ERROR(MPI_Accumulate(ones, 1, MPI_INT, to, first, 1, MPI_INT, MPI_NO_OP, win), MPI_ERR_OP);
    CHECK_ERROR(MPI_Accumulate(ones, 1, MPI_FLOAT, to, first, 1, MPI_FLOAT, MPI_BAND, win), MPI_ERR_OP);
    CHECK_ERROR(MPI_Accumulate(ones, 1, MPI_FLOAT, to, first, 1, MPI_INT, MPI_SUM, win), MPI_ERR_TYPE);
    CHECK_ERROR(MPI_Fetch_and_op(ones, old, committed(pair), to, first, MPI_SUM, win), MPI_ERR_TYPE);
    CHECK_ERROR(MPI_Compare_and_swap(ones, ones, old, MPI_DOUBLE, to, first, win), MPI_ERR_TYPE);
    MPI_Win_unlock_all(win);
    check_untouched(window);
    MPI_Type_free(&pair);
    MPI_Op_free(&own);
}

static void bad_windows_are_not_made(void)
{
    MPI_Win win;
    void *base;
    CHECK_ERROR(MPI_Win_create(ones, -1, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win), MPI_ERR_SIZE);
    CHECK_ERROR(MPI_Win_create(ones, 1, 0, MPI_INFO_NULL, MPI_COMM_WORLD, &win), MPI_ERR_DISP);
    CHECK_ERROR(MPI_Win_fence(0, MPI_WIN_NULL), MPI_ERR_WIN);
    if (sizeof(MPI_Aint) > 4)
        CHECK_ERROR(
            MPI_Win_allocate(world_rank ? INTPTR_MAX / 2 : 8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win),
            MPI_ERR_NO_MEM);
}

static int handled_class;
static void note_class(MPI_Win *win UNUSED, int *code, ...) { handled_class = class_of(*code); }

static void errors_go_to_the_windows_handler(Window *window)
{
    MPI_Errhandler handler;
    MPI_Win_get_errhandler(window->win, &handler);
    CHECK(handler == MPI_ERRORS_ARE_FATAL);
    MPI_Errhandler_free(&handler);
    MPI_Win_create_errhandler(note_class, &handler);
    MPI_Win_set_errhandler(window->win, handler);
    MPI_Errhandler_free(&handler);
    MPI_Win_complete(window->win);
    CHECK_EQ(handled_class, MPI_ERR_RMA_SYNC);
    MPI_Win_call_errhandler(window->win, MPI_ERR_OTHER);
    CHECK_EQ(handled_class, MPI_ERR_OTHER);
}

int main(void)
{
    start();
    return_errors();
    memset(ones, 1, sizeof ones);
    RUN(bad_windows_are_not_made);
    ON_EACH_FLAVOR(accesses_outside_the_window_are_refused, BYTES);
    ON_EACH_FLAVOR(calls_out_of_their_epoch_are_refused, BYTES);
    ON_EACH_FLAVOR(bad_arguments_get_their_class, BYTES);
    ON_EACH_FLAVOR(errors_go_to_the_windows_handler, 0);
    return finish();
}
