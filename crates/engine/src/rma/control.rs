//! The synchronisation words of a window's ranks, and the memory that holds them.

use std::ops::Deref;

use rustc_hash::FxHashMap;

use super::attached::Directory;
use super::locks::{Completions, EpochLock, Latch, Posts, Waiters};
use crate::Result;
use crate::coll::Region;
use crate::sys::mapping::Mapping;
use crate::sys::sync::{AtomicU32, OwnLine, Shareable, SharedCell};
use crate::transport::{Heap, Host, Interest};

/// One rank's words. The bits of its [`Posts`] and [`Waiters`] follow.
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
    /// See [`Waiters`].
    turn: AtomicU32,
    /// Of the ranks that wait for the lock.
    pub unlocked: Interest,
    pub completions: Completions,
    /// Of the owner, in posts and completions.
    pub signalled: Interest,
}

// SAFETY: atomic words and a cell of integers; zero is unlocked, with nothing attached or signalled.
unsafe impl Shareable for Control {}

/// A piece of the host's shared memory that one rank owns.
pub struct HeapBlock {
    pub offset: u64,
    bytes: usize,
    mapping: Mapping,
    heap: &'static Heap,
}

impl HeapBlock {
    pub fn new(host: &'static Host, bytes: usize) -> Result<Self> {
        let heap = &host.segment.heap;
        heap.allocate(bytes).map(|(offset, mapping)| Self { offset, bytes, mapping, heap })
    }
}

impl Deref for HeapBlock {
    type Target = Mapping;

    fn deref(&self) -> &Mapping {
        &self.mapping
    }
}

impl Drop for HeapBlock {
    fn drop(&mut self) {
        self.heap.free(self.offset, self.bytes);
    }
}

pub enum Backing {
    /// Every rank's control in rank order, and then any memory that the window allocated.
    Shared(Region),
    /// Across hosts a rank has only its own control, which others reach by messages.
    Own(HeapBlock),
}

impl Backing {
    fn mapping(&self) -> &Mapping {
        match self {
            Self::Shared(region) => region,
            Self::Own(block) => block,
        }
    }
}

pub struct Controls {
    backing: Backing,
    ranks: usize,
    first: crate::sys::Address,
    stride: usize,
    /// Beside [`Backing::Own`]: those of this host's other ranks, by rank, for their attached memory.
    neighbors: FxHashMap<usize, Mapping>,
}

impl Controls {
    /// The room that each rank's control takes in a window of `ranks`.
    pub fn bytes_each(ranks: usize) -> usize {
        (size_of::<Control>() + (ranks.div_ceil(32) + Waiters::words(ranks)) * size_of::<u32>())
            .next_multiple_of(align_of::<Control>())
    }

    pub fn new(backing: Backing, ranks: usize) -> Self {
        let stride = if matches!(backing, Backing::Shared(_)) { Self::bytes_each(ranks) } else { 0 };
        let first = backing.mapping().start();
        backing.mapping().at::<Control>((ranks - 1) * stride);
        Self { backing, ranks, first, stride, neighbors: FxHashMap::default() }
    }

    /// Where [`Backing::Own`] is in the host's heap.
    pub fn own_offset(&self) -> u64 {
        if let Backing::Own(block) = &self.backing { block.offset } else { 0 }
    }

    pub fn add_neighbor(&mut self, rank: usize, control: Mapping) {
        self.neighbors.insert(rank, control);
    }

    /// The control whose directory lists what `rank` has attached.
    pub fn with_directory_of(&self, rank: usize) -> &Control {
        self.neighbors.get(&rank).map_or_else(|| self.of(rank), |control| control.at(0))
    }

    #[inline(always)]
    pub fn of(&self, rank: usize) -> &Control {
        assert!(rank < self.ranks);
        // SAFETY: `new` checked that the last control lies in the mapping, which lives as long as `self`.
        unsafe { &*self.first.plus(rank * self.stride).pointer() }
    }

    pub fn posts(&self, rank: usize) -> Posts<'_> {
        Posts(self.words(rank, 0, self.ranks.div_ceil(32)))
    }

    pub fn waiters(&self, rank: usize) -> Waiters<'_> {
        let Epochs { lock, turn, .. } = &*self.of(rank).epochs;
        Waiters { lock, turn, bits: self.words(rank, self.ranks.div_ceil(32), Waiters::words(self.ranks)) }
    }

    /// Some of the words that follow a control.
    fn words(&self, rank: usize, first: usize, count: usize) -> &[AtomicU32] {
        let at = rank * self.stride + size_of::<Control>() + first * size_of::<u32>();
        self.backing.mapping().slice(at, count)
    }
}
