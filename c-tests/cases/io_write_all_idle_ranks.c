/* ranks: 4 */
/* A collective write completes when some ranks have nothing to write or an empty view,
   and file types that begin with zero-length blocks place every element. */
#include "check.h"

int main(void)
{
    int rank = start(), writes = rank % 2, count, got[12];
    int lengths[] = {0, 0, 2, 0, 1}, offsets[] = {0, 0, 1, 3, rank == 1 ? 9 : 5};
    int out[] = {10 * rank + 1, 10 * rank + 2, 10 * rank + 3};
    int blank[12] = {0}, want[] = {0, 11, 12, 0, 31, 32, 0, 0, 33, 13, 0, 0};
    MPI_File file = scratch_file("io_write_all_idle_ranks.tmp", MPI_MODE_DELETE_ON_CLOSE);
    MPI_Datatype view;
    MPI_Status status;

    MPI_File_write_at_all(file, 0, blank, rank == 0 ? 12 : 0, MPI_INT, MPI_STATUS_IGNORE);
    publish(file);

    /* Rank 0 has an empty view, rank 2 has a real one but writes nothing. */
    MPI_Type_indexed(rank == 0 ? 0 : 5, lengths, offsets, MPI_INT, &view);
    MPI_Type_commit(&view);
    MPI_File_set_view(file, rank == 3 ? 3 * sizeof(int) : 0, MPI_INT, view, "native", MPI_INFO_NULL);
    MPI_File_write_all(file, out, writes ? 3 : 0, MPI_INT, &status);
    MPI_Get_count(&status, MPI_INT, &count);
    CHECK(count == (writes ? 3 : 0));
    publish(file);

    MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
    MPI_File_read_at_all(file, 0, got, 12, MPI_INT, MPI_STATUS_IGNORE);
    CHECK(memcmp(got, want, sizeof want) == 0);
    MPI_Type_free(&view);
    MPI_File_close(&file);
    return finish();
}
