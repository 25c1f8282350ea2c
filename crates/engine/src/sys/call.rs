//! The MPI function that the holder of the global lock is in, and the one hook around every call.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicPtr};

use once_cell::sync::OnceCell;

/// One pointer wide, so that noting it is one store.
pub type Name = &'static &'static str;

static CURRENT: AtomicPtr<&'static str> = AtomicPtr::new(std::ptr::from_ref::<&str>(&"").cast_mut());

/// Runs around every call that takes the global lock. Calls nest when a callback makes one.
pub struct Hook {
    /// Runs before the lock is taken.
    pub enter: fn(Name),
    /// Runs before the lock is released.
    pub leave: fn(),
}

/// Set it before [`super::lock::favour_this_thread`]. The lock then never gets a bias, so every call goes through
/// the mutex, and neither the biased path nor a fast path has to test for a hook.
pub static HOOK: OnceCell<Hook> = OnceCell::new();

static CHECKED: AtomicBool = AtomicBool::new(false);

/// Makes every later call [observed](super::lock::Guard::is_observed). It keeps the lock unbiased, as [`HOOK`] does.
pub fn begin_checking() {
    CHECKED.store(true, Relaxed);
}

pub(super) fn is_checked() -> bool {
    CHECKED.load(Relaxed)
}

#[inline(always)]
pub(super) fn set(name: Name) {
    CURRENT.store(std::ptr::from_ref(name).cast_mut(), Relaxed);
}

#[inline(always)]
pub fn current() -> Name {
    // SAFETY: only `Name`s are ever stored.
    unsafe { &*CURRENT.load(Relaxed) }
}
