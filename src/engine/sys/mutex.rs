//! A one-word lock that works between threads and between processes.

use super::sync::{Acquire, AtomicU32, Relaxed, Release, Shareable, futex_wait, futex_wake};

const FREE: u32 = 0;
const HELD: u32 = 1;
const CONTENDED: u32 = 2;

/// Holders stay for well under a microsecond, which is less than a trip to the kernel costs.
const SPINS: u32 = if cfg!(loom) { 0 } else { 100 };

#[derive(Default)]
#[repr(transparent)]
pub struct Mutex(AtomicU32);

// SAFETY: one atomic word, free when zero.
unsafe impl Shareable for Mutex {}

impl Mutex {
    #[inline]
    pub fn try_lock(&self) -> bool {
        // Acquire: pairs with `unlock`.
        self.0.compare_exchange(FREE, HELD, Acquire, Relaxed).is_ok()
    }

    #[inline]
    pub fn lock(&self) {
        if !self.try_lock() {
            self.lock_contended();
        }
    }

    #[cold]
    fn lock_contended(&self) {
        if (0..SPINS).any(|_| {
            std::hint::spin_loop();
            self.0.load(Relaxed) == FREE && self.try_lock()
        }) {
            return;
        }
        // Acquire: pairs with `unlock`.
        while self.0.swap(CONTENDED, Acquire) != FREE {
            futex_wait(&self.0, CONTENDED, None);
        }
    }

    #[inline]
    pub fn unlock(&self) {
        // Release: pairs with both ways to lock.
        if self.0.swap(FREE, Release) == CONTENDED {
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
