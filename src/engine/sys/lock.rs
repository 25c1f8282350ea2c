//! The global lock. Whoever holds it may touch all MPI state, which is why that state needs only `Cell`,
//! `RefCell` and `Rc`. Below `MPI_THREAD_MULTIPLE` the program promises as much, and the lock is skipped.

use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use once_cell::sync::Lazy;

use super::mutex::Mutex;
use super::{call, timing};

static LOCK: Lazy<Mutex> = Lazy::new(Mutex::default);

/// What entering and leaving the library involve. One word, so that neither costs more than one test.
/// Locking is on until a thread level is known: any thread may make the calls that are legal before `MPI_Init`.
static DUTIES: AtomicU8 = AtomicU8::new(LOCKING);
const LOCKING: u8 = 1;
const TIMING: u8 = 2;

/// Proof of being the one thread inside the library.
#[must_use]
pub struct Guard(());

#[inline(always)]
pub fn is_needed() -> bool {
    has(LOCKING)
}

/// Whether [`enter`] has anything to do.
#[inline(always)]
pub fn has_duties() -> bool {
    has(u8::MAX)
}

#[inline(always)]
fn has(duties: u8) -> bool {
    DUTIES.load(Relaxed) & duties != 0
}

fn set(duty: u8, on: bool) {
    DUTIES.store(DUTIES.load(Relaxed) & !duty | if on { duty } else { 0 }, Relaxed);
}

#[inline(always)]
pub fn enter() -> Guard {
    #[cold]
    #[inline(never)]
    fn dutifully() {
        if has(TIMING) {
            timing::start_clock();
        }
        acquire();
    }
    if has_duties() {
        dutifully();
    }
    Guard(())
}

/// For a thread of the library's own, which exists only while the lock is needed.
pub fn try_enter() -> Option<Guard> {
    LOCK.try_lock().then(|| Guard(()))
}

impl Drop for Guard {
    #[inline(always)]
    fn drop(&mut self) {
        #[cold]
        #[inline(never)]
        fn dutifully() {
            if has(TIMING) {
                timing::stop_clock();
            }
            release();
        }
        if has_duties() {
            dutifully();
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
            acquire();
            call::set(self.0);
        }
    }
    let _retake = Retake(call::current());
    release();
    outside()
}

/// Turns locking on or off. The caller is inside the library and, if this changes anything, no other thread is.
pub fn set_needed(needed: bool) {
    if needed != is_needed() {
        release();
        set(LOCKING, needed);
        acquire();
    }
}

/// Turns the timing of calls on or off. The caller holds the lock.
pub fn set_timed(timed: bool) {
    set(TIMING, timed);
}

#[inline(always)]
fn acquire() {
    #[cold]
    #[inline(never)]
    fn lock() {
        LOCK.lock();
    }
    if is_needed() {
        lock();
    }
}

#[inline(always)]
fn release() {
    #[cold]
    #[inline(never)]
    fn unlock() {
        LOCK.unlock();
    }
    if is_needed() {
        unlock();
    }
}
