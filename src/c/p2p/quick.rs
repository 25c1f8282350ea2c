//! Short cuts for plain bytes to or from one rank. Each does nothing unless every argument is ordinary,
//! and the general path then deals with the call.
//!
//! They exist to keep values in registers. A structure built on the stack and then moved stalls until
//! earlier stores have landed, and one of those is often waiting for a peer's cache line.

use fastbox_engine::comm::Comm;
use fastbox_engine::datatype::Buffer;
use fastbox_engine::group::Process;
use fastbox_engine::p2p::{Envelope, Mode, Status};
use fastbox_engine::progress;

use crate::c::prelude::*;

#[derive(Clone, Copy)]
pub(super) struct Quick<'a> {
    start: Address,
    len: usize,
    rank: u32,
    tag: u32,
    comm: &'a CommObject,
}

impl<'a> Quick<'a> {
    #[inline(always)]
    pub fn of(
        mpi: &Mpi,
        buf: Choice,
        count: Count,
        datatype: TypeArg,
        rank: Rank,
        tag: Tag,
        comm: &'a CommObject,
    ) -> Option<Self> {
        let (len, rank, tag) =
            (mpi.plain_len(buf, count, datatype)?, rank.get() as u32, tag.get().try_into().ok()?);
        ((rank as usize) < comm.comm.peers.size()).then_some(Self {
            start: buf.address(),
            len,
            rank,
            tag,
            comm,
        })
    }

    #[inline(always)]
    fn buffer(self) -> Buffer {
        // SAFETY: the standard requires these bytes until the operation is over.
        unsafe { Buffer::bytes(self.start, self.len) }
    }

    #[inline(always)]
    fn peer(self) -> Process {
        self.comm.comm.peers.process(self.rank as usize)
    }

    #[inline(always)]
    fn pattern(self) -> Envelope {
        self.comm.comm.envelope(self.rank, self.tag)
    }

    /// Says whether the message has been sent.
    #[inline(always)]
    pub fn send(self) -> bool {
        let comm = &self.comm.comm;
        comm.engine().p2p().send_short(
            &self.buffer(),
            self.peer(),
            comm.envelope(comm.rank() as u32, self.tag),
        )
    }

    /// A standard send of any length.
    #[inline(always)]
    pub fn start(self) -> progress::Request {
        #[inline(never)]
        fn start(comm: &Comm, start: Address, len: usize, rank: u32, tag: u32) -> progress::Request {
            // SAFETY: the standard requires these bytes until the operation is over.
            let (data, envelope) =
                (unsafe { Buffer::bytes(start, len) }, comm.envelope(comm.rank() as u32, tag));
            comm.engine().send(&data, comm.peers.process(rank as usize), envelope, Mode::Standard)
        }
        start(&self.comm.comm, self.start, self.len, self.rank, self.tag)
    }

    #[inline(always)]
    pub fn receive(self) -> Status {
        self.comm.comm.engine().receive_now(|| self.buffer(), self.pattern(), Some(self.peer()))
    }

    #[inline(always)]
    pub fn post(self, mpi: &Mpi, request: Out<RequestObject>) -> Result {
        request.give_with(
            mpi,
            #[inline(always)]
            || {
                RequestObject::Transfer(
                    self.comm.comm.engine().receive_with(|| self.buffer(), self.pattern()),
                    self.comm.identity.id(),
                )
            },
        )
    }
}
