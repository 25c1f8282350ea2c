//! The global lock. Whoever holds it may touch all MPI state, which is why that state needs only `Cell`,
//! `RefCell` and `Rc`. Below `MPI_THREAD_MULTIPLE` the program promises as much, and the lock is skipped.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use once_cell::sync::Lazy;

use super::mutex::Mutex;

static LOCK: Lazy<Mutex> = Lazy::new(Mutex::default);

/// On until a thread level is known: any thread may make the calls that are legal before `MPI_Init`.
static NEEDED: AtomicBool = AtomicBool::new(true);

/// Proof of being the one thread inside the library.
#[must_use]
pub struct Guard(());

#[inline(always)]
pub fn is_needed() -> bool {
    NEEDED.load(Relaxed)
}

#[inline(always)]
pub fn enter() -> Guard {
    acquire();
    Guard(())
}

impl Drop for Guard {
    #[inline(always)]
    fn drop(&mut self) {
        release();
    }
}

/// Runs `outside` without the lock. The caller must hold no `RefCell` borrow.
#[inline]
pub fn unlocked<R>(outside: impl FnOnce() -> R) -> R {
    /// Takes the lock back also when a C++ exception passes through.
    struct Retake;
    impl Drop for Retake {
        #[inline]
        fn drop(&mut self) {
            acquire();
        }
    }
    release();
    let _retake = Retake;
    outside()
}

/// Turns locking on or off. The caller is inside the library, and no other thread is.
pub fn set_needed(needed: bool) {
    release();
    NEEDED.store(needed, Relaxed);
    acquire();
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
