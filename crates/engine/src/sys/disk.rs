//! One open file descriptor: transfers that never stop short in silence, and locks on byte ranges.
//!
//! Where each host has its own cache of a file, transfers bypass it with `O_DIRECT`. Such a cache returns old bytes, and
//! an NFS client also writes back whole pages, over its neighbours' bytes, unless it holds a lock on part of the file.
//!
//! Nothing here touches MPI's state, so callers run it without the global lock.

use std::io;
use std::ops::Range;
use std::os::fd::{BorrowedFd, IntoRawFd, RawFd};
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};

use rustix::fs::{Advice, FallocateFlags, OFlags};
use rustix::io::{Errno, retry_on_intr};

use super::Span;
use super::descriptor::{LONGEST_CALL, uninterrupted};
use super::file_system::{self, FileSystem, Kind};

/// Above any limit on open files, so that calls on it fail.
const CLOSED: RawFd = RawFd::MAX;

/// How much one write allocates, where the file system can do that in no other way.
const FILL_BYTES: u64 = 1 << 20;

pub struct Disk {
    descriptor: AtomicI32,
    pub readable: bool,
    pub file_system: FileSystem,
    /// Whether the descriptor has `O_DIRECT`, and whether the file system has refused that.
    direct: AtomicBool,
    refused_direct: AtomicBool,
    /// Whether this process has changed the file since the last `sync`.
    dirty: AtomicBool,
    /// Range locks belong to the descriptor, so they do not keep this process's threads apart.
    locker: Mutex<()>,
}

/// Keeps other ranks, and other threads, from locking an overlapping range.
pub struct RangeLock<'a> {
    disk: &'a Disk,
    range: Range<u64>,
    _turn: MutexGuard<'a, ()>,
}

/// Makes a system call that fails with a negative result.
fn retry(mut call: impl FnMut() -> isize) -> io::Result<usize> {
    uninterrupted(|| usize::try_from(call()).map_err(|_| io::Error::last_os_error()))
}

impl Disk {
    pub fn new(file: std::fs::File, readable: bool, file_system: FileSystem) -> Self {
        let (descriptor, [direct, refused_direct, dirty]) = (file.into_raw_fd().into(), Default::default());
        Self { descriptor, readable, file_system, direct, refused_direct, dirty, locker: Mutex::new(()) }
    }

    /// From now on, reads see what other hosts have written, and writes change only their own bytes.
    pub fn bypass_cache(&self) {
        if matches!(self.file_system.kind, Kind::Nfs | Kind::Caching) && !self.refused_direct.load(Relaxed) {
            let is_direct = rustix::fs::fcntl_setfl(self.borrowed(), OFlags::DIRECT).is_ok();
            if is_direct { &self.direct } else { &self.refused_direct }.store(true, Relaxed);
        }
    }

    /// Makes a read or write. If direct ones turn out to need alignment, it goes back to the cache.
    fn transfer(&self, mut call: impl FnMut() -> isize) -> io::Result<usize> {
        let was_direct = self.direct.load(Relaxed);
        match retry(&mut call) {
            Err(error) if was_direct && error.raw_os_error() == Some(libc::EINVAL) => {
                self.refused_direct.store(true, Relaxed);
                rustix::fs::fcntl_setfl(self.borrowed(), OFlags::empty())?;
                self.direct.store(false, Relaxed);
                retry(call)
            }
            outcome => outcome,
        }
    }

    /// Whether every transfer must hold a lock, at which an NFS client that caches refreshes and flushes.
    pub fn needs_locks(&self) -> bool {
        self.file_system.kind == Kind::Nfs && self.refused_direct.load(Relaxed)
    }

    fn may_be_stale(&self) -> bool {
        !matches!(self.file_system.kind, Kind::Coherent | Kind::Lustre)
    }

    /// Forgets what this host has cached of the file, where other hosts' writes do not change that.
    pub fn refresh(&self) {
        if self.may_be_stale() {
            file_system::revalidate(self.borrowed());
            if !self.direct.load(Relaxed) {
                // Only a device or a pipe refuses, and has no cache.
                rustix::fs::fadvise(self.borrowed(), 0, None, Advice::DontNeed).ok();
            }
        }
    }

    /// Lets other hosts see what this process has written.
    pub fn publish(&self) -> io::Result<()> {
        if self.may_be_stale() && !self.direct.load(Relaxed) { self.sync() } else { Ok(()) }
    }

    fn descriptor(&self) -> RawFd {
        self.descriptor.load(Relaxed)
    }

