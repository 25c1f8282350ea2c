/* ranks: 2 */
/* Independent, collective and nonblocking reads that reach or start at the end of the
   file complete, and report only the elements that exist. */
#include "check.h"

enum { STORED = 11, ASKED = 32 };

int main(void)
{
    int rank = start(), data[STORED];
    MPI_File file = scratch_file("io_short_read_at_eof.tmp", MPI_MODE_DELETE_ON_CLOSE);

    for (int i = 0; i < STORED; i++)
        data[i] = 100 + i;
    if (rank == 0)
        MPI_File_write_at(file, 0, data, STORED, MPI_INT, MPI_STATUS_IGNORE);
    publish(file);

    for (int way = 0; way < 3; way++) {
        for (int first = 3 + rank; first <= STORED + rank; first += STORED - 3) {
            int got[ASKED] = {0}, count, available = first < STORED ? STORED - first : 0;
            MPI_Offset offset = first * sizeof(int);
            MPI_Request request;
            MPI_Status status;
            if (way == 0) {
                MPI_File_read_at(file, offset, got, ASKED, MPI_INT, &status);
            } else if (way == 1) {
                MPI_File_read_at_all(file, offset, got, ASKED, MPI_INT, &status);
            } else {
                MPI_File_iread_at(file, offset, got, ASKED, MPI_INT, &request);
                MPI_Wait(&request, &status);
            }
            MPI_Get_count(&status, MPI_INT, &count);
            CHECK(count == available);
            for (int i = 0; i < available; i++)
                CHECK(got[i] == 100 + first + i);
        }
    }
    MPI_File_close(&file);
    return finish();
}
