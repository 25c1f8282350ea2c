//! Copies to and from another process's private memory, where the kernel allows them.

use std::io;

use super::Address;

/// One call moves less than 2 GiB.
const LONGEST_CALL: usize = 1 << 30;

type Call = unsafe extern "C" fn(
    libc::pid_t,
    *const libc::iovec,
    libc::c_ulong,
    *const libc::iovec,
    libc::c_ulong,
    libc::c_ulong,
) -> isize;

#[derive(Clone, Copy, Debug)]
pub struct RemoteMemory {
    pub pid: libc::pid_t,
}

impl RemoteMemory {
    /// # Safety
    /// `local` is writable for `len` bytes.
    pub unsafe fn read(self, remote: Address, local: Address, len: usize) -> io::Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.copy(libc::process_vm_readv, remote, local, len) }
    }

    /// # Safety
    /// The other process has offered `len` bytes at `remote` for writing.
    pub unsafe fn write(self, remote: Address, local: Address, len: usize) -> io::Result<()> {
        // SAFETY: the caller's promise; the kernel checks that `local` is readable.
        unsafe { self.copy(libc::process_vm_writev, remote, local, len) }
    }

    unsafe fn copy(self, call: Call, remote: Address, local: Address, len: usize) -> io::Result<()> {
        let mut done = 0;
        while done < len {
            let piece = |start: Address| libc::iovec {
                iov_base: start.plus(done).pointer(),
                iov_len: LONGEST_CALL.min(len - done),
            };
            // SAFETY: both pieces lie within the ranges that the caller vouches for.
            match unsafe { call(self.pid, &piece(local), 1, &piece(remote), 1, 0) } {
                ..=0 => return Err(io::Error::last_os_error()),
                moved => done += moved as usize,
            }
        }
        Ok(())
    }
}
