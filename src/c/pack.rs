//! Packing and unpacking.
#![expect(unused_variables, reason = "some functions are not built")]

use super::prelude::*;

pub fn MPI_Pack(
    mpi: &Mpi,
    inbuf: InBuffer,
    incount: Count,
    datatype: TypeArg,
    outbuf: OutBuffer,
    outsize: Count,
    position: InOut<Count>,
    comm: &CommObject,
) -> Result {
    unsupported()
}

pub fn MPI_Pack_external(
    mpi: &Mpi,
    datarep: Text,
    inbuf: InBuffer,
    incount: Count,
    datatype: TypeArg,
    outbuf: OutBuffer,
    outsize: Extent,
    position: InOut<Extent>,
) -> Result {
    unsupported()
}

pub fn MPI_Pack_external_size(
    mpi: &Mpi,
    datarep: Text,
    incount: Count,
    datatype: TypeArg,
    size: Out<Extent>,
) -> Result {
    unsupported()
}

pub fn MPI_Pack_size(
    mpi: &Mpi,
    incount: Count,
    datatype: TypeArg,
    comm: &CommObject,
    size: Out<Count>,
) -> Result {
    unsupported()
}

pub fn MPI_Unpack(
    mpi: &Mpi,
    inbuf: InBuffer,
    insize: Count,
    position: InOut<Count>,
    outbuf: OutBuffer,
    outcount: Count,
    datatype: TypeArg,
    comm: &CommObject,
) -> Result {
    unsupported()
}

pub fn MPI_Unpack_external(
    mpi: &Mpi,
    datarep: Text,
    inbuf: InBuffer,
    insize: Extent,
    position: InOut<Extent>,
    outbuf: OutBuffer,
    outcount: Count,
    datatype: TypeArg,
) -> Result {
    unsupported()
}
