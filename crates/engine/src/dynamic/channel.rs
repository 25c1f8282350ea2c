//! Lists of words over a socket, with MPI's progress going on during every wait.

use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use crate::comm::Bridge;
use crate::progress::Engine;
use crate::sys::{lock, network, poll};
use crate::{Result, error};

/// A socket rings no doorbell, so a wait for one naps, each time twice as long up to this. A rank in such a wait never
/// counts as stuck.
const LONGEST_NAP: Duration = Duration::from_millis(8);
const FIRST_NAP: Duration = Duration::from_micros(50);

/// Far more than the cards of a million processes.
const MOST_WORDS: u64 = 1 << 27;

/// Makes progress until `look` finds something, or the deadline passes. Input on a source ends a nap.
pub(super) fn wait_for<T>(
    engine: &Engine,
    sources: &[BorrowedFd<'_>],
    deadline: Option<Instant>,
    mut look: impl FnMut() -> Option<T>,
) -> Option<T> {
    let mut nap = FIRST_NAP;
    loop {
        let found = engine.poll_for(&mut look);
        if found.is_some() || deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            return found;
        }
        if engine.progress() || engine.p2p().has_backlog() {
            nap = FIRST_NAP;
        }
        engine.tend_links_now_and_then();
        lock::unlocked(|| poll::readable(sources.iter().copied(), Some(nap)));
        nap = LONGEST_NAP.min(2 * nap);
    }
}

pub(super) struct Channel<S> {
    pub engine: &'static Engine,
    pub socket: S,
    /// The end that speaks second.
    pub is_server: bool,
    pub deadline: Option<Instant>,
}

impl<S: AsFd> Channel<S> {
    /// Repeats `call`, which gets the number of bytes moved so far, until `len` have been.
    fn transfer(
        &self,
        sources: &[BorrowedFd<'_>],
        len: usize,
        mut call: impl FnMut(usize) -> io::Result<usize>,
    ) -> io::Result<()> {
        let mut moved = 0;
        while moved < len {
            let attempt = || {
                Some(call(moved)).filter(|it| !matches!(it, Err(it) if it.kind() == ErrorKind::WouldBlock))
            };
            match wait_for(self.engine, sources, self.deadline, attempt).ok_or(ErrorKind::TimedOut)?? {
                0 => return Err(ErrorKind::UnexpectedEof.into()),
                more => moved += more,
            }
        }
        Ok(())
    }

    pub fn write(&self, words: &[u64]) -> io::Result<()> {
        let bytes = Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes()));
        self.transfer(&[], bytes.len(), |moved| network::send_now(self.socket.as_fd(), &bytes[moved..]))
    }

    pub fn read(&self, count: usize) -> io::Result<Vec<u64>> {
        let (socket, mut bytes) = (self.socket.as_fd(), vec![0; count * size_of::<u64>()]);
        self.transfer(&[socket], bytes.len(), |moved| network::receive_now(socket, &mut bytes[moved..]))?;
        Ok(bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect())
    }

    pub fn write_list(&self, words: &[u64]) -> io::Result<()> {
        self.write(&[&[words.len() as u64], words].concat())
    }

    pub fn read_list(&self) -> io::Result<Vec<u64>> {
        match self.read(1)?[0] {
            count @ ..MOST_WORDS => self.read(count as usize),
            _ => Err(ErrorKind::InvalidData.into()),
        }
    }
}

impl<S: AsFd> Bridge for Channel<S> {
    fn exchange(&mut self, ours: &[u64]) -> Result<Vec<u64>> {
        let theirs = match self.is_server {
            true => self.read_list().and_then(|theirs| self.write_list(ours).map(|()| theirs)),
            false => self.write_list(ours).and_then(|()| self.read_list()),
        };
        theirs.map_err(|cause| {
            error!(Port, "the other side went away while the connection was being made: {cause}")
        })
    }
}
