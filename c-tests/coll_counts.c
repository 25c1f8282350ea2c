/* ranks: 12 */
/* tags: fastbox own-header one-host */
/* On a described node of two sockets, the counts of short collectives are those of a tree of two levels, drawn on
   paper: rank 0 above ranks 1 to 6, and rank 6 above ranks 7 to 11. */
#include "counted.h"

static int root;
static char data[10 * 64];

static void barrier(void) { MPI_Barrier(MPI_COMM_WORLD); }
static void bcast(void) { MPI_Bcast(data, sizeof data, MPI_BYTE, root, MPI_COMM_WORLD); }

static void check_counts(void (*body)(void), int steps, int lines)
{
    Counted all = counted(body, 2);
    CHECK_EQ(all.steps, 2 * steps);
    CHECK_EQ(all.lines, 2 * lines);
}

int main(void)
{
    setenv("FASTBOX_TOPOLOGY", "sockets:2,cores:6", 1);
    start();
    give_a_segment(MPI_COMM_WORLD);
    check_counts(barrier, 4, 2);
    check_counts(bcast, 2, 1 + 10);
    root = 11;
    check_counts(bcast, 3, 1 + 10);
    return finish();
}
