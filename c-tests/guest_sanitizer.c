/* ranks: 2 */
/* flags: -fsanitize=address */
/* tags: fastbox own-header native one-host */
/* AddressSanitizer reports a call that uses one byte too many, at any length, and no call that does not. The byte is
   poisoned by hand and does exist, so the job can go on after a report. */
#include "check.h"
#include <sanitizer/asan_interface.h>

enum { MOST = 300000 };

static int reports, count;
static MPI_Win allocated, created;
static MPI_File file;
static MPI_Datatype reversed;
/* Only rank 0's `data` is ever poisoned. */
static double data[MOST + 8], other[2 * MOST], exposed[MOST];

const char *__asan_default_options(void)
{
    return "halt_on_error=0:suppress_equal_pcs=0:symbolize=0:print_legend=0:detect_leaks=0:log_path=report";
}

void __asan_on_error(void) { reports++; }

#define WORLD MPI_COMM_WORLD
#define DATA data, count, MPI_DOUBLE
#define OTHER other, count, MPI_DOUBLE

static void transfer(int from, int count, MPI_Datatype type)
{
    if (world_rank == from)
        MPI_Send(data, count, type, 1 - from, 0, WORLD);
    else
        MPI_Recv(data, count, type, from, 0, WORLD, MPI_STATUS_IGNORE);
}

static void send(void) { transfer(0, count, MPI_DOUBLE); }
static void receive(void) { transfer(1, count, MPI_DOUBLE); }
static void receive_scattered(void) { transfer(1, 1, reversed); }
static void bcast(void) { MPI_Bcast(DATA, 1, WORLD); }
static void allgather(void) { MPI_Allgather(DATA, OTHER, WORLD); }
static void allreduce_from(void) { MPI_Allreduce(data, OTHER, MPI_SUM, WORLD); }
static void allreduce_into(void) { MPI_Allreduce(other, DATA, MPI_SUM, WORLD); }
static void reduce_local(void) { MPI_Reduce_local(other, DATA, MPI_SUM); }
static void pack_from(void) { MPI_Pack(DATA, other, sizeof other, INTS(0), WORLD); }
static void pack_into(void) { MPI_Pack(OTHER, data, sizeof data, INTS(0), WORLD); }
static void unpack_external(void) { MPI_Unpack_external("external32", other, sizeof other, &(MPI_Aint){0}, DATA); }
static void write_file(void) { MPI_File_write_at_all(file, 0, DATA, MPI_STATUS_IGNORE); }
static void read_file(void) { MPI_File_read_at(file, 0, DATA, MPI_STATUS_IGNORE); }

#define ON_WINDOW(name, window, function, ...) \
    static void name(void) \
    { \
        function(DATA, 1 - world_rank, 0, count, MPI_DOUBLE, __VA_ARGS__); \
        MPI_Win_fence(0, window); \
    }
ON_WINDOW(put_allocated, allocated, MPI_Put, allocated)
ON_WINDOW(get_created, created, MPI_Get, created)
ON_WINDOW(accumulate_allocated, allocated, MPI_Accumulate, MPI_SUM, allocated)

static void expose(void)
{
    MPI_Win window;
    MPI_Win_create(data, count * sizeof *data, 1, MPI_INFO_NULL, WORLD, &window);
    MPI_Win_free(&window);
}

static int reports_of(void (*call)(void), int poisoned)
{
    reports = 0;
    if (world_rank == 0)
        ASAN_POISON_MEMORY_REGION(&data[poisoned], sizeof *data);
    call();
    ASAN_UNPOISON_MEMORY_REGION(&data[poisoned], sizeof *data);
    MPI_Barrier(WORLD);
    return reports;
}

/* Counts that promise more than there is, where those bytes are never used. */
static void unused_room(void)
{
    MPI_Send(data, 100, MPI_DOUBLE, MPI_PROC_NULL, 0, WORLD);
    MPI_Sendrecv(other, 1, MPI_DOUBLE, 1 - world_rank, 0, data, 100, MPI_DOUBLE, 1 - world_rank, 0, WORLD,
                 MPI_STATUS_IGNORE);
}

int main(void)
{
    void (*calls[])(void) = {send,           receive,        receive_scattered, bcast,      allgather,
                             allreduce_from, allreduce_into, reduce_local,      pack_from,  pack_into,
                             unpack_external, write_file,    read_file,         put_allocated, get_created,
                             accumulate_allocated, expose};
    const int counts[] = {2, 1000, MOST};
    void *base;
    start();
    MPI_Win_allocate(sizeof exposed, 1, MPI_INFO_NULL, WORLD, &base, &allocated);
    MPI_Win_create(exposed, sizeof exposed, 1, MPI_INFO_NULL, WORLD, &created);
    MPI_Win_fence(0, allocated);
    MPI_Win_fence(0, created);
    file = scratch_file("data", 0);
    for (int size = 0; size < LENGTH(counts); size++) {
        count = counts[size];
        MPI_Type_indexed(2, INTS(1, count - 1), INTS(count - 1, 0), MPI_DOUBLE, &reversed);
        MPI_Type_commit(&reversed);
        for (int call = 0; call < LENGTH(calls); call++) {
            name_case("call %d on %d doubles", call, count);
            CHECK_EQ(reports_of(calls[call], count), 0);
            CHECK_EQ(reports_of(calls[call], count - 1) > 0, world_rank == 0);
        }
        MPI_Type_free(&reversed);
    }
    CHECK_EQ(reports_of(unused_room, 1), 0);
    MPI_File_close(&file);
    MPI_Win_free(&allocated);
    MPI_Win_free(&created);
    return finish();
}
