//! The local date and time.

use std::mem::MaybeUninit;

/// As `Tue Dec 29 10:49:00 2026`.
pub fn now() -> String {
    let (mut parts, mut text) = (MaybeUninit::zeroed(), [0u8; 64]);
    // SAFETY: zeros are a valid date, and the text's room is as given.
    let length = unsafe {
        libc::localtime_r(&libc::time(std::ptr::null_mut()), parts.as_mut_ptr());
        libc::strftime(text.as_mut_ptr().cast(), text.len(), c"%a %b %e %T %Y".as_ptr(), parts.as_ptr())
    };
    String::from_utf8_lossy(&text[..length]).into_owned()
}
