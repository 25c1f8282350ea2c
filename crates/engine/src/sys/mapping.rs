//! Mapped ranges of a host's shared memory file.
//!
//! The kernel puts mappings side by side, the program's large arrays among them. So ours lie between guard pages, and
//! an overrun of such an array faults where it would have overwritten the ranks' messages.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use memmap2::{MmapOptions, MmapRaw};
use rustix::mm::{Advice, MprotectFlags, madvise, mprotect};

use super::Address;
use super::sync::Shareable;

/// A multiple of every supported page size.
pub const GRANULE: usize = 64 << 10;

/// Each guard counts against `vm.max_map_count`, usually 65,530. So only this many mappings have them at a time, which
/// takes a sixteenth of that.
const MOST_GUARDED: usize = 2048;
static GUARDED: AtomicUsize = AtomicUsize::new(0);

/// The bytes of the guard on each side: a page, or none.
struct Guard(usize);

impl Guard {
    fn take() -> Self {
        let taken =
            GUARDED.fetch_update(Relaxed, Relaxed, |count| (count < MOST_GUARDED).then_some(count + 1));
        Self(taken.map_or(0, |_| rustix::param::page_size()))
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        GUARDED.fetch_sub((self.0 > 0).into(), Relaxed);
    }
}

pub struct Mapping {
    start: Address,
    len: usize,
    _with_guards: (MmapRaw, Guard),
}

impl Mapping {
    /// Maps `len` bytes of `file` from `offset`, growing the file if it is too short.
    pub fn new(file: BorrowedFd<'_>, offset: u64, len: usize) -> io::Result<Self> {
        grow(file, offset + len as u64)?;
        Self::of_existing(file, offset, len)
    }

    /// Both numbers are whole granules. The file's first granule cannot be mapped, as the lower guard would have no
    /// place in the file.
    pub fn of_existing(file: BorrowedFd<'_>, offset: u64, len: usize) -> io::Result<Self> {
        assert!(offset >= GRANULE as u64 && len.is_multiple_of(GRANULE));
        let guard = Guard::take();
        let whole = MmapOptions::new()
            .offset(offset - guard.0 as u64)
            .len(len.saturating_add(2 * guard.0))
            .map_raw(file.as_raw_fd())?;
        let start = Address::of(whole.as_ptr()).plus(guard.0);
        for page in [Address::of(whole.as_ptr()), start.plus(len)] {
            // SAFETY: the page is part of the new mapping, and outside the range that is handed out.
            unsafe { mprotect(page.pointer(), guard.0, MprotectFlags::empty()) }?;
        }
        Ok(Self { start, len, _with_guards: (whole, guard) })
    }

    #[inline]
    pub fn start(&self) -> Address {
        self.start
    }

    /// A dump would fill every hole of the file.
    pub fn omit_from_core_dumps(&self) {
        // SAFETY: the range is this mapping, and its contents stay as they are.
        _ = unsafe { madvise(self.start.pointer(), self.len, Advice::LinuxDontDump) };
    }

    /// The `count` values that start `offset` bytes in.
    #[inline]
    pub fn slice<T: Shareable>(&self, offset: usize, count: usize) -> &[T] {
        assert!(offset.is_multiple_of(align_of::<T>()) && offset + count * size_of::<T>() <= self.len);
        // SAFETY: in bounds and aligned, as just checked; `Shareable` covers the contents.
        unsafe { std::slice::from_raw_parts(self.start().plus(offset).pointer(), count) }
    }

    #[inline]
    pub fn at<T: Shareable>(&self, offset: usize) -> &T {
        &self.slice(offset, 1)[0]
    }
}

/// Gives a range's pages back to the kernel. It then reads as zeros, in every process that maps it.
pub fn punch_hole(file: BorrowedFd<'_>, offset: u64, len: u64) -> io::Result<()> {
    fallocate(file, libc::FALLOC_FL_PUNCH_HOLE | libc::FALLOC_FL_KEEP_SIZE, offset, len)
}

/// Unlike `ftruncate`, allocating the last byte cannot undo another rank's greater growth.
pub fn grow(file: BorrowedFd<'_>, size: u64) -> io::Result<()> {
    let mut limit = libc::rlimit64 { rlim_cur: u64::MAX, rlim_max: u64::MAX };
    // SAFETY: `limit` is a valid place for the answer.
    unsafe { libc::getrlimit64(libc::RLIMIT_FSIZE, &mut limit) };
    if size > limit.rlim_cur {
        // Asking anyway would kill the process with SIGXFSZ.
        return Err(io::Error::other("the file size limit (ulimit -f) is too low"));
    }
    fallocate(file, 0, size - 1, 1)
}

fn fallocate(file: BorrowedFd<'_>, mode: i32, offset: u64, len: u64) -> io::Result<()> {
    // SAFETY: the call takes no pointers.
    while unsafe { libc::fallocate64(file.as_raw_fd(), mode, offset as i64, len as i64) } != 0 {
        let error = io::Error::last_os_error();
        if error.kind() != io::ErrorKind::Interrupted {
            return Err(error);
        }
    }
    Ok(())
}

/// The bytes that this process may map in all.
pub fn address_space() -> u64 {
    rustix::process::getrlimit(rustix::process::Resource::As)
        .current
        .unwrap_or(u64::MAX)
        .min(usize::MAX as u64 / 2)
}
