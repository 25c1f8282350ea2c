/* ranks: 1 2 */
/* repeat: ALLOC_MEM_EVERY=1 at 2 */
/* repeat: ALLOC_MEM_EVERY=2 at 2 */
/* repeat: FASTBOX_SINGLE_COPY=0 at 2 */
/* repeat: FASTBOX_SHARED_WINDOWS=0 at 3 */
/* variant: -DLARGE_COUNT */
/* Every kind of access, between random layouts, changes exactly the elements that a plain loop does. */
#include "windows.h"

enum { CELLS = 120000, TRIALS = 40 };
typedef enum { PUT, GET, ACCUMULATE, GET_ACCUMULATE, KINDS } Kind;

/* A datatype of `count` ints, and where each lies. */
typedef struct {
    MPI_Datatype type;
    int *places;
} Layout;

/* Contiguous, strided, in irregular blocks, or backwards. */
static Layout random_layout(uint64_t *state, int count)
{
    int style = random_below(state, 4), blocks = 0, end = random_below(state, 9);
    int longest = random_below(state, 2) ? 3 : 9000, regular = 1 + random_below(state, longest);
    int *lengths = allocate(count, sizeof(int)), *starts = allocate(count, sizeof(int));
    Layout layout = {.places = allocate(count, sizeof(int))};
    for (int done = 0; done < count; done += lengths[blocks++]) {
        int length = style == 0 ? count : style == 1 ? regular : 1 + random_below(state, longest);
        lengths[blocks] = length = length < count - done ? length : count - done;
        starts[blocks] = style == 3 ? CELLS - end - length : end;
        end += length + (style == 1 ? 1 : random_below(state, 3));
        for (int i = 0; i < length; i++)
            layout.places[done + i] = starts[blocks] + i;
    }
    MPI_Type_indexed(blocks, lengths, starts, MPI_INT, &layout.type);
    MPI_Type_commit(&layout.type);
    free(lengths);
    free(starts);
    return layout;
}

static int origin[CELLS], result[CELLS], wanted_result[CELLS], wanted_target[CELLS], seen[CELLS];

/* The request form if `request` is not null. The layouts are the origin's, the result's and the target's. */
static void access_target(Window *window, Kind kind, const Layout *layouts, MPI_Request *request)
{
    int to = next_rank();
#define TARGET to, at(window, to, 0), 1, layouts[2].type
#define EITHER(plain, with_request, ...) \
    (request ? SIZED(with_request)(__VA_ARGS__, window->win, request) \
             : SIZED(plain)(__VA_ARGS__, window->win))
    if (kind == PUT)
        EITHER(MPI_Put, MPI_Rput, origin, 1, layouts[0].type, TARGET);
    else if (kind == GET)
        EITHER(MPI_Get, MPI_Rget, result, 1, layouts[1].type, TARGET);
    else if (kind == ACCUMULATE)
        EITHER(MPI_Accumulate, MPI_Raccumulate, origin, 1, layouts[0].type, TARGET, MPI_SUM);
    else
        EITHER(MPI_Get_accumulate, MPI_Rget_accumulate, origin, 1, layouts[0].type, result, 1,
               layouts[1].type, TARGET, MPI_SUM);
}

static void accesses_match_a_plain_loop(Window *window)
{
    uint64_t state = 1 + world_rank + 16 * window->flavor;
    memset(wanted_target, 0, sizeof wanted_target);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next_rank(), 0, window->win);
    for (int trial = 0; trial < TRIALS; trial++) {
        Kind kind = trial % KINDS;
        int count = random_below(&state, trial % 3 ? CELLS / 4 : 6), with_request = trial / KINDS % 2;
        Layout layouts[3];
        MPI_Request request;
        for (int i = 0; i < 3; i++)
            layouts[i] = random_layout(&state, count);
        for (int i = 0; i < count; i++) {
            int *target = &wanted_target[layouts[2].places[i]];
            int value = origin[layouts[0].places[i]] = random_below(&state, 1000);
            if (kind == GET || kind == GET_ACCUMULATE)
                wanted_result[layouts[1].places[i]] = *target;
            if (kind != GET)
                *target = kind == PUT ? value : *target + value;
        }
        access_target(window, kind, layouts, with_request ? &request : NULL);
        for (int i = 0; i < 3; i++) {
            MPI_Type_free(&layouts[i].type);
            free(layouts[i].places);
        }
        if (with_request)
            MPI_Wait(&request, MPI_STATUS_IGNORE);
        else
            MPI_Win_flush_local_all(window->win);
        memset(origin, -1, sizeof origin);
        CHECK(memcmp(result, wanted_result, sizeof result) == 0);
        MPI_Win_flush_all(window->win);
    }
    MPI_Win_unlock(next_rank(), window->win);
    MPI_Sendrecv(wanted_target, CELLS, MPI_INT, next_rank(), 0, seen, CELLS, MPI_INT, previous_rank(), 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Win_lock(MPI_LOCK_SHARED, world_rank, 0, window->win);
    CHECK(memcmp(window->memory, seen, sizeof seen) == 0);
    MPI_Win_unlock(world_rank, window->win);
}

