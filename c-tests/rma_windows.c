/* ranks: 1 3 */
/* repeat: FASTBOX_SHARED_WINDOWS=0 at 3 */
/* variant: -DLARGE_COUNT */
/* Windows describe themselves, lay their memory out as asked, and take any number of attachments. */
#include "windows.h"

static void *attribute(MPI_Win win, int key)
{
    void *value;
    int found;
    MPI_Win_get_attr(win, key, &value, &found);
    CHECK(found);
    return value;
}

static MPI_Info hint(const char *key, const char *value)
{
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, key, value);
    return info;
}

static const char *hint_in_use(MPI_Win win, const char *key)
{
    static char value[64];
    MPI_Info info;
    int found;
    MPI_Win_get_info(win, &info);
    MPI_Info_get(info, key, sizeof value - 1, value, &found);
    MPI_Info_free(&info);
    return found ? value : "missing";
}

static void predefined_attributes_describe_the_window(Window *window)
{
    const int flavors[] = {MPI_WIN_FLAVOR_CREATE, MPI_WIN_FLAVOR_ALLOCATE, MPI_WIN_FLAVOR_DYNAMIC,
                           MPI_WIN_FLAVOR_SHARED};
    const void *bases[] = {window->memory, window->block, MPI_BOTTOM, window->block};
    MPI_Win win = window->win;
    CHECK(attribute(win, MPI_WIN_BASE) == bases[window->flavor]);
    CHECK_EQ(*(MPI_Aint *)attribute(win, MPI_WIN_SIZE), INTS(10, 11, 0, 11)[window->flavor]);
    CHECK_EQ(*(int *)attribute(win, MPI_WIN_DISP_UNIT), 1);
    CHECK_EQ(*(int *)attribute(win, MPI_WIN_CREATE_FLAVOR), flavors[window->flavor]);
    CHECK_EQ(*(int *)attribute(win, MPI_WIN_MODEL), MPI_WIN_UNIFIED);
}

static void names_and_hints_are_kept(Window *window)
{
    char name[MPI_MAX_OBJECT_NAME];
    int length;
    MPI_Info info = hint("accumulate_ordering", "none");
    MPI_Win_get_name(window->win, name, &length);
    CHECK_EQ(length, 0);
    MPI_Win_set_name(window->win, "halo");
    MPI_Win_get_name(window->win, name, &length);
    CHECK_TEXT(name, "halo");
    CHECK_TEXT(hint_in_use(window->win, "accumulate_ordering"), "rar,raw,war,waw");
    MPI_Info_set(info, "no_such_hint", "true");
    MPI_Win_set_info(window->win, info);
    CHECK_TEXT(hint_in_use(window->win, "accumulate_ordering"), "none");
    CHECK_TEXT(hint_in_use(window->win, "no_such_hint"), "missing");
    CHECK(MPI_Win_f2c(MPI_Win_c2f(window->win)) == window->win);
#if MPI_AT_LEAST(5, 0)
    CHECK(MPI_Win_fromint(MPI_Win_toint(window->win)) == window->win);
#endif
    MPI_Info_free(&info);
}

static int count_deletion(MPI_Win win UNUSED, int key UNUSED, void *counter, void *state UNUSED)
{
    ++*(int *)counter;
    return MPI_SUCCESS;
}

static void freeing_deletes_attributes(void)
{
    Window window = open_window(CREATED, 0);
    int key, deletions = 0;
    MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, count_deletion, &key, NULL);
    MPI_Win_set_attr(window.win, key, &deletions);
    MPI_Win_delete_attr(window.win, key);
    MPI_Win_set_attr(window.win, key, &deletions);
    CHECK(attribute(window.win, key) == &deletions);
    MPI_Win_free_keyval(&key);
    close_window(&window);
    CHECK_EQ(deletions, 2);
}

/* The window is over the world in reverse, and rank r counts in units of r + 1 ints. Rank 0 has no memory. */
static void each_target_has_its_own_size_and_unit(void)
{
    int memory[16] = {0}, value = 77;
    MPI_Comm reversed;
    MPI_Win win;
    MPI_Comm_split(MPI_COMM_WORLD, 0, -world_rank, &reversed);
    int rank = rank_in(reversed);
    MPI_Win_create(rank ? memory : NULL, rank ? sizeof memory : 0, (rank + 1) * sizeof(int), MPI_INFO_NULL,
                   reversed, &win);
    MPI_Comm_free(&reversed);
    MPI_Win_fence(0, win);
    for (int target = 0; rank == 0 && target < world_size; target++)
        MPI_Put(&value, target > 0, MPI_INT, target, 2, target > 0, MPI_INT, win);
    MPI_Win_fence(0, win);
    MPI_Win_free(&win);
    for (int i = 0; i < LENGTH(memory); i++)
        CHECK_EQ(memory[i], rank > 0 && i == 2 * (rank + 1) ? value : 0);
}

