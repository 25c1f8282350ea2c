/* What the one-sided tests share: the same memory behind each flavour of window. */
#ifndef WINDOWS_H
#define WINDOWS_H
#include "check.h"

typedef enum { CREATED, ALLOCATED, DYNAMIC, SHARED, FLAVORS } Flavor;

/* Each rank exposes zeroed bytes at an odd address. Displacements come from `at`. */
typedef struct {
    Flavor flavor;
    MPI_Win win;
    char *memory, *block;
    MPI_Aint *starts;
    int from_mpi;
} Window;

static inline int is_one_host(void)
{
    MPI_Comm host;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    int whole = size_of(host) == world_size;
    MPI_Comm_free(&host);
    return whole;
}

/* With ALLOC_MEM_EVERY=N, every Nth rank takes the memory that it exposes from MPI_Alloc_mem. */
static inline Window open_window(Flavor flavor, MPI_Aint bytes)
{
    Window window = {.flavor = flavor, .starts = allocate(world_size, sizeof(MPI_Aint))};
    const char *every = getenv("ALLOC_MEM_EVERY");
    MPI_Aint start = 1;
    if (flavor == ALLOCATED)
        SIZED(MPI_Win_allocate)(bytes + 1, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window.block, &window.win);
    else if (flavor == SHARED)
        SIZED(MPI_Win_allocate_shared)
        (bytes + 1, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window.block, &window.win);
    else if ((window.from_mpi = every && world_rank % atoi(every) == 0))
        MPI_Alloc_mem(bytes + 1, MPI_INFO_NULL, &window.block);
    else
        window.block = allocate(bytes + 1, 1);
    window.memory = memset(window.block + 1, 0, bytes);
    if (flavor == CREATED) {
        SIZED(MPI_Win_create)(window.memory, bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window.win);
        start = 0;
    } else if (flavor == DYNAMIC) {
        MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window.win);
        MPI_Win_attach(window.win, window.memory, bytes);
        MPI_Get_address(window.memory, &start);
    }
    MPI_Allgather(&start, 1, MPI_AINT, window.starts, 1, MPI_AINT, MPI_COMM_WORLD);
    return window;
}

static inline void close_window(Window *window)
{
    MPI_Win_free(&window->win);
    CHECK(window->win == MPI_WIN_NULL);
    if (window->from_mpi)
        MPI_Free_mem(window->block);
    else if (window->flavor == CREATED || window->flavor == DYNAMIC)
        free(window->block);
    free(window->starts);
}

static inline MPI_Aint at(const Window *window, int rank, MPI_Aint offset)
{
    return MPI_Aint_add(window->starts[rank], offset);
}

/* The long at this offset of the rank's own memory. */
static inline long own_long(const Window *window, MPI_Aint offset)
{
    long value;
    memcpy(&value, window->memory + offset, sizeof value);
    return value;
}

/* Runs a test on a fresh window of each flavour. */
#define ON_EACH_FLAVOR(test, bytes) on_each_flavor(test, #test, bytes)
static inline void on_each_flavor(void (*test)(Window *), const char *name, MPI_Aint bytes)
{
    static const char *const names[] = {"created", "allocated", "dynamic", "shared"};
    for (Flavor flavor = CREATED, end = is_one_host() ? FLAVORS : SHARED; flavor < end; flavor++) {
        Window window = open_window(flavor, bytes);
        name_case("%s on a %s window", name, names[flavor]);
        test(&window);
        close_window(&window);
    }
}

static inline MPI_Group group_of(int count, const int *ranks)
{
    MPI_Group world, group;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, count, ranks, &group);
    MPI_Group_free(&world);
    return group;
}
#endif
