//! Sessions.
#![expect(unused_variables, reason = "some functions are not built")]

use super::prelude::*;

pub fn MPI_Group_from_session_pset(
    mpi: &Mpi,
    session: &SessionObject,
    pset_name: Text,
    newgroup: Out<GroupObject>,
) -> Result {
    unsupported()
}

pub fn MPI_Session_finalize(mpi: &Mpi, session: InOut<SessionObject>) -> Result {
    unsupported()
}

pub fn MPI_Session_get_info(mpi: &Mpi, session: &SessionObject, info_used: Out<Info>) -> Result {
    unsupported()
}

pub fn MPI_Session_get_nth_pset(
    mpi: &Mpi,
    session: &SessionObject,
    info: Option<&Info>,
    n: Int,
    pset_len: InOut<Int>,
    pset_name: OutText,
) -> Result {
    unsupported()
}

pub fn MPI_Session_get_num_psets(
    mpi: &Mpi,
    session: &SessionObject,
    info: Option<&Info>,
    npset_names: Out<Int>,
) -> Result {
    unsupported()
}

pub fn MPI_Session_get_pset_info(
    mpi: &Mpi,
    session: &SessionObject,
    pset_name: Text,
    info: Out<Info>,
) -> Result {
    unsupported()
}

pub fn MPI_Session_init(
    Anytime(mpi): Anytime,
    info: Option<&Info>,
    errhandler: Handle<Errhandler>,
    session: Out<SessionObject>,
) -> Result {
    unsupported()
}
