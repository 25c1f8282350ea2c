//! Datatypes.
#![expect(unused_variables, reason = "some functions are not built")]

use super::prelude::*;

pub fn MPI_Get_count(mpi: &Mpi, status: In<MPI_Status>, datatype: TypeArg, count: Out<Count>) -> Result {
    unsupported()
}

pub fn MPI_Get_elements(mpi: &Mpi, status: In<MPI_Status>, datatype: TypeArg, count: Out<Count>) -> Result {
    unsupported()
}

pub fn MPI_Get_elements_x(mpi: &Mpi, status: In<MPI_Status>, datatype: TypeArg, count: Out<Count>) -> Result {
    unsupported()
}

pub fn MPI_Status_set_elements(
    mpi: &Mpi,
    status: InOut<MPI_Status>,
    datatype: TypeArg,
    count: Count,
) -> Result {
    unsupported()
}

pub fn MPI_Status_set_elements_x(
    mpi: &Mpi,
    status: InOut<MPI_Status>,
    datatype: TypeArg,
    count: Count,
) -> Result {
    unsupported()
}

pub fn MPI_Type_commit(mpi: &Mpi, datatype: InOut<TypeObject>) -> Result {
    unsupported()
}

pub fn MPI_Type_contiguous(mpi: &Mpi, count: Count, oldtype: TypeArg, newtype: Out<TypeObject>) -> Result {
    unsupported()
}

pub fn MPI_Type_create_darray(
    mpi: &Mpi,
    size: Int,
    rank: Int,
    ndims: Int,
    array_of_gsizes: Array<Count>,
    array_of_distribs: Array<Int>,
    array_of_dargs: Array<Int>,
    array_of_psizes: Array<Int>,
    order: Int,
    oldtype: TypeArg,
    newtype: Out<TypeObject>,
) -> Result {
    unsupported()
}

pub fn MPI_Type_create_f90_complex(mpi: &Mpi, p: Int, r: Int, newtype: Out<TypeObject>) -> Result {
    unsupported()
}

pub fn MPI_Type_create_f90_integer(mpi: &Mpi, r: Int, newtype: Out<TypeObject>) -> Result {
    unsupported()
}

pub fn MPI_Type_create_f90_real(mpi: &Mpi, p: Int, r: Int, newtype: Out<TypeObject>) -> Result {
    unsupported()
}

pub fn MPI_Type_create_hindexed(
    mpi: &Mpi,
    count: Count,
    array_of_blocklengths: Array<Count>,
    array_of_displacements: Array<Extent>,
    oldtype: TypeArg,
    newtype: Out<TypeObject>,
) -> Result {
    unsupported()
}

pub fn MPI_Type_create_hindexed_block(
    mpi: &Mpi,
    count: Count,
    blocklength: Count,
    array_of_displacements: Array<Extent>,
    oldtype: TypeArg,
    newtype: Out<TypeObject>,
) -> Result {
    unsupported()
}

pub fn MPI_Type_create_hvector(
    mpi: &Mpi,
    count: Count,
    blocklength: Count,
    stride: Extent,
    oldtype: TypeArg,
    newtype: Out<TypeObject>,
) -> Result {
    unsupported()
}

pub fn MPI_Type_create_indexed_block(
    mpi: &Mpi,
    count: Count,
    blocklength: Count,
    array_of_displacements: Array<Count>,
    oldtype: TypeArg,
    newtype: Out<TypeObject>,
) -> Result {
    unsupported()
}

pub fn MPI_Type_create_resized(
    mpi: &Mpi,
    oldtype: TypeArg,
    lb: Extent,
    extent: Extent,
    newtype: Out<TypeObject>,
) -> Result {
    unsupported()
}

pub fn MPI_Type_create_struct(
    mpi: &Mpi,
    count: Count,
    array_of_blocklengths: Array<Count>,
    array_of_displacements: Array<Extent>,
    array_of_types: Array<TypeObject>,
    newtype: Out<TypeObject>,
) -> Result {
    unsupported()
}

pub fn MPI_Type_create_subarray(
    mpi: &Mpi,
    ndims: Int,
    array_of_sizes: Array<Count>,
    array_of_subsizes: Array<Count>,
    array_of_starts: Array<Count>,
    order: Int,
    oldtype: TypeArg,
    newtype: Out<TypeObject>,
) -> Result {
    unsupported()
}

pub fn MPI_Type_dup(mpi: &Mpi, oldtype: TypeArg, newtype: Out<TypeObject>) -> Result {
    unsupported()
}

pub fn MPI_Type_extent(mpi: &Mpi, datatype: TypeArg, extent: Out<Aint>) -> Result {
    unsupported()
}

pub fn MPI_Type_free(mpi: &Mpi, datatype: InOut<TypeObject>) -> Result {
    unsupported()
}

