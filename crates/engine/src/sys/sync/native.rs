//! Atomics, fences and futexes as shipped.

use std::cell::UnsafeCell;
use std::sync::atomic::Ordering::SeqCst;
pub use std::sync::atomic::{AtomicU32, AtomicUsize, fence};
use std::time::Duration;

use rustix::thread::{MembarrierCommand, membarrier};

/// Plain data whose accesses some protocol puts in order.
#[derive(Default)]
#[repr(transparent)]
pub struct SharedCell<T>(UnsafeCell<T>);

// SAFETY: the cell hands out only raw pointers; whoever follows one answers for the ordering.
unsafe impl<T: Send> Sync for SharedCell<T> {}

impl<T> SharedCell<T> {
    #[inline(always)]
    pub fn with<R>(&self, read: impl FnOnce(*const T) -> R) -> R {
        read(self.0.get())
    }

    #[inline(always)]
    pub fn with_mut<R>(&self, write: impl FnOnce(*mut T) -> R) -> R {
        write(self.0.get())
    }
}

/// The frequent side of an asymmetric fence: free, and a full fence when paired with [`fence_for_all`].
#[inline(always)]
pub fn fence_lightly() {
    std::sync::atomic::compiler_fence(SeqCst);
}

/// The rare side of an asymmetric fence: makes every registered process execute a full fence.
pub fn fence_for_all() {
    fence(SeqCst);
    // Where it is refused, so was registration, and peers fence fully.
    _ = membarrier(MembarrierCommand::GlobalExpedited);
}

/// As [`fence_for_all`], for the threads of this process alone.
pub fn fence_for_threads() {
    fence(SeqCst);
    if membarrier(MembarrierCommand::PrivateExpedited).is_err() {
        // The program has since installed a filter. A timer tick, which comes at least every 10 ms, fences too.
        std::thread::sleep(Duration::from_millis(20));
    }
    fence(SeqCst);
}

/// Gives other threads a moment, in a rare wait that nobody ends with a wake-up.
pub fn pause() {
    std::thread::sleep(Duration::from_micros(20));
}

/// Sleeps while `word` holds `expected`, for at most `limit`. May return early for no reason.
pub fn futex_wait(word: &AtomicU32, expected: u32, limit: Option<Duration>) {
    // This system call takes two longs on every target, whatever the width of `time_t`.
    let time = limit.map(|limit| [limit.as_secs() as libc::c_long, limit.subsec_nanos() as libc::c_long]);
    let time = time.as_ref().map_or(std::ptr::null(), |time| time.as_ptr());
    // SAFETY: the kernel only reads `word` and `time`, which outlive the call.
    unsafe { libc::syscall(libc::SYS_futex, word.as_ptr(), libc::FUTEX_WAIT, expected, time) };
}

/// Wakes up to `count` sleepers on `word`, in any process.
pub fn futex_wake(word: &AtomicU32, count: i32) {
    _ = rustix::thread::futex::wake(word, rustix::thread::futex::Flags::empty(), count as u32);
}
