/* ranks: 3 */
/* A non-commutative operation on a type with holes is applied in rank order by in-place
   MPI_Ireduce at every root, MPI_Allreduce and MPI_Reduce_scatter_block. */
#include "check.h"

enum { SHARE = 4000, N = 3 * SHARE };
struct text { int hole, value, scale; };
static struct text data[N];

/* Concatenates decimal digits, so the result spells out the order of application. */
static void concatenate(void *in, void *inout, int *count, MPI_Datatype *type)
{
    struct text *left = in, *right = inout;
    (void)type;
    for (int i = 0; i < *count; i++) {
        right[i].value += left[i].value * right[i].scale;
        right[i].scale *= left[i].scale;
    }
}

static void fill(int rank)
{
    for (int i = 0; i < N; i++)
        data[i] = (struct text){-rank - 1, i % 7 + rank + 1, 10};
}

static void verify(int rank, int first, int count)
{
    for (int i = 0; i < count; i++)
        CHECK(data[i].value == 123 + 111 * ((first + i) % 7) && data[i].hole == -rank - 1);
}

int main(void)
{
    int rank = start();
    MPI_Datatype fields, type;
    MPI_Request request;
    MPI_Op op;
    MPI_Type_create_indexed_block(1, 2, (int[]){1}, MPI_INT, &fields);
    MPI_Type_create_resized(fields, 0, sizeof(struct text), &type);
    MPI_Type_commit(&type);
    MPI_Op_create(concatenate, 0, &op);

    for (int root = 0; root < 3; root++) {
        fill(rank);
        MPI_Ireduce(rank == root ? MPI_IN_PLACE : data, rank == root ? data : NULL, N, type, op,
                    root, MPI_COMM_WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        verify(rank, 0, rank == root ? N : 0);
    }
    fill(rank);
    MPI_Allreduce(MPI_IN_PLACE, data, N, type, op, MPI_COMM_WORLD);
    verify(rank, 0, N);
    fill(rank);
    MPI_Reduce_scatter_block(MPI_IN_PLACE, data, SHARE, type, op, MPI_COMM_WORLD);
    verify(rank, rank * SHARE, SHARE);

    MPI_Op_free(&op);
    MPI_Type_free(&type);
    MPI_Type_free(&fields);
    return finish();
}