pub fn MPI_Type_get_contents(
    mpi: &Mpi,
    datatype: TypeArg,
    max_integers: Int,
    max_addresses: Int,
    max_datatypes: Int,
    array_of_integers: OutArray<Int>,
    array_of_addresses: OutArray<Aint>,
    array_of_datatypes: OutArray<TypeObject>,
) -> Result {
    unsupported()
}

pub fn MPI_Type_get_contents_c(
    mpi: &Mpi,
    datatype: TypeArg,
    max_integers: Count,
    max_addresses: Count,
    max_large_counts: Count,
    max_datatypes: Count,
    array_of_integers: OutArray<Int>,
    array_of_addresses: OutArray<Aint>,
    array_of_large_counts: OutArray<Count>,
    array_of_datatypes: OutArray<TypeObject>,
) -> Result {
    unsupported()
}

pub fn MPI_Type_get_envelope(
    mpi: &Mpi,
    datatype: TypeArg,
    num_integers: Out<Int>,
    num_addresses: Out<Int>,
    num_datatypes: Out<Int>,
    combiner: Out<Int>,
) -> Result {
    unsupported()
}

pub fn MPI_Type_get_envelope_c(
    mpi: &Mpi,
    datatype: TypeArg,
    num_integers: Out<Count>,
    num_addresses: Out<Count>,
    num_large_counts: Out<Count>,
    num_datatypes: Out<Count>,
    combiner: Out<Int>,
) -> Result {
    unsupported()
}

pub fn MPI_Type_get_extent(mpi: &Mpi, datatype: TypeArg, lb: Out<Extent>, extent: Out<Extent>) -> Result {
    unsupported()
}

pub fn MPI_Type_get_extent_x(mpi: &Mpi, datatype: TypeArg, lb: Out<Extent>, extent: Out<Extent>) -> Result {
    unsupported()
}

pub fn MPI_Type_get_true_extent(
    mpi: &Mpi,
    datatype: TypeArg,
    true_lb: Out<Extent>,
    true_extent: Out<Extent>,
) -> Result {
    unsupported()
}

pub fn MPI_Type_get_true_extent_x(
    mpi: &Mpi,
    datatype: TypeArg,
    true_lb: Out<Extent>,
    true_extent: Out<Extent>,
) -> Result {
    unsupported()
}

pub fn MPI_Type_get_value_index(
    mpi: &Mpi,
    value_type: TypeArg,
    index_type: TypeArg,
    pair_type: Out<TypeObject>,
) -> Result {
    unsupported()
}

pub fn MPI_Type_hindexed(
    mpi: &Mpi,
    count: Int,
    array_of_blocklengths: Array<Int>,
    array_of_displacements: Array<Aint>,
    oldtype: TypeArg,
    newtype: Out<TypeObject>,
) -> Result {
    unsupported()
}

pub fn MPI_Type_hvector(
    mpi: &Mpi,
    count: Int,
    blocklength: Int,
    stride: Aint,
    oldtype: TypeArg,
    newtype: Out<TypeObject>,
) -> Result {
    unsupported()
}

pub fn MPI_Type_indexed(
    mpi: &Mpi,
    count: Count,
    array_of_blocklengths: Array<Count>,
    array_of_displacements: Array<Count>,
    oldtype: TypeArg,
    newtype: Out<TypeObject>,
) -> Result {
    unsupported()
}

pub fn MPI_Type_lb(mpi: &Mpi, datatype: TypeArg, displacement: Out<Aint>) -> Result {
    unsupported()
}

pub fn MPI_Type_match_size(mpi: &Mpi, typeclass: Int, size: Int, datatype: Out<TypeObject>) -> Result {
    unsupported()
}

pub fn MPI_Type_size(mpi: &Mpi, datatype: TypeArg, size: Out<Count>) -> Result {
    unsupported()
}

pub fn MPI_Type_size_x(mpi: &Mpi, datatype: TypeArg, size: Out<Count>) -> Result {
    unsupported()
}

pub fn MPI_Type_struct(
    mpi: &Mpi,
    count: Int,
    array_of_blocklengths: Array<Int>,
    array_of_displacements: Array<Aint>,
    array_of_types: Array<TypeObject>,
    newtype: Out<TypeObject>,
) -> Result {
    unsupported()
}

pub fn MPI_Type_ub(mpi: &Mpi, datatype: TypeArg, displacement: Out<Aint>) -> Result {
    unsupported()
}

pub fn MPI_Type_vector(
    mpi: &Mpi,
    count: Count,
    blocklength: Count,
    stride: Count,
    oldtype: TypeArg,
    newtype: Out<TypeObject>,
) -> Result {
    unsupported()
}
