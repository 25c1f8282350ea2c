//! Shows AddressSanitizer what the library does to the program's memory.
//!
//! A program built with it runs on a library built without. The sanitizer then sees calls of `memcpy`, but not our
//! copy loops, our reduction kernels or the kernel's copies between processes.

use std::ffi::c_int;

use super::Address;

unsafe extern "C" {
    safe static fastbox_first_poisoned: Option<extern "C" fn(Address, usize) -> Address>;
    fn fastbox_report_poisoned(address: Address, is_write: c_int, len: usize);
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Read,
    Write,
}

#[inline(always)]
pub fn is_present() -> bool {
    fastbox_first_poisoned.is_some()
}

/// Each of valgrind's tools preloads a library of this name.
pub fn is_under_valgrind() -> bool {
    std::env::var("LD_PRELOAD").is_ok_and(|libraries| libraries.contains("vgpreload_core"))
}

/// Has the sanitizer, if there is one, report any of these bytes that the program does not own.
#[inline]
pub fn check(start: Address, len: usize, how: Use) {
    if let Some(first_poisoned) = fastbox_first_poisoned
        && let found = first_poisoned(start, len)
        && found != Address::NULL
    {
        // SAFETY: the sanitizer is there, and has both functions.
        unsafe { fastbox_report_poisoned(found, (how == Use::Write).into(), len) };
    }
}
