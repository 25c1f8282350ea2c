//! Receives.

use super::Incoming;
use super::quick::Quick;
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
    if let Some(quick) = Quick::of(mpi, buf, count, datatype, source, tag, comm) {
        return status.report(quick.receive());
    }
    status.report(Incoming::new(mpi.buffer(buf, count, datatype)?, source, tag, comm)?.wait(comm))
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
    if let Some(quick) = Quick::of(mpi, buf, count, datatype, source, tag, comm) {
        return quick.post(mpi, request);
    }
    request.give(mpi, Incoming::new(mpi.buffer(buf, count, datatype)?, source, tag, comm)?.request())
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
    let receive = Incoming::new(mpi.buffer(buf, count, datatype)?, source, tag, comm)?;
    request.give(mpi, RequestObject::persistent(comm, None, move |_| Ok(receive.clone().request())))
}
