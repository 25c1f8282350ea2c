//! Point-to-point communication.

pub mod buffered;
pub mod exchange;
pub mod partitioned;
pub mod probe;
mod quick;
pub mod receive;
pub mod send;

pub use buffered::BufferSlot;
use fastbox_engine::datatype::Buffer;
use fastbox_engine::group::Process;
use fastbox_engine::p2p::{Envelope, Mode, Status};
use fastbox_engine::progress::{self, Engine};

use super::prelude::*;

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
    #[inline(always)]
    fn new(data: Buffer, dest: Rank, tag: Tag, object: &CommObject) -> Result<Self> {
        let comm = &object.comm;
        let envelope = comm.envelope(comm.rank() as u32, tag.non_negative(Class::Tag)?);
        let peer = object.peer(dest)?.map(|rank| comm.peers.process(rank));
        Ok(Self { engine: comm.engine(), data, peer, envelope, comm: object.identity.id() })
    }

    #[inline(never)]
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
#[derive(Clone)]
struct Incoming {
    engine: &'static Engine,
    room: Buffer,
    /// `None` for `MPI_PROC_NULL`.
    pattern: Option<Envelope>,
    comm: Id,
}

impl Incoming {
    #[inline(always)]
    fn new(room: Buffer, source: Rank, tag: Tag, comm: &CommObject) -> Result<Self> {
        Ok(Self {
            engine: comm.comm.engine(),
            room,
            pattern: comm.pattern(source, tag)?,
            comm: comm.identity.id(),
        })
    }

    #[inline(never)]
    fn start(self) -> progress::Request {
        match self.pattern {
            Some(pattern) => self.engine.receive(self.room, pattern),
            None => self.engine.no_transfer(),
        }
    }

    #[inline(always)]
    fn request(self) -> RequestObject {
        let comm = self.comm;
        RequestObject::Transfer(self.start(), comm)
    }

    #[inline(never)]
    fn wait(self, comm: &CommObject) -> Status {
        let Some(pattern) = self.pattern else { return self.engine.no_transfer().wait() };
        let sender =
            (pattern.source != Envelope::ANY).then(|| comm.comm.peers.process(pattern.source as usize));
        self.engine.receive_now(|| self.room.clone(), pattern, sender)
    }
}
