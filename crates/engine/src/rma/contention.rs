//! Taking window locks in shared memory, by the rules of [`super::fairness`].
#![forbid(unsafe_code)]

use std::time::{Duration, Instant};

use super::fairness::FIRST_PERIOD;
use super::locks::SHORT_SLEEP;
use super::window::Grant;
use super::{LockKind, Window};
use crate::sys::lock;

/// On an oversubscribed host, handing a lock over takes a round of the scheduler. So a rank that is running may go on
/// taking it for about that long.
const OVERSUBSCRIBED_GRACE: Duration = Duration::from_micros(50);

impl Window {
    pub(super) fn take_lock_word(&self, rank: usize, kind: LockKind) {
        if !self.try_as_newcomer(rank, kind) {
            self.join_waiters(rank, kind);
            self.await_turn(rank, kind);
            self.leave_waiters(rank, kind);
        }
    }

    /// Waits with no lock in hand, since the holder that it waits for may want one of the others. It keeps its
    /// place at each lock that it has waited for, so that in the end all are free at once.
    pub(super) fn take_all_lock_words(&self) {
        let (kind, mut joined) = (LockKind::Shared, Vec::new());
        let holds_or_gets = |rank: usize, has_waited: bool| {
            let grant = &self.peers[rank].grant;
            let holds = grant.get() != Grant::None
                || has_waited && self.controls.of(rank).epochs.lock.try_lock(kind)
                || !has_waited && self.try_as_newcomer(rank, kind);
            if holds {
                grant.set(Grant::Locked(kind));
            }
            holds
        };
        while let Some(busy) =
            (0..self.size()).find(|&rank| !holds_or_gets(rank, joined.binary_search(&rank).is_ok()))
        {
            (0..self.size()).for_each(|rank| self.release(rank));
            if let Err(position) = joined.binary_search(&busy) {
                joined.insert(position, busy);
                self.join_waiters(busy, kind);
            }
            self.await_turn(busy, kind);
            self.peers[busy].grant.set(Grant::Locked(kind));
        }
        joined.into_iter().for_each(|rank| self.leave_waiters(rank, kind));
    }

    #[inline]
    fn try_as_newcomer(&self, rank: usize, kind: LockKind) -> bool {
        let lock = &self.controls.of(rank).epochs.lock;
        let grace = || if self.engine().host.oversubscribed { OVERSUBSCRIBED_GRACE } else { Duration::ZERO };
        (!lock.has_waiters() || lock.admits(kind) && self.may_go(rank, kind, grace())) && lock.try_lock(kind)
    }

    #[cold]
    fn may_go(&self, rank: usize, kind: LockKind, grace: Duration) -> bool {
        self.controls.waiters(rank).conflict(self.rank(), kind).is_none_or(|turn| {
            self.state.deference.borrow_mut().entry(rank).or_default().may_pass(turn, grace, Instant::now())
        })
    }

    fn join_waiters(&self, rank: usize, kind: LockKind) {
        self.controls.waiters(rank).join(self.rank(), kind);
    }

    fn leave_waiters(&self, rank: usize, kind: LockKind) {
        self.controls.waiters(rank).leave(self.rank(), kind);
    }

    /// Takes the lock. It sleeps only behind a holder, as nobody rings when a period of deferring ends.
    #[cold]
    fn await_turn(&self, rank: usize, kind: LockKind) {
        let (engine, epochs) = (self.engine(), &self.controls.of(rank).epochs);
        loop {
            engine.wait_for(|| engine.watch(&epochs.unlocked, || epochs.lock.admits(kind)).then_some(()));
            let began = Instant::now();
            while epochs.lock.admits(kind) {
                if self.may_go(rank, kind, Duration::ZERO) && epochs.lock.try_lock(kind) {
                    return;
                }
                engine.poll_for(|| None::<()>);
                if began.elapsed() > FIRST_PERIOD {
                    lock::unlocked(|| std::thread::sleep(SHORT_SLEEP));
                }
            }
        }
    }
}
