//! A send and a receive in one call.

use fastbox_engine::datatype::Scratch;
use fastbox_engine::p2p::Mode;

use super::quick::Quick;
use super::{Incoming, Outgoing};
use crate::c::failure::BoundErrhandler;
use crate::c::prelude::*;

struct Exchange {
    send: Outgoing,
    receive: Incoming,
    /// What is sent, when the receive overwrites the original.
    copy: Option<Scratch>,
}

impl Exchange {
    fn replacing(mut send: Outgoing, source: Rank, tag: Tag, comm: &CommObject) -> Result<Self> {
        let copy = Scratch::holding(&send.data);
        let receive = Incoming::new(std::mem::replace(&mut send.data, copy.all()), source, tag, comm)?;
        Ok(Self { send, receive, copy: Some(copy) })
    }

    #[inline(always)]
    fn wait(self, comm: &CommObject, status: OutStatus) -> Result {
        let sending = self.send.start(Mode::Standard);
        let received = self.receive.wait(comm);
        sending.wait();
        status.report(received)
    }

    fn request(self, mpi: &Mpi, comm: &CommObject) -> RequestObject {
        let (receiving, sending) = (self.receive.start(), self.send.start(Mode::Standard));
        RequestObject::spawn(mpi, BoundErrhandler::of(comm), async move {
            sending.await;
            drop(self.copy);
            Ok(receiving.await)
        })
    }
}

#[inline(always)]
pub fn MPI_Sendrecv(
    mpi: &Mpi,
    sendbuf: InBuffer,
    sendcount: Count,
    sendtype: TypeArg,
    dest: Rank,
    sendtag: Tag,
    recvbuf: OutBuffer,
    recvcount: Count,
    recvtype: TypeArg,
    source: Rank,
    recvtag: Tag,
    comm: &CommObject,
    status: OutStatus,
) -> Result {
    if let Some(send) = Quick::of(mpi, sendbuf, sendcount, sendtype, dest, sendtag, comm)
        && let Some(receive) = Quick::of(mpi, recvbuf, recvcount, recvtype, source, recvtag, comm)
    {
        let (sending, received) = (send.start(), receive.receive());
        sending.wait();
        return status.report(received);
    }
    let send = Outgoing::new(mpi.buffer(sendbuf, sendcount, sendtype)?, dest, sendtag, comm)?;
    let receive = Incoming::new(mpi.buffer(recvbuf, recvcount, recvtype)?, source, recvtag, comm)?;
    Exchange { send, receive, copy: None }.wait(comm, status)
}

pub fn MPI_Isendrecv(
    mpi: &Mpi,
    sendbuf: InBuffer,
    sendcount: Count,
    sendtype: TypeArg,
    dest: Rank,
    sendtag: Tag,
    recvbuf: OutBuffer,
    recvcount: Count,
    recvtype: TypeArg,
    source: Rank,
    recvtag: Tag,
    comm: &CommObject,
    request: Out<RequestObject>,
) -> Result {
    let send = Outgoing::new(mpi.buffer(sendbuf, sendcount, sendtype)?, dest, sendtag, comm)?;
    let receive = Incoming::new(mpi.buffer(recvbuf, recvcount, recvtype)?, source, recvtag, comm)?;
    request.give(mpi, Exchange { send, receive, copy: None }.request(mpi, comm))
}

pub fn MPI_Sendrecv_replace(
    mpi: &Mpi,
    buf: OutBuffer,
    count: Count,
    datatype: TypeArg,
    dest: Rank,
    sendtag: Tag,
    source: Rank,
    recvtag: Tag,
    comm: &CommObject,
    status: OutStatus,
) -> Result {
    let send = Outgoing::new(mpi.buffer(buf, count, datatype)?, dest, sendtag, comm)?;
    Exchange::replacing(send, source, recvtag, comm)?.wait(comm, status)
}

pub fn MPI_Isendrecv_replace(
    mpi: &Mpi,
    buf: OutBuffer,
    count: Count,
    datatype: TypeArg,
    dest: Rank,
    sendtag: Tag,
    source: Rank,
    recvtag: Tag,
    comm: &CommObject,
    request: Out<RequestObject>,
) -> Result {
    let send = Outgoing::new(mpi.buffer(buf, count, datatype)?, dest, sendtag, comm)?;
    request.give(mpi, Exchange::replacing(send, source, recvtag, comm)?.request(mpi, comm))
}
