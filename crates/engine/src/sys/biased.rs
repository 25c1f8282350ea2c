//! A lock that one thread, its owner, takes with plain stores for as long as no other thread wants it.
//!
//! ```text
//!  owner                         any other thread
//!  store inside = 1              lock the mutex
//!  light fence                   store favoured = nobody
//!  load favoured: still me?      heavy fence (membarrier)
//!  ...                           wait until inside = 0
//!  store inside = 0              ...
//! ```
//!
//! The fences ensure that at least one side sees the other's store. From then on all use the mutex, until one has
//! been alone for long enough to pay for the next heavy fence, and becomes the owner. Each thread has the two words
//! to itself for good, because a former owner's late store to `inside` must not overwrite its successor's.

use super::mutex::Mutex;
use super::sync::{
    Acquire, AtomicU32, AtomicUsize, Relaxed, Release, fence_for_threads, fence_lightly, pause,
};

/// A thread's address: quick to read, and never [`NOBODY`]. A new thread may get that of one that has ended.
pub type Thread = usize;

const NOBODY: Thread = 0;

/// Threads at further addresses always use the mutex.
const MOST_OWNERS: usize = if cfg!(loom) { 2 } else { 256 };

/// This many uses of the mutex cost some 40 µs, and a heavy fence takes a few.
const USES_TO_BE_ALONE: u32 = if cfg!(loom) { 1 } else { 1 << 12 };

/// A thread that finds the mutex taken looks again after this many spins, and then after twice as many each time.
/// Every look takes the line from the holder.
const FIRST_BACKOFF: u32 = 4;

/// The longest pause, which makes about 8 µs with those before it. Then the mutex's own wait follows.
const LAST_BACKOFF: u32 = if cfg!(loom) { 0 } else { 128 };

/// A thread that takes the lock once in this many spins does little but call MPI. It is left to go on, as passing
/// the state between cores costs several such calls.
const SPINS_PER_BUSY_USE: u32 = 4;

/// An owner that is running leaves within this many spins, unless it is copying.
const SPINS_FOR_OWNER: u32 = if cfg!(loom) { 0 } else { 500 };

/// One thread's side of the handshake.
#[derive(Default)]
struct Bias {
    /// The thread while it may skip the mutex. Changes only under the mutex.
    favoured: AtomicUsize,
    /// Only the thread writes it.
    inside: AtomicU32,
}

/// All but [`Bias::inside`] changes only under the mutex.
#[repr(C, align(128))]
pub struct BiasedLock {
    mutex: Mutex,
    /// The uses in a row that `last_user` still needs to count as alone.
    uses_to_go: AtomicU32,
    last_user: AtomicUsize,
    /// The last owner's index in the arrays.
    owner: AtomicUsize,
    has_heavy_fence: AtomicU32,
    biases: [Bias; MOST_OWNERS],
    threads: [AtomicUsize; MOST_OWNERS],
}

impl BiasedLock {
    #[cfg(not(loom))]
    pub const fn new() -> Self {
        Self {
            mutex: Mutex::new(),
            uses_to_go: AtomicU32::new(0),
            last_user: AtomicUsize::new(NOBODY),
            owner: AtomicUsize::new(0),
            has_heavy_fence: AtomicU32::new(0),
            biases: [const { Bias { favoured: AtomicUsize::new(NOBODY), inside: AtomicU32::new(0) } }; _],
            threads: [const { AtomicUsize::new(NOBODY) }; _],
        }
    }

    /// Lets threads become the owner, and the holder at its next use. [`fence_for_threads`] must work in this process.
    pub fn allow_bias(&self) {
        if self.has_heavy_fence.swap(1, Relaxed) == 0 {
            self.uses_to_go.store(1, Relaxed);
        }
    }

    #[inline(always)]
    fn owner(&self) -> usize {
        self.owner.load(Relaxed) % MOST_OWNERS
    }

