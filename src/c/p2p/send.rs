//! Sends, in each mode and form. A ready send is a standard one.

use fastbox_engine::p2p::Mode;

use super::{Outgoing, outlined, send_short};
use crate::c::prelude::*;

impl Outgoing {
    #[inline(always)]
    fn wait(&self, mode: Mode) -> Result {
        self.start(mode).wait();
        Ok(())
    }

    fn persistent(self, mode: Mode, comm: &CommObject) -> RequestObject {
        RequestObject::persistent(comm, None, move |_| Ok(self.request(mode)))
    }
}

#[inline(always)]
pub fn MPI_Send(
    mpi: &Mpi,
    buf: InBuffer,
    count: Count,
    datatype: TypeArg,
    dest: Rank,
    tag: Tag,
    comm: &CommObject,
) -> Result {
    if send_short(mpi.plain_buffer(buf, count, datatype), dest, tag, comm) {
        comm.comm.engine().keep_up();
        return Ok(());
    }
    outlined(move || Outgoing::new(&mpi.buffer(buf, count, datatype)?, dest, tag, comm)?.wait(Mode::Standard))
}

pub fn MPI_Ssend(
    mpi: &Mpi,
    buf: InBuffer,
    count: Count,
    datatype: TypeArg,
    dest: Rank,
    tag: Tag,
    comm: &CommObject,
) -> Result {
    Outgoing::new(&mpi.buffer(buf, count, datatype)?, dest, tag, comm)?.wait(Mode::Synchronous)
}

pub fn MPI_Rsend(
    mpi: &Mpi,
    buf: InBuffer,
    count: Count,
    datatype: TypeArg,
    dest: Rank,
    tag: Tag,
    comm: &CommObject,
) -> Result {
    MPI_Send(mpi, buf, count, datatype, dest, tag, comm)
}

pub fn MPI_Bsend(
    mpi: &Mpi,
    buf: InBuffer,
    count: Count,
    datatype: TypeArg,
    dest: Rank,
    tag: Tag,
    comm: &CommObject,
) -> Result {
    Outgoing::new(&mpi.buffer(buf, count, datatype)?, dest, tag, comm)?.buffer(mpi, comm)
}

#[inline(always)]
pub fn MPI_Isend(
    mpi: &Mpi,
    buf: InBuffer,
    count: Count,
    datatype: TypeArg,
    dest: Rank,
    tag: Tag,
    comm: &CommObject,
    request: Out<RequestObject>,
) -> Result {
    if send_short(mpi.plain_buffer(buf, count, datatype), dest, tag, comm) {
        return request.give_with(mpi, || RequestObject::Done);
    }
    outlined(move || {
        let send = Outgoing::new(&mpi.buffer(buf, count, datatype)?, dest, tag, comm)?;
        request.give(mpi, send.request(Mode::Standard))
    })
}

pub fn MPI_Issend(
    mpi: &Mpi,
    buf: InBuffer,
    count: Count,
    datatype: TypeArg,
    dest: Rank,
    tag: Tag,
    comm: &CommObject,
    request: Out<RequestObject>,
) -> Result {
    let send = Outgoing::new(&mpi.buffer(buf, count, datatype)?, dest, tag, comm)?;
    request.give(mpi, send.request(Mode::Synchronous))
}

pub fn MPI_Irsend(
    mpi: &Mpi,
    buf: InBuffer,
    count: Count,
    datatype: TypeArg,
    dest: Rank,
    tag: Tag,
    comm: &CommObject,
    request: Out<RequestObject>,
) -> Result {
    MPI_Isend(mpi, buf, count, datatype, dest, tag, comm, request)
}

pub fn MPI_Ibsend(
    mpi: &Mpi,
    buf: InBuffer,
    count: Count,
    datatype: TypeArg,
    dest: Rank,
    tag: Tag,
    comm: &CommObject,
    request: Out<RequestObject>,
) -> Result {
    MPI_Bsend(mpi, buf, count, datatype, dest, tag, comm)?;
    request.give(mpi, RequestObject::Done)
}

pub fn MPI_Send_init(
    mpi: &Mpi,
    buf: InBuffer,
    count: Count,
    datatype: TypeArg,
    dest: Rank,
    tag: Tag,
    comm: &CommObject,
    request: Out<RequestObject>,
) -> Result {
    let send = Outgoing::new(&mpi.buffer(buf, count, datatype)?, dest, tag, comm)?;
    request.give(mpi, send.persistent(Mode::Standard, comm))
}

pub fn MPI_Ssend_init(
    mpi: &Mpi,
    buf: InBuffer,
    count: Count,
    datatype: TypeArg,
    dest: Rank,
    tag: Tag,
    comm: &CommObject,
    request: Out<RequestObject>,
) -> Result {
    let send = Outgoing::new(&mpi.buffer(buf, count, datatype)?, dest, tag, comm)?;
    request.give(mpi, send.persistent(Mode::Synchronous, comm))
}

pub fn MPI_Rsend_init(
    mpi: &Mpi,
    buf: InBuffer,
    count: Count,
    datatype: TypeArg,
    dest: Rank,
    tag: Tag,
    comm: &CommObject,
    request: Out<RequestObject>,
) -> Result {
    MPI_Send_init(mpi, buf, count, datatype, dest, tag, comm, request)
}

pub fn MPI_Bsend_init(
    mpi: &Mpi,
    buf: InBuffer,
    count: Count,
    datatype: TypeArg,
    dest: Rank,
    tag: Tag,
    comm: &CommObject,
    request: Out<RequestObject>,
) -> Result {
    let send = Outgoing::new(&mpi.buffer(buf, count, datatype)?, dest, tag, comm)?;
    let kept = Handle::<CommObject>::of(comm.handle.id()).get(mpi)?;
    request.give(
        mpi,
        RequestObject::persistent(comm, None, move |mpi| {
            send.buffer(mpi, &kept).map(|()| RequestObject::Done)
        }),
    )
}
