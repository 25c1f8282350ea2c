//! Copies to and from another process's private memory, where the kernel allows them.

use std::io;
use std::iter::once;

use smallvec::SmallVec;

use super::Address;
use super::descriptor::LONGEST_CALL;

/// The most runs that go into one call. The kernel would take 1024, which is a lot for a stack.
const MOST_RUNS: usize = 256;

#[derive(Clone, Copy)]
pub enum Direction {
    Read,
    Write,
}

#[derive(Clone, Copy, Debug)]
pub struct RemoteMemory {
    pub pid: libc::pid_t,
}

impl RemoteMemory {
    /// Whether the kernel lets this process write in this way at all. A filter may refuse that alone.
    pub fn may_write() -> bool {
        let mut bytes = [0u8; 2];
        let [theirs, ours] = bytes.each_mut().map(|byte| once((Address::of(&raw mut *byte), 1)));
        // SAFETY: it copies one of our own bytes to the other.
        unsafe { Self { pid: std::process::id() as libc::pid_t }.copy_runs(Direction::Write, theirs, ours) }
            .is_ok()
    }

    /// # Safety
    /// `local` is writable for `len` bytes.
    pub unsafe fn read(self, remote: Address, local: Address, len: usize) -> io::Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.copy_runs(Direction::Read, once((remote, len)), once((local, len))) }
    }

    /// Copies between two lists of runs, as far as the shorter goes.
    ///
    /// # Safety
    /// The runs that are written to may be overwritten.
    pub unsafe fn copy_runs(
        self,
        direction: Direction,
        theirs: impl Iterator<Item = (Address, usize)>,
        ours: impl Iterator<Item = (Address, usize)>,
    ) -> io::Result<()> {
        let (mut theirs, mut ours) =
            (theirs.filter(|run| run.1 > 0).peekable(), ours.filter(|run| run.1 > 0).peekable());
        loop {
            let mut lists = [SmallVec::<[libc::iovec; MOST_RUNS]>::new(), SmallVec::new()];
            let mut total = 0;
            while lists[0].len() < MOST_RUNS
                && total < LONGEST_CALL
                && let (Some(their_run), Some(our_run)) = (theirs.peek_mut(), ours.peek_mut())
            {
                let len = their_run.1.min(our_run.1).min(LONGEST_CALL - total);
                for (list, run) in lists.iter_mut().zip([their_run, our_run]) {
                    list.push(libc::iovec { iov_base: run.0.pointer(), iov_len: len });
                    *run = (run.0.plus(len), run.1 - len);
                }
                theirs.next_if(|run| run.1 == 0);
                ours.next_if(|run| run.1 == 0);
                total += len;
            }
            if total == 0 {
                return Ok(());
            }
            let call = match direction {
                Direction::Read => libc::process_vm_readv,
                Direction::Write => libc::process_vm_writev,
            };
            let ([remote, local], count) = (&lists, lists[0].len() as libc::c_ulong);
            // SAFETY: both lists hold `count` pieces of the runs that the caller vouches for.
            match unsafe { call(self.pid, local.as_ptr(), count, remote.as_ptr(), count, 0) } {
                ..0 => return Err(io::Error::last_os_error()),
                // The kernel stops early only at a page that it cannot reach.
                moved if (moved as usize) < total => return Err(io::Error::from_raw_os_error(libc::EFAULT)),
                _ => {}
            }
        }
    }
}
