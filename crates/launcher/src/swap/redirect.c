/* Makes the dynamic loader open Fastbox MPI whenever a program asks for another MPI's library.
 *
 * mpiexec names this in LD_AUDIT (see rtld-audit(7)). Unlike LD_LIBRARY_PATH it beats an RPATH, and unlike
 * LD_PRELOAD it needs no guess at the ABI and loads nothing into programs that use no MPI. It is C with no
 * C library, because an audit module that has one brings a second copy of it into every process. */
#define _GNU_SOURCE
#include <link.h>
#include <stddef.h>

#define STANDARD "libmpi_abi.so.1"
#define OPEN_MPI "libfastbox_openmpi.so"
#define MPICH "libfastbox_mpich.so"

static const struct {
    const char *stem, *suffix, *ours;
    /* MPICH's mpi_f08 lives in this library too, and only the vendor's has it. */
    int holds_f08;
} libraries[] = {
    {"libmpi_abi", ".so", STANDARD, 0},
    {"libfastbox_openmpi", ".so", OPEN_MPI, 0},
    {"libmpi", ".so.40", OPEN_MPI, 0},
    {"libmpi_mpifh", ".so.40", OPEN_MPI, 0},
    {"libmpi_usempi_ignore_tkr", ".so.40", OPEN_MPI, 0},
    {"libfastbox_mpich", ".so", MPICH, 0},
    {"libmpi", ".so.12", MPICH, 0},
    {"libmpich", ".so", MPICH, 0},
    {"libmpifort", ".so.12", MPICH, 1},
    {"libmpichfort", ".so.12", MPICH, 1},
};

/* The install's lib folder. */
static const char *folder;

/* For "libmpi.so", which both vendors use: the library that a clearer name has last chosen. */
#ifndef USUAL
#define USUAL OPEN_MPI
#endif
static const char *usual = USUAL;

/* The rest of text, or NULL if it does not start so. */
static const char *after(const char *text, const char *start)
{
    for (; text && *start; start++)
        text = *text == *start ? text + 1 : NULL;
    return text;
}

__attribute__((constructor)) static void read_environment(int argc, char **argv, char **variables)
{
    (void)argc, (void)argv;
    for (; *variables && !folder; variables++)
        folder = after(*variables, "FASTBOX_LIBRARIES=");
}

/* Also with a longer version, and with the hash that Python wheels put after the stem. */
static int is_named(const char *file, const char *stem, const char *suffix)
{
    const char *rest = after(file, stem);
    if (after(rest, "-"))
        for (rest++; (*rest >= '0' && *rest <= '9') || (*rest >= 'a' && *rest <= 'f');)
            rest++;
    rest = after(rest, suffix);
    return rest && (*rest == '\0' || *rest == '.');
}

static int imports_f08(const struct link_map *object)
{
    ElfW(Addr) names = 0, length = 0;
    for (const ElfW(Dyn) *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_STRTAB)
            names = entry->d_un.d_ptr;
        if (entry->d_tag == DT_STRSZ)
            length = entry->d_un.d_val;
    }
    /* Some architectures leave the table's address unrelocated. */
    if (names < object->l_addr)
        names += object->l_addr;
    for (ElfW(Addr) i = 0; i < length; i++)
        if (after((const char *)(names + i), "_f08"))
            return 1;
    return 0;
}

static const char *replacement(const char *file, const struct link_map *requester)
{
    const char *rest = after(file, "libmpi.so");
    if (rest && *rest == '\0')
        return usual;
    for (size_t i = 0; i < sizeof libraries / sizeof *libraries; i++)
        if (is_named(file, libraries[i].stem, libraries[i].suffix))
            return libraries[i].holds_f08 && imports_f08(requester) ? NULL : (usual = libraries[i].ours);
    return NULL;
}

static char *append(char *end, const char *limit, const char *text)
{
    while (*text && end < limit)
        *end++ = *text++;
    return end;
}

unsigned la_version(unsigned version)
{
    return version < LAV_CURRENT ? version : LAV_CURRENT;
}

/* The loader holds its lock, and copies the result. A cookie starts as its object's link map. */
char *la_objsearch(const char *name, uintptr_t *cookie, unsigned step)
{
    static char path[4096];
    if (step != LA_SER_ORIG || !folder)
        return (char *)name;
    const char *file = name;
    for (const char *place = name; *place; place++)
        if (*place == '/')
            file = place + 1;
    /* A path into our own folders of links has made its choice. */
    if (after(after(name, folder), "/fastbox/"))
        return (char *)name;
    const char *ours = replacement(file, (struct link_map *)*cookie);
    if (!ours)
        return (char *)name;
    const char *limit = path + sizeof path - 1;
    *append(append(append(path, limit, folder), limit, "/"), limit, ours) = '\0';
    return path;
}
