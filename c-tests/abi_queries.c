/* ranks: 1 */
/* The ABI queries describe the header that this program was compiled with. */
#include "check.h"

#ifdef MPI_ABI_VERSION
static int number_in(MPI_Info info, const char *key)
{
    char value[32];
    int length = sizeof value, found;
    MPI_Info_get_string(info, key, &length, value, &found);
    CHECK(found);
    return atoi(value);
}

static void the_version_and_sizes_are_the_headers(void)
{
    int version[2];
    MPI_Info info;
    MPI_Abi_get_version(&version[0], &version[1]);
    CHECK_ARRAY(version, MPI_ABI_VERSION, MPI_ABI_SUBVERSION);
    MPI_Abi_get_info(&info);
    CHECK_EQ(number_in(info, "mpi_aint_size"), sizeof(MPI_Aint));
    CHECK_EQ(number_in(info, "mpi_count_size"), sizeof(MPI_Count));
    CHECK_EQ(number_in(info, "mpi_offset_size"), sizeof(MPI_Offset));
    MPI_Info_free(&info);
}

/* The library has Fortran bindings, so it knows these already, and may refuse to be told them. */
static void fortran_is_described(void)
{
    int truth, falsehood, known, outcome;
    MPI_Info info;
    MPI_Abi_get_fortran_info(&info);
    CHECK_EQ(info == MPI_INFO_NULL, MPI_ABI_VERSION < 0);
    if (info == MPI_INFO_NULL)
        return;
    CHECK_EQ(number_in(info, "mpi_integer_size"), 4);
    CHECK_EQ(number_in(info, "mpi_double_precision_size"), 8);
    MPI_Abi_get_fortran_booleans(sizeof truth, &truth, &falsehood, &known);
    CHECK(known && truth == 1 && falsehood == 0);

    return_errors();
    outcome = class_of(MPI_Abi_set_fortran_info(info));
    CHECK(outcome == MPI_SUCCESS || outcome == MPI_ERR_ABI);
    CHECK_ERROR(MPI_Abi_set_fortran_info(info), MPI_ERR_ABI);
    outcome = class_of(MPI_Abi_set_fortran_booleans(sizeof truth, &truth, &falsehood));
    CHECK(outcome == MPI_SUCCESS || outcome == MPI_ERR_ABI);
    CHECK_ERROR(MPI_Abi_set_fortran_booleans(sizeof truth, &truth, &falsehood), MPI_ERR_ABI);
    MPI_Info_free(&info);
}
#endif

int main(void)
{
    start();
#ifdef MPI_ABI_VERSION
    RUN(the_version_and_sizes_are_the_headers);
    RUN(fortran_is_described);
#endif
    return finish();
}
