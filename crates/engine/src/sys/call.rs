//! The MPI function that the holder of the global lock is in.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicPtr};

/// One pointer wide, so that noting it is one store.
pub type Name = &'static &'static str;

static CURRENT: AtomicPtr<&'static str> = AtomicPtr::new(std::ptr::from_ref::<&str>(&"").cast_mut());

static CHECKED: AtomicBool = AtomicBool::new(false);

/// Makes every later call [observed](super::lock::Guard::is_observed). It keeps the lock unbiased.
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
