/* The C half of mixed_languages.F90: a profiler, and C's view of Fortran's objects. */
#include <mpi.h>

static int barriers;
static int pointed_to = 42;

int MPI_Barrier(MPI_Comm comm)
{
    barriers++;
    return PMPI_Barrier(comm);
}

int barriers_seen(void) { return barriers; }

static void *attribute(int key)
{
    void *value = 0;
    int found;
    MPI_Comm_get_attr(MPI_COMM_WORLD, key, &value, &found);
    return value;
}

MPI_Aint wide_attribute_in_c(int key) { return *(MPI_Aint *)attribute(key); }
int narrow_attribute_in_c(int key) { return *(MPI_Fint *)attribute(key); }

/* Stores a pointer, and returns it as an integer. */
MPI_Aint set_pointer_in_c(int key)
{
    MPI_Comm_set_attr(MPI_COMM_WORLD, key, &pointed_to);
    return (MPI_Aint)&pointed_to;
}

int duplicating_key_from_c(void)
{
    int key;
    MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &key, 0);
    return key;
}

MPI_Fint duplicate_in_c(MPI_Fint comm)
{
    MPI_Comm copy;
    MPI_Comm_dup(MPI_Comm_f2c(comm), &copy);
    return MPI_Comm_c2f(copy);
}

/* Completes a Fortran receive of integers, and returns how many came. */
int wait_in_c(MPI_Fint fortran_request, MPI_Fint datatype, MPI_Fint *fortran_status)
{
    MPI_Request request = MPI_Request_f2c(fortran_request);
    MPI_Status status;
    int count;
    MPI_Wait(&request, &status);
    MPI_Status_c2f(&status, fortran_status);
    MPI_Status_f2c(fortran_status, &status);
    MPI_Get_count(&status, MPI_Type_f2c(datatype), &count);
    return count;
}

int is_status_ignore(MPI_Fint *status, MPI_Fint *statuses)
{
    return status == MPI_F_STATUS_IGNORE && statuses == MPI_F_STATUSES_IGNORE;
}
