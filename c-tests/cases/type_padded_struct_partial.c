/* ranks: 2 */
/* A long message of padded structs that ends part-way through a struct fills only the
   fields sent; MPI_Get_elements counts them and MPI_Get_count is MPI_UNDEFINED. */
#include "check.h"
#include <stddef.h>

enum { WHOLE = 30011 };
struct item { int id; double weight; };

int main(void)
{
    static struct item items[WHOLE + 2];
    int rank = start(), count, elements;
    MPI_Aint fields[] = {offsetof(struct item, id), offsetof(struct item, weight)};
    MPI_Aint parts[] = {0, WHOLE * sizeof(struct item)};
    MPI_Datatype item, ragged;
    MPI_Status status;

    MPI_Type_create_struct(2, (int[]){1, 1}, fields, (MPI_Datatype[]){MPI_INT, MPI_DOUBLE}, &item);
    MPI_Type_create_struct(2, (int[]){WHOLE, 1}, parts, (MPI_Datatype[]){item, MPI_INT}, &ragged);
    MPI_Type_commit(&item);
    MPI_Type_commit(&ragged);
    for (int i = 0; i < WHOLE + 2; i++)
        items[i] = rank == 0 ? (struct item){i, i + 0.5} : (struct item){-1, -1};

    if (rank == 0) {
        MPI_Send(items, 1, ragged, 1, 0, MPI_COMM_WORLD);
    } else {
        MPI_Recv(items, WHOLE + 2, item, 0, 0, MPI_COMM_WORLD, &status);
        MPI_Get_count(&status, item, &count);
        MPI_Get_elements(&status, item, &elements);
        CHECK(count == MPI_UNDEFINED && elements == 2 * WHOLE + 1);
        for (int i = 0; i < WHOLE + 2; i++) {
            CHECK(items[i].id == (i <= WHOLE ? i : -1));
            CHECK(items[i].weight == (i < WHOLE ? i + 0.5 : -1));
        }
    }
    MPI_Type_free(&item);
    MPI_Type_free(&ragged);
    return finish();
}