enum { PAIRS = 9001 };
typedef struct {
    short value;
    int index;
} Pair;

/* This pair has a gap between its halves, so a piece of the stream can end inside an element. */
static void pairs_keep_their_padding(Window *window)
{
    static Pair mine[PAIRS], old[PAIRS], wanted[PAIRS];
    memset(wanted, 0x5A, sizeof wanted);
    for (int i = 0; i < PAIRS; i++) {
        wanted[i].value = i % 3;
        wanted[i].index = 5;
        mine[i] = (Pair){1, i % 10};
    }
    memcpy(window->memory, wanted, sizeof wanted);
    MPI_Win_fence(0, window->win);
    MPI_Get_accumulate(mine, PAIRS, MPI_SHORT_INT, old, PAIRS, MPI_SHORT_INT, next_rank(),
                       at(window, next_rank(), 0), PAIRS, MPI_SHORT_INT, MPI_MAXLOC, window->win);
    MPI_Win_fence(0, window->win);
    for (int i = 0; i < PAIRS; i++) {
        CHECK(old[i].value == i % 3 && old[i].index == 5);
        if (i % 3 == 0 || (i % 3 == 1 && i % 10 < 5)) {
            wanted[i].value = 1;
            wanted[i].index = i % 10;
        }
    }
    CHECK(memcmp(window->memory, wanted, sizeof wanted) == 0);
}

/* MPI_Reduce_local is the reference here; the tests of reductions compare that with C. */
static void operations_give_what_reductions_give(Window *window)
{
    const MPI_Op ops[] = {MPI_SUM,  MPI_PROD, MPI_MIN, MPI_MAX,  MPI_BAND,   MPI_BOR,
                          MPI_BXOR, MPI_LAND, MPI_LOR, MPI_LXOR, MPI_MINLOC, MPI_MAXLOC};
    const struct {
        MPI_Datatype type;
        int first_op, last_op;
    } cases[] = {{MPI_INT8_T, 0, 9},           {MPI_UNSIGNED_SHORT, 0, 9}, {MPI_INT, 0, 9},
                 {MPI_UINT64_T, 0, 9},         {MPI_FLOAT, 0, 3},          {MPI_DOUBLE, 0, 3},
                 {MPI_C_DOUBLE_COMPLEX, 0, 1}, {MPI_BYTE, 4, 6},           {MPI_2INT, 10, 11},
                 {MPI_FLOAT_INT, 10, 11},      {MPI_DOUBLE_INT, 10, 11},   {MPI_LONG_INT, 10, 11}};
    uint64_t state = 7;
    for (int c = 0; c < LENGTH(cases); c++)
        for (int op = cases[c].first_op; op <= cases[c].last_op; op++) {
            _Alignas(16) unsigned char operand[80], wanted[80];
            MPI_Datatype type = cases[c].type;
            int count = 1 + op % 2 * 4, packed[2] = {0, 0};
            /* Bytes like these make ordinary numbers of every type. */
            for (int i = 0; i < LENGTH(operand); i++) {
                operand[i] = 60 + random_below(&state, 8);
                window->memory[i] = wanted[i] = 60 + random_below(&state, 8);
            }
            MPI_Reduce_local(operand, wanted, count, type, ops[op]);
            MPI_Win_fence(0, window->win);
            MPI_Accumulate(operand, count, type, next_rank(), at(window, next_rank(), 0), count, type,
                           ops[op], window->win);
            MPI_Win_fence(0, window->win);
            MPI_Pack(wanted, count, type, wanted_result, sizeof wanted, &packed[0], MPI_COMM_SELF);
            MPI_Pack(window->memory, count, type, result, sizeof wanted, &packed[1], MPI_COMM_SELF);
            CHECK(memcmp(result, wanted_result, packed[0]) == 0);
        }
}

static void the_giving_side_may_be_shorter(Window *window)
{
    int two[] = {1, 2}, got[] = {9, 9, 9, 9}, to = next_rank();
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, to, 0, window->win);
    MPI_Put(two, 2, MPI_INT, to, at(window, to, 0), 3, MPI_INT, window->win);
    MPI_Win_flush(to, window->win);
    MPI_Get_accumulate(two, 1, MPI_INT, got, 4, MPI_INT, to, at(window, to, 0), 3, MPI_INT, MPI_SUM,
                       window->win);
    MPI_Win_flush(to, window->win);
    CHECK_ARRAY(got, 1, 2, 0, 9);
    MPI_Get(got, 4, MPI_INT, to, at(window, to, 0), 2, MPI_INT, window->win);
    MPI_Win_unlock(to, window->win);
    CHECK_ARRAY(got, 2, 2, 0, 9);
}

int main(void)
{
    start();
    ON_EACH_FLAVOR(accesses_match_a_plain_loop, CELLS * sizeof(int));
    ON_EACH_FLAVOR(pairs_keep_their_padding, PAIRS * sizeof(Pair));
    ON_EACH_FLAVOR(operations_give_what_reductions_give, 80);
    ON_EACH_FLAVOR(the_giving_side_may_be_shorter, 16);
    return finish();
}
