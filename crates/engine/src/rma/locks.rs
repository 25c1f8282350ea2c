//! The words in shared memory by which ranks take turns at a target: its latch, its epoch lock, and the
//! signals of post, start, complete and wait. Nothing here waits for longer than a latch is held.
#![forbid(unsafe_code)]

use std::time::Duration;

use crate::sys::sync::{Acquire, AtomicU32, Relaxed, Release};

/// A few microseconds, which is the longest that a running process holds a latch.
const SPINS: u32 = 100;
/// A yield may hand a busy stranger a whole time slice, so after a few a short sleep is the quicker way.
const YIELDS: u32 = 8;
pub const SHORT_SLEEP: Duration = Duration::from_micros(100);

/// Waits for something that another process is already doing and cannot be kept from finishing. Such a wait
/// is never part of a deadlock, so it stays out of the progress loop and keeps the global lock.
#[cold]
pub fn wait_briefly(mut done: impl FnMut() -> bool) {
    let mut round = 0u32;
    while !done() {
        match round.checked_sub(SPINS) {
            None => std::hint::spin_loop(),
            Some(..YIELDS) => std::thread::yield_now(),
            Some(_) => std::thread::sleep(SHORT_SLEEP),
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

    /// A hint.
    pub fn is_held(&self) -> bool {
        self.0.load(Relaxed) != 0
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

    /// A hint that [`Self::try_lock`] would succeed.
    pub fn admits(&self, kind: LockKind) -> bool {
        self.0.load(Relaxed) & Self::share_and_obstacles(kind).1 == 0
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
}

/// The ranks that wait for an [`EpochLock`]. They are served in a circle, so each is first within one lap.
/// This only advises who should try the lock, so it needs no ordering.
pub struct Waiters<'a> {
    pub lock: &'a EpochLock,
    /// The rank at which the search for the first waiter starts, and above it a count of turns that may wrap.
    pub turn: &'a AtomicU32,
    /// Two for each rank: it waits for a shared lock, or for an exclusive one.
    pub bits: &'a [AtomicU32],
}

impl Waiters<'_> {
    const RANKS_PER_WORD: usize = 16;
    const RANK_MASK: u32 = EpochLock::WAITERS;

    pub fn words(ranks: usize) -> usize {
        ranks.div_ceil(Self::RANKS_PER_WORD)
    }

    fn bit(&self, rank: usize, kind: LockKind) -> (&AtomicU32, u32) {
        let shift = 2 * (rank % Self::RANKS_PER_WORD) + usize::from(kind == LockKind::Exclusive);
        (&self.bits[rank / Self::RANKS_PER_WORD], 1 << shift)
    }

    fn first(&self, turn: u32) -> Option<(usize, LockKind)> {
        let start = (turn & Self::RANK_MASK) as usize;
        // The starting word is seen twice: its later ranks first, and the earlier ones last.
        (0..=self.bits.len()).find_map(|step| {
            let index = (start / Self::RANKS_PER_WORD + step) % self.bits.len();
            let skipped = if step == 0 { 2 * (start % Self::RANKS_PER_WORD) } else { 0 };
            let bit = (self.bits[index].load(Relaxed) & u32::MAX << skipped).trailing_zeros() as usize;
            let kind = if bit % 2 == 1 { LockKind::Exclusive } else { LockKind::Shared };
            (bit < 32).then_some((index * Self::RANKS_PER_WORD + bit / 2, kind))
        })
    }

    pub fn join(&self, rank: usize, kind: LockKind) {
        let (word, bit) = self.bit(rank, kind);
        word.fetch_or(bit, Relaxed);
        self.lock.0.fetch_add(1, Relaxed);
    }

    /// The current turn, if it is that of another rank whose request conflicts with this one.
    pub fn conflict(&self, rank: usize, kind: LockKind) -> Option<u32> {
        let turn = self.turn.load(Relaxed);
        let (first, its_kind) = self.first(turn)?;
        (first != rank && [kind, its_kind].contains(&LockKind::Exclusive)).then_some(turn)
    }

    /// Call with the lock held. A rank that has passed the first waiter leaves the turn to it.
    pub fn leave(&self, rank: usize, kind: LockKind) {
        let (turn, (word, bit)) = (self.turn.load(Relaxed), self.bit(rank, kind));
        if self.first(turn) == Some((rank, kind)) {
            let next = (turn | Self::RANK_MASK).wrapping_add(1) | (rank as u32 + 1);
            _ = self.turn.compare_exchange(turn, next, Relaxed, Relaxed);
        }
        word.fetch_and(!bit, Relaxed);
        self.lock.0.fetch_sub(1, Relaxed);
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

#[cfg(all(test, not(loom)))]
#[test]
fn waiters_that_come_straight_back_are_served_in_a_circle_as_the_turn_wraps() {
    let (lock, bits) = (EpochLock::default(), <[AtomicU32; 3]>::default());
    let waiters = Waiters { lock: &lock, turn: &AtomicU32::new(u32::MAX << 15), bits: &bits };
    let (ranks, kind) = ([0, 3, 15, 16, 47], LockKind::Exclusive);
    ranks.into_iter().for_each(|rank| waiters.join(rank, kind));
    for next in ranks.repeat(3) {
        assert!(ranks.into_iter().filter(|&rank| waiters.conflict(rank, kind).is_none()).eq([next]));
        waiters.leave(next, kind);
        waiters.join(next, kind);
    }
}