    /// Takes the lock if that needs no mutex.
    #[inline(always)]
    pub fn try_lock_biased(&self, me: Thread) -> bool {
        let bias = &self.biases[self.owner()];
        if bias.favoured.load(Relaxed) != me || bias.inside.load(Relaxed) != 0 {
            return false;
        }
        bias.inside.store(1, Relaxed);
        fence_lightly();
        let is_held = bias.favoured.load(Relaxed) == me;
        if !is_held {
            bias.leave();
        }
        is_held
    }

    /// The owner cannot change while it is inside.
    #[inline(always)]
    pub fn unlock_biased(&self) {
        self.biases[self.owner()].leave();
    }

    /// Takes the lock through the mutex, which records `id`. If `may_favour`, the caller can become the owner.
    pub fn lock(&self, me: Thread, id: u32, may_favour: bool) {
        if !self.mutex.try_lock_as(id) && !self.back_off(id) {
            self.mutex.lock_as(id);
        }
        self.revoke(me);
        let mut spins = 0..SPINS_FOR_OWNER;
        while self.is_owner_inside() {
            if spins.next().is_some() { std::hint::spin_loop() } else { pause() }
        }
        if let Some(to_go) = self.uses_to_go.load(Relaxed).checked_sub(1) {
            self.uses_to_go.store(to_go, Relaxed);
            if to_go == 0 && may_favour && self.has_heavy_fence.load(Relaxed) != 0 {
                self.favour(me);
            }
        }
    }

    /// Tries for the mutex at growing intervals, and says whether it has it.
    #[cold]
    fn back_off(&self, id: u32) -> bool {
        let pauses = std::iter::successors(Some(FIRST_BACKOFF), |spins| Some(2 * spins));
        pauses.take_while(|spins| (..=LAST_BACKOFF).contains(spins)).any(|spins| {
            let before = self.uses_to_go.load(Relaxed);
            (0..spins).for_each(|_| std::hint::spin_loop());
            let uses = before.saturating_sub(self.uses_to_go.load(Relaxed));
            uses * SPINS_PER_BUSY_USE < spins && self.mutex.holder().is_none() && self.mutex.try_lock_as(id)
        })
    }

    /// As [`Self::lock`], but never waits.
    pub fn try_lock(&self, me: Thread, id: u32) -> bool {
        self.mutex.try_lock_as(id) && {
            self.revoke(me);
            let is_held = !self.is_owner_inside();
            if !is_held {
                self.mutex.unlock();
            }
            is_held
        }
    }

    /// Ends the bias, and any other thread's time alone.
    fn revoke(&self, me: Thread) {
        let favoured = &self.biases[self.owner()].favoured;
        let is_biased = favoured.load(Relaxed) != NOBODY;
        if is_biased || self.last_user.load(Relaxed) != me {
            self.last_user.store(me, Relaxed);
            self.uses_to_go.store(USES_TO_BE_ALONE + 1, Relaxed);
        }
        if is_biased {
            favoured.store(NOBODY, Relaxed);
            fence_for_threads();
        }
    }

    #[cold]
    fn favour(&self, me: Thread) {
        let index = self.threads.iter().position(|thread| [me, NOBODY].contains(&thread.load(Relaxed)));
        // A signal handler may have interrupted this thread's attempt to use its old bias.
        if let Some(index) = index.filter(|&index| self.biases[index].inside.load(Relaxed) == 0) {
            self.threads[index].store(me, Relaxed);
            self.owner.store(index, Relaxed);
            self.biases[index].favoured.store(me, Relaxed);
        }
    }

    fn is_owner_inside(&self) -> bool {
        // Acquire: pairs with `Bias::leave`.
        self.biases[self.owner()].inside.load(Acquire) != 0
    }

    /// Gives the lock up if nobody has the mutex, which shows at a glance how the caller holds it.
    #[inline(always)]
    pub fn try_unlock_biased(&self) -> bool {
        let is_biased = self.mutex.holder().is_none();
        if is_biased {
            self.unlock_biased();
        }
        is_biased
    }