    fn borrowed(&self) -> BorrowedFd<'_> {
        // SAFETY: only `close` ends the descriptor, after the file's last operation, and leaves `CLOSED` in its place.
        unsafe { BorrowedFd::borrow_raw(self.descriptor()) }
    }

    /// Fills `to`, or less at the end of the file.
    pub fn read(&self, offset: u64, to: Span<'_>) -> io::Result<usize> {
        let (to, len) = (to.start(), to.len());
        let mut done = 0;
        while done < len {
            let (at, most) = ((offset + done as u64) as i64, LONGEST_CALL.min(len - done));
            // SAFETY: these bytes are in the span.
            match self
                .transfer(|| unsafe { libc::pread64(self.descriptor(), to.plus(done).pointer(), most, at) })?
            {
                0 => break,
                moved => done += moved,
            }
        }
        Ok(done)
    }

    /// Writes all of `from`, or fails.
    pub fn write(&self, offset: u64, from: Span<'_>) -> io::Result<()> {
        let (from, len) = (from.start(), from.len());
        let mut done = 0;
        while done < len {
            let (at, most) = ((offset + done as u64) as i64, LONGEST_CALL.min(len - done));
            // SAFETY: the kernel only reads the memory, and checks that it can.
            match self.transfer(|| unsafe {
                libc::pwrite64(self.descriptor(), from.plus(done).pointer(), most, at)
            })? {
                0 => return Err(io::Error::from_raw_os_error(libc::ENOSPC)),
                moved => done += moved,
            }
            self.dirty.store(true, Relaxed);
        }
        Ok(())
    }

    pub fn size(&self) -> io::Result<u64> {
        if self.may_be_stale() {
            file_system::revalidate(self.borrowed());
        }
        // Unlike `fstat`, this knows a block device's size. No transfer uses the descriptor's position.
        Ok(rustix::fs::seek(self.borrowed(), rustix::fs::SeekFrom::End(0))?)
    }

    pub fn resize(&self, size: u64) -> io::Result<()> {
        self.dirty.store(true, Relaxed);
        Ok(retry_on_intr(|| rustix::fs::ftruncate(self.borrowed(), size))?)
    }

    /// Gives the first `size` bytes their space, keeping what they hold.
    pub fn allocate(&self, size: u64) -> io::Result<()> {
        self.dirty.store(true, Relaxed);
        if size == 0 {
            return Ok(());
        }
        if self.direct.load(Relaxed) {
            return match retry_on_intr(|| {
                rustix::fs::fallocate(self.borrowed(), FallocateFlags::empty(), 0, size)
            }) {
                Err(Errno::OPNOTSUPP) => self.fill(size),
                outcome => Ok(outcome?),
            };
        }
        // SAFETY: the call takes no pointers. Unlike `fallocate`, it works on every file system.
        uninterrupted(|| match unsafe { libc::posix_fallocate64(self.descriptor(), 0, size as i64) } {
            0 => Ok(()),
            errno => Err(io::Error::from_raw_os_error(errno)),
        })
    }

    /// Writes the first `size` bytes again. The C library would write a byte to each block, a round trip apiece.
    fn fill(&self, size: u64) -> io::Result<()> {
        let first = if self.readable { 0 } else { self.size()? };
        (first..size).step_by(FILL_BYTES as usize).try_for_each(|offset| {
            let mut bytes = vec![0u8; FILL_BYTES.min(size - offset) as usize];
            if self.readable {
                self.read(offset, Span::of(&mut bytes))?;
            }
            self.write(offset, Span::of(&mut bytes))
        })
    }

    pub fn sync(&self) -> io::Result<()> {
        if !self.dirty.swap(false, Relaxed) {
            return Ok(());
        }
        match retry_on_intr(|| rustix::fs::fdatasync(self.borrowed())) {
            // A device such as /dev/null has nothing to flush.
            Err(error) if error != Errno::INVAL => Err(error.into()),
            _ => Ok(()),
        }
    }

    /// A network file system may report a failed write only now.
    pub fn close(&self) -> io::Result<()> {
        let descriptor = self.descriptor.swap(CLOSED, Relaxed);
        // SAFETY: the descriptor was ours, and is never used again.
        let failed = descriptor != CLOSED && unsafe { libc::close(descriptor) } != 0;
        let error = failed.then(io::Error::last_os_error);
        // Linux has closed the descriptor even if a signal interrupted the call.
        error.filter(|error| error.kind() != io::ErrorKind::Interrupted).map_or(Ok(()), Err)
    }

    /// Waits for a lock on a range that is not empty. No holder waits for another rank, so this ends.
    pub fn lock(&self, range: Range<u64>, exclusive: bool) -> io::Result<RangeLock<'_>> {
        let turn = self.locker.lock().expect("no holder panics");
        self.set_lock(&range, if exclusive { libc::F_WRLCK } else { libc::F_RDLCK })?;
        Ok(RangeLock { disk: self, range, _turn: turn })
    }

    /// The lock that [`Self::needs_locks`] asks for, if the file system has locks.
    pub fn lock_if_needed(&self, range: Range<u64>, exclusive: bool) -> Option<RangeLock<'_>> {
        self.needs_locks().then(|| self.lock(range, exclusive).ok()).flatten()
    }

    fn set_lock(&self, range: &Range<u64>, kind: libc::c_int) -> io::Result<()> {
        // On 32-bit targets the C library's `fcntl` takes only 32-bit offsets.
        #[cfg(target_pointer_width = "32")]
        const FCNTL: libc::c_long = libc::SYS_fcntl64;
        #[cfg(target_pointer_width = "64")]
        const FCNTL: libc::c_long = libc::SYS_fcntl;

        /// The kernel's `flock64`, which the libc crate lacks on MIPS.
        #[repr(C)]
        struct Lock {
            kind: i16,
            whence: i16,
            start: i64,
            len: i64,
            pid: libc::pid_t,
        }

        let (start, len) = (range.start as i64, (range.end - range.start) as i64);
        let lock = Lock { kind: kind as i16, whence: libc::SEEK_SET as i16, start, len, pid: 0 };
        // SAFETY: the kernel only reads `lock`.
        retry(|| unsafe { libc::syscall(FCNTL, self.descriptor(), libc::F_OFD_SETLKW, &raw const lock) }
            as isize)
        .map(drop)
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        // Only a file whose opening failed on another rank gets here unclosed, and nothing was written to it.
        self.close().ok();
    }
}

impl Drop for RangeLock<'_> {
    fn drop(&mut self) {
        // Giving up exactly the range that was locked needs no resources, so it cannot fail.
        self.disk.set_lock(&self.range, libc::F_UNLCK).ok();
    }
}
