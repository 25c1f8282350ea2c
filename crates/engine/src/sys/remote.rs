//! Copies to and from another process's private memory, where the kernel allows them.
//!
//! A pid alone does not name a peer: it means another process in another pid namespace, and is given out again after an
//! exit. So each process keeps a random token in its private memory, and a copy is made only from or to a pid at which
//! the peer's token has just been seen.

use std::cell::Cell;
use std::io;
use std::iter::once;
use std::time::{Duration, Instant};

use memmap2::{MmapOptions, MmapRaw};
use rustix::mm::{Advice, madvise};
use smallvec::SmallVec;

use super::Address;
use super::descriptor::LONGEST_CALL;

/// The most runs that go into one call, and the most that are listed on the stack.
const MOST_RUNS: usize = 256;
const RUNS_ON_STACK: usize = 8;

/// How long a sight of the token counts. The kernel deals pids in a cycle of at least 32,768 by default, which takes
/// far longer to go round, and a look this often costs a series of copies a thousandth of its time.
const PROOF_LASTS: Duration = Duration::from_millis(1);

#[derive(Clone, Copy)]
pub enum Direction {
    Read,
    Write,
}

/// What a process tells its peers, so that they can find it.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Identity {
    pub pid: u32,
    /// Never zero.
    pub token: u64,
    pub token_address: Address,
}

/// The page that holds this process's token. A forked child gets it blank, and so cannot pass for its parent.
pub struct Token(MmapRaw);

impl Token {
    /// Blank at first.
    pub fn new() -> io::Result<Self> {
        let page = MmapRaw::from(MmapOptions::new().len(rustix::param::page_size()).map_anon()?);
        // SAFETY: the page is ours, and holds a number. Emulators that refuse this have no cross-process copies.
        _ = unsafe { madvise(page.as_mut_ptr().cast(), page.len(), Advice::LinuxWipeOnFork) };
        Ok(Self(page))
    }

    #[inline(always)]
    fn word(&self) -> &Cell<u64> {
        // SAFETY: the page is aligned, and only MPI calls use it, one at a time.
        unsafe { &*self.0.as_ptr().cast() }
    }

    #[inline(always)]
    pub fn is_blank(&self) -> bool {
        self.word().get() == 0
    }

    /// Draws a new token.
    pub fn draw(&self) -> Identity {
        let pid = std::process::id();
        let token = super::random::word() | 1;
        self.word().set(token);
        Identity { pid, token, token_address: Address::of(self.word()) }
    }
}

/// What this process has found out about one other.
#[derive(Clone, Default)]
pub struct Peer {
    identity: Cell<Identity>,
    /// Whether the first look found its token. A later failure shows in a copy, so that each user sees it for itself.
    reachable: Cell<bool>,
    /// When its token was last seen; `None` if the last look failed.
    proven: Cell<Option<Instant>>,
}

impl Peer {
    /// The memory of the process that claims this identity, if it can be reached.
    pub fn memory(&self, identity: Identity) -> Option<RemoteMemory<'_>> {
        if self.identity.replace(identity) != identity {
            self.reachable.set(self.prove().is_ok());
        }
        self.known_memory()
    }

    /// As [`Self::memory`], with the last identity.
    pub fn known_memory(&self) -> Option<RemoteMemory<'_>> {
        self.reachable.get().then_some(RemoteMemory(self))
    }

    fn prove(&self) -> io::Result<()> {
        let (Identity { pid, token, token_address }, mut seen) = (self.identity.get(), 0u64);
        let [theirs, ours] =
            [token_address, Address::of(&raw mut seen)].map(|at| [piece(at, size_of::<u64>())]);
        let now = Instant::now();
        // SAFETY: `seen` has room for the token.
        let read = unsafe { copy(pid, Direction::Read, &theirs, &ours) };
        self.proven.set((read.is_ok() && seen == token && token != 0).then_some(now));
        self.proven.get().map(drop).ok_or_else(|| io::Error::from_raw_os_error(libc::ESRCH))
    }
}

/// Tries a copy within this process. A filter may refuse one direction alone.
pub fn try_out(direction: Direction) -> io::Result<()> {
    let mut bytes = [0u8; 2];
    let [theirs, ours] = bytes.each_mut().map(|byte| [piece(Address::of(&raw mut *byte), 1)]);
    // SAFETY: it copies one of our own bytes to the other.
    unsafe { copy(std::process::id(), direction, &theirs, &ours) }
}

