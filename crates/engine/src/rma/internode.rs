//! A window's two ends of the active messages: what it asks of targets, and what it does for origins.

use std::cell::{Cell, RefCell};
use std::time::Instant;

use super::active_message::{Expected, Message, MessageKind, PendingFetch, Requester};
use super::fairness::LockServer;
use super::rdma::InFlight;
use super::request::{self, RmaRequest};
use super::window::Grant;
use super::{Access, Action, Flavor, LockKind, Window};
use crate::sys::Span;
use crate::{Result, error};

/// The requests to one target, counted since the window was made.
#[derive(Default)]
pub(super) struct RequestCounts {
    sent: Cell<u64>,
    answered: Cell<u64>,
    /// What `sent` was after the last request that fetches.
    last_fetch: Cell<u64>,
}

#[derive(Default)]
pub(super) struct Remote {
    lock: RefCell<LockServer<Requester>>,
    /// A target that has refused a request, until some call reports that.
    refused_by: Cell<Option<usize>>,
    pub in_flight: InFlight,
}

impl Window {
    fn request(&self, rank: usize, kind: MessageKind, message: (&Message, usize), expected: Expected) {
        let counts = &self.peers[rank].counts;
        counts.sent.update(|sent| sent + 1);
        if matches!(expected, Expected::Result { .. }) {
            counts.last_fetch.set(counts.sent.get());
        }
        self.service.am.request(self, rank, kind, message, expected);
    }

    /// Sends a request that has no body.
    pub(super) fn send_control(&self, rank: usize, kind: MessageKind) {
        if matches!(kind, MessageKind::UnlockShared | MessageKind::UnlockExclusive | MessageKind::Complete) {
            // It would overtake them.
            self.await_rdma(rank, false);
        }
        let locks = matches!(kind, MessageKind::LockShared | MessageKind::LockExclusive);
        let expected = if locks { Expected::Lock } else { Expected::Nothing };
        self.request(rank, kind, (&Message::with_room(0), 0), expected);
    }

    /// Sends an access on its way. Its operand is free on return, unless it is a put that is still pending.
    #[inline(never)]
    pub(super) fn send_access(&self, rank: usize, access: &Access<'_>) -> Result<Option<PendingFetch>> {
        // Only the target knows what it has attached, and it must not carry out half an access.
        if self.flavor == Flavor::Dynamic
            && (access.len > request::MOST_DATA || access.target.contiguous().is_none())
        {
            self.send_requests(rank, &Access { action: Action::Probe, ..*access }, 0, None);
            self.await_answers(rank..rank + 1, false)?;
        }
        let (offset, pending) = self.start_rdma(rank, access);
        let pending = pending.or_else(|| access.action.fetches().then(PendingFetch::default));
        self.send_requests(rank, access, offset, pending.as_ref().filter(|_| access.action.fetches()));
        Ok(pending)
    }

    fn send_requests(
        &self,
        rank: usize,
        access: &Access<'_>,
        mut offset: usize,
        fetch: Option<&PendingFetch>,
    ) {
        while offset < access.len {
            self.service.am.await_room();
            let message = Message::with_room(RmaRequest::room_for(access, offset));
            let request = RmaRequest::write(message.body(), access, offset);
            let expected = fetch.map(PendingFetch::token).map_or(Expected::Nothing, |_fetch| {
                Expected::Result { buffer: access.result.clone(), offset, len: request.len(), _fetch }
            });
            offset += request.len();
            self.request(rank, MessageKind::Access, (&message, request.written()), expected);
        }
    }

    /// Waits for the answers to what has been sent to `ranks` so far, or only for those that bring results.
    #[inline(never)]
    pub(super) fn await_answers(&self, ranks: impl Iterator<Item = usize>, only_results: bool) -> Result {
        for rank in ranks {
            self.await_rdma(rank, only_results);
            let counts = &self.peers[rank].counts;
            let awaited = if only_results { &counts.last_fetch } else { &counts.sent }.get();
            self.engine().wait_for(|| (counts.answered.get() >= awaited).then_some(()));
        }
        self.report_refusal()
    }

    /// Ends when the results of an access have arrived.
    pub async fn receive(&self, fetch: PendingFetch) -> Result {
        self.engine().until(|| fetch.is_complete()).await;
        self.report_refusal()
    }

    fn report_refusal(&self) -> Result {
        self.remote.refused_by.take().map_or(Ok(()), |rank| {
            Err(error!(RmaRange, "an access covers memory that rank {rank} has not attached"))
        })
    }

    /// `body` holds the result that is expected, or is `None` for a refusal.
    pub(super) fn take_answer(&self, rank: usize, expected: Expected, body: Option<Span<'_>>) {
        let peer = &self.peers[rank];
        peer.counts.answered.update(|answered| answered + 1);
        match (expected, body) {
            (_, None) => self.remote.refused_by.set(Some(rank)),
            (Expected::Result { buffer, offset, len, .. }, Some(body)) => {
                buffer.unpack_from(offset, body.part(0, len))
            }
            (Expected::Lock, _) => {
                if let Grant::Requested(kind) = peer.grant.get() {
                    peer.grant.set(Grant::Locked(kind));
                }
            }
            (Expected::Nothing, _) => {}
        }
    }

    /// `body` is as the origin sent it.
    pub(super) fn take_request(&self, from: Requester, kind: MessageKind, body: Span<'_>) {
        let epochs = &self.controls.of(self.rank()).epochs;
        let queue = |kind| self.remote.lock.borrow_mut().request(from, kind);
        let unlock = |kind| self.remote.lock.borrow_mut().unlock(kind);
        match kind {
            MessageKind::Access => return self.take_access(from, &RmaRequest::at(body)),
            MessageKind::LockShared => queue(LockKind::Shared),
            MessageKind::LockExclusive => queue(LockKind::Exclusive),
            MessageKind::UnlockShared => unlock(LockKind::Shared),
            MessageKind::UnlockExclusive => unlock(LockKind::Exclusive),
            MessageKind::Post => {
                let target = self.comm.peers.rank_of(from.process).expect("it is in the window's group");
                self.controls.posts(self.rank()).add(target);
            }
            MessageKind::Complete => epochs.completions.add(),
            MessageKind::Answer | MessageKind::Refusal => unreachable!("these are no requests"),
        }
        if !matches!(kind, MessageKind::LockShared | MessageKind::LockExclusive) {
            self.service.am.answer(from, MessageKind::Answer, Span::EMPTY);
        }
        if self.grant_locks() {
            self.service.am.revisit(self);
        }
    }

    /// Returns true if it must be called again soon, even if no request arrives.
    pub(super) fn grant_locks(&self) -> bool {
        let answer = |to| self.service.am.answer(to, MessageKind::Answer, Span::EMPTY);
        self.remote.lock.borrow_mut().grant(Instant::now, answer)
    }

    fn take_access(&self, from: Requester, request: &RmaRequest<'_>) {
        if self.flavor == Flavor::Dynamic && self.check_attached(self.rank(), request.runs()).is_err() {
            return self.service.am.answer(from, MessageKind::Refusal, Span::EMPTY);
        }
        let latch = self.has_neighbors.then(|| self.service.lock_own_latch());
        // SAFETY: the origin or the check above has seen to the range. The global lock and the latch keep other
        // updates out.
        unsafe { request.perform(None) }.expect("only the kernel refuses");
        latch.inspect(|latch| latch.unlock());
        self.service.am.answer(from, MessageKind::Answer, request.result());
    }
}
