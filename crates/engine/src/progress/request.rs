//! Sends and receives under way, as values that can be tested, waited for or awaited.

use std::pin::Pin;
use std::task::{Context, Poll};

use super::Engine;
use crate::datatype::Buffer;
use crate::group::Process;
use crate::p2p::{Envelope, Message, Mode, Pending, RequestId, Status};
use crate::sys::lock;
use crate::sys::tap::{self, Awaited, Tap};

/// A send or receive. Dropping it lets the transfer finish unobserved.
#[must_use]
pub struct Request {
    engine: &'static Engine,
    /// `None` for a transfer with `MPI_PROC_NULL`, and for a send that completed at once.
    id: Option<RequestId>,
}

impl Request {
    #[inline(always)]
    pub fn was_immediate(&self) -> bool {
        self.id.is_none()
    }

    /// `Some` once the transfer is done.
    #[inline(always)]
    pub fn status(&self) -> Option<Status> {
        let Some(id) = &self.id else { return Some(Status::FROM_NO_PROCESS) };
        let status = self.engine.p2p().status(id);
        if status.is_none() {
            self.engine.note_unfinished(id);
        }
        status
    }

    #[inline(always)]
    pub fn is_done(&self) -> bool {
        let Some(id) = &self.id else { return true };
        let done = self.engine.p2p().is_done(id);
        if !done {
            self.engine.note_unfinished(id);
        }
        done
    }

    /// As `status`, but a transfer that is done is forgotten, as if it had completed at once. One that `may_wait`
    /// watches for its message for a moment. No user code runs.
    #[inline(always)]
    pub fn try_complete(&mut self, may_wait: bool) -> Option<Status> {
        let Some(id) = &self.id else { return Some(Status::FROM_NO_PROCESS) };
        let mut p2p = self.engine.p2p();
        let can_watch = || may_wait && !self.engine.tasks.any();
        if !(p2p.is_done(id) || can_watch() && p2p.complete_directly(id, self.engine.backoff.direct_looks()))
        {
            return None;
        }
        Some(p2p.collect(self.id.take()?))
    }

    #[inline(always)]
    pub fn wait(mut self) -> Status {
        if self.is_done() {
            self.engine.keep_up();
        } else {
            tap::with(|tap| self.tell_wait_for_receiver(tap));
            self.engine.wait_until(&mut || self.is_done());
        }
        self.try_complete(false).expect("it is done")
    }

    /// What an unfinished transfer needs. `sender` turns a source into a rank of the job.
    pub fn awaited(&self, sender: impl FnOnce(u32) -> u32) -> Option<Awaited> {
        let (id, p2p) = (self.id.as_ref()?, self.engine.p2p());
        Some(match p2p.pending_of(id)? {
            Pending { destination: Some(receiver), .. } => Awaited::Receiver(receiver.0),
            Pending { envelope, .. } if p2p.is_posted(id) => Awaited::Sender(sender(envelope.source)),
            _ => Awaited::Data,
        })
    }

    /// Those who start a receive have told of it already.
    fn tell_wait_for_receiver(&self, tap: &dyn Tap) {
        if let awaited @ Some(Awaited::Receiver(_)) = self.awaited(|source| source) {
            tap.awaits(None, awaited);
        }
    }

    pub fn cancel(&self) {
        if let Some(id) = &self.id {
            self.engine.p2p().cancel(id);
            self.engine.wake_sleepers();
        }
    }
}

impl Drop for Request {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(id) = self.id.take() {
            self.engine.p2p().release(id);
        }
    }
}

impl Future for Request {
    type Output = Status;

    #[inline]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Status> {
        let status = self.status();
        if let (None, Some(id)) = (status, &self.id) {
            self.engine.p2p().wake_when_done(id, context.waker());
        }
        status.map_or(Poll::Pending, Poll::Ready)
    }
}

impl Engine {
    #[inline(always)]
    pub fn send(&'static self, buffer: &Buffer, peer: Process, envelope: Envelope, mode: Mode) -> Request {
        let id = self.p2p().send(buffer, peer, envelope, mode);
        if id.is_some() {
            self.wake_sleepers();
        }
        Request { engine: self, id }
    }

    #[inline(always)]
    pub fn receive(&'static self, buffer: Buffer, pattern: Envelope) -> Request {
        self.receive_with(|| buffer, pattern)
    }

    /// Builds the buffer where it is kept, which spares a copy.
    #[inline(always)]
    pub fn receive_with(&'static self, buffer: impl FnOnce() -> Buffer, pattern: Envelope) -> Request {
        let id = self.p2p().receive(buffer, pattern);
        self.receiving(id)
    }

    pub fn receive_message(&'static self, buffer: Buffer, message: Message) -> Request {
        let id = self.p2p().receive_message(buffer, message);
        self.receiving(id)
    }

    #[inline(always)]
    fn receiving(&'static self, id: RequestId) -> Request {
        // Matching an RTS can complete another thread's send, or leave an answer in a backlog.
        if self.sleepers.get() > 0 && !self.p2p().is_posted(&id) {
            self.wake_sleepers();
        }
        Request { engine: self, id: Some(id) }
    }

    /// One look at the oldest message that `pattern` accepts.
    pub fn probe(&self, pattern: &Envelope) -> Option<Status> {
        self.note_awaited(|| Some(Pending { envelope: *pattern, destination: None }));
        self.p2p().probe(pattern)
    }

    /// The start of a blocking probe. While nothing else is due, it watches the streams and leaves the message there.
    #[inline(always)]
    pub fn probe_now(&self, pattern: &Envelope) -> Option<Status> {
        let looks = self.direct_looks();
        (!self.tasks.any()).then(|| self.p2p().probe_directly(*pattern, looks))?.map(|found| found.1)
    }

    /// As [`Self::probe`], but takes the message out of matching.
    pub fn take_message(&self, pattern: &Envelope) -> Option<Message> {
        self.note_awaited(|| Some(Pending { envelope: *pattern, destination: None }));
        self.p2p().take_message(pattern)
    }

    /// A transfer with `MPI_PROC_NULL`.
    pub fn no_transfer(&'static self) -> Request {
        Request { engine: self, id: None }
    }

    /// A blocking receive. While nothing else is due, it watches the sender's stream and posts nothing.
    #[inline(always)]
    pub fn receive_now(
        &'static self,
        buffer: impl Fn() -> Buffer,
        pattern: Envelope,
        sender: Option<Process>,
    ) -> Status {
        let room = buffer();
        let mut looks = self.direct_looks_for(room.len());
        if !self.tasks.any() {
            let mut p2p = self.p2p();
            let local_rank = match sender {
                Some(sender) => self.host.local_rank_of(sender),
                None => p2p.probe_directly(pattern, std::mem::replace(&mut looks, 1)).map(|found| found.0),
            };
            if let Some(local_rank) = local_rank
                && let Some(status) = p2p.receive_directly(&room, &pattern, local_rank, looks)
            {
                return status;
            }
        }
        self.post_and_wait(buffer(), pattern)
    }

    #[inline(never)]
    fn post_and_wait(&'static self, buffer: Buffer, pattern: Envelope) -> Status {
        if lock::is_worth_unlocking(buffer.len()) {
            let id = self.p2p().deferring_copies(|p2p| p2p.receive(|| buffer, pattern));
            self.make_deferred_copies();
            return self.receiving(id).wait();
        }
        self.receive(buffer, pattern).wait()
    }
}
