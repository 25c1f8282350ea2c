//! Long messages that one thread copies by itself, which are handed to it so that it can let go of the global lock.

use super::wire::Rts;
use super::{OnCompletion, P2p, Transfer};
use crate::datatype::Buffer;
use crate::sys::remote::Peer;
use crate::sys::{Address, Span, lock};

enum Source {
    /// This process's own send.
    Own(Buffer),
    SharedHeap(Span<'static>),
    Remote(Peer, Address),
}

/// Until [`P2p::conclude_copy`], nothing else touches its transfers.
pub struct DeferredCopy {
    receive: u32,
    send: u32,
    from: Source,
    to: Buffer,
    has_failed: bool,
}

impl DeferredCopy {
    pub fn bytes(&self) -> usize {
        self.to.len()
    }

    /// Needs no lock.
    pub fn run(&mut self) {
        match &self.from {
            Source::Own(from) => self.to.copy_from(from),
            Source::SharedHeap(from) => self.to.unpack_from(0, *from),
            Source::Remote(peer, from) => {
                let ends = peer.known_memory().zip(self.to.span());
                self.has_failed = ends.is_none_or(|(memory, to)| memory.read_into(*from, to).is_err());
            }
        }
    }
}

impl P2p {
    /// Runs `matching`, and leaves the long copies that it calls for to [`Self::next_copy`]. The caller must make all
    /// of them before it leaves MPI, as their senders wait.
    pub fn deferring_copies<R>(&mut self, matching: impl FnOnce(&mut Self) -> R) -> R {
        self.defers_copies = true;
        let outcome = matching(self);
        self.defers_copies = false;
        outcome
    }

    /// Says whether the reading of a matched message has been left for later.
    pub(super) fn defer_read(&mut self, receive: u32, rts: Rts) -> bool {
        let (host, &Transfer { peer, status, ref buffer, ref on_completion, .. }) =
            (self.host, &self.transfers[receive]);
        let len = status.bytes as usize;
        if !self.defers_copies || !lock::is_worth_unlocking(len) {
            return false;
        }
        let from = if peer == self.own_process() {
            Source::Own(self.transfers[rts.send].buffer.clone())
        } else if let Some(bytes) = rts.place.view(host, len) {
            Source::SharedHeap(bytes)
        } else if let Some(memory) =
            host.memory_of(peer).filter(|_| rts.place.offset == 0 && buffer.span().is_some())
        {
            Source::Remote(memory.peer(), rts.place.plus(0))
        } else {
            return false;
        };
        // A thread that waits for it may as well do the work.
        if let OnCompletion::Wake(waker) = on_completion {
            waker.wake_by_ref();
        }
        let to = buffer.clone().cut_to(len);
        self.deferred.push_back(DeferredCopy { receive, send: rts.send, from, to, has_failed: false });
        true
    }

    pub fn next_copy(&mut self) -> Option<DeferredCopy> {
        self.deferred.pop_front()
    }

    pub fn conclude_copy(&mut self, DeferredCopy { receive, send, from, has_failed, .. }: DeferredCopy) {
        match from {
            Source::Own(_) => self.finish_own(send, receive),
            _ => self.conclude_rest(receive, send, !has_failed),
        }
    }
}
