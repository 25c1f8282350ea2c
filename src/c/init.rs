//! Initialisation and finalisation.
#![expect(unused_variables, reason = "some functions are not built")]

use super::prelude::*;

pub fn MPI_Abort(Anytime(mpi): Anytime, comm: &CommObject, errorcode: Int) -> Result {
    unsupported()
}

pub fn MPI_Finalize(mpi: &Mpi) -> Result {
    unsupported()
}

pub fn MPI_Finalized(flag: Out<bool>) -> Result {
    unsupported()
}

pub fn MPI_Init(Anytime(mpi): Anytime, argc: Option<InOut<Int>>, argv: Argvs) -> Result {
    unsupported()
}

pub fn MPI_Init_thread(
    Anytime(mpi): Anytime,
    argc: Option<InOut<Int>>,
    argv: Argvs,
    required: Int,
    provided: Out<Int>,
) -> Result {
    unsupported()
}

pub fn MPI_Initialized(flag: Out<bool>) -> Result {
    unsupported()
}

pub fn MPI_Is_thread_main(mpi: &Mpi, flag: Out<bool>) -> Result {
    unsupported()
}

pub fn MPI_Query_thread(mpi: &Mpi, provided: Out<Int>) -> Result {
    unsupported()
}
