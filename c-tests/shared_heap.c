/* ranks: 2 */
/* repeat: FASTBOX_SHARED_MALLOC=1 */
/* repeat: FASTBOX_SHARED_HEAP=0 */
/* flags: -pthread -fno-builtin */
/* tags: fastbox native one-host */
/* Memory of the shared heap acts as private memory does, and is given back. With FASTBOX_SHARED_MALLOC, the blocks
   come from malloc. */
#define _GNU_SOURCE
#include "check.h"
#include <malloc.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { KIB = 1 << 10, MIB = 1 << 20 };
static int by_malloc, sharing;

static char *take(size_t bytes)
{
    char *block = by_malloc ? malloc(bytes) : NULL;
    if (!by_malloc)
        MPI_Alloc_mem(bytes, MPI_INFO_NULL, &block);
    CHECK(block != NULL);
    return block;
}

static void give(void *block) { by_malloc ? free(block) : (void)MPI_Free_mem(block); }

static int is_shared(const void *address)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    unsigned long first, end;
    char flags[5];
    int shared = 0;
    while (fscanf(maps, "%lx-%lx %4s%*[^\n]", &first, &end, flags) == 3)
        shared |= first <= (uintptr_t)address && (uintptr_t)address < end && flags[3] == 's';
    fclose(maps);
    return shared;
}

static int holds(const char *block, size_t bytes, char value)
{
    return bytes == 0 || (block[0] == value && !memcmp(block, block + 1, bytes - 1));
}

/* Allocates and frees at random. No block may overlap another, or lose its contents. */
static void *churn(void *seed)
{
    struct {
        char *start;
        size_t bytes;
    } blocks[64] = {0};
    uint64_t state = (uintptr_t)seed;
    for (int step = 0; step < 2000 + LENGTH(blocks); step++) {
        int at = step < 2000 ? random_below(&state, LENGTH(blocks)) : step - 2000;
        CHECK(holds(blocks[at].start, blocks[at].bytes, at));
        give(blocks[at].start);
        if (step < 2000) {
            blocks[at].bytes = 1 + random_below(&state, 1 << random_below(&state, 20));
            blocks[at].start = memset(take(blocks[at].bytes), at, blocks[at].bytes);
        }
    }
    return NULL;
}

static void threads_get_separate_blocks(void)
{
    pthread_t other;
    CHECK_EQ(pthread_create(&other, NULL, churn, (void *)1), 0);
    churn((void *)2);
    pthread_join(other, NULL);
}

static void blocks_are_aligned_as_asked(void)
{
    for (size_t alignment = 64; alignment <= 4 * MIB; alignment *= 4) {
        char text[32];
        void *block;
        MPI_Info info;
        snprintf(text, sizeof text, "%zu", alignment);
        MPI_Info_create(&info);
        MPI_Info_set(info, "mpi_minimum_memory_alignment", text);
        if (by_malloc)
            CHECK_EQ(posix_memalign(&block, alignment, 100001), 0);
        else
            MPI_Alloc_mem(100001, info, &block);
        CHECK_EQ((uintptr_t)block % alignment, 0);
        CHECK_EQ(is_shared(block), sharing && alignment < 4 * MIB);
        give(block);
        MPI_Info_free(&info);
    }
}

static void a_child_has_a_copy_of_its_own(void)
{
    char *block = take(8 * MIB), *untouched = block + 4 * MIB, *small = take(24), byte;
    int written[2], status;
    memset(block, 1, MIB), memset(block + 7 * MIB, 1, MIB), memset(small, 1, 24);
    CHECK_EQ(is_shared(block), sharing);
    CHECK_EQ(is_shared(small), sharing && !by_malloc);
    CHECK_EQ(pipe(written), 0);
    pid_t child = fork();
    if (child == 0) {
        int good = read(written[0], &byte, 1) == 1 && holds(block, MIB, 1) && holds(block + 7 * MIB, MIB, 1) &&
                   holds(small, 24, 1) && *untouched != 2 && !is_shared(block);
        memset(block, 3, 8 * MIB), memset(small, 3, 24);
        give(block), give(small);
        block = memset(take(8 * MIB), 3, 8 * MIB);
        _exit(!good || is_shared(block));
    }
    memset(block, 2, 8 * MIB), memset(small, 2, 24);
    CHECK_EQ(write(written[1], "", 1), 1);
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    CHECK(holds(block, 8 * MIB, 2) && holds(small, 24, 2));
    CHECK_EQ(is_shared(block), sharing);
    CHECK_EQ(system("! ls -l /proc/self/fd | grep -q memfd"), 0);
    give(block), give(small);
}

static struct stat shared_file(void)
{
    for (int descriptor = 0; descriptor < 1024; descriptor++) {
        char link[64], name[64] = "";
        struct stat status;
        snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
        if (readlink(link, name, sizeof name - 1) > 0 && strstr(name, "memfd:fastbox") && !stat(link, &status))
            return status;
    }
    FAIL("the host's shared file is not open");
}

static void memory_and_offsets_come_back(void)
{
    struct stat before = shared_file();
    for (int round = 0; round < 200; round++) {
        char *block = take(40 * MIB + round * 4 * KIB);
        memset(block, 1, round == 199 ? 40 * MIB : KIB);
        give(block);
        /* A rank that ran ahead would find its last hole too small, and the other's block still in the way. */
        MPI_Barrier(MPI_COMM_WORLD);
    }
    CHECK(shared_file().st_size <= before.st_size + world_size * 50LL * MIB);
    CHECK(shared_file().st_blocks * 512 <= before.st_blocks * 512 + world_size * 41LL * MIB / 2);
}

static void calloc_and_realloc_keep_their_promises(void)
{
    volatile size_t huge = SIZE_MAX - MIB;
    free(memset(malloc(MIB), 1, MIB));
    char *block = calloc(KIB, KIB);
    CHECK(holds(block, MIB, 0) && is_shared(block) && malloc_usable_size(block) >= MIB);
    CHECK(calloc(huge, 4) == NULL && malloc(huge) == NULL);
    free(block);
    size_t sizes[] = {10, 100 * KIB, 101 * KIB, 3 * MIB, 50 * KIB, 100, MIB}, kept = 0;
    block = NULL;
    for (int i = 0; i < LENGTH(sizes); kept = sizes[i++]) {
        block = realloc(block, sizes[i]);
        CHECK(holds(block, kept < sizes[i] ? kept : sizes[i], i));
        CHECK_EQ(is_shared(block), sizes[i] > KIB);
        memset(block, i + 1, sizes[i]);
    }
    free(block);
}

static void a_file_size_limit_makes_blocks_private(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    limit.rlim_cur = MIB;
    CHECK_EQ(setrlimit(RLIMIT_FSIZE, &limit), 0);
    char *block = take(64 * MIB);
    block[64 * MIB - 1] = 1;
    CHECK(!is_shared(block));
    give(block);
}

int main(void)
{
    int level;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
    start();
    by_malloc = getenv("FASTBOX_SHARED_MALLOC") != NULL;
    sharing = getenv("FASTBOX_SHARED_HEAP") == NULL;
    RUN(threads_get_separate_blocks);
    RUN(blocks_are_aligned_as_asked);
    RUN(a_child_has_a_copy_of_its_own);
    RUN(memory_and_offsets_come_back);
    if (by_malloc)
        RUN(calloc_and_realloc_keep_their_promises);
    RUN(a_file_size_limit_makes_blocks_private);
    return finish();
}
