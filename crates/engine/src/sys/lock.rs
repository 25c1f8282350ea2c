//! The global lock. Whoever holds it may touch all MPI state, which is why that state needs only `Cell`,
//! `RefCell` and `Rc`. Every call takes it, at every thread level; its bias makes that nearly free for one thread.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::biased::BiasedLock;
use super::threads::{own_address, own_id};
use super::{call, sync, timing};

#[cfg(not(loom))]
static LOCK: BiasedLock = BiasedLock::new();
#[cfg(loom)]
loom::lazy_static!(static ref LOCK: BiasedLock = BiasedLock::default(););

/// Timed calls go through the mutex, so that the biased path need not test this.
static TIMED: AtomicBool = AtomicBool::new(false);

thread_local! {
    static ID: u32 = own_id() as u32;
}

/// Proof of being the one thread inside the library.
#[must_use]
pub struct Guard {
    /// False in a signal handler that has interrupted the holder. Waiting for the lock there would never end.
    releases: bool,
}

/// Biases the lock towards its holder, if the kernel allows that. Only the first call has an effect.
pub fn favour_this_thread() {
    if sync::accept_thread_fences() {
        LOCK.adopt(own_address());
    }
}

/// Whether no other thread has wanted the lock of late. The caller holds it.
#[inline(always)]
pub fn is_unshared() -> bool {
    LOCK.is_unshared()
}

#[inline(always)]
pub fn enter() -> Guard {
    #[cold]
    #[inline(never)]
    fn slowly() -> bool {
        if LOCK.is_held_by(own_address(), ID.with(|id| *id)) {
            return false;
        }
        if TIMED.load(Relaxed) {
            timing::start_clock();
        }
        lock();
        true
    }
    Guard { releases: LOCK.try_lock_biased(own_address()) || slowly() }
}

/// Takes the lock unless some thread holds it, the caller included.
pub fn try_enter() -> Option<Guard> {
    LOCK.try_lock(own_address(), ID.with(|id| *id)).then(|| Guard { releases: true })
}

/// Runs `brief` under the lock if that is biased towards the caller. It must not call [`unlocked`].
#[inline(always)]
pub fn if_biased(brief: impl FnOnce() -> bool) -> bool {
    LOCK.try_lock_biased(own_address()) && {
        let outcome = brief();
        LOCK.unlock_biased();
        outcome
    }
}

impl Drop for Guard {
    #[inline(always)]
    fn drop(&mut self) {
        #[cold]
        #[inline(never)]
        fn slowly() {
            if TIMED.load(Relaxed) {
                timing::stop_clock();
            }
            unlock();
        }
        if self.releases && !LOCK.try_unlock_biased() {
            slowly();
        }
    }
}

/// Runs `outside` without the lock. The caller must hold no `RefCell` borrow.
#[inline]
pub fn unlocked<R>(outside: impl FnOnce() -> R) -> R {
    /// Takes the lock back also when a C++ exception passes through.
    struct Retake(call::Name);
    impl Drop for Retake {
        #[inline]
        fn drop(&mut self) {
            if !LOCK.try_lock_biased(own_address()) {
                lock();
            }
            call::set(self.0);
        }
    }
    let _retake = Retake(call::current());
    if !LOCK.try_unlock_biased() {
        unlock();
    }
    outside()
}

/// Turns the timing of calls on or off. The caller holds the lock, and turns it on before any thread is favoured.
pub fn set_timed(timed: bool) {
    TIMED.store(timed, Relaxed);
}

#[cold]
#[inline(never)]
fn lock() {
    LOCK.lock(own_address(), ID.with(|id| *id), !TIMED.load(Relaxed));
}

#[cold]
#[inline(never)]
fn unlock() {
    LOCK.unlock(own_address());
}
