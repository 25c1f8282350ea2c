//! The words in shared memory by which ranks take turns at a target: its latch, its epoch lock, and the
//! signals of post, start, complete and wait. Nothing here waits for longer than a latch is held.
#![forbid(unsafe_code)]

use std::time::Duration;

use crate::sys::sync::{Acquire, AtomicU32, Relaxed, Release};

/// A few microseconds, which is the longest that a running process holds a latch.
pub const SPINS: u32 = 100;
/// A yield may hand a busy stranger a whole time slice, so after a few a short sleep is the quicker way.
const YIELDS: u32 = 8;
pub const DOZE: Duration = Duration::from_micros(100);

/// Waits for something that another process is already doing and cannot be kept from finishing. Such a wait
/// is never part of a deadlock, so it stays out of the progress loop and keeps the global lock.
#[cold]
pub fn wait_briefly(mut done: impl FnMut() -> bool) {
    let mut round = 0u32;
    while !done() {
        match round.checked_sub(SPINS) {
            None => std::hint::spin_loop(),
            Some(..YIELDS) => std::thread::yield_now(),
            Some(_) => std::thread::sleep(DOZE),
        }
        round = round.saturating_add(1);
    }
}

/// Guards the atomic updates of one target. Nobody sleeps on it, so unlocking is a plain store.
#[derive(Default)]
#[repr(transparent)]
pub struct Latch(AtomicU32);

impl Latch {
    #[inline(always)]
    pub fn try_lock(&self) -> bool {
        // Acquire: pairs with `unlock`.
        self.0.compare_exchange(0, 1, Acquire, Relaxed).is_ok()
    }

    #[inline(always)]
    pub fn lock(&self, meanwhile: impl Fn()) -> &Self {
        if !self.try_lock() {
            wait_briefly(|| {
                meanwhile();
                self.0.load(Relaxed) == 0 && self.try_lock()
            });
        }
        self
    }

    #[inline(always)]
    pub fn unlock(&self) {
        // Release: pairs with `try_lock`.
        self.0.store(0, Release);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LockKind {
    Shared,
    Exclusive,
}

/// The lock of `MPI_Win_lock`. Its waiters count themselves in the same word, so whoever unlocks either is
/// seen by them or sees them.
///
/// ```text
///   | exclusive (1 bit) | shared holders (18 bits) | waiters (13 bits) |
/// ```
#[derive(Default)]
#[repr(transparent)]
pub struct EpochLock(AtomicU32);

impl EpochLock {
    const WAITERS: u32 = (1 << 13) - 1;
    const EXCLUSIVE: u32 = 1 << 31;

    /// What a holder adds to the word, and the bits that keep it out.
    fn share_and_obstacles(kind: LockKind) -> (u32, u32) {
        match kind {
            LockKind::Shared => (Self::WAITERS + 1, Self::EXCLUSIVE),
            LockKind::Exclusive => (Self::EXCLUSIVE, !Self::WAITERS),
        }
    }

    pub fn try_lock(&self, kind: LockKind) -> bool {
        let (share, obstacles) = Self::share_and_obstacles(kind);
        let mut word = self.0.load(Relaxed);
        while word & obstacles == 0 {
            // Acquire: pairs with `unlock`.
            match self.0.compare_exchange(word, word + share, Acquire, Relaxed) {
                Ok(_) => return true,
                Err(now) => word = now,
            }
        }
        false
    }

    /// Says whether anyone waits, and so must be notified.
    #[must_use]
    pub fn unlock(&self, kind: LockKind) -> bool {
        // Release: pairs with `try_lock`.
        self.0.fetch_sub(Self::share_and_obstacles(kind).0, Release) & Self::WAITERS != 0
    }

    pub fn has_waiters(&self) -> bool {
        self.0.load(Relaxed) & Self::WAITERS != 0
    }

    /// Counts the caller as a waiter while `wait` runs.
    pub fn as_waiter(&self, wait: impl FnOnce()) {
        self.0.fetch_add(1, Relaxed);
        wait();
        self.0.fetch_sub(1, Relaxed);
    }
}

/// A bit for each target that has posted to this origin. A target posts again only after the origin has
/// taken the bit and completed.
pub struct Posts<'a>(pub &'a [AtomicU32]);

impl Posts<'_> {
    pub fn add(&self, target: usize) {
        // Release: pairs with `take`, and hands the target's memory to the origin.
        self.0[target / 32].fetch_or(1 << (target % 32), Release);
    }

    pub fn take(&self, target: usize) -> bool {
        let (word, bit) = (&self.0[target / 32], 1 << (target % 32));
        // Acquire: pairs with `add`.
        word.load(Relaxed) & bit != 0 && word.fetch_and(!bit, Acquire) & bit != 0
    }
}

/// How many origins have completed their access to this target.
#[derive(Default)]
#[repr(transparent)]
pub struct Completions(AtomicU32);

impl Completions {
    pub fn add(&self) {
        // Release: pairs with `take`, and hands the target's memory back.
        self.0.fetch_add(1, Release);
    }

    pub fn take(&self, origins: u32) -> bool {
        // Acquire: pairs with `add`.
        self.0.load(Relaxed) == origins && self.0.swap(0, Acquire) == origins
    }
}
