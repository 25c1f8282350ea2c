//! The buffers of buffered sends: the process's, a session's or a communicator's.

use std::cell::RefCell;

use fastbox_engine::comm::SendBuffer;
use fastbox_engine::p2p::Status;

use super::Outgoing;
use crate::c::failure::BoundErrhandler;
use crate::c::prelude::*;

#[derive(Clone)]
struct Attached {
    address: Address,
    size: i64,
    buffer: Rc<SendBuffer>,
}

#[derive(Default)]
pub struct BufferSlot(RefCell<Option<Attached>>);

impl BufferSlot {
    pub const fn new() -> Self {
        Self(RefCell::new(None))
    }

    fn buffer(&self) -> Option<Rc<SendBuffer>> {
        self.0.borrow().as_ref().map(|attached| attached.buffer.clone())
    }

    fn attach(&self, mpi: &Mpi, buffer: OutBuffer, size: Count) -> Result {
        let size = if buffer.is_automatic() { 0 } else { size.non_negative(Class::Arg)? };
        let (address, capacity) = (buffer.address(), if buffer.is_automatic() { u64::MAX } else { size });
        ensure!(address != Address::NULL || size == 0, Buffer, "buffer is a null pointer");
        ensure!(self.buffer().is_none(), Buffer, "a buffer is already attached; detach it first");
        let buffer = Rc::new(SendBuffer::new(mpi.engine(), capacity));
        self.0.replace(Some(Attached { address, size: size as i64, buffer }));
        Ok(())
    }

    fn flush(&self) -> impl Future<Output = fastbox_engine::Result<Status>> + use<> {
        let flush = self.buffer().map(|buffer| buffer.flush());
        async move {
            if let Some(flush) = flush {
                flush.await;
            }
            Ok(Status::EMPTY)
        }
    }

    fn wait(&self, mpi: &Mpi) -> Result {
        mpi.engine().block_on(self.flush())?;
        Ok(())
    }

    fn detach(&self, mpi: &Mpi, address: Out<Pointer>, size: Out<Count>) -> Result {
        self.wait(mpi)?;
        let attached = self.0.take();
        address.set(attached.as_ref().map_or(Address::NULL, |attached| attached.address));
        size.set(attached.map_or(0, |attached| attached.size));
        Ok(())
    }
}

impl Outgoing {
    pub(super) fn buffer(&self, mpi: &Mpi, comm: &CommObject) -> Result {
        let Some(peer) = self.peer else {
            self.engine.keep_up();
            return Ok(());
        };
        let of_session = || comm.session.as_ref()?.send_buffer.buffer();
        let buffer = comm.send_buffer.buffer().or_else(of_session).or_else(|| mpi.send_buffer.buffer());
        let buffer =
            buffer.ok_or_else(|| failure!(Buffer, "no buffer is attached; call MPI_Buffer_attach first"))?;
        Ok(buffer.send(&self.data, peer, self.envelope)?)
    }
}

pub fn MPI_Buffer_attach(mpi: &Mpi, buffer: OutBuffer, size: Count) -> Result {
    mpi.send_buffer.attach(mpi, buffer, size)
}

pub fn MPI_Buffer_detach(mpi: &Mpi, buffer_addr: Out<Pointer>, size: Out<Count>) -> Result {
    mpi.send_buffer.detach(mpi, buffer_addr, size)
}

pub fn MPI_Buffer_flush(mpi: &Mpi) -> Result {
    mpi.send_buffer.wait(mpi)
}

pub fn MPI_Buffer_iflush(mpi: &Mpi, request: Out<RequestObject>) -> Result {
    request.give(mpi, RequestObject::spawn(mpi, BoundErrhandler::process(mpi), mpi.send_buffer.flush()))
}

pub fn MPI_Comm_attach_buffer(mpi: &Mpi, comm: &CommObject, buffer: OutBuffer, size: Count) -> Result {
    comm.send_buffer.attach(mpi, buffer, size)
}

pub fn MPI_Comm_detach_buffer(
    mpi: &Mpi,
    comm: &CommObject,
    buffer_addr: Out<Pointer>,
    size: Out<Count>,
) -> Result {
    comm.send_buffer.detach(mpi, buffer_addr, size)
}

pub fn MPI_Comm_flush_buffer(mpi: &Mpi, comm: &CommObject) -> Result {
    comm.send_buffer.wait(mpi)
}

pub fn MPI_Comm_iflush_buffer(mpi: &Mpi, comm: &CommObject, request: Out<RequestObject>) -> Result {
    request.give(mpi, RequestObject::spawn(mpi, BoundErrhandler::of(comm), comm.send_buffer.flush()))
}

pub fn MPI_Session_attach_buffer(
    mpi: &Mpi,
    session: &SessionObject,
    buffer: OutBuffer,
    size: Count,
) -> Result {
    session.send_buffer.attach(mpi, buffer, size)
}

pub fn MPI_Session_detach_buffer(
    mpi: &Mpi,
    session: &SessionObject,
    buffer_addr: Out<Pointer>,
    size: Out<Count>,
) -> Result {
    session.send_buffer.detach(mpi, buffer_addr, size)
}

pub fn MPI_Session_flush_buffer(mpi: &Mpi, session: &SessionObject) -> Result {
    session.send_buffer.wait(mpi)
}

pub fn MPI_Session_iflush_buffer(mpi: &Mpi, session: &SessionObject, request: Out<RequestObject>) -> Result {
    request.give(mpi, RequestObject::spawn(mpi, BoundErrhandler::of(session), session.send_buffer.flush()))
}
