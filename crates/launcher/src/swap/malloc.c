/* Hands a program's large blocks to the shared heap, and all others to the allocator that it would have used.
 *
 * mpiexec --shared-malloc names this in LD_PRELOAD. It only passes calls on until MPI starts and installs its hooks.
 * C++'s new and Fortran's allocate call these functions too. */
#define _GNU_SOURCE
#include <errno.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "next.h"

/* A shared block starts on a page, so that free can tell nearly all others by their address. From LARGE bytes on,
   that wastes no more than the heap's own rounding. */
enum { PAGE = 4096, LARGE = 4 * PAGE };

/* Hooks, in the engine's sys/malloc.rs. */
struct hooks {
    void *(*allocate)(size_t bytes, size_t alignment, bool zeroed);
    size_t (*usable_size)(void *block);
    bool (*free)(void *block);
};

static const struct hooks *_Atomic hooks;

void fastbox_install_malloc_hooks(const struct hooks *installed)
{
    hooks = installed;
}

static void *shared(size_t bytes, size_t alignment, bool zeroed)
{
    if (bytes < LARGE || !hooks || alignment == 0 || (alignment & (alignment - 1)))
        return NULL;
    int saved = errno;
    void *block = hooks->allocate(bytes, alignment > PAGE ? alignment : PAGE, zeroed);
    errno = saved;
    return block;
}

static bool may_be_shared(void *block)
{
    return (uintptr_t)block % PAGE == 0 && block && hooks;
}

static size_t shared_size(void *block)
{
    return may_be_shared(block) ? hooks->usable_size(block) : 0;
}

void *malloc(size_t bytes)
{
    return shared(bytes, 1, false) ?: NEXT(malloc)(bytes);
}

void *calloc(size_t count, size_t size)
{
    size_t bytes;
    if (finding || __builtin_mul_overflow(count, size, &bytes))
        return errno = ENOMEM, NULL;
    return shared(bytes, 1, true) ?: NEXT(calloc)(count, size);
}

void *memalign(size_t alignment, size_t bytes)
{
    return shared(bytes, alignment, false) ?: NEXT(memalign)(alignment, bytes);
}

void *aligned_alloc(size_t alignment, size_t bytes)
{
    return shared(bytes, alignment, false) ?: NEXT(aligned_alloc)(alignment, bytes);
}

int posix_memalign(void **result, size_t alignment, size_t bytes)
{
    void *block = alignment < sizeof(void *) ? NULL : shared(bytes, alignment, false);
    if (!block)
        return NEXT(posix_memalign)(result, alignment, bytes);
    *result = block;
    return 0;
}

void free(void *block)
{
    if (may_be_shared(block)) {
        int saved = errno;
        bool freed = hooks->free(block);
        errno = saved;
        if (freed)
            return;
    }
    if (block)
        NEXT(free)(block);
}

size_t malloc_usable_size(void *block)
{
    return shared_size(block) ?: NEXT(malloc_usable_size)(block);
}

void *realloc(void *old, size_t bytes)
{
    size_t had = shared_size(old);
    void *block;
    if (!had) {
        if (!(block = shared(bytes, 1, false)))
            return NEXT(realloc)(old, bytes);
        had = NEXT(malloc_usable_size)(old);
    } else if (bytes == 0) {
        return free(old), NULL;
    } else if (bytes <= had && bytes >= had / 2) {
        return old;
    } else if (!(block = malloc(bytes))) {
        return NULL;
    }
    if (old)
        memcpy(block, old, had < bytes ? had : bytes);
    free(old);
    return block;
}
