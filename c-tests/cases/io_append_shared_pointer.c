/* ranks: 2 */
/* MPI_MODE_APPEND starts both file pointers at the end, every rank may query the shared
   one, and ordered writes follow on from it in rank order. */
#include "check.h"

int main(void)
{
    const char *name = "io_append_shared_pointer.tmp";
    int rank = start();
    char got[10];
    MPI_File file = scratch_file(name, 0);
    MPI_Offset position;

    if (rank == 0)
        MPI_File_write(file, "head:", 5, MPI_CHAR, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    MPI_Barrier(MPI_COMM_WORLD);

    MPI_File_open(MPI_COMM_WORLD, name, MPI_MODE_RDWR | MPI_MODE_APPEND | MPI_MODE_DELETE_ON_CLOSE,
                  MPI_INFO_NULL, &file);
    MPI_File_get_position_shared(file, &position);
    CHECK(position == 5);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_File_write_ordered(file, rank == 0 ? "ab" : "cde", 2 + rank, MPI_CHAR, MPI_STATUS_IGNORE);
    publish(file);

    MPI_File_get_position_shared(file, &position);
    CHECK(position == 10);
    MPI_File_get_position(file, &position);
    CHECK(position == 5);
    MPI_File_read_at(file, 0, got, 10, MPI_CHAR, MPI_STATUS_IGNORE);
    CHECK(memcmp(got, "head:abcde", 10) == 0);
    MPI_File_close(&file);
    return finish();
}
