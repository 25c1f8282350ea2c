//! The atomics that lock-free protocols are written in: the real ones, or loom's under `--cfg loom`.
//!
//! Protocol words are 32 bits wide, because some targets have no wider atomics and futexes take no more.

#[cfg(loom)]
mod model;
#[cfg(not(loom))]
mod native;

#[cfg(loom)]
pub use model::{
    AtomicU32, AtomicUsize, SharedCell, check, fence, fence_for_all, fence_for_threads, fence_lightly,
    futex_wait, futex_wake, pause,
};
#[cfg(not(loom))]
pub use native::{
    AtomicU32, AtomicUsize, SharedCell, fence, fence_for_all, fence_for_threads, fence_lightly, futex_wait,
    futex_wake, pause,
};
pub use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};

/// Marks a type that may live in memory shared between processes.
///
/// # Safety
/// The type is `repr(C)`, holds no pointers, is valid when all zero, and changes only through atomics
/// or [`SharedCell`]s.
pub unsafe trait Shareable {}

// SAFETY: a plain atomic word.
unsafe impl Shareable for AtomicU32 {}
// SAFETY: an array adds nothing to its elements.
unsafe impl<T: Shareable, const N: usize> Shareable for [T; N] {}
// SAFETY: the padding is never read.
unsafe impl<T: Shareable> Shareable for OwnLine<T> {}

/// Keeps a value away from its neighbours. Processors fetch lines in pairs, hence 128 bytes.
#[derive(Default)]
#[repr(C, align(128))]
pub struct OwnLine<T>(pub T);

impl<T> std::ops::Deref for OwnLine<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.0
    }
}

/// A word as it was when nothing was to be done. Its change is a reason to take the global lock and look properly. It
/// orders nothing, and no wait may depend on it.
#[derive(Clone, Copy)]
pub struct Hint<'a> {
    pub word: &'a AtomicU32,
    pub seen: u32,
}

impl Hint<'_> {
    #[inline]
    pub fn has_changed(&self) -> bool {
        self.word.load(Relaxed) != self.seen
    }
}

/// Asks the kernel to let [`fence_for_all`] reach this process. Only then may it use [`fence_lightly`].
pub fn accept_remote_fences() -> bool {
    // SAFETY: the call takes no pointers.
    unsafe { libc::syscall(libc::SYS_membarrier, libc::MEMBARRIER_CMD_REGISTER_GLOBAL_EXPEDITED, 0, 0) == 0 }
}

/// Asks the kernel to let [`fence_for_threads`] work in this process.
pub fn accept_thread_fences() -> bool {
    // SAFETY: the call takes no pointers.
    unsafe { libc::syscall(libc::SYS_membarrier, libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0 }
}

/// Reads a pair of words that some other ordering keeps from changing meanwhile.
pub fn load_wide(words: &[AtomicU32; 2]) -> u64 {
    u64::from(words[0].load(Relaxed)) | u64::from(words[1].load(Relaxed)) << 32
}

pub fn store_wide(words: &[AtomicU32; 2], value: u64) {
    words[0].store(value as u32, Relaxed);
    words[1].store((value >> 32) as u32, Relaxed);
}
