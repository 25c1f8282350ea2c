//! The one loop in which every blocking call waits.

use super::backoff::{CALLS_PER_PROGRESS, IdleTime, QUICK_CALLS_PER_PROGRESS};
use super::{Engine, WAKE_INTERVAL};
use crate::sys::{lock, tap};
use crate::transport::{FIRST_SLEEP, Interest, Sleep};

/// About what crosses between chiplets in the time of one look.
const BYTES_PER_LOOK: usize = 128;

impl Engine {
    /// Makes progress now and then. For every call that could wait or poll, but may find no need to: a loop of
    /// such calls must not starve the rank's other operations.
    #[inline(always)]
    pub fn keep_up(&self) {
        self.progress_once_in(QUICK_CALLS_PER_PROGRESS);
    }

    #[inline(always)]
    fn progress_once_in(&self, calls: u32) {
        #[cold]
        #[inline(never)]
        fn progress(engine: &Engine) {
            engine.progress();
        }
        if self.backoff.is_progress_due(calls) {
            progress(self);
        }
    }

    /// Makes progress until `look` finds what it wants. Other threads may run meanwhile.
    #[inline(always)]
    pub fn wait_for<T>(&self, mut look: impl FnMut() -> Option<T>) -> T {
        self.progress_once_in(CALLS_PER_PROGRESS);
        let mut found = look();
        if found.is_none() {
            self.wait_until(&mut || {
                found = look();
                found.is_some()
            });
        }
        found.expect("the wait ends when it is found")
    }

    /// Begins a wait, and says how often it may look at shared memory before it must make progress.
    #[inline(always)]
    pub fn direct_looks(&self) -> u32 {
        self.keep_up();
        self.backoff.direct_looks()
    }

    /// Runs `wait` with progress between all its looks, for a rank whose service others are about to need.
    pub fn attentively<R>(&self, wait: impl FnOnce() -> R) -> R {
        self.backoff.allow_direct_looks(false);
        let outcome = wait();
        self.backoff.allow_direct_looks(true);
        outcome
    }

    /// Makes up to `looks` direct looks, outside the lock if threads share it, and returns how many are left. `holds`
    /// reads only shared memory.
    #[inline(always)]
    pub fn look_directly(looks: u32, holds: impl Fn() -> bool) -> u32 {
        let has_come = |_: &u32| {
            std::hint::spin_loop();
            holds()
        };
        lock::unlocked_if(!lock::is_unshared(), || (1..looks).rev().find(has_come).unwrap_or(1))
    }

    /// As [`Self::direct_looks`], for a message of up to `len` bytes. A longer one takes its sender longer. These
    /// looks need the lock.
    #[inline(always)]
    pub(super) fn direct_looks_for(&self, len: usize) -> u32 {
        match self.direct_looks() {
            looks if looks == 1 || !lock::is_unshared() => 1,
            looks => looks + (len / BYTES_PER_LOOK).min(2 * looks as usize) as u32,
        }
    }

    /// As [`Self::wait_for`]. `done` is not called again once it has returned true.
    #[inline(never)]
    pub fn wait_until(&self, done: &mut dyn FnMut() -> bool) {
        let mut idle = IdleTime::default();
        while lock::is_unshared() {
            let worked = self.progress();
            if done() {
                return;
            }
            if worked {
                idle = IdleTime::default();
            } else if !self.backoff.spin(&mut idle) && self.rest(&mut idle, done) {
                return;
            }
        }
        self.wait_among_threads(done);
    }

    /// Yields or sleeps, and says whether `done` came true on the way.
    #[inline(never)]
    pub(super) fn rest(&self, idle: &mut IdleTime, done: &mut dyn FnMut() -> bool) -> bool {
        if self.is_asked() && self.diag.hook.answer(self, false, done) {
            return true;
        }
        if idle.has_lasted() && self.p2p().read_from_absent_sender() {
            return done();
        }
        if self.backoff.yield_once(idle) {
            return done();
        }
        *idle = IdleTime::default();
        self.tend_links_now_and_then();
        if self.p2p().read_from_absent_sender() {
            return done();
        }
        self.sleep(done)
    }

