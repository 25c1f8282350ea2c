//! The synchronisation words of a window's ranks, and the memory that holds them.

use std::ops::Deref;

use super::attached::Directory;
use super::locks::{Completions, EpochLock, Latch, Posts};
use crate::Result;
use crate::coll::Region;
use crate::sys::mapping::Mapping;
use crate::sys::sync::{AtomicU32, OwnLine, Shareable, SharedCell};
use crate::transport::{Host, Interest};

/// One rank's words. Its [`Posts`] follow.
#[repr(C)]
pub struct Control {
    pub latch: Latch,
    /// Guarded by the latch.
    pub attached: SharedCell<Directory>,
    pub epochs: OwnLine<Epochs>,
}

#[repr(C)]
pub struct Epochs {
    pub lock: EpochLock,
    /// Of the ranks that wait for the lock.
    pub unlocked: Interest,
    pub completions: Completions,
    /// Of the owner, in posts and completions.
    pub signalled: Interest,
}

// SAFETY: atomic words and a cell of integers; zero is unlocked, with nothing attached or signalled.
unsafe impl Shareable for Control {}

/// A piece of the host's shared memory that one rank owns.
pub struct Lot {
    pub offset: u64,
    mapping: Mapping,
}

impl Lot {
    pub fn new(host: &Host, bytes: usize) -> Result<Self> {
        let offset = host.segment.reserve(bytes);
        Ok(Self { offset, mapping: host.segment.map(offset, bytes)? })
    }
}

impl Deref for Lot {
    type Target = Mapping;

    fn deref(&self) -> &Mapping {
        &self.mapping
    }
}

impl Drop for Lot {
    fn drop(&mut self) {
        self.mapping.discard();
    }
}

pub enum Backing {
    /// Every rank's control in rank order, and then any memory that the window allocated.
    Shared(Region),
    /// Across hosts a rank has only its own control, which others reach by messages.
    Own(Lot),
}

impl Backing {
    fn mapping(&self) -> &Mapping {
        match self {
            Self::Shared(region) => region,
            Self::Own(lot) => lot,
        }
    }
}

pub struct Controls {
    backing: Backing,
    ranks: usize,
    first: crate::sys::Address,
    stride: usize,
}

impl Controls {
    /// The room that each rank's control takes in a window of `ranks`.
    pub fn bytes_each(ranks: usize) -> usize {
        (size_of::<Control>() + ranks.div_ceil(32) * size_of::<u32>()).next_multiple_of(align_of::<Control>())
    }

    pub fn new(backing: Backing, ranks: usize) -> Self {
        let stride = if matches!(backing, Backing::Shared(_)) { Self::bytes_each(ranks) } else { 0 };
        let first = backing.mapping().start();
        backing.mapping().at::<Control>((ranks - 1) * stride);
        Self { backing, ranks, first, stride }
    }

    #[inline(always)]
    pub fn of(&self, rank: usize) -> &Control {
        assert!(rank < self.ranks);
        // SAFETY: `new` checked that the last control lies in the mapping, which lives as long as `self`.
        unsafe { &*self.first.plus(rank * self.stride).pointer() }
    }

    pub fn posts(&self, rank: usize) -> Posts<'_> {
        let at = rank * self.stride + size_of::<Control>();
        Posts(self.backing.mapping().slice::<AtomicU32>(at, self.ranks.div_ceil(32)))
    }
}
