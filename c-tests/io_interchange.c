/* ranks: 3 */
/* Writes a native and an external32 file, then reads them. With the argument "write" or "read" it does
   only that, so that another MPI can do the rest. */
#include "files.h"

enum { COUNT = 3000 };

static void transfer(const char *representation, int writes)
{
    int size = COUNT * world_size, distribution = MPI_DISTRIBUTE_CYCLIC, block = 5;
    double values[COUNT] = {0};
    MPI_Datatype share;
    MPI_File file =
        writes ? scratch_file(representation, 0) : open_file(MPI_COMM_WORLD, representation, MPI_MODE_RDONLY);
    MPI_Type_create_darray(world_size, world_rank, 1, &size, &distribution, &block, &world_size, MPI_ORDER_C,
                           MPI_DOUBLE, &share);
    MPI_File_set_view(file, 24, MPI_DOUBLE, committed(share), representation, MPI_INFO_NULL);
    for (int i = 0; writes && i < COUNT; i++)
        values[i] = i * 0.25 - world_rank;
    if (writes)
        MPI_File_write_all(file, values, COUNT, MPI_DOUBLE, MPI_STATUS_IGNORE);
    else
        MPI_File_read_all(file, values, COUNT, MPI_DOUBLE, MPI_STATUS_IGNORE);
    for (int i = 0; i < COUNT; i++)
        CHECK(values[i] == i * 0.25 - world_rank);
    MPI_Type_free(&share);
    MPI_File_close(&file);
    MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    start();
    for (int writes = 1; writes >= 0; writes--) {
        if (argc > 1 && strcmp(argv[1], writes ? "write" : "read") != 0)
            continue;
        transfer("native", writes);
        transfer("external32", writes);
    }
    return finish();
}
