//! Receives.

use super::Incoming;
use crate::c::prelude::*;

#[inline(always)]
pub fn MPI_Recv(
    mpi: &Mpi,
    buf: OutBuffer,
    count: Count,
    datatype: TypeArg,
    source: Rank,
    tag: Tag,
    comm: &CommObject,
    status: OutStatus,
) -> Result {
    status.report(Incoming::new(&mpi.buffer(buf, count, datatype)?, source, tag, comm)?.wait(comm))
}

#[inline(always)]
pub fn MPI_Irecv(
    mpi: &Mpi,
    buf: OutBuffer,
    count: Count,
    datatype: TypeArg,
    source: Rank,
    tag: Tag,
    comm: &CommObject,
    request: Out<RequestObject>,
) -> Result {
    let receive = Incoming::new(&mpi.buffer(buf, count, datatype)?, source, tag, comm)?;
    request.give_with(
        mpi,
        #[inline(always)]
        || receive.request(),
    )
}

pub fn MPI_Recv_init(
    mpi: &Mpi,
    buf: OutBuffer,
    count: Count,
    datatype: TypeArg,
    source: Rank,
    tag: Tag,
    comm: &CommObject,
    request: Out<RequestObject>,
) -> Result {
    let receive = Incoming::new(&mpi.buffer(buf, count, datatype)?, source, tag, comm)?;
    request.give(mpi, RequestObject::persistent(comm, None, move |_| Ok(receive.request())))
}
