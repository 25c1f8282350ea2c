/* ranks: 2 */
/* tags: fastbox */
/* A short one-sided call means the same, and is checked as strictly, however often it has been made. */
#include "windows.h"

enum { BYTES = 64, REPEATS = 3 };

#define UPDATE_WITH_EACH_OP(T, datatype) \
    for (int nth = 0; nth < LENGTH(ops); nth++) { \
        T target = 6, operand = 3, old = 0, expected = (T)results[nth]; \
        name_case("%s, operation %d", #datatype, nth); \
        MPI_Accumulate(&target, 1, datatype, to, first, 1, datatype, MPI_REPLACE, win); \
        MPI_Accumulate(&operand, 1, datatype, to, first, 1, datatype, ops[nth], win); \
        MPI_Fetch_and_op(&target, &old, datatype, to, first, MPI_REPLACE, win); \
        MPI_Win_flush_local(to, win); \
        CHECK_EQ(old, expected); \
        MPI_Fetch_and_op(&operand, &old, datatype, to, first, ops[nth], win); \
        MPI_Win_flush(to, win); \
        CHECK_EQ(old, target); \
        MPI_Fetch_and_op(NULL, &old, datatype, to, first, MPI_NO_OP, win); \
        MPI_Win_flush(to, win); \
        CHECK_EQ(old, expected); \
        MPI_Compare_and_swap(&target, &expected, &old, datatype, to, first, win); \
        MPI_Win_flush(to, win); \
        CHECK_EQ(old, expected); \
        MPI_Compare_and_swap(&expected, &operand, &old, datatype, to, first, win); \
        MPI_Win_flush(to, win); \
        MPI_Get_accumulate(&operand, 1, datatype, &old, 1, datatype, to, first, 1, datatype, ops[nth], win); \
        MPI_Win_flush(to, win); \
        CHECK_EQ(old, target); \
        MPI_Get_accumulate(NULL, 0, MPI_BYTE, &old, 1, datatype, to, first, 1, datatype, MPI_NO_OP, win); \
        MPI_Win_flush(to, win); \
        CHECK_EQ(old, expected); \
    }

static void many_pairs_of_type_and_operation_are_kept_apart(Window *window)
{
    const MPI_Op ops[] = {MPI_SUM, MPI_PROD, MPI_MIN,  MPI_MAX, MPI_BAND,
                          MPI_BOR, MPI_BXOR, MPI_LAND, MPI_LXOR};
    const int results[] = {9, 18, 3, 6, 2, 7, 5, 1, 0}, to = next_rank();
    MPI_Aint first = at(window, to, 0);
    MPI_Win win = window->win;
    MPI_Win_lock_all(0, win);
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        UPDATE_WITH_EACH_OP(signed char, MPI_SIGNED_CHAR)
        UPDATE_WITH_EACH_OP(short, MPI_SHORT)
        UPDATE_WITH_EACH_OP(int, MPI_INT)
        UPDATE_WITH_EACH_OP(unsigned, MPI_UNSIGNED)
        UPDATE_WITH_EACH_OP(long, MPI_LONG)
        UPDATE_WITH_EACH_OP(uint8_t, MPI_UINT8_T)
        UPDATE_WITH_EACH_OP(uint16_t, MPI_UINT16_T)
        UPDATE_WITH_EACH_OP(int64_t, MPI_INT64_T)
    }
    MPI_Win_unlock_all(win);
}

static void a_familiar_call_is_still_checked(void)
{
    Window window = open_window(ALLOCATED, BYTES);
    MPI_Win win = window.win;
    int to = next_rank();
    double one = 1, old;
    MPI_Aint first = at(&window, to, 0), late = at(&window, to, BYTES - 7);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    MPI_Win_lock_all(0, win);
    for (int repeat = 0; repeat < REPEATS; repeat++) {
#define ACCUMULATE(from, count, rank, where, op) \
    MPI_Accumulate(from, count, MPI_DOUBLE, rank, where, count, MPI_DOUBLE, op, win)
        CHECK_ERROR(ACCUMULATE(&one, 1, to, first, MPI_SUM), MPI_SUCCESS);
        CHECK_ERROR(MPI_Fetch_and_op(&one, &old, MPI_DOUBLE, to, first, MPI_NO_OP, win), MPI_SUCCESS);
        CHECK_ERROR(MPI_Win_flush(to, win), MPI_SUCCESS);
        CHECK(old == repeat + 1);
        CHECK_ERROR(ACCUMULATE(&one, 1, to, first, MPI_NO_OP), MPI_ERR_OP);
        CHECK_ERROR(ACCUMULATE(&one, 1, to, first, MPI_BXOR), MPI_ERR_OP);
        CHECK_ERROR(ACCUMULATE(&one, 1, to, late, MPI_SUM), MPI_ERR_RMA_RANGE);
        CHECK_ERROR(ACCUMULATE(&one, 1, world_size, first, MPI_SUM), MPI_ERR_RANK);
        CHECK_ERROR(ACCUMULATE(&one, -1, to, first, MPI_SUM), MPI_ERR_COUNT);
        CHECK_ERROR(ACCUMULATE(NULL, 1, to, first, MPI_SUM), MPI_ERR_BUFFER);
        CHECK_ERROR(MPI_Compare_and_swap(&one, &one, &old, MPI_DOUBLE, to, first, win), MPI_ERR_TYPE);
        CHECK_ERROR(MPI_Compare_and_swap(&one, NULL, &old, MPI_INT, to, first, win), MPI_ERR_BUFFER);
        CHECK_ERROR(MPI_Compare_and_swap(&one, &one, &old, MPI_INT64_T, to, late, win), MPI_ERR_RMA_RANGE);
        CHECK_ERROR(MPI_Win_flush(world_size, win), MPI_ERR_RANK);
    }
    MPI_Win_unlock_all(win);
    CHECK_ERROR(ACCUMULATE(&one, 1, to, first, MPI_SUM), MPI_ERR_RMA_SYNC);
    CHECK_ERROR(MPI_Win_flush(to, win), MPI_ERR_RMA_SYNC);
    close_window(&window);
    CHECK_ERROR(ACCUMULATE(&one, 1, to, first, MPI_SUM), MPI_ERR_WIN);
    CHECK_ERROR(MPI_Win_flush(to, win), MPI_ERR_WIN);
}

int main(void)
{
    start();
    return_errors();
    ON_EACH_FLAVOR(many_pairs_of_type_and_operation_are_kept_apart, BYTES);
    RUN(a_familiar_call_is_still_checked);
    return finish();
}
