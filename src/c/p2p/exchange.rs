//! A send and a receive in one call.

use fastbox_engine::datatype::Scratch;
use fastbox_engine::p2p::Mode;

use super::{Incoming, Outgoing, outlined, send_short};
use crate::c::failure::BoundErrhandler;
use crate::c::prelude::*;

impl Outgoing {
    /// Makes a receive into this send's buffer, and sends a copy instead.
    fn replace(&mut self, source: Rank, tag: Tag, comm: &CommObject) -> Result<Incoming> {
        let receive = Incoming::new(&self.data, source, tag, comm)?;
        self.data = Scratch::holding(&self.data).all();
        Ok(receive)
    }

    #[inline(always)]
    fn exchange(&self, receive: &Incoming, comm: &CommObject, status: OutStatus) -> Result {
        if self.peer == Some(self.engine.host.job.rank)
            && let Some(pattern) = &receive.pattern
            && let Some(received) =
                self.engine.exchange_with_self(&self.data, &self.envelope, &receive.room, pattern)
        {
            return status.report(received);
        }
        let sending = self.start(Mode::Standard);
        let received = receive.wait(comm);
        sending.wait();
        status.report(received)
    }

    fn start_exchange(&self, receive: &Incoming, mpi: &Mpi, comm: &CommObject) -> RequestObject {
        let (receiving, sending) = (receive.start(), self.start(Mode::Standard));
        RequestObject::spawn(mpi, BoundErrhandler::of(comm), async move {
            sending.await;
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
    if let Some(room) = mpi.plain_buffer(recvbuf, recvcount, recvtype)
        && let Ok(receive) = Incoming::new(&room, source, recvtag, comm)
        && send_short(mpi.plain_buffer(sendbuf, sendcount, sendtype), dest, sendtag, comm)
    {
        return status.report(receive.wait(comm));
    }
    outlined(move || {
        let send = Outgoing::new(&mpi.buffer(sendbuf, sendcount, sendtype)?, dest, sendtag, comm)?;
        let receive = Incoming::new(&mpi.buffer(recvbuf, recvcount, recvtype)?, source, recvtag, comm)?;
        send.exchange(&receive, comm, status)
    })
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
    let send = Outgoing::new(&mpi.buffer(sendbuf, sendcount, sendtype)?, dest, sendtag, comm)?;
    let receive = Incoming::new(&mpi.buffer(recvbuf, recvcount, recvtype)?, source, recvtag, comm)?;
    request.give(mpi, send.start_exchange(&receive, mpi, comm))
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
    let mut send = Outgoing::new(&mpi.buffer(buf, count, datatype)?, dest, sendtag, comm)?;
    let receive = send.replace(source, recvtag, comm)?;
    send.exchange(&receive, comm, status)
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
    let mut send = Outgoing::new(&mpi.buffer(buf, count, datatype)?, dest, sendtag, comm)?;
    let receive = send.replace(source, recvtag, comm)?;
    request.give(mpi, send.start_exchange(&receive, mpi, comm))
}