    fn sleep(&self, done: &mut dyn FnMut() -> bool) -> bool {
        let doorbell = self.host.own_doorbell();
        let epoch = doorbell.epoch();
        self.p2p().prepare_to_sleep();
        if let Some(finished) = self.last_look(done) {
            return finished;
        }
        // The last look counts only if no ring was answered during it.
        if doorbell.epoch() != epoch {
            return false;
        }
        let Some(sleep) = doorbell.begin_sleep() else { return false };
        self.sleepers.update(|sleepers| sleepers + 1);
        let finished = self.stay_asleep(sleep, done);
        self.sleepers.update(|sleepers| sleepers - 1);
        finished
    }

    /// A look in which every condition registers its interest. `None` if the thread may sleep, and otherwise whether
    /// `done` came true.
    fn last_look(&self, done: &mut dyn FnMut() -> bool) -> Option<bool> {
        self.about_to_sleep.set(true);
        let (worked, finished) = (self.progress(), done());
        // Another thread may have taken one too.
        let undisturbed = self.about_to_sleep.replace(false);
        (finished || worked || !undisturbed || !self.p2p().is_ready_to_sleep()).then_some(finished)
    }

    /// Comes between registering an interest and looking again.
    #[cold]
    fn fence_in_last_look(&self) {
        let fences = self.host.fences();
        if self.host.segment.suspects_deadlock() {
            fences.before_certain_look()
        } else {
            fences.before_last_look()
        }
    }

    fn stay_asleep(&self, sleep: Sleep, done: &mut dyn FnMut() -> bool) -> bool {
        let lasts = |limit| lock::unlocked(|| self.host.own_doorbell().sleep(sleep, Some(limit)));
        // The last look and a light notifier may have missed each other.
        if self.host.fences().peers_notify_lightly && lasts(FIRST_SLEEP) {
            if self.host.segment.suspects_deadlock() {
                self.p2p().prepare_certain_look();
            }
            if let Some(finished) = self.last_look(done) {
                self.wake_sleepers();
                return finished;
            }
        }
        lasts(WAKE_INTERVAL) && self.diag.hook.keep_sleeping(self, sleep, done)
    }

    /// Looks at a condition in shared memory from inside a wait. Whoever fulfils it must then call
    /// [`crate::transport::Host::notify`] on `interest`.
    #[inline(always)]
    pub fn watch(&self, interest: &Interest, holds: impl FnMut() -> bool) -> bool {
        self.watch_with(|| interest.register(), holds)
    }

    /// As [`Self::watch`], with the caller's own way to ask for a ring.
    #[inline(always)]
    pub fn watch_with(&self, register: impl FnOnce(), mut holds: impl FnMut() -> bool) -> bool {
        if holds() {
            return true;
        }
        self.waiters.note_unhinted();
        self.about_to_sleep.get() && {
            register();
            self.fence_in_last_look();
            holds()
        }
    }

    /// Has the profiler time a poll whose progress may take long. It hears of a new match by itself.
    #[inline(always)]
    pub(super) fn time_long_work(&self) {
        if tap::permits_untimed_polls()
            && (self.tasks.any() || self.service.get().is_some() || self.p2p().has_long_transfers())
        {
            tap::time_this_call();
        }
    }

    /// One step of a loop that the program runs itself, as with `MPI_Test` or `MPI_Iprobe`.
    #[inline]
    pub fn poll_for<T>(&self, mut look: impl FnMut() -> Option<T>) -> Option<T> {
        self.time_long_work();
        self.progress_once_in(CALLS_PER_PROGRESS);
        look().or_else(|| {
            let worked = self.progress();
            let mut found = look();
            if found.is_none() && self.is_asked() {
                self.diag.hook.answer(self, true, &mut || {
                    found = look();
                    found.is_some()
                });
            }
            if self.backoff.after_poll(worked || found.is_some()) {
                self.tend_links_now_and_then();
                if self.p2p().read_from_absent_sender() {
                    self.wake_sleepers();
                }
            }
            found
        })
    }
}
