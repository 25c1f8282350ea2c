//! File descriptors: the limit on one transfer, interruptions, status and inheritance.

use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, FromRawFd, OwnedFd, RawFd};

use rustix::io::{FdFlags, fcntl_setfd};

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
pub(super) fn status(descriptor: RawFd) -> Option<libc::stat64> {
    let mut status = MaybeUninit::uninit();
    // SAFETY: `fstat64` accepts any number, and has filled `status` when it succeeds.
    unsafe { (libc::fstat64(descriptor, status.as_mut_ptr()) == 0).then(|| status.assume_init()) }
}

/// Whether it is open on a file of this kind, such as `S_IFSOCK`.
pub(super) fn is_of_kind(descriptor: RawFd, kind: libc::mode_t) -> bool {
    status(descriptor).is_some_and(|status| status.st_mode & libc::S_IFMT == kind)
}

pub fn inode(descriptor: RawFd) -> Option<u64> {
    status(descriptor).map(|status| status.st_ino)
}

/// Whether it is a socket that this process inherited and has not yet given to [`adopt`].
pub fn is_inherited_socket(descriptor: RawFd) -> bool {
    // SAFETY: the call accepts any number.
    is_of_kind(descriptor, libc::S_IFSOCK) && unsafe { libc::fcntl(descriptor, libc::F_GETFD) } == 0
}

/// Lets the programs that this process starts inherit the descriptor.
pub fn make_inheritable(descriptor: BorrowedFd<'_>) -> io::Result<()> {
    Ok(fcntl_setfd(descriptor, FdFlags::empty())?)
}

/// A descriptor of our own for whatever the program has open under that number.
pub fn duplicate(descriptor: RawFd) -> io::Result<OwnedFd> {
    // SAFETY: the call accepts any number, and nothing else owns the one that it returns.
    unsafe {
        match libc::fcntl(descriptor, libc::F_DUPFD_CLOEXEC, libc::STDERR_FILENO + 1) {
            ..0 => Err(io::Error::last_os_error()),
            copy => Ok(OwnedFd::from_raw_fd(copy)),
        }
    }
}

/// Takes over an inherited descriptor, and makes it close on exec.
///
/// # Safety
/// It is open, and nothing else owns it.
pub unsafe fn adopt(descriptor: RawFd) -> OwnedFd {
    // SAFETY: the caller's promise.
    let owned = unsafe { OwnedFd::from_raw_fd(descriptor) };
    _ = fcntl_setfd(&owned, FdFlags::CLOEXEC);
    owned
}

/// Gives this thread its own table of descriptors. Containers forbid `unshare`; old kernels lack the other.
pub fn unshare_table() -> bool {
    // SAFETY: the range holds no descriptor, and every open one keeps its number in the copy.
    unsafe {
        libc::syscall(libc::SYS_close_range, u32::MAX, u32::MAX, libc::CLOSE_RANGE_UNSHARE) == 0
            || libc::unshare(libc::CLONE_FILES) == 0
    }
}
