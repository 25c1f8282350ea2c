/* ranks: 1 2 */
/* tags: fastbox */
/* Start and finish are reported truly, and the version, host, clock and memory calls work. */
#include "check.h"
#include <unistd.h>

static void check_phase(int initialized, int finalized)
{
    int flags[2];
    MPI_Initialized(&flags[0]);
    MPI_Finalized(&flags[1]);
    CHECK_ARRAY(flags, initialized, finalized);
}

static void the_library_names_itself(void)
{
    char text[MPI_MAX_LIBRARY_VERSION_STRING];
    int length, version, subversion;
    MPI_Get_version(&version, &subversion);
    CHECK(version * 100 + subversion >= MPI_VERSION * 100 + MPI_SUBVERSION);
    MPI_Get_library_version(text, &length);
    CHECK(strncmp(text, "Fastbox MPI", 11) == 0);
    CHECK_EQ(length, strlen(text));
}

static void the_thread_level_is_the_one_asked_for(int provided)
{
    int level, is_main;
    MPI_Query_thread(&level);
    MPI_Is_thread_main(&is_main);
    CHECK(provided == MPI_THREAD_SERIALIZED && level == provided && is_main);
}

static void the_processor_is_the_host(void)
{
    char name[MPI_MAX_PROCESSOR_NAME], host[256];
    int length;
    MPI_Get_processor_name(name, &length);
    CHECK(gethostname(host, sizeof host) == 0);
    CHECK_TEXT(name, host);
    CHECK_EQ(length, strlen(name));
}

static void the_clock_counts_seconds(void)
{
    double before = MPI_Wtime(), elapsed;
    usleep(20000);
    elapsed = MPI_Wtime() - before;
    CHECK(elapsed >= 0.019 && elapsed < 19);
    CHECK(MPI_Wtick() > 0 && MPI_Wtick() <= 0.01);
}

static void allocated_memory_is_aligned_and_usable(void)
{
    char *memory;
    MPI_Info info;
    MPI_Alloc_mem(0, MPI_INFO_NULL, &memory);
    MPI_Free_mem(memory);
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_minimum_memory_alignment", "4096");
    MPI_Alloc_mem(100000, info, &memory);
    CHECK_EQ((uintptr_t)memory % 4096, 0);
    memset(memory, world_rank + 1, 100000);
    MPI_Bcast(memory, 100000, MPI_BYTE, 0, MPI_COMM_WORLD);
    CHECK_EQ(memory[99999], 1);
    MPI_Free_mem(memory);
    MPI_Info_free(&info);
}

int main(int argc, char **argv)
{
    int provided;
    check_phase(0, 0);
    the_library_names_itself();
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &provided);
    check_phase(1, 0);
    start();
    the_thread_level_is_the_one_asked_for(provided);
    RUN(the_processor_is_the_host);
    RUN(the_clock_counts_seconds);
    RUN(allocated_memory_is_aligned_and_usable);
    finish();
    check_phase(1, 1);
    the_library_names_itself();
    return 0;
}