fn piece(start: Address, len: usize) -> libc::iovec {
    libc::iovec { iov_base: start.pointer(), iov_len: len }
}

/// # Safety
/// The lists hold equally many bytes, and the pieces that are written to may be overwritten.
unsafe fn copy(
    pid: u32,
    direction: Direction,
    theirs: &[libc::iovec],
    ours: &[libc::iovec],
) -> io::Result<()> {
    let call = match direction {
        Direction::Read => libc::process_vm_readv,
        Direction::Write => libc::process_vm_writev,
    };
    let total = ours.iter().map(|piece| piece.iov_len).sum();
    // SAFETY: the caller's promise.
    match unsafe { call(pid as _, ours.as_ptr(), ours.len() as _, theirs.as_ptr(), theirs.len() as _, 0) } {
        ..0 => Err(io::Error::last_os_error()),
        // The kernel stops early only at a page that it cannot reach.
        moved if (moved as usize) < total => Err(io::Error::from_raw_os_error(libc::EFAULT)),
        _ => Ok(()),
    }
}

/// A copy fails with `ESRCH` once the pid is no longer the peer's.
#[derive(Clone, Copy)]
pub struct RemoteMemory<'a>(&'a Peer);

impl RemoteMemory<'_> {
    /// A copy of what is known, for a thread that lets go of the global lock.
    pub fn peer(self) -> Peer {
        self.0.clone()
    }

    /// Fills `local` with the bytes at `remote`.
    pub fn read_into(self, remote: Address, local: super::Span<'_>) -> io::Result<()> {
        // SAFETY: only the span is written.
        unsafe {
            self.copy_runs(Direction::Read, once((remote, local.len())), once((local.start(), local.len())))
        }
    }

    /// Copies `local` to a place that the peer has named for it.
    pub fn write_from(self, remote: Address, local: super::Span<'_>) -> io::Result<()> {
        // SAFETY: no memory of this process is written, and the peer answers for its own.
        unsafe {
            self.copy_runs(Direction::Write, once((remote, local.len())), once((local.start(), local.len())))
        }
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
        let mut lists = [SmallVec::<[libc::iovec; RUNS_ON_STACK]>::new(), SmallVec::new()];
        loop {
            lists.iter_mut().for_each(SmallVec::clear);
            let mut total = 0;
            while lists[0].len() < MOST_RUNS
                && total < LONGEST_CALL
                && let (Some(their_run), Some(our_run)) = (theirs.peek_mut(), ours.peek_mut())
            {
                let len = their_run.1.min(our_run.1).min(LONGEST_CALL - total);
                for (list, run) in lists.iter_mut().zip([their_run, our_run]) {
                    list.push(piece(run.0, len));
                    *run = (run.0.plus(len), run.1 - len);
                }
                theirs.next_if(|run| run.1 == 0);
                ours.next_if(|run| run.1 == 0);
                total += len;
            }
            if total == 0 {
                return Ok(());
            }
            if self.0.proven.get().is_none_or(|when| when.elapsed() > PROOF_LASTS) {
                self.0.prove()?;
            }
            // SAFETY: the lists hold pieces of the runs that the caller vouches for.
            unsafe { copy(self.0.identity.get().pid, direction, &lists[0], &lists[1]) }?;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn write(memory: RemoteMemory<'_>, target: &Cell<u8>, value: u8) -> io::Result<()> {
        let [theirs, ours] = [Address::of(target), Address::of(&value)].map(|at| once((at, 1)));
        // SAFETY: the target is a cell of this process.
        unsafe { memory.copy_runs(Direction::Write, theirs, ours) }
    }

    #[test]
    fn a_pid_without_the_token_is_not_the_peer() {
        let token = Token::new().unwrap();
        let (old, new) = (token.draw(), token.draw());
        assert!(Peer::default().memory(old).is_none());
        assert_eq!(Peer::default().memory(new).is_some(), try_out(Direction::Read).is_ok());
    }

    #[test]
    fn writes_stop_once_the_pid_belongs_to_another() {
        let (token, peer, target) = (Token::new().unwrap(), Peer::default(), Cell::new(0));
        let Some(memory) = peer.memory(token.draw()) else {
            return assert!(try_out(Direction::Read).is_err());
        };
        write(memory, &target, 1).unwrap();
        token.draw();
        std::thread::sleep(2 * PROOF_LASTS);
        assert_eq!(write(memory, &target, 2).unwrap_err().raw_os_error(), Some(libc::ESRCH));
        assert_eq!(target.get(), 1);
    }
}