    /// Gives the lock up, however it was taken.
    pub fn unlock(&self, me: Thread) {
        if self.is_held_biased(me) { self.unlock_biased() } else { self.mutex.unlock() }
    }

    fn is_held_biased(&self, me: Thread) -> bool {
        let owner = self.owner();
        self.threads[owner].load(Relaxed) == me && self.biases[owner].inside.load(Relaxed) != 0
    }

    /// Whether the caller holds the lock already.
    pub fn is_held_by(&self, me: Thread, id: u32) -> bool {
        self.is_held_biased(me) || self.mutex.holder() == Some(id)
    }

    /// Whether the holder has had the lock to itself of late.
    #[inline(always)]
    pub fn is_unshared(&self) -> bool {
        self.uses_to_go.load(Relaxed) == 0
    }
}

impl Bias {
    #[inline(always)]
    fn leave(&self) {
        // Release: pairs with `is_owner_inside`.
        self.inside.store(0, Release);
    }
}

#[cfg(loom)]
impl Default for BiasedLock {
    fn default() -> Self {
        let (mutex, uses_to_go, last_user, owner, has_heavy_fence, biases, threads) = Default::default();
        Self { mutex, uses_to_go, last_user, owner, has_heavy_fence, biases, threads }
    }
}

#[cfg(all(test, loom))]
mod loom_models {
    use std::sync::Arc;

    use super::*;
    use crate::sys::sync::{SharedCell, check};

    const OWNER: Thread = 1;

    #[derive(Default)]
    struct Counter(BiasedLock, SharedCell<u32>);

    impl Counter {
        fn biased() -> Arc<Self> {
            let counter = Arc::new(Self::default());
            counter.0.allow_bias();
            (0..2).for_each(|_| counter.add(OWNER));
            assert_eq!(counter.0.biases[0].favoured.load(Relaxed), OWNER);
            counter
        }

        fn add(&self, me: Thread) {
            assert!(!self.0.is_held_by(me, me as u32));
            if !self.0.try_lock_biased(me) {
                self.0.lock(me, me as u32, true);
            }
            self.add_and_unlock(me);
        }

        fn add_and_unlock(&self, me: Thread) {
            // SAFETY: loom fails the test if the lock does not order these accesses.
            self.1.with_mut(|total| unsafe { *total += 1 });
            if !self.0.try_unlock_biased() {
                self.0.unlock(me);
            }
        }

        fn total(&self) -> u32 {
            // SAFETY: the other thread has been joined.
            self.1.with(|total| unsafe { *total })
        }
    }

    #[test]
    fn loom_a_biased_lock_excludes_as_its_bias_moves_between_threads() {
        check(|| {
            let counter = Counter::biased();
            let theirs = counter.clone();
            let other = loom::thread::spawn(move || (0..3).for_each(|_| theirs.add(2)));
            (0..3).for_each(|_| counter.add(OWNER));
            other.join().unwrap();
            assert_eq!(counter.total(), 2 + 3 + 3);
        });
    }

    #[test]
    fn loom_a_thread_that_is_alone_becomes_the_owner() {
        check(|| {
            let counter = Counter::biased();
            for (thread, becomes_owner) in [(2, true), (OWNER, true), (MOST_OWNERS + 1, false)] {
                (0..2).for_each(|_| counter.add(thread));
                assert_eq!(counter.0.try_lock_biased(thread), becomes_owner);
                counter.0.unlock_biased();
            }
        });
    }

    #[test]
    fn loom_a_failed_try_leaves_a_biased_lock_sound() {
        check(|| {
            let counter = Counter::biased();
            let theirs = counter.clone();
            let other = loom::thread::spawn(move || {
                if theirs.0.try_lock(2, 2) { theirs.add_and_unlock(2) } else { theirs.add(2) }
            });
            (0..2).for_each(|_| counter.add(OWNER));
            other.join().unwrap();
            assert_eq!(counter.total(), 2 + 1 + 2);
        });
    }
}
