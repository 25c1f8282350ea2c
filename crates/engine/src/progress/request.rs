//! Sends and receives under way, as values that can be tested, waited for or awaited.

use std::pin::Pin;
use std::task::{Context, Poll};

use super::Engine;
use crate::datatype::Buffer;
use crate::group::Process;
use crate::p2p::{Envelope, Message, Mode, Next, Pending, Pieces, Status, Ticket};
use crate::transport::Inlet;

/// A send or receive. Dropping it lets the transfer finish unobserved.
#[must_use]
pub struct Flight {
    engine: &'static Engine,
    /// `None` for a transfer with `MPI_PROC_NULL`, and for a send that completed at once.
    ticket: Option<Ticket>,
}

impl Flight {
    #[inline(always)]
    pub fn was_immediate(&self) -> bool {
        self.ticket.is_none()
    }

    /// `Some` once the transfer is done.
    #[inline(always)]
    pub fn status(&self) -> Option<Status> {
        let Some(ticket) = &self.ticket else { return Some(Status::FROM_NO_PROCESS) };
        let status = self.engine.messenger().status(ticket);
        if status.is_none() {
            self.engine.note_awaited(|| self.engine.messenger().pending_of(ticket));
        }
        status
    }

    #[inline(always)]
    pub fn is_done(&self) -> bool {
        let Some(ticket) = &self.ticket else { return true };
        let done = self.engine.messenger().is_done(ticket);
        if !done {
            self.engine.note_awaited(|| self.engine.messenger().pending_of(ticket));
        }
        done
    }

    /// As `status`, but a transfer that is done is forgotten, as if it had completed at once.
    #[inline(always)]
    pub fn try_land(&mut self) -> Option<Status> {
        let Some(ticket) = &self.ticket else { return Some(Status::FROM_NO_PROCESS) };
        let mut messenger = self.engine.messenger();
        if !messenger.is_done(ticket) {
            return None;
        }
        Some(messenger.collect(self.ticket.take()?))
    }

    #[inline(always)]
    pub fn wait(mut self) -> Status {
        if self.is_done() {
            self.engine.keep_up();
        } else {
            self.engine.wait_until(&mut || self.is_done());
        }
        self.try_land().expect("it is done")
    }

    pub fn cancel(&self) {
        if let Some(ticket) = &self.ticket {
            self.engine.messenger().cancel(ticket);
            self.engine.stir();
        }
    }
}

impl Drop for Flight {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(ticket) = self.ticket.take() {
            self.engine.messenger().release(ticket);
        }
    }
}

impl Future for Flight {
    type Output = Status;

    #[inline]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Status> {
        let status = self.status();
        if let (None, Some(ticket)) = (status, &self.ticket) {
            self.engine.messenger().wake_when_done(ticket, context.waker());
        }
        status.map_or(Poll::Pending, Poll::Ready)
    }
}

impl Engine {
    #[inline(always)]
    pub fn send(&'static self, buffer: &Buffer, peer: Process, envelope: Envelope, mode: Mode) -> Flight {
        let ticket = self.messenger().send(buffer, peer, envelope, mode);
        if ticket.is_some() {
            self.stir();
        }
        Flight { engine: self, ticket }
    }

    #[inline(always)]
    pub fn receive(&'static self, buffer: Buffer, pattern: Envelope) -> Flight {
        self.receive_with(|| buffer, pattern)
    }

    /// Builds the buffer where it is kept, which spares a copy.
    #[inline(always)]
    pub fn receive_with(&'static self, buffer: impl FnOnce() -> Buffer, pattern: Envelope) -> Flight {
        let ticket = self.messenger().receive(buffer, pattern);
        self.receiving(ticket)
    }

    pub fn receive_message(&'static self, buffer: Buffer, message: Message) -> Flight {
        let ticket = self.messenger().receive_message(buffer, message);
        self.receiving(ticket)
    }

    #[inline(always)]
    fn receiving(&'static self, ticket: Ticket) -> Flight {
        // Matching an offer can complete another thread's send, or leave an answer in a backlog.
        if self.sleepers.get() > 0 && !self.messenger().is_posted(&ticket) {
            self.stir();
        }
        Flight { engine: self, ticket: Some(ticket) }
    }

    /// One look at the oldest message that `pattern` accepts.
    pub fn probe(&self, pattern: &Envelope) -> Option<Status> {
        self.note_awaited(|| Some(Pending { envelope: *pattern, destination: None }));
        self.messenger().probe(pattern)
    }

    /// As [`Self::probe`], but takes the message out of matching.
    pub fn take_message(&self, pattern: &Envelope) -> Option<Message> {
        self.note_awaited(|| Some(Pending { envelope: *pattern, destination: None }));
        self.messenger().take_message(pattern)
    }

    /// A transfer with `MPI_PROC_NULL`.
    pub fn no_transfer(&'static self) -> Flight {
        Flight { engine: self, ticket: None }
    }

    /// A blocking receive. While nothing else is due, it watches the sender's stream and posts nothing.
    #[inline(always)]
    pub fn receive_now(
        &'static self,
        buffer: impl Fn() -> Buffer,
        pattern: Envelope,
        sender: Option<Process>,
    ) -> Status {
        if let Some(sender) = sender
            && let Some(status) = self.receive_directly(&buffer(), &pattern, sender)
        {
            return status;
        }
        self.post_and_wait(buffer(), pattern)
    }

    #[inline(always)]
    fn receive_directly(
        &'static self,
        buffer: &Buffer,
        pattern: &Envelope,
        sender: Process,
    ) -> Option<Status> {
        let inlet = Inlet::Seat(self.host.seat(sender)?);
        let looks = self.direct_looks_for(buffer.len());
        let mut messenger = self.messenger();
        if self.tasks.any() || !messenger.can_receive_directly(pattern) {
            return None;
        }
        for _ in 0..looks {
            match messenger.receive_next(buffer, pattern, inlet) {
                Next::Received(status) => return Some(status),
                Next::Nothing => std::hint::spin_loop(),
                Next::Other => {
                    drop(messenger);
                    return self.receive_pieces(buffer.clone(), *pattern, sender);
                }
            }
        }
        None
    }

    #[inline(never)]
    fn receive_pieces(&'static self, buffer: Buffer, pattern: Envelope, sender: Process) -> Option<Status> {
        let pieces = self.messenger().receive_pieces(&buffer, &pattern, sender, self.pace.direct_looks())?;
        Some(match pieces {
            Pieces::All(status) => status,
            Pieces::Some(ticket) => Flight { engine: self, ticket: Some(ticket) }.wait(),
        })
    }

    #[inline(never)]
    fn post_and_wait(&'static self, buffer: Buffer, pattern: Envelope) -> Status {
        self.receive(buffer, pattern).wait()
    }
}
