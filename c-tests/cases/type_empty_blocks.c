/* ranks: 1 */
/* Zero-length blocks add nothing to a type's size or bounds, and a type with no entries
   has lower bound 0 and extent 0. */
#include "check.h"

static void check_shape(MPI_Datatype type, int size_ints, int lb_ints, int extent_ints)
{
    const MPI_Aint word = sizeof(int);
    MPI_Aint lb, extent;
    int size;
    MPI_Type_size(type, &size);
    MPI_Type_get_extent(type, &lb, &extent);
    CHECK(size == size_ints * word);
    CHECK(lb == lb_ints * word && extent == extent_ints * word);
}

int main(void)
{
    int lengths[] = {0, 2, 0, 1, 0}, offsets[] = {-40, 1, 3, 4, 90};
    int source[] = {0, 1, 2, 3, 4, 5, 6, 7, 8}, want[] = {1, 2, 4, 5, 6, 8}, got[6] = {0};
    MPI_Datatype empty[3], holes;
    start();

    MPI_Type_indexed(1, lengths, offsets, MPI_INT, &empty[0]);
    MPI_Type_contiguous(0, MPI_INT, &empty[1]);
    MPI_Type_create_hindexed(0, NULL, NULL, MPI_INT, &empty[2]);
    for (int i = 0; i < 3; i++) {
        check_shape(empty[i], 0, 0, 0);
        MPI_Type_free(&empty[i]);
    }

    MPI_Type_indexed(5, lengths, offsets, MPI_INT, &holes);
    MPI_Type_commit(&holes);
    check_shape(holes, 3, 1, 4);
    MPI_Sendrecv(source, 2, holes, 0, 0, got, 6, MPI_INT, 0, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    CHECK(memcmp(got, want, sizeof want) == 0);
    MPI_Type_free(&holes);
    return finish();
}
