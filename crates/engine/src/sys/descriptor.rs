//! What callers of the kernel share: its limit on one transfer, interruptions, and a descriptor's status.

use std::io;
use std::mem::MaybeUninit;
use std::os::fd::RawFd;

/// One call moves less than 2 GiB.
pub const LONGEST_CALL: usize = 1 << 30;

/// Repeats a system call for as long as signals interrupt it.
pub fn uninterrupted<T>(mut call: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    loop {
        match call() {
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
            outcome => return outcome,
        }
    }
}

/// `None` if the number is no open descriptor.
pub fn status(descriptor: RawFd) -> Option<libc::stat64> {
    let mut status = MaybeUninit::uninit();
    // SAFETY: `fstat64` accepts any number, and has filled `status` when it succeeds.
    unsafe { (libc::fstat64(descriptor, status.as_mut_ptr()) == 0).then(|| status.assume_init()) }
}

/// Whether it is open on a file of this kind, such as `S_IFSOCK`.
pub fn is_of_kind(descriptor: RawFd, kind: libc::mode_t) -> bool {
    status(descriptor).is_some_and(|status| status.st_mode & libc::S_IFMT == kind)
}
