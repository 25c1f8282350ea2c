//! Pages that the program uses as its own memory, and that a shared file may back. Also what `fork` needs to give a
//! child a private copy of them.

use std::io;
use std::ops::Range;
use std::os::fd::BorrowedFd;
use std::ptr::null_mut;

use rustix::fs::{SeekFrom, seek};
use rustix::mm::{Advice, MapFlags, ProtFlags, madvise, mmap, mmap_anonymous, munmap};
use rustix::process::{Resource, getrlimit};

use super::descriptor::LONGEST_CALL;
use super::{Address, Span};

const USABLE: ProtFlags = ProtFlags::READ.union(ProtFlags::WRITE);

pub struct Pages {
    start: Address,
    len: usize,
}

impl Pages {
    /// Private zeros, in whole pages. This fails if the machine cannot give that much, where shared memory would fail
    /// only when touched.
    pub fn new(len: usize, alignment: usize) -> io::Result<Self> {
        let whole = len.saturating_add(alignment.saturating_sub(rustix::param::page_size()));
        // SAFETY: the kernel chooses a free place.
        let first = Address::of(unsafe { mmap_anonymous(null_mut(), whole, USABLE, MapFlags::PRIVATE) }?);
        let before = first.value().next_multiple_of(alignment) - first.value();
        let start = first.plus(before);
        drop([
            Self { start: first, len: before },
            Self { start: start.plus(len), len: whole - before - len },
        ]);
        Ok(Self { start, len })
    }

    #[inline]
    pub fn range(&self) -> Range<usize> {
        self.start.value()..self.start.value() + self.len
    }

    /// Puts the file's bytes from `offset` on in their place. A forked child gets none of them, so it can never write
    /// to the file, and must call [`Self::restore`].
    pub fn share(&mut self, file: BorrowedFd<'_>, offset: u64) -> io::Result<()> {
        self.map(MapFlags::SHARED, file, offset)?;
        // SAFETY: this process's pages stay as they are.
        Ok(unsafe { madvise(self.start.pointer(), self.len, Advice::LinuxDontFork) }?)
    }

    fn map(&mut self, kind: MapFlags, file: BorrowedFd<'_>, offset: u64) -> io::Result<()> {
        // SAFETY: the range is ours, and Rust holds no reference into it.
        unsafe { mmap(self.start.pointer(), self.len, USABLE, kind | MapFlags::FIXED, file, offset) }?;
        Ok(())
    }

    /// A private copy of pages that are shared at `offset`. Those that were never touched cost nothing.
    pub fn snapshot(&self, file: BorrowedFd<'_>, offset: u64) -> io::Result<Self> {
        let (copy, end) = (Self::new(self.len, 1)?, offset + self.len as u64);
        // SAFETY: the copy has that many bytes, and outlives the span.
        let bytes = unsafe { Span::new(copy.start, copy.len) };
        let mut next = offset;
        loop {
            let data = match seek(file, SeekFrom::Data(next)) {
                Ok(data) if data < end => data,
                Ok(_) | Err(rustix::io::Errno::NXIO) => return Ok(copy),
                Err(cause) => return Err(cause.into()),
            };
            next = seek(file, SeekFrom::Hole(data))?.min(end);
            read_at(file, data, bytes.part((data - offset) as usize, (next - data) as usize))?;
        }
    }

    /// Fills the place of shared pages in a forked child. Without a snapshot, the child's writes are still its own, but
    /// it sees later changes to the pages that it has not written.
    pub fn restore(&mut self, snapshot: Option<Self>, file: BorrowedFd<'_>, offset: u64) -> io::Result<()> {
        let flags = libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED;
        // SAFETY: both ranges are ours, and a copy that has moved is forgotten.
        let moves = |copy: &Self| unsafe {
            libc::mremap(copy.start.pointer(), copy.len, self.len, flags, self.start.pointer::<u8>())
                != libc::MAP_FAILED
        };
        match snapshot.filter(moves).map(std::mem::forget) {
            Some(()) => Ok(()),
            None => self.map(MapFlags::PRIVATE, file, offset),
        }
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        if self.len > 0 {
            // SAFETY: the range is ours.
            _ = unsafe { munmap(self.start.pointer(), self.len) };
        }
    }
}

/// Fills `target` from a file in memory, which no signal interrupts.
pub fn read_at(file: BorrowedFd<'_>, offset: u64, target: Span<'_>) -> io::Result<()> {
    let mut done = 0;
    while done < target.len() {
        let rest = target.part(done, LONGEST_CALL.min(target.len() - done));
        let (file, at) = (std::os::fd::AsRawFd::as_raw_fd(&file), (offset + done as u64) as i64);
        // SAFETY: the span is writable.
        done += match unsafe { libc::pread64(file, rest.start().pointer(), rest.len(), at) } {
            ..0 => return Err(io::Error::last_os_error()),
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            read => read as usize,
        };
    }
    Ok(())
}

/// Whether `ulimit -v` or `ulimit -f` is set.
pub fn are_rationed() -> bool {
    [Resource::As, Resource::Fsize].into_iter().any(|resource| getrlimit(resource).current.is_some())
}

/// Has `fork` call these. `posix_spawn`, `system`, `popen` and `vfork` do not.
pub fn on_fork(before: extern "C" fn(), in_parent: extern "C" fn(), in_child: extern "C" fn()) -> bool {
    // SAFETY: the library is never unloaded.
    unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) == 0 }
}
