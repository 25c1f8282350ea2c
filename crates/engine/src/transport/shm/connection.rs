//! The memory that connects processes of different jobs on one host. One is made each time that jobs meet.
//!
//! ```text
//!   a LinkState per pair | a fastbox per pair
//! ```
//!
//! Everything else stays in each job's own file, which the others map too: doorbells, claims and pools.
#![forbid(unsafe_code)]

use std::fs::File;
use std::io;
use std::os::fd::AsFd;

use super::fastbox::Fastbox;
use super::segment::{FastboxControl, Fastboxes};
use crate::sys::mapping::{GRANULE, Mapping};
use crate::sys::sync::{Acquire, AtomicU32, Release};

/// What one process tells another about its side of their link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LinkState {
    Connected,
    /// It is in `MPI_Finalize`, and still serves transfers.
    Finalizing,
    /// It has no communicator and no transfer with the other, so its end is no failure.
    Left,
}

impl LinkState {
    pub fn numbered(number: u64) -> Self {
        [Self::Connected, Self::Finalizing, Self::Left][number.min(2) as usize]
    }

    fn store(self, word: &AtomicU32) {
        // Release: pairs with `load`, whose caller must find every record that was sent before.
        word.store(self as u32, Release);
    }

    fn load(word: &AtomicU32) -> Self {
        Self::numbered(word.load(Acquire).into())
    }
}

pub struct Connection {
    mapping: Mapping,
    fastboxes: Fastboxes,
}

impl Connection {
    /// Maps a file that starts empty, for this many members.
    pub fn map(file: &File, members: usize) -> io::Result<Self> {
        let states = (members * members * size_of::<u32>()).next_multiple_of(GRANULE);
        let fastboxes = Fastboxes::new(states, members);
        let len = usize::try_from(fastboxes.end()).map_err(io::Error::other)?;
        Ok(Self { mapping: Mapping::new(file.as_fd(), GRANULE as u64, len)?, fastboxes })
    }

    pub(super) fn fastbox(&self, from: usize, to: usize) -> (Fastbox<'_>, &FastboxControl) {
        self.fastboxes.get(&self.mapping, from, to)
    }

    fn word(&self, from: usize, to: usize) -> &AtomicU32 {
        self.mapping.at((from * self.fastboxes.ranks + to) * size_of::<u32>())
    }

    pub(super) fn state(&self, from: usize, to: usize) -> LinkState {
        LinkState::load(self.word(from, to))
    }

    pub(super) fn set_state(&self, from: usize, to: usize, state: LinkState) {
        state.store(self.word(from, to));
    }
}

#[cfg(all(test, loom))]
#[test]
fn loom_whoever_sees_that_a_peer_has_left_sees_all_that_it_sent() {
    use crate::sys::sync::Relaxed;
    crate::sys::sync::check(|| {
        let shared = std::sync::Arc::new((AtomicU32::default(), AtomicU32::default()));
        let theirs = shared.clone();
        let peer = loom::thread::spawn(move || {
            theirs.1.store(1, Relaxed);
            LinkState::Left.store(&theirs.0);
        });
        if LinkState::load(&shared.0) == LinkState::Left {
            assert_eq!(shared.1.load(Relaxed), 1);
        }
        peer.join().unwrap();
    });
}
