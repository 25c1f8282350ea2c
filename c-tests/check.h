/* What every C test shares: checks that end the job, start and finish, and a few helpers.
   A test passes when its ranks exit with 0 and print one "ok" between them. */
#ifndef CHECK_H
#define CHECK_H
#include <mpi.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The tests also compile with the headers of older MPIs, which lack the newer calls. */
#define MPI_AT_LEAST(major, minor) (MPI_VERSION * 100 + MPI_SUBVERSION >= (major)*100 + (minor))

/* A test with "variant: -DLARGE_COUNT" is built a second time, in which SIZED(MPI_Send) is MPI_Send_c. */
#if defined LARGE_COUNT && MPI_AT_LEAST(4, 0)
#define USES_LARGE_COUNT 1
#define SIZED(function) function##_c
typedef MPI_Count Count;
typedef MPI_Aint Displacement;
typedef MPI_Count ByteCount;
#else
#define USES_LARGE_COUNT 0
#define SIZED(function) function
typedef int Count;
typedef int Displacement;
typedef MPI_Aint ByteCount;
#endif

#define LENGTH(array) ((int)(sizeof(array) / sizeof *(array)))
#define INTS(...) ((int[]){__VA_ARGS__})
#define UNUSED __attribute__((unused))

static int world_rank, world_size;
static __thread char current_case[256];

/* Names the case that a table-driven test is on, for the message of a failed check. */
__attribute__((format(printf, 1, 2))) static inline void name_case(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(current_case, sizeof current_case, format, arguments);
    va_end(arguments);
}

#define FAIL(...) fail_at(__FILE__, __LINE__, __func__, __VA_ARGS__)
__attribute__((format(printf, 4, 5), noreturn)) static inline void
fail_at(const char *file, int line, const char *function, const char *format, ...)
{
    char message[1024];
    int started, ended;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    fprintf(stderr, "%s:%d: %s, rank %d: %s%s%s\n", file, line, function, world_rank, message,
            *current_case ? "; case: " : "", current_case);
    MPI_Initialized(&started);
    MPI_Finalized(&ended);
    if (started && !ended)
        MPI_Abort(MPI_COMM_WORLD, 1);
    exit(1);
}

#define CHECK(condition) ((condition) ? (void)0 : FAIL("failed: %s", #condition))

/* Compares two integers, and shows both if they differ. */
#define CHECK_EQ(actual, expected) \
    do { \
        long long actual_ = (actual), expected_ = (expected); \
        if (actual_ != expected_) \
            FAIL("%s is %lld, not %lld", #actual, actual_, expected_); \
    } while (0)

#define CHECK_TEXT(actual, expected) \
    do { \
        const char *actual_ = (actual), *expected_ = (expected); \
        if (strcmp(actual_, expected_) != 0) \
            FAIL("%s is \"%s\", not \"%s\"", #actual, actual_, expected_); \
    } while (0)

/* Compares an array of integers with the values that follow. */
#define CHECK_ARRAY(array, ...) \
    do { \
        const long long values_[] = {__VA_ARGS__}; \
        for (int i_ = 0; i_ < LENGTH(values_); i_++) \
            if ((array)[i_] != values_[i_]) \
                FAIL("%s[%d] is %lld, not %lld", #array, i_, (long long)(array)[i_], values_[i_]); \
    } while (0)

static inline int class_of(int code)
{
    int class = MPI_SUCCESS;
    if (code != MPI_SUCCESS)
        MPI_Error_class(code, &class);
    return class;
}

/* The call returns an error of this class. Its object needs MPI_ERRORS_RETURN. */
#define CHECK_ERROR(call, class) \
    do { \
        int class_ = class_of(call); \
        if (class_ != (class)) \
            FAIL("%s gives class %d, not %s (%d)", #call, class_, #class, class); \
    } while (0)

/* Initialises MPI unless the test has, sets world_rank and world_size, and returns the rank. */
static inline int start(void)
{
    int ready;
    MPI_Initialized(&ready);
    if (!ready)
        MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world_size);
    return world_rank;
}

/* Runs one test function. The barrier keeps its messages away from the wildcards of the next. */
#define RUN(test) (test(), current_case[0] = '\0', (void)MPI_Barrier(MPI_COMM_WORLD))

/* Prints "ok" on rank 0 once every rank has passed its checks. */
static inline int finish(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    if (world_rank == 0)
        puts("ok");
    return 0;
}

static inline void return_errors(void)
{
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
}

static inline int rank_in(MPI_Comm comm)
{
    int rank;
    MPI_Comm_rank(comm, &rank);
    return rank;
}

static inline int size_of(MPI_Comm comm)
{
    int size;
    MPI_Comm_size(comm, &size);
    return size;
}

/* This rank's neighbours in a ring of all ranks. */
static inline int next_rank(void) { return (world_rank + 1) % world_size; }
static inline int previous_rank(void) { return (world_rank + world_size - 1) % world_size; }

static inline MPI_Datatype committed(MPI_Datatype type)
{
    MPI_Type_commit(&type);
    return type;
}

static inline int count_in(const MPI_Status *status, MPI_Datatype type)
{
    Count count;
    SIZED(MPI_Get_count)(status, type, &count);
    return (int)count;
}

/* Zeroed memory, never null. */
static inline void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count + 1, size);
    CHECK(memory != NULL);
    return memory;
}

/* A repeatable pseudo-random number below `bound`. */
static inline int random_below(uint64_t *state, int bound)
{
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return (int)((*state >> 33) % (uint64_t)bound);
}

/* Collectively opens an empty file in the working directory. */
static inline MPI_File scratch_file(const char *name, int extra_mode)
{
    MPI_File file;
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    MPI_File_open(MPI_COMM_WORLD, name, MPI_MODE_CREATE | MPI_MODE_RDWR | extra_mode, MPI_INFO_NULL, &file);
    MPI_File_set_size(file, 0);
    MPI_Barrier(MPI_COMM_WORLD);
    return file;
}

/* Makes every rank's writes visible to every other rank. */
static inline void publish(MPI_File file)
{
    MPI_File_sync(file);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_File_sync(file);
}
#endif
