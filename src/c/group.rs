//! Groups.
#![expect(unused_variables, reason = "some functions are not built")]

use super::prelude::*;

pub fn MPI_Group_compare(mpi: &Mpi, group1: &GroupObject, group2: &GroupObject, result: Out<Int>) -> Result {
    unsupported()
}

pub fn MPI_Group_difference(
    mpi: &Mpi,
    group1: &GroupObject,
    group2: &GroupObject,
    newgroup: Out<GroupObject>,
) -> Result {
    unsupported()
}

pub fn MPI_Group_excl(
    mpi: &Mpi,
    group: &GroupObject,
    n: Int,
    ranks: Array<Int>,
    newgroup: Out<GroupObject>,
) -> Result {
    unsupported()
}

pub fn MPI_Group_free(mpi: &Mpi, group: InOut<GroupObject>) -> Result {
    unsupported()
}

pub fn MPI_Group_incl(
    mpi: &Mpi,
    group: &GroupObject,
    n: Int,
    ranks: Array<Int>,
    newgroup: Out<GroupObject>,
) -> Result {
    unsupported()
}

pub fn MPI_Group_intersection(
    mpi: &Mpi,
    group1: &GroupObject,
    group2: &GroupObject,
    newgroup: Out<GroupObject>,
) -> Result {
    unsupported()
}

pub fn MPI_Group_range_excl(
    mpi: &Mpi,
    group: &GroupObject,
    n: Int,
    ranges: Array<RankRange>,
    newgroup: Out<GroupObject>,
) -> Result {
    unsupported()
}

pub fn MPI_Group_range_incl(
    mpi: &Mpi,
    group: &GroupObject,
    n: Int,
    ranges: Array<RankRange>,
    newgroup: Out<GroupObject>,
) -> Result {
    unsupported()
}

pub fn MPI_Group_rank(mpi: &Mpi, group: &GroupObject, rank: Out<Int>) -> Result {
    unsupported()
}

pub fn MPI_Group_size(mpi: &Mpi, group: &GroupObject, size: Out<Int>) -> Result {
    unsupported()
}

pub fn MPI_Group_translate_ranks(
    mpi: &Mpi,
    group1: &GroupObject,
    n: Int,
    ranks1: Array<Int>,
    group2: &GroupObject,
    ranks2: OutArray<Int>,
) -> Result {
    unsupported()
}

pub fn MPI_Group_union(
    mpi: &Mpi,
    group1: &GroupObject,
    group2: &GroupObject,
    newgroup: Out<GroupObject>,
) -> Result {
    unsupported()
}
