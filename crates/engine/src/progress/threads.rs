//! How a thread waits while others use the library too: outside the lock, which it takes only when it has a reason.
//!
//! Whoever ends a transfer sets the signal of the thread that waits for it. A waiter also watches the words that
//! announce records, as nobody else may be there to receive them, but ignores them for longer each time that they were
//! not for it. All these are hints, and every watch is short. So a missed one loses no wake-up, and a thread goes to
//! sleep just as it does alone.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Wake, Waker};

use super::Engine;
use super::backoff::IdleTime;
use crate::p2p::{DeferredCopy, P2p, RequestId};
use crate::sys::lock;
use crate::sys::sync::{Hint, OwnLine};

/// A waiter leaves the lock alone for at least this many spins, unless it has a hint. That is about a quarter of a
/// microsecond, and lets another thread through.
const SHORTEST_WATCH: u32 = 8;

/// However many wait, together they take the lock in vain about once in this many spins.
const SPINS_PER_VAIN_LOOK: u32 = 32;

#[derive(Default)]
pub(super) struct Waiters {
    count: Cell<u32>,
    spare: RefCell<Vec<Waiter>>,
    /// The waker of the thread that looked at its condition last.
    looking: RefCell<Option<Waker>>,
    is_looking: Cell<bool>,
    /// Whether that look has found a transfer that will set the signal, and anything that will not.
    found_hinted: Cell<bool>,
    found_unhinted: Cell<bool>,
}

impl Waiters {
    #[inline(always)]
    pub fn note_unhinted(&self) {
        self.found_unhinted.set(true);
    }
}

#[derive(Default)]
struct Signal(OwnLine<AtomicBool>);

impl Wake for Signal {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.0.store(true, Relaxed);
    }
}

struct Waiter {
    signal: Arc<Signal>,
    /// Sets the signal.
    waker: Waker,
    hints: Vec<Hint<'static>>,
}

impl Waiter {
    fn new() -> Self {
        let signal = Arc::<Signal>::default();
        Self { waker: signal.clone().into(), signal, hints: Vec::new() }
    }

    fn is_signalled(&self) -> bool {
        self.signal.0.load(Relaxed)
    }

    /// Spins outside the lock up to `limit` times, of which the first `holdoff` ignore records. Returns how often.
    fn watch(&self, has_record: bool, holdoff: u32, limit: u32) -> u32 {
        let has_record = || has_record || self.hints.iter().any(Hint::has_changed);
        let has_reason = |&spins: &u32| {
            std::hint::spin_loop();
            self.is_signalled() || spins > holdoff && has_record()
        };
        lock::unlocked(|| (1..limit).find(has_reason)).unwrap_or(limit)
    }
}

impl Engine {
    /// Runs `copy`, which moves or combines `bytes`, and touches nothing that another thread can reach, not even an
    /// `Rc`'s count. If that takes long, other threads run meanwhile, so the caller must hold no `RefCell` borrow.
    #[inline(always)]
    pub fn copy_unlocked(&self, bytes: usize, copy: impl FnOnce()) {
        #[cold]
        #[inline(never)]
        fn after_absence(engine: &Engine) {
            // A last look before a sleep must be made in one go, and must not miss a task that was copying.
            engine.about_to_sleep.set(false);
            if engine.tasks.any() {
                engine.wake_sleepers();
            }
        }
        let is_long = lock::is_worth_unlocking(bytes);
        lock::unlocked_if(is_long, copy);
        if is_long {
            after_absence(self);
        }
    }

    /// Has the end of a transfer signalled to the waiter that has just found it unfinished, if there is one.
    #[inline(always)]
    pub(super) fn subscribe_waiter(&self, id: &RequestId) {
        #[cold]
        #[inline(never)]
        fn subscribe(engine: &Engine, id: &RequestId) {
            let Waiters { looking, found_hinted, found_unhinted, .. } = &engine.waiters;
            let is_hinted = looking.borrow().as_ref().is_some_and(|waker| engine.p2p().subscribe(id, waker));
            if is_hinted { found_hinted } else { found_unhinted }.set(true);
        }
        if self.waiters.is_looking.get() {
            subscribe(self, id);
        }
    }

