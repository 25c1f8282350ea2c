//! A one-word lock that works between threads and between processes.

use super::sync::{Acquire, AtomicU32, Relaxed, Release, Shareable, futex_wait, futex_wake};

const FREE: u32 = 0;
/// The holder of a lock that is taken without a name.
const ANYONE: u32 = 1;
/// Added to the holder when others may be asleep.
const CONTENDED: u32 = 1 << 31;

/// Holders stay for well under a microsecond, which is less than a trip to the kernel costs.
const SPINS: u32 = if cfg!(loom) { 0 } else { 100 };

#[derive(Default)]
#[repr(transparent)]
pub struct Mutex(AtomicU32);

// SAFETY: one atomic word, free when zero.
unsafe impl Shareable for Mutex {}

impl Mutex {
    #[cfg(not(loom))]
    pub const fn new() -> Self {
        Self(AtomicU32::new(FREE))
    }

    #[inline]
    pub fn try_lock(&self) -> bool {
        self.try_lock_as(ANYONE)
    }

    #[inline]
    pub fn lock(&self) {
        self.lock_as(ANYONE);
    }

    /// `holder` is not zero, and is below 2^31.
    #[inline]
    pub fn try_lock_as(&self, holder: u32) -> bool {
        // Acquire: pairs with `unlock`.
        self.0.compare_exchange(FREE, holder, Acquire, Relaxed).is_ok()
    }

    #[inline]
    pub fn lock_as(&self, holder: u32) {
        if !self.try_lock_as(holder) {
            self.lock_contended(holder);
        }
    }

    #[inline(always)]
    pub fn holder(&self) -> Option<u32> {
        let word = self.0.load(Relaxed);
        (word != FREE).then_some(word & !CONTENDED)
    }

    #[cold]
    fn lock_contended(&self, holder: u32) {
        if (0..SPINS).any(|_| {
            std::hint::spin_loop();
            self.holder().is_none() && self.try_lock_as(holder)
        }) {
            return;
        }
        let mut seen = FREE;
        loop {
            let wanted = CONTENDED | if seen == FREE { holder } else { seen };
            // Acquire: pairs with `unlock`.
            seen = match self.0.compare_exchange(seen, wanted, Acquire, Relaxed) {
                Ok(FREE) => return,
                Ok(_) => {
                    futex_wait(&self.0, wanted, None);
                    FREE
                }
                Err(now) => now,
            };
        }
    }

    #[inline]
    pub fn unlock(&self) {
        // Release: pairs with both ways to lock.
        if self.0.swap(FREE, Release) & CONTENDED != 0 {
            futex_wake(&self.0, 1);
        }
    }

    pub fn with<R>(&self, critical: impl FnOnce() -> R) -> R {
        self.lock();
        let result = critical();
        self.unlock();
        result
    }
}

#[cfg(all(test, loom))]
#[test]
fn loom_mutex_excludes_and_wakes() {
    use super::sync::{SharedCell, check};
    check(|| {
        let shared = std::sync::Arc::new((Mutex::default(), SharedCell::<u32>::default()));
        // SAFETY: loom fails the test if the mutex does not order these accesses.
        let add = |(mutex, total): &(Mutex, SharedCell<u32>)| unsafe {
            mutex.with(|| total.with_mut(|total| total.replace(*total + 1)))
        };
        let spawn = |shared: std::sync::Arc<_>| loom::thread::spawn(move || add(&shared));
        let others = [spawn(shared.clone()), spawn(shared.clone())];
        let mine = add(&shared);
        assert_eq!(mine + others.map(|other| other.join().unwrap()).iter().sum::<u32>(), 1 + 2);
    });
}
