/* Stands in a wheel for a link to mpiexec, which takes its role from the name that it is run under. */
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    static const char target[] = "mpiexec";
    char path[PATH_MAX + sizeof target] = "";
    char *slash = readlink("/proc/self/exe", path, PATH_MAX) > 0 ? strrchr(path, '/') : NULL;

    (void)argc;
    if (slash) {
        strcpy(slash + 1, target);
        execv(path, argv);
    }
    perror(slash ? path : "/proc/self/exe");
    return 127;
}