    /// As [`Self::wait_until`].
    #[inline(never)]
    pub(super) fn wait_among_threads(&self, done: &mut dyn FnMut() -> bool) {
        let waiters = &self.waiters;
        let mut waiter = waiters.spare.borrow_mut().pop().unwrap_or_else(Waiter::new);
        waiters.count.update(|count| count + 1);
        let (mut idle, mut holdoff) = (IdleTime::default(), 0);
        self.progress_among_threads();
        while !self.look_as(&mut waiter, done) {
            let (spins_left, longest) =
                (self.backoff.spins_left(&idle), SPINS_PER_VAIN_LOOK * waiters.count.get());
            let hints_tell_all = self.hints_tell_all();
            let limit = if hints_tell_all { spins_left.max(4 * longest) } else { holdoff + SHORTEST_WATCH };
            let limit = if self.backoff.is_core_shared() { 0 } else { limit };
            waiter.hints.clear();
            let has_record = self.p2p().hints().any(|hint| hint.map(|it| waiter.hints.push(it)).is_none());
            let spins = waiter.watch(has_record, holdoff, limit);
            idle.count_spins(spins);
            let (is_signalled, before) = (waiter.is_signalled(), self.p2p().counters);
            let worked = self.progress_among_threads();
            if worked || is_signalled {
                idle = IdleTime::default();
            } else if spins_left == 0 && self.rest(&mut idle, done) {
                break;
            }
            let after = self.p2p().counters;
            // Work that ends nothing is part of a long message, which any delay would slow.
            let is_streaming = worked
                && (before.finished_transfers, before.unexpected_messages)
                    == (after.finished_transfers, after.unexpected_messages);
            let was_quiet = spins == limit && hints_tell_all;
            let starts_afresh = waiter.is_signalled() || is_streaming || was_quiet;
            holdoff = if starts_afresh { 0 } else { longest.min(2 * holdoff + SHORTEST_WATCH) };
        }
        waiters.count.update(|count| count - 1);
        waiters.spare.borrow_mut().push(waiter);
    }

    /// As [`Self::progress`], but long messages are copied outside the lock where that can be done.
    fn progress_among_threads(&self) -> bool {
        let polled = self.p2p().deferring_copies(P2p::poll);
        polled | self.make_deferred_copies() | self.progress_beside_messages()
    }

    /// Says whether there were any.
    pub(super) fn make_deferred_copies(&self) -> bool {
        let make = |mut copy: DeferredCopy| {
            self.copy_unlocked(copy.bytes(), || copy.run());
            self.p2p().conclude_copy(copy);
            // It may be another thread's, which has gone to sleep meanwhile.
            self.wake_sleepers();
        };
        std::iter::from_fn(|| self.p2p().next_copy()).map(make).count() > 0
    }

    /// Calls `done`, and subscribes to the transfers that it finds unfinished.
    fn look_as(&self, waiter: &mut Waiter, done: &mut dyn FnMut() -> bool) -> bool {
        let Waiters { looking, is_looking, found_hinted, found_unhinted, .. } = &self.waiters;
        waiter.signal.0.store(false, Relaxed);
        looking.borrow_mut().get_or_insert_with(|| waiter.waker.clone()).clone_from(&waiter.waker);
        is_looking.set(true);
        found_hinted.set(false);
        found_unhinted.set(false);
        let finished = done();
        is_looking.set(false);
        finished
    }

    /// Whether the signal or a record announces all that can help the last look's condition along.
    fn hints_tell_all(&self) -> bool {
        let p2p = self.p2p();
        self.waiters.found_hinted.get()
            && !self.waiters.found_unhinted.get()
            && !(self.tasks.any() || self.service.get().is_some() || p2p.has_backlog())
            && p2p.network().is_none()
    }
}
