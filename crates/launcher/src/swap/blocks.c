/* Records the blocks that malloc gives out, so that the checks can tell a buffer that is too short or freed.
 *
 * mpiexec --check=buffers names this in LD_PRELOAD. Every call goes on to the allocator that the program would have
 * used. C++'s new and Fortran's allocate call these functions too. */
#define _GNU_SOURCE
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "next.h"

/* Block and FreeHook, in the engine's sys/blocks.rs. */
struct block {
    uintptr_t start;
    size_t bytes;
    bool is_freed;
};
typedef void free_hook(uintptr_t start, size_t bytes, uintptr_t return_address);

/* Of a splay tree, which keeps the blocks in use near its root. No two overlap. */
struct node {
    struct block block;
    bool is_watched;
    struct node *child[2];
};

/* The first block that lies this close below the break is in the main heap. */
enum { NODES_AT_A_TIME = 4096, FIRST_HEAP = 256 << 10 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct node *root, *spare;
static free_hook *_Atomic hook;
/* Where the C library's main heap begins. Only there is freed memory sure not to come back through mmap. */
static uintptr_t heap_start = UINTPTR_MAX;

/* The parent's id, in a thread that is forking. The mutex is not held across a fork, since other fork handlers allocate
   and take their own locks. So a child may find it taken, by a thread that is gone, and starts afresh. */
static _Thread_local pid_t forking_from __attribute__((tls_model("initial-exec")));

static void before_fork(void)
{
    forking_from = getpid();
}

static void after_fork(void)
{
    if (forking_from && forking_from != getpid()) {
        mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
        root = spare = NULL;
        hook = NULL;
    }
    forking_from = 0;
}

static void lock(void)
{
    if (forking_from && forking_from != getpid())
        after_fork();
    pthread_mutex_lock(&mutex);
}

static void unlock(void)
{
    pthread_mutex_unlock(&mutex);
}

__attribute__((constructor)) static void start(void)
{
    pthread_atfork(before_fork, after_fork, after_fork);
}

/* -1 if the node shares a byte with the range, and otherwise the side of it on which the range lies. */
static int side_of(const struct node *node, uintptr_t first, uintptr_t last)
{
    if (last < node->block.start)
        return 0;
    return first >= node->block.start + node->block.bytes ? 1 : -1;
}

/* Brings a node that shares a byte with the range, or else a neighbour of the range, to the top. */
static struct node *splay(struct node *top, uintptr_t first, uintptr_t last)
{
    struct node *outer[2] = {NULL, NULL}, **end[2] = {&outer[0], &outer[1]};
    for (int side; (side = side_of(top, first, last)) >= 0 && top->child[side];) {
        struct node *below = top->child[side];
        if (side_of(below, first, last) == side) {
            top->child[side] = below->child[!side];
            below->child[!side] = top;
            top = below;
            if (!top->child[side])
                break;
        }
        *end[!side] = top;
        end[!side] = &top->child[side];
        top = top->child[side];
    }
    for (int side = 0; side < 2; side++) {
        *end[side] = top->child[side];
        top->child[side] = outer[side];
    }
    return top;
}

/* Whether the root now shares a byte with the range. */
static bool reach(uintptr_t first, uintptr_t last)
{
    return root && side_of(root = splay(root, first, last), first, last) < 0;
}

static void remove_root(void)
{
    struct node *old = root;
    root = old->child[1];
    if (old->child[0]) {
        root = splay(old->child[0], UINTPTR_MAX, UINTPTR_MAX);
        root->child[1] = old->child[1];
    }
    old->child[0] = spare;
    spare = old;
}

static struct node *new_node(void)
{
    if (!spare) {
        struct node *more = mmap(NULL, NODES_AT_A_TIME * sizeof *more, PROT_READ | PROT_WRITE,
                                 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (more == MAP_FAILED)
            return NULL;
        for (int i = 1; i < NODES_AT_A_TIME; i++)
            more[i - 1].child[0] = &more[i];
        spare = more;
    }
    struct node *node = spare;
    spare = node->child[0];
    return node;
}

static void *record(void *memory, size_t bytes)
{
    if (!memory)
        return NULL;
    int saved = errno;
    uintptr_t first = (uintptr_t)memory, last = first + (bytes ? bytes - 1 : 0);
    struct node fresh = {.block = {first, bytes, false}}, *node;
    lock();
    if (heap_start == UINTPTR_MAX && (uintptr_t)sbrk(0) - first < FIRST_HEAP)
        heap_start = first;
    while (reach(first, last))
        remove_root();
    if (bytes && (node = new_node())) {
        if (root) {
            int side = side_of(root, first, last);
            fresh.child[side] = root->child[side];
            fresh.child[!side] = root;
            root->child[side] = NULL;
        }
        *node = fresh;
        root = node;
    }
    unlock();
    errno = saved;
    return memory;
}

/* Comes before the allocator has the block back, when no other thread can get it. Returns the record as it was. */
static struct node retire(void *memory)
{
    uintptr_t start = (uintptr_t)memory;
    struct node old = {0};
    lock();
    if (reach(start, start) && root->block.start == start) {
        old = *root;
        root->block.is_freed = true;
        root->is_watched = false;
        if (start < heap_start || start >= (uintptr_t)sbrk(0))
            remove_root();
    }
    unlock();
    return old;
}

static void tell(const struct node *old, void *return_address)
{
    if (old->is_watched && hook) {
        int saved = errno;
        hook(old->block.start, old->block.bytes, (uintptr_t)return_address);
        errno = saved;
    }
}

static bool find(uintptr_t address, struct block *block)
{
    lock();
    bool found = reach(address, address);
    if (found)
        *block = root->block;
    unlock();
    /* The heap may have shrunk since. */
    return found && !(block->is_freed && address >= (uintptr_t)sbrk(0));
}

static void watch(uintptr_t address)
{
    lock();
    if (reach(address, address))
        root->is_watched = true;
    unlock();
}

static void set_hook(free_hook *new_hook)
{
    hook = new_hook;
}

/* Recorder, in the engine's sys/blocks.rs. */
const struct {
    bool (*find)(uintptr_t, struct block *);
    void (*watch)(uintptr_t);
    void (*set_hook)(free_hook *);
} fastbox_block_recorder = {find, watch, set_hook};

void *malloc(size_t bytes)
{
    return record(NEXT(malloc)(bytes), bytes);
}

void *calloc(size_t count, size_t size)
{
    if (finding)
        return errno = ENOMEM, NULL;
    return record(NEXT(calloc)(count, size), count * size);
}

void *memalign(size_t alignment, size_t bytes)
{
    return record(NEXT(memalign)(alignment, bytes), bytes);
}

void *aligned_alloc(size_t alignment, size_t bytes)
{
    return record(NEXT(aligned_alloc)(alignment, bytes), bytes);
}

void *valloc(size_t bytes)
{
    return record(NEXT(valloc)(bytes), bytes);
}

void *pvalloc(size_t bytes)
{
    size_t page = (size_t)getpagesize();
    return record(NEXT(pvalloc)(bytes), (bytes + page - 1) / page * page);
}

int posix_memalign(void **result, size_t alignment, size_t bytes)
{
    int error = NEXT(posix_memalign)(result, alignment, bytes);
    if (!error)
        record(*result, bytes);
    return error;
}

/* A program that asks may use all of it. */
size_t malloc_usable_size(void *memory)
{
    size_t bytes = NEXT(malloc_usable_size)(memory);
    record(memory, bytes);
    return bytes;
}

void free(void *memory)
{
    if (memory) {
        struct node old = retire(memory);
        tell(&old, __builtin_return_address(0));
        NEXT(free)(memory);
    }
}

void *realloc(void *memory, size_t bytes)
{
    struct node old = memory ? retire(memory) : (struct node){0};
    void *moved = NEXT(realloc)(memory, bytes);
    if (!moved && bytes)
        return record(memory, old.block.bytes), NULL;
    /* Whether it moves is luck, so a block in use must not be passed at all. */
    tell(&old, __builtin_return_address(0));
    return record(moved, bytes);
}
