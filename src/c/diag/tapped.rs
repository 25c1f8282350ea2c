//! Tells the profiler what only the program's handles can: which rank and which request a call waits for.

use fastbox_engine::p2p::{Envelope, Status};
use fastbox_engine::sys::tap::{self, ANY, Awaited, Message};

use crate::c::prelude::*;

/// A call that waits for any of many requests is taken to wait for the first pending one among this many.
const MOST_SEARCHED: usize = 8;

impl CommObject {
    fn sender(&self, source: u32) -> Option<u32> {
        let peers = &self.comm.peers;
        ((source as usize) < peers.size()).then(|| peers.process(source as usize).0)
    }

    /// `None` unless the status is that of a received message.
    #[inline(always)]
    fn message(&self, Status { source, tag, bytes, .. }: Status) -> Option<Message> {
        Some(Message {
            peer: self.sender(source)?,
            context: self.comm.envelope(source, tag).context.0,
            tag,
            bytes,
        })
    }
}

/// Before a receive or a probe. No pattern stands for `MPI_PROC_NULL`.
#[inline(always)]
pub fn awaits_message(comm: &CommObject, pattern: Option<Envelope>) {
    if let Some(Envelope { source, .. }) = pattern {
        tap::with_unless_repeated(move |tap| {
            tap.awaits(None, Some(Awaited::Sender(comm.sender(source).unwrap_or(ANY))))
        });
    }
}

#[inline(always)]
pub fn received(comm: &CommObject, Status { source, tag, bytes, .. }: Status) {
    tap::with(move |tap| tap.completed(None, comm.message(Status { source, tag, bytes, excess: 0 })));
}

#[inline(always)]
pub fn probed(comm: &CommObject, Status { source, .. }: Status) {
    tap::with(move |tap| comm.sender(source).into_iter().for_each(|sender| tap.probed(sender)));
}

/// Passes on what a test or a probe has found.
#[inline(always)]
pub fn polled<T>(found: Option<T>) -> Option<T> {
    if found.is_none() {
        tap::polled_in_vain();
    }
    found
}

#[inline(always)]
pub fn started(request: Id) {
    tap::with(move |tap| tap.started(request.index()));
}

/// Looks at the request, or at the present round of a persistent one.
fn with_transfer<R>(
    request: &RequestObject,
    look: impl FnOnce(&fastbox_engine::progress::Request, Id) -> Option<R>,
) -> Option<R> {
    match request {
        RequestObject::Transfer(transfer, comm) => look(transfer, *comm),
        RequestObject::Persistent(persistent) => with_transfer(persistent.round.borrow().as_ref()?, look),
        RequestObject::Followed(followed) => with_transfer(&followed.inner, look),
        _ => None,
    }
}

/// Before a wait or a test, for the first of `requests` that is pending.
#[inline(always)]
pub fn awaits_any(mpi: &Mpi, requests: impl Iterator<Item = Id>) {
    tap::with_unless_repeated(move |tap| {
        let is_pending =
            |&id: &Id| mpi.requests.with(id, RequestObject::state) == Some(RequestState::Pending);
        let Some(id) = requests.take(MOST_SEARCHED).find(is_pending) else { return };
        let awaited = |transfer: &fastbox_engine::progress::Request, comm| {
            transfer
                .awaited(|source| mpi.comms.with(comm, |comm| comm.sender(source)).flatten().unwrap_or(ANY))
        };
        tap.awaits(
            Some(id.index()),
            mpi.requests.with(id, |request| with_transfer(request, awaited)).flatten(),
        );
    });
}

/// A plain transfer has been retired.
#[inline(always)]
pub fn completed(mpi: &Mpi, request: Id, comm: Id, Status { source, tag, bytes, .. }: Status) {
    tap::with(move |tap| {
        let status = Status { source, tag, bytes, excess: 0 };
        tap.completed(Some(request.index()), mpi.comms.with(comm, |comm| comm.message(status)).flatten());
    });
}

/// Any other request is about to be retired.
#[inline(always)]
pub fn completes(mpi: &Mpi, id: Id) {
    if tap::is_on() {
        let ending = |request: &_| with_transfer(request, |transfer, comm| Some((comm, transfer.status()?)));
        let (comm, status) = mpi.requests.with(id, ending).flatten().unwrap_or((Id::NULL, Status::EMPTY));
        completed(mpi, id, comm, status);
    }
}
