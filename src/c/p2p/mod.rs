//! Point-to-point communication.
//!
//! [`Outgoing`] and [`Incoming`] are inlined, and clone their buffers field by field. Moving a structure that was just
//! built on the stack stalls until earlier stores have landed, and one of those often waits for a peer's cache line.
//!
//! The commonest calls first try the commonest case, a plain buffer, and leave all else to a function of its own. That
//! keeps their arguments in registers.

pub mod buffered;
pub mod exchange;
pub mod partitioned;
pub mod probe;

pub mod receive;
pub mod send;

pub use buffered::BufferSlot;
use fastbox_engine::datatype::Buffer;
use fastbox_engine::group::Process;
use fastbox_engine::p2p::{Envelope, Mode, Status};
use fastbox_engine::progress::{self, Engine};

use super::diag::tapped;
use super::prelude::*;

#[inline(never)]
fn outlined(general_case: impl FnOnce() -> Result) -> Result {
    general_case()
}

/// Sends a short message at once, or does nothing.
#[inline(always)]
fn send_short(data: Option<Buffer>, dest: Rank, tag: Tag, comm: &CommObject) -> bool {
    let (comm, dest) = (&comm.comm, dest.get() as usize);
    // It owns nothing, and a call to drop it would force it into memory.
    let data = std::mem::ManuallyDrop::new(data);
    let Some(data) = data.as_ref().and_then(Buffer::span) else { return false };
    dest < comm.peers.size() && tag.get() >= 0 && {
        let envelope = comm.envelope(comm.rank() as u32, tag.get() as u32);
        comm.engine().p2p().send_short(data, comm.peers.process(dest), envelope)
    }
}

/// The checked arguments of a send.
struct Outgoing {
    engine: &'static Engine,
    data: Buffer,
    /// `None` for `MPI_PROC_NULL`.
    peer: Option<Process>,
    envelope: Envelope,
    comm: Id,
}

impl Outgoing {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn new(data: &Buffer, dest: Rank, tag: Tag, object: &CommObject) -> Result<Self> {
        let comm = &object.comm;
        let envelope = comm.envelope(comm.rank() as u32, tag.non_negative(Class::Tag)?);
        let peer = object.peer(dest)?.map(|rank| comm.peers.process(rank));
        Ok(Self { engine: comm.engine(), data: data.clone(), peer, envelope, comm: object.handle.id() })
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn start(&self, mode: Mode) -> progress::Request {
        match self.peer {
            Some(peer) => self.engine.send(&self.data, peer, self.envelope, mode),
            None => self.engine.no_transfer(),
        }
    }

    #[inline(always)]
    fn request(&self, mode: Mode) -> RequestObject {
        let transfer = self.start(mode);
        if transfer.was_immediate() {
            RequestObject::Done
        } else {
            RequestObject::Transfer(transfer, self.comm)
        }
    }
}

/// The checked arguments of a receive.
struct Incoming {
    engine: &'static Engine,
    room: Buffer,
    /// `None` for `MPI_PROC_NULL`.
    pattern: Option<Envelope>,
    comm: Id,
}

impl Incoming {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn new(room: &Buffer, source: Rank, tag: Tag, comm: &CommObject) -> Result<Self> {
        let pattern = comm.pattern(source, tag)?;
        Ok(Self { engine: comm.comm.engine(), room: room.clone(), pattern, comm: comm.handle.id() })
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn start(&self) -> progress::Request {
        match self.pattern {
            Some(pattern) => self.engine.receive_with(
                #[inline(always)]
                || self.room.clone(),
                pattern,
            ),
            None => self.engine.no_transfer(),
        }
    }

    #[inline(always)]
    fn request(&self) -> RequestObject {
        RequestObject::Transfer(self.start(), self.comm)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn wait(&self, comm: &CommObject) -> Status {
        let Some(pattern) = self.pattern else { return self.engine.no_transfer().wait() };
        let sender = match pattern.source {
            Envelope::ANY => None,
            rank => Some(comm.comm.peers.process(rank as usize)),
        };
        tapped::awaits_message(comm, self.pattern);
        let status = self.engine.receive_now(
            #[inline(always)]
            || self.room.clone(),
            pattern,
            sender,
        );
        tapped::received(comm, status);
        status
    }
}