/* Rank r has 3 r bytes. */
static void shared_parts_follow_each_other(void)
{
    MPI_Comm host;
    MPI_Win win;
    MPI_Aint size;
    Displacement unit;
    char *mine, *theirs, *next = NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    int rank = rank_in(host), ranks = size_of(host);
    MPI_Win_allocate_shared(3 * rank, rank + 1, MPI_INFO_NULL, host, &mine, &win);
    for (int i = 0; i < 3 * rank; i++)
        mine[i] = rank;
    MPI_Win_fence(0, win);
    SIZED(MPI_Win_shared_query)(win, MPI_PROC_NULL, &size, &unit, &next);
    CHECK_EQ(size, ranks > 1 ? 3 : 0);
    for (int other = 1; other < ranks; other++, next += size) {
        SIZED(MPI_Win_shared_query)(win, other, &size, &unit, &theirs);
        CHECK(theirs == next && size == 3 * other && unit == other + 1);
        CHECK(theirs[0] == other && theirs[size - 1] == other && (other != rank || theirs == mine));
    }
    MPI_Win_free(&win);
    MPI_Comm_free(&host);
}

static void an_empty_part_among_scattered_ones_is_null(void)
{
    MPI_Info info = hint("alloc_shared_noncontig", "true");
    MPI_Comm host;
    MPI_Win win;
    MPI_Aint size;
    int unit;
    char *base;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Win_allocate_shared(rank_in(host), 1, info, host, &base, &win);
    MPI_Win_shared_query(win, 0, &size, &unit, &base);
    CHECK(size == 0 && base == NULL);
    MPI_Win_free(&win);
    MPI_Comm_free(&host);
    MPI_Info_free(&info);
}

static void the_null_process_stands_for_the_first_rank_with_memory(void)
{
#if MPI_AT_LEAST(4, 1)
    char *memory = allocate(1 + world_rank, 1), *base;
    MPI_Win win;
    MPI_Aint size;
    int unit;
    MPI_Win_create(memory, 1 + world_rank, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPI_Win_shared_query(win, MPI_PROC_NULL, &size, &unit, &base);
    CHECK(size == 1 || (size == 0 && world_rank > 0));
    MPI_Win_free(&win);
    free(memory);
#endif
}

static void allocations_are_aligned_as_asked(void)
{
    MPI_Info info = hint("mpi_minimum_memory_alignment", "1048576");
    MPI_Win win;
    char *base;
    MPI_Win_allocate(5, 1, info, MPI_COMM_WORLD, &base, &win);
    CHECK_EQ((uintptr_t)base % 1048576, 0);
    MPI_Win_free(&win);
    MPI_Info_free(&info);
}

/* One datatype gathers a cell from each of more regions than the first table holds. */
static void an_access_may_span_many_attachments(void)
{
    enum { REGIONS = 9000 };
    static int cells[REGIONS][2], got[REGIONS];
    static MPI_Aint mine[REGIONS], theirs[REGIONS];
    MPI_Datatype all;
    MPI_Win win;
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    for (int i = 0, attached = 0; attached < REGIONS; attached++, i = (i + 7) % REGIONS) {
        cells[i][0] = i + world_rank;
        MPI_Win_attach(win, cells[i], sizeof(int));
        MPI_Get_address(cells[i], &mine[i]);
    }
    MPI_Win_attach(win, got, 0);
    MPI_Sendrecv(mine, REGIONS, MPI_AINT, previous_rank(), 0, theirs, REGIONS, MPI_AINT, next_rank(), 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Type_create_hindexed_block(REGIONS, 1, theirs, MPI_INT, &all);
    MPI_Type_commit(&all);
    MPI_Win_fence(0, win);
    MPI_Get(got, REGIONS, MPI_INT, next_rank(), 0, 1, all, win);
    MPI_Win_fence(0, win);
    for (int i = 0; i < REGIONS; i++) {
        CHECK_EQ(got[i], i + next_rank());
        MPI_Win_detach(win, cells[i]);
    }
    MPI_Win_detach(win, got);
    MPI_Type_free(&all);
    MPI_Win_free(&win);
}

static void windows_come_and_go_in_any_order(void)
{
    Window windows[6];
    for (int round = 0; round < 24; round++) {
        Window *window = &windows[round * 5 % 6];
        long value = round;
        if (round >= 6)
            close_window(window);
        *window = open_window(round % SHARED, sizeof value);
        MPI_Win_fence(0, window->win);
        MPI_Put(&value, 1, MPI_LONG, next_rank(), at(window, next_rank(), 0), 1, MPI_LONG, window->win);
        MPI_Win_fence(0, window->win);
        CHECK_EQ(own_long(window, 0), round);
    }
    for (int i = 0; i < LENGTH(windows); i++)
        close_window(&windows[i]);
}

int main(void)
{
    start();
    ON_EACH_FLAVOR(predefined_attributes_describe_the_window, 10);
    ON_EACH_FLAVOR(names_and_hints_are_kept, 0);
    RUN(freeing_deletes_attributes);
    RUN(each_target_has_its_own_size_and_unit);
    RUN(shared_parts_follow_each_other);
    RUN(an_empty_part_among_scattered_ones_is_null);
    RUN(the_null_process_stands_for_the_first_rank_with_memory);
    RUN(allocations_are_aligned_as_asked);
    RUN(an_access_may_span_many_attachments);
    RUN(windows_come_and_go_in_any_order);
    return finish();
}
