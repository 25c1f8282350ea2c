/* ranks: 2 */
/* MPI_Finalize first deletes the attributes of MPI_COMM_SELF, newest first and even if
   their keys were freed; MPI is still fully usable inside those callbacks. */
#include "check.h"

static int remaining = 3;

static int on_delete(MPI_Comm comm, int key, void *value, void *extra)
{
    int finalized, sum, id = *(int *)value;
    (void)key;
    (void)extra;
    MPI_Finalized(&finalized);
    CHECK(!finalized && comm == MPI_COMM_SELF);
    CHECK(id == remaining--);
    MPI_Allreduce(&id, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    CHECK(sum == 2 * id);
    return MPI_SUCCESS;
}

int main(void)
{
    static int ids[] = {1, 2, 3};
    int rank = start(), keys[3], finalized;

    for (int i = 0; i < 3; i++)
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &keys[i], NULL);
    for (int i = 0; i < 3; i++)
        MPI_Comm_set_attr(MPI_COMM_SELF, keys[(i + 1) % 3], &ids[i]);
    for (int i = 0; i < 3; i++)
        MPI_Comm_free_keyval(&keys[i]);
    CHECK(remaining == 3);

    MPI_Finalize();
    MPI_Finalized(&finalized);
    if (!finalized || remaining != 0) {
        fprintf(stderr, "finalized: %d, callbacks missed: %d\n", finalized, remaining);
        return 1;
    }
    if (rank == 0)
        puts("ok");
    return 0;
}
