//! Reduction operations.
#![expect(unused_variables, reason = "some functions are not built")]

use super::prelude::*;

pub fn MPI_Op_commutative(mpi: &Mpi, op: OpArg, commute: Out<bool>) -> Result {
    unsupported()
}

pub fn MPI_Op_create(mpi: &Mpi, user_fn: UserFunction, commute: bool, op: Out<OpObject>) -> Result {
    unsupported()
}

pub fn MPI_Op_free(mpi: &Mpi, op: InOut<OpObject>) -> Result {
    unsupported()
}

pub fn MPI_Reduce_local(
    mpi: &Mpi,
    inbuf: InBuffer,
    inoutbuf: OutBuffer,
    count: Count,
    datatype: TypeArg,
    op: OpArg,
) -> Result {
    unsupported()
}
