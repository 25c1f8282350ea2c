//! Mapped ranges of a host's shared memory file.
//!
//! The kernel puts mappings side by side, the program's large arrays among them. So ours lie between guard pages, and
//! an overrun of such an array faults where it would have overwritten the ranks' messages.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::fs::OpenOptionsExt;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use memmap2::{MmapOptions, MmapRaw};
use rustix::fs::{FallocateFlags, MemfdFlags, memfd_create};
use rustix::mm::{Advice, MprotectFlags, madvise, mprotect};
use rustix::process::{Resource, getrlimit};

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
    fallocate(file, FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE, offset, len)
}

/// Unlike `ftruncate`, allocating the last byte cannot undo another rank's greater growth.
pub fn grow(file: BorrowedFd<'_>, size: u64) -> io::Result<()> {
    if getrlimit(Resource::Fsize).current.is_some_and(|limit| size > limit) {
        // Asking anyway would kill the process with SIGXFSZ.
        return Err(io::Error::other("the file size limit (ulimit -f) is too low"));
    }
    fallocate(file, FallocateFlags::empty(), size - 1, 1)
}

fn fallocate(file: BorrowedFd<'_>, mode: FallocateFlags, offset: u64, len: u64) -> io::Result<()> {
    Ok(rustix::io::retry_on_intr(|| rustix::fs::fallocate(file, mode, offset, len))?)
}

/// An empty file in memory. It has no name, so it cannot be left behind.
pub fn anonymous_file() -> io::Result<File> {
    memfd_create(c"fastbox", MemfdFlags::CLOEXEC).map(File::from).or_else(|_| {
        // A seccomp filter may refuse the call.
        File::options()
            .read(true)
            .write(true)
            .mode(0o600)
            .custom_flags(libc::O_TMPFILE)
            .open(std::env::temp_dir())
    })
}

/// A file in memory with `count` words of zeros, and a mapping of it that lasts for good. Others may only read it.
pub fn words_in_file(count: usize) -> io::Result<(File, &'static [std::cell::Cell<u64>])> {
    let file = anonymous_file()?;
    grow(std::os::fd::AsFd::as_fd(&file), 8 * count as u64)?;
    let mapping = Box::leak(Box::new(MmapOptions::new().len(8 * count).map_raw(file.as_raw_fd())?));
    // A dump would fill every hole of the file.
    _ = mapping.advise(memmap2::Advice::DontDump);
    // SAFETY: the mapping is aligned, this long and never unmapped, and any bits make a word.
    Ok((file, unsafe { std::slice::from_raw_parts(mapping.as_mut_ptr().cast(), count) }))
}

/// The bytes that this process may map in all.
pub fn address_space() -> u64 {
    getrlimit(Resource::As).current.unwrap_or(u64::MAX).min(usize::MAX as u64 / 2)
}
