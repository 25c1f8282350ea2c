/* Loads Fortran plugins with RTLD_LOCAL, as an interpreter does, and links no MPI itself. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

static int failures;

static void *need(void *pointer)
{
    if (!pointer) {
        fprintf(stderr, "%s\n", dlerror());
        exit(1);
    }
    return pointer;
}

static void *load(const char *file) { return need(dlopen(file, RTLD_NOW | RTLD_LOCAL)); }

static void check(void *plugin, const char *file, const char *when)
{
    int mistakes = ((int (*)(void))need(dlsym(plugin, "mistakes")))();
    if (mistakes)
        fprintf(stderr, "%s, %s: %d mistakes\n", file, when, mistakes);
    failures += mistakes;
}

int main(int argc, char **argv)
{
    void *plugins[argc];
    for (int i = 1; i < argc; i++)
        plugins[i] = load(argv[i]);
    ((int (*)(int *, char ***))need(dlsym(plugins[1], "MPI_Init")))(NULL, NULL);
    int (*finalize)(void) = (int (*)(void))need(dlsym(plugins[1], "MPI_Finalize"));
    for (int i = 1; i < argc; i++)
        check(plugins[i], argv[i], "loaded before MPI_Init");
    for (int i = 1; i < argc; i++)
        dlclose(plugins[i]);
    /* Each is likely to get the addresses of the one before. */
    for (int i = argc - 1; i > 0; i--) {
        void *plugin = load(argv[i]);
        check(plugin, argv[i], "loaded again");
        dlclose(plugin);
    }
    finalize();
    return failures != 0;
}
