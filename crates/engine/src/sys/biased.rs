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
//! The fences ensure that at least one side sees the other's store. From then on the owner uses the mutex too,
//! until it has been alone for long enough to pay for the next heavy fence. The owner never changes, because a
//! former owner's late store to `inside` would overwrite its successor's.

use super::mutex::Mutex;
use super::sync::{
    Acquire, AtomicU32, AtomicUsize, Relaxed, Release, fence_for_threads, fence_lightly, pause,
};

/// A thread's address: quick to read, and never [`NOBODY`].
pub type Thread = usize;

const NOBODY: Thread = 0;

/// This many uses of the mutex take some 200 µs, and a heavy fence takes a few.
const USES_TO_BE_ALONE: u32 = if cfg!(loom) { 1 } else { 1 << 14 };

#[derive(Default)]
pub struct BiasedLock {
    /// The owner while it may skip the mutex. Changes only under the mutex, as do the last three fields.
    favoured: AtomicUsize,
    /// Only the owner writes it.
    inside: AtomicU32,
    mutex: Mutex,
    owner: AtomicUsize,
    last_user: AtomicUsize,
    /// The uses in a row that `last_user` still needs to count as alone.
    uses_to_go: AtomicU32,
}

impl BiasedLock {
    #[cfg(not(loom))]
    pub const fn new() -> Self {
        Self {
            favoured: AtomicUsize::new(NOBODY),
            inside: AtomicU32::new(0),
            mutex: Mutex::new(),
            owner: AtomicUsize::new(NOBODY),
            last_user: AtomicUsize::new(NOBODY),
            uses_to_go: AtomicU32::new(0),
        }
    }

    /// Makes the holder the owner, unless there is one. [`fence_for_threads`] must work in this process.
    pub fn adopt(&self, me: Thread) {
        if self.owner.load(Relaxed) == NOBODY {
            self.owner.store(me, Relaxed);
            self.uses_to_go.store(0, Relaxed);
        }
    }

    /// Takes the lock if that needs no mutex.
    #[inline(always)]
    pub fn try_lock_biased(&self, me: Thread) -> bool {
        if self.favoured.load(Relaxed) != me || self.inside.load(Relaxed) != 0 {
            return false;
        }
        self.inside.store(1, Relaxed);
        fence_lightly();
        let is_held = self.favoured.load(Relaxed) == me;
        if !is_held {
            self.unlock_biased();
        }
        is_held
    }

    #[inline(always)]
    pub fn unlock_biased(&self) {
        // Release: pairs with `is_owner_inside`.
        self.inside.store(0, Release);
    }

    /// Takes the lock through the mutex, which records `id`. If `may_favour`, the owner can regain its bias.
    pub fn lock(&self, me: Thread, id: u32, may_favour: bool) {
        self.mutex.lock_as(id);
        self.revoke(me);
        while self.is_owner_inside() {
            pause();
        }
        if may_favour && self.is_unshared() && self.owner.load(Relaxed) == me {
            self.favoured.store(me, Relaxed);
        }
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

    /// Counts a use of the mutex, and ends the bias.
    fn revoke(&self, me: Thread) {
        let is_repeat = self.last_user.load(Relaxed) == me;
        let to_go =
            if is_repeat { self.uses_to_go.load(Relaxed).saturating_sub(1) } else { USES_TO_BE_ALONE };
        self.last_user.store(me, Relaxed);
        self.uses_to_go.store(to_go, Relaxed);
        if self.favoured.load(Relaxed) != NOBODY {
            self.favoured.store(NOBODY, Relaxed);
            fence_for_threads();
        }
    }

    fn is_owner_inside(&self) -> bool {
        // Acquire: pairs with `unlock_biased`.
        self.inside.load(Acquire) != 0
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
        self.owner.load(Relaxed) == me && self.inside.load(Relaxed) != 0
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
            counter.0.adopt(OWNER);
            (0..2).for_each(|_| counter.add(OWNER));
            assert_eq!(counter.0.favoured.load(Relaxed), OWNER);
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
    fn loom_a_biased_lock_excludes_as_its_bias_goes_and_returns() {
        check(|| {
            let counter = Counter::biased();
            let theirs = counter.clone();
            let other = loom::thread::spawn(move || (0..2).for_each(|_| theirs.add(2)));
            (0..3).for_each(|_| counter.add(OWNER));
            other.join().unwrap();
            assert_eq!(counter.total(), 2 + 2 + 3);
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
