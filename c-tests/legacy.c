/* ranks: 1 */
/* tags: own-header */
/* flags: -Wno-deprecated-declarations */
/* The calls and markers that MPI-3 removed still work. */
#include "check.h"

static void check_bounds_and_free(MPI_Datatype type, MPI_Aint lower, MPI_Aint upper)
{
    MPI_Aint bounds[3];
    MPI_Type_lb(type, &bounds[0]);
    MPI_Type_ub(type, &bounds[1]);
    MPI_Type_extent(type, &bounds[2]);
    CHECK_ARRAY(bounds, lower, upper, upper - lower);
    MPI_Type_free(&type);
}

static void old_constructors_take_byte_displacements(void)
{
    MPI_Datatype type;
    MPI_Type_hvector(2, 1, 12, MPI_INT, &type);
    check_bounds_and_free(type, 0, 16);
    MPI_Type_hindexed(2, INTS(1, 2), (MPI_Aint[]){-4, 8}, MPI_INT, &type);
    check_bounds_and_free(type, -4, 16);
}

static void markers_set_the_bounds_of_a_struct(void)
{
    int values[] = {0, 1, 2, 3, 4, 5}, got[2];
    MPI_Aint first, second;
    MPI_Datatype type;
    MPI_Address(&values[0], &first);
    MPI_Address(&values[1], &second);
    MPI_Type_struct(3, INTS(1, 1, 1), (MPI_Aint[]){-4, second - first, 8},
                    (MPI_Datatype[]){MPI_LB, MPI_INT, MPI_UB}, &type);
    MPI_Sendrecv(values, 2, committed(type), 0, 0, got, 2, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    CHECK_ARRAY(got, 1, 4);
    check_bounds_and_free(type, -4, 8);
}

static int handled;
static void handle(UNUSED MPI_Comm *comm, int *code, ...) { handled = *code; }

static void old_error_handler_calls_work(void)
{
    MPI_Errhandler handler, current;
    MPI_Errhandler_create(handle, &handler);
    MPI_Errhandler_set(MPI_COMM_WORLD, handler);
    MPI_Errhandler_get(MPI_COMM_WORLD, &current);
    CHECK(current == handler);
    MPI_Send(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD);
    CHECK_EQ(class_of(handled), MPI_ERR_RANK);
    MPI_Errhandler_free(&handler);
    MPI_Errhandler_free(&current);
}

int main(void)
{
    start();
    RUN(old_constructors_take_byte_displacements);
    RUN(markers_set_the_bounds_of_a_struct);
    RUN(old_error_handler_calls_work);
    return finish();
}
