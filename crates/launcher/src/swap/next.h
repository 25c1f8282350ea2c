/* For the libraries that stand in front of malloc: finds the functions that they hide. */
#include <dlfcn.h>
#include <stdbool.h>

/* The definition that this library hides. It is found on first use, which may come before any constructor. */
#define NEXT(name)                                                       \
    ({                                                                   \
        static __typeof__(name) *_Atomic next;                           \
        next ? next : (next = (__typeof__(name) *)find_next(#name));     \
    })

/* Before glibc 2.34 dlsym calls calloc, and copes if that fails. */
static _Thread_local bool finding __attribute__((tls_model("initial-exec")));

static void *find_next(const char *name)
{
    finding = true;
    void *found = dlsym(RTLD_NEXT, name);
    finding = false;
    return found;
}
