/* ranks: 2 */
/* MPI_BOTTOM with absolute-address types works in MPI_Pack and as both buffers of
   MPI_Ialltoallw, where it must not be mistaken for an in-place call. */
#include "check.h"

static MPI_Datatype int_at(int *where)
{
    MPI_Aint address;
    MPI_Datatype type;
    MPI_Get_address(where, &address);
    MPI_Type_create_hindexed_block(1, 1, &address, MPI_INT, &type);
    MPI_Type_commit(&type);
    return type;
}

int main(void)
{
    int rank = start(), ones[] = {1, 1}, zeros[] = {0, 0}, length = 0, position = 0;
    int out[] = {10 * rank + 1, 10 * rank + 2}, in[] = {-1, -1};
    MPI_Datatype sends[] = {int_at(&out[0]), int_at(&out[1])};
    MPI_Datatype receives[] = {int_at(&in[0]), int_at(&in[1])};
    MPI_Request request;
    char packed[64];

    MPI_Pack(MPI_BOTTOM, 1, sends[1], packed, sizeof packed, &length, MPI_COMM_WORLD);
    MPI_Unpack(packed, length, &position, MPI_BOTTOM, 1, receives[0], MPI_COMM_WORLD);
    CHECK(in[0] == out[1] && in[1] == -1 && position == length);

    in[0] = -1;
    MPI_Ialltoallw(MPI_BOTTOM, ones, zeros, sends, MPI_BOTTOM, ones, zeros, receives,
                   MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int peer = 0; peer < 2; peer++) {
        CHECK(in[peer] == 10 * peer + rank + 1);
        MPI_Type_free(&sends[peer]);
        MPI_Type_free(&receives[peer]);
    }
    return finish();
}
