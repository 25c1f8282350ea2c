/* Prints a line for each collective: its name, and the steps and cross-socket cache lines of one call on the node
   that FASTBOX_TOPOLOGY describes. See ./scale-nodes. */
#include "counted.h"

/* Short calls are averaged over enough for every cell to be reused, which has a cost of its own. */
enum { MEDIUM = 1 << 10, LONG = 64 << 10, SHORT_CALLS = 64, LONG_CALLS = 8 };

static double data[LONG];
static int count, root;
static MPI_Comm comm;

static void barrier(void) { MPI_Barrier(comm); }
static void bcast(void) { MPI_Bcast(data, count, MPI_DOUBLE, root, comm); }
static void allreduce(void) { MPI_Allreduce(MPI_IN_PLACE, data, count, MPI_DOUBLE, MPI_SUM, comm); }

static void report(const char *name, const char *detail, void (*body)(void))
{
    int calls = count == LONG ? LONG_CALLS : SHORT_CALLS;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    give_a_segment(comm);
    Counted all = counted(body, calls);
    MPI_Comm_free(&comm);
    /* Every call has the same steps, unless some went by messages and were not counted. */
    CHECK(all.steps > 0 && all.steps % calls == 0);
    if (world_rank == 0)
        printf("%s%s\t%llu\t%.0f\n", name, detail, all.steps / calls, (double)all.lines / calls);
}

int main(void)
{
    const char *sizes[] = {", 8 bytes", ", 8 KiB", ", 512 KiB"};
    const char *bcasts[] = {"Bcast from the first rank", "Bcast from the middle", "Bcast from the last"};
    start();
    report("Barrier", "", barrier);
    for (int size = 0; size < LENGTH(sizes); size++) {
        count = INTS(1, MEDIUM, LONG)[size];
        for (int i = 0; i < LENGTH(bcasts); i++) {
            root = INTS(0, world_size / 2, world_size - 1)[i];
            report(bcasts[i], sizes[size], bcast);
        }
        report("Allreduce", sizes[size], allreduce);
    }
    return MPI_Finalize();
}
