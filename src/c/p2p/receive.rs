//! Receives.

use fastbox_engine::datatype::Buffer;

use super::{Incoming, outlined};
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
    #[inline(always)]
    fn receive(room: &Buffer, source: Rank, tag: Tag, comm: &CommObject, status: OutStatus) -> Result {
        status.report(Incoming::new(room, source, tag, comm)?.wait(comm))
    }
    match mpi.plain_buffer(buf, count, datatype) {
        Some(room) => receive(&room, source, tag, comm, status),
        None => outlined(move || receive(&mpi.buffer(buf, count, datatype)?, source, tag, comm, status)),
    }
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
    let Some(room) = mpi.plain_buffer(buf, count, datatype) else {
        return outlined(move || {
            request.give(mpi, Incoming::new(&mpi.buffer(buf, count, datatype)?, source, tag, comm)?.request())
        });
    };
    let receive = Incoming::new(&room, source, tag, comm)?;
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
