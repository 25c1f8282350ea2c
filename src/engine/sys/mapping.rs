//! Mapped ranges of a host's shared memory file.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};

use memmap2::{MmapOptions, MmapRaw};

use super::Address;
use super::sync::Shareable;

/// A multiple of every supported page size.
pub const GRANULE: usize = 64 << 10;

pub struct Mapping(MmapRaw);

impl Mapping {
    /// Maps `len` bytes of `file` from `offset`, growing the file if it is too short.
    pub fn new(file: BorrowedFd<'_>, offset: u64, len: usize) -> io::Result<Self> {
        grow(file, offset + len as u64)?;
        MmapOptions::new().offset(offset).len(len).map_raw(file.as_raw_fd()).map(Self)
    }

    #[inline]
    pub fn start(&self) -> Address {
        Address::of(self.0.as_ptr())
    }

    /// The `count` values that start `offset` bytes in.
    #[inline]
    pub fn slice<T: Shareable>(&self, offset: usize, count: usize) -> &[T] {
        assert!(offset.is_multiple_of(align_of::<T>()) && offset + count * size_of::<T>() <= self.0.len());
        // SAFETY: in bounds and aligned, as just checked; `Shareable` covers the contents.
        unsafe { std::slice::from_raw_parts(self.start().plus(offset).pointer(), count) }
    }

    #[inline]
    pub fn at<T: Shareable>(&self, offset: usize) -> &T {
        &self.slice(offset, 1)[0]
    }

    /// Gives the pages back to the kernel, for every process that maps them.
    pub fn discard(&self) {
        // SAFETY: the range is ours, and reads as zeros afterwards, which suits every `Shareable`.
        unsafe { libc::madvise(self.0.as_mut_ptr().cast(), self.0.len(), libc::MADV_REMOVE) };
    }
}

/// Unlike `ftruncate`, allocating the last byte cannot undo another rank's greater growth.
fn grow(file: BorrowedFd<'_>, size: u64) -> io::Result<()> {
    let mut limit = libc::rlimit64 { rlim_cur: u64::MAX, rlim_max: u64::MAX };
    // SAFETY: `limit` is a valid place for the answer.
    unsafe { libc::getrlimit64(libc::RLIMIT_FSIZE, &mut limit) };
    if size > limit.rlim_cur {
        // Asking anyway would kill the process with SIGXFSZ.
        return Err(io::Error::other("the file size limit (ulimit -f) is too low"));
    }
    // SAFETY: the call takes no pointers.
    while unsafe { libc::fallocate64(file.as_raw_fd(), 0, size as i64 - 1, 1) } != 0 {
        let error = io::Error::last_os_error();
        if error.kind() != io::ErrorKind::Interrupted {
            return Err(error);
        }
    }
    Ok(())
}
