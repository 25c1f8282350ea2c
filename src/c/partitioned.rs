//! Partitioned communication.
#![expect(unused_variables, reason = "some functions are not built")]

use super::prelude::*;

pub fn MPI_Parrived(mpi: &Mpi, request: Handle<Request>, partition: Int, flag: Out<bool>) -> Result {
    unsupported()
}

pub fn MPI_Pready(mpi: &Mpi, partition: Int, request: Handle<Request>) -> Result {
    unsupported()
}

pub fn MPI_Pready_list(
    mpi: &Mpi,
    length: Int,
    array_of_partitions: Array<Int>,
    request: Handle<Request>,
) -> Result {
    unsupported()
}

pub fn MPI_Pready_range(
    mpi: &Mpi,
    partition_low: Int,
    partition_high: Int,
    request: Handle<Request>,
) -> Result {
    unsupported()
}

pub fn MPI_Precv_init(
    mpi: &Mpi,
    buf: OutBuffer,
    partitions: Int,
    count: LargeCount,
    datatype: TypeArg,
    source: Rank,
    tag: Tag,
    comm: &CommObject,
    info: Option<&Info>,
    request: Out<Request>,
) -> Result {
    unsupported()
}

pub fn MPI_Psend_init(
    mpi: &Mpi,
    buf: InBuffer,
    partitions: Int,
    count: LargeCount,
    datatype: TypeArg,
    dest: Rank,
    tag: Tag,
    comm: &CommObject,
    info: Option<&Info>,
    request: Out<Request>,
) -> Result {
    unsupported()
}
