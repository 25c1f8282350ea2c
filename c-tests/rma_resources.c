/* ranks: 1 3 */
/* repeat: FASTBOX_SINGLE_COPY=0 at 2 */
/* repeat: FASTBOX_SHARED_WINDOWS=0 at 2 */
/* tags: fastbox native */
/* Freed windows and files give back their part of the shared file, their mappings, descriptors and threads. */
#include "windows.h"
#include <dirent.h>
#include <sys/resource.h>
#include <unistd.h>

enum { MIB = 1 << 20, FILE_LIMIT = 128 * MIB, LIVE = 6, REGIONS = 6000 };

static int entries_in(const char *path)
{
    int count = 0;
    DIR *folder = opendir(path);
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

static int shared_mappings(void)
{
    char line[4096];
    int count = 0;
    FILE *maps = fopen("/proc/self/maps", "r");
    while (fgets(line, sizeof line, maps))
        count += strstr(line, "/memfd:") != NULL;
    fclose(maps);
    return count;
}

/* Far more than the file size limit passes through windows of many sizes and lifetimes. */
static void offsets_are_reused_and_never_shared(void)
{
    struct {
        MPI_Win win;
        int *base, last, stamp;
    } live[LIVE] = {0};
    uint64_t state = 1;
    for (int round = 1; round <= 150 + LIVE; round++) {
        int nth = round > 150 ? round % LIVE : random_below(&state, LIVE);
        if (live[nth].stamp) {
            CHECK(live[nth].base[0] == live[nth].stamp && live[nth].base[live[nth].last] == live[nth].stamp);
            MPI_Win_free(&live[nth].win);
        }
        if (round > 150)
            continue;
        live[nth].last = random_below(&state, 2 * MIB / world_size);
        MPI_Win_allocate((live[nth].last + 1) * sizeof(int), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &live[nth].base,
                         &live[nth].win);
        CHECK(live[nth].base[0] == 0 && live[nth].base[live[nth].last] == 0);
        live[nth].base[0] = live[nth].base[live[nth].last] = live[nth].stamp = round;
    }
}

static void a_window_that_is_refused_takes_nothing(void)
{
    MPI_Win win;
    void *base;
    CHECK_ERROR(MPI_Win_allocate_shared(FILE_LIMIT, 1, MPI_INFO_NULL, MPI_COMM_SELF, &base, &win),
                MPI_ERR_NO_MEM);
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK_ERROR(MPI_Win_allocate_shared(8, 1, MPI_INFO_NULL, MPI_COMM_SELF, &base, &win), MPI_SUCCESS);
    MPI_Win_free(&win);
}

/* The table of regions moves several times, while the neighbour has it mapped. */
static void many_regions_come_and_go(void)
{
    static char bytes[REGIONS];
    char seen;
    MPI_Aint own, theirs;
    MPI_Win win;
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPI_Get_address(bytes, &own);
    MPI_Sendrecv(&own, 1, MPI_AINT, previous_rank(), 0, &theirs, 1, MPI_AINT, next_rank(), 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    MPI_Win_lock_all(0, win);
    for (int nth = REGIONS - 1; nth >= 0; nth--) {
        bytes[nth] = nth % 127;
        MPI_Win_attach(win, &bytes[nth], 1);
        if (nth % 1000 == 0) {
            MPI_Barrier(MPI_COMM_WORLD);
            MPI_Get(&seen, 1, MPI_CHAR, next_rank(), MPI_Aint_add(theirs, nth), 1, MPI_CHAR, win);
            MPI_Win_flush_all(win);
            CHECK_EQ(seen, nth % 127);
        }
    }
    MPI_Win_unlock_all(win);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int nth = 0; nth < REGIONS; nth++)
        MPI_Win_detach(win, &bytes[nth * 7 % REGIONS]);
    MPI_Win_free(&win);
}

static void touch_the_neighbour(Window *window)
{
    MPI_Win_fence(0, window->win);
    MPI_Put("x", 1, MPI_CHAR, next_rank(), at(window, next_rank(), 0), 1, MPI_CHAR, window->win);
    MPI_Win_fence(0, window->win);
    CHECK_EQ(window->memory[0], 'x');
}

static void use_everything_once(void)
{
    ON_EACH_FLAVOR(touch_the_neighbour, 1);
    MPI_File file = scratch_file("churned", MPI_MODE_DELETE_ON_CLOSE);
    MPI_File_write_shared(file, "x", 1, MPI_CHAR, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

static void the_process_keeps_nothing(void)
{
    int threads = entries_in("/proc/self/task");
    /* What is set up once, for a communicator in much use and for the first window. */
    for (int round = 0; round < 100; round++)
        MPI_Barrier(MPI_COMM_WORLD);
    use_everything_once();
    int descriptors = entries_in("/proc/self/fd"), mappings = shared_mappings();
    for (int round = 0; round < 10; round++)
        use_everything_once();
    CHECK_EQ(entries_in("/proc/self/fd"), descriptors);
    CHECK_EQ(shared_mappings(), mappings);
    /* A thread stays listed for a moment after it is joined. */
    for (int look = 0; entries_in("/proc/self/task") > threads; look++, usleep(1000))
        CHECK(look < 5000);
}

int main(void)
{
    CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){FILE_LIMIT, FILE_LIMIT}) == 0);
    start();
    return_errors();
    RUN(offsets_are_reused_and_never_shared);
    RUN(a_window_that_is_refused_takes_nothing);
    RUN(many_regions_come_and_go);
    RUN(the_process_keeps_nothing);
    return finish();
}
