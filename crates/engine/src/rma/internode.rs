//! A window's two ends of the route of messages: what it asks of targets, and what it does for origins.

use std::cell::{Cell, RefCell};
use std::time::Instant;

use super::active_message::{Expected, Letter, Receipt, Requester, Subject};
use super::fairness::LockServer;
use super::request::{self, Order, OwnMemory};
use super::window::Grant;
use super::{Access, Action, Flavor, LockKind, Window};
use crate::datatype::Buffer;
use crate::sys::Address;
use crate::{Result, error};

/// The requests to one target, counted since the window was made.
#[derive(Default)]
pub(super) struct Traffic {
    sent: Cell<u64>,
    answered: Cell<u64>,
    /// What `sent` was after the last request that fetches.
    last_fetch: Cell<u64>,
}

#[derive(Default)]
pub(super) struct Remote {
    lock: RefCell<LockServer<Requester>>,
    /// A target that has refused an order, until some call reports that.
    refused_by: Cell<Option<usize>>,
}

impl Window {
    fn request(&self, rank: usize, subject: Subject, letter: (Letter, usize), expected: Expected) {
        let traffic = &self.peers[rank].traffic;
        traffic.sent.update(|sent| sent + 1);
        if matches!(expected, Expected::Result { .. }) {
            traffic.last_fetch.set(traffic.sent.get());
        }
        self.hub.dispatcher.request(self, rank, subject, letter, expected);
    }

    /// Sends a request that has no body.
    pub(super) fn tell(&self, rank: usize, subject: Subject) {
        let locks = matches!(subject, Subject::LockShared | Subject::LockExclusive);
        self.request(
            rank,
            subject,
            (Letter::with_room(0), 0),
            if locks { Expected::Lock } else { Expected::Nothing },
        );
    }

    /// Sends an access on its way. Its operand is free on return.
    #[inline(never)]
    pub(super) fn send_access(&self, rank: usize, access: &Access<'_>) -> Result<Option<Receipt>> {
        // Only the target knows what it has attached, and it must not carry out half an access.
        if self.flavor == Flavor::Dynamic
            && (access.len > request::MOST_DATA || access.target.contiguous().is_none())
        {
            self.send_orders(rank, &Access { action: Action::Probe, ..*access });
            self.await_answers(rank..rank + 1, false)?;
        }
        Ok(self.send_orders(rank, access))
    }

    fn send_orders(&self, rank: usize, access: &Access<'_>) -> Option<Receipt> {
        let receipt = access.action.fetches().then(Receipt::default);
        let mut offset = 0;
        while offset < access.len {
            self.hub.dispatcher.await_room();
            let mut letter = Letter::with_room(Order::room_for(access, offset));
            // SAFETY: the letter was made for it.
            let order = unsafe { Order::write(letter.body(), access, offset) };
            let expected = receipt.clone().map_or(Expected::Nothing, |_receipt| Expected::Result {
                buffer: access.result.clone(),
                offset,
                len: order.len(),
                _receipt,
            });
            offset += order.len();
            self.request(rank, Subject::Order, (letter, order.written()), expected);
        }
        receipt
    }

    /// Waits for the answers to what has been sent to `ranks` so far, or only for those that bring results.
    #[inline(never)]
    pub(super) fn await_answers(&self, ranks: impl Iterator<Item = usize>, only_results: bool) -> Result {
        for traffic in ranks.map(|rank| &self.peers[rank].traffic) {
            let awaited = if only_results { &traffic.last_fetch } else { &traffic.sent }.get();
            self.engine().wait_for(|| (traffic.answered.get() >= awaited).then_some(()));
        }
        self.report_refusal()
    }

    /// Ends when the results of an access have arrived.
    pub async fn receive(&self, receipt: Receipt) -> Result {
        self.engine().until(|| receipt.is_complete()).await;
        self.report_refusal()
    }

    fn report_refusal(&self) -> Result {
        self.remote.refused_by.take().map_or(Ok(()), |rank| {
            Err(error!(RmaRange, "an access covers memory that rank {rank} has not attached"))
        })
    }

    /// # Safety
    /// `body` holds the result that is expected, or is `None` for a refusal.
    pub(super) unsafe fn take_answer(&self, rank: usize, expected: Expected, body: Option<Address>) {
        let peer = &self.peers[rank];
        peer.traffic.answered.update(|answered| answered + 1);
        match (expected, body) {
            (_, None) => self.remote.refused_by.set(Some(rank)),
            // SAFETY: the order covered this part of the buffer.
            (Expected::Result { buffer, offset, len, .. }, Some(body)) => unsafe {
                buffer.unpack(offset, body, len)
            },
            (Expected::Lock, _) => {
                if let Grant::Requested(kind) = peer.grant.get() {
                    peer.grant.set(Grant::Locked(kind));
                }
            }
            (Expected::Nothing, _) => {}
        }
    }

    /// # Safety
    /// For [`Subject::Order`], `body` is as [`Order::at`] needs it.
    pub(super) unsafe fn take_request(&self, from: Requester, subject: Subject, body: Address) {
        let epochs = &self.controls.of(self.rank()).epochs;
        let queue = |kind| self.remote.lock.borrow_mut().request(from, kind);
        let unlock = |kind| self.remote.lock.borrow_mut().unlock(kind);
        match subject {
            // SAFETY: the caller's promise.
            Subject::Order => return self.take_order(from, &unsafe { Order::at(body) }),
            Subject::LockShared => queue(LockKind::Shared),
            Subject::LockExclusive => queue(LockKind::Exclusive),
            Subject::UnlockShared => unlock(LockKind::Shared),
            Subject::UnlockExclusive => unlock(LockKind::Exclusive),
            Subject::Post => {
                let target = self.comm.peers.rank_of(from.process).expect("it is in the window's group");
                self.controls.posts(self.rank()).add(target);
            }
            Subject::Complete => epochs.completions.add(),
            Subject::Answer | Subject::Refusal => unreachable!("these are no requests"),
        }
        if !matches!(subject, Subject::LockShared | Subject::LockExclusive) {
            self.hub.dispatcher.answer(from, Subject::Answer, &Buffer::EMPTY);
        }
        if self.grant_locks() {
            self.hub.dispatcher.revisit(self);
        }
    }

    /// Returns true if it must be called again soon, even if no request arrives.
    pub(super) fn grant_locks(&self) -> bool {
        let answer = |to| self.hub.dispatcher.answer(to, Subject::Answer, &Buffer::EMPTY);
        self.remote.lock.borrow_mut().grant(Instant::now, answer)
    }

    fn take_order(&self, from: Requester, order: &Order) {
        if self.flavor == Flavor::Dynamic && self.check_attached(self.rank(), order.runs()).is_err() {
            return self.hub.dispatcher.answer(from, Subject::Refusal, &Buffer::EMPTY);
        }
        // SAFETY: the origin or the line above has checked the range, and the global lock keeps other updates
        // out. The result is in the order, which outlives the buffer.
        let result = unsafe {
            let Ok(()) = order.perform(&OwnMemory);
            Buffer::bytes(order.data(), if order.action().fetches() { order.len() } else { 0 })
        };
        self.hub.dispatcher.answer(from, Subject::Answer, &result);
    }
}
