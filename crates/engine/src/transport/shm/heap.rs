//! The allocator of the host's shared memory file, beyond its fixed part.
//!
//! ```text
//!   State | the nodes of the free list | block | hole | block | ... | top
//! ```
//!
//! A block takes the lowest hole that fits, so the file grows only as far as the live blocks need. Holes have no
//! pages, so a new block reads as zeros. Any rank may free a block.

use std::io;
use std::ops::Range;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use crate::sys::mapping::{GRANULE, Mapping, grow, punch_hole};
use crate::sys::mutex::Mutex;
use crate::sys::range_tree::{Header, Node, RangeTree};
use crate::sys::sync::{Shareable, SharedCell};
use crate::{Result, error};

/// Separate holes that the free list can hold: twice what one process can leave under the usual
/// `vm.max_map_count`. Beyond that, a block with no hole beside it gives back its pages but not its offsets.
const HOLES: usize = 1 << 16;
const HOLES_PER_RANK: usize = 1 << 10;

#[repr(C, align(128))]
struct State {
    lock: Mutex,
    /// The top, and the header of the holes below it.
    free: SharedCell<(u64, Header)>,
}

// SAFETY: a lock and a cell of integers; zero is unlocked, with nothing allocated.
unsafe impl Shareable for State {}

/// All that is not allocated, in offsets from the first block: the holes, and everything from the top on.
struct FreeList<'a> {
    top: &'a mut u64,
    holes: RangeTree<'a>,
}

impl FreeList<'_> {
    /// Fails if the block would end beyond `limit`.
    fn take(&mut self, len: u64, limit: u64) -> Option<u64> {
        let Some(hole) = self.holes.first_fit(len) else {
            let end = self.top.checked_add(len).filter(|&end| end <= limit)?;
            return Some(std::mem::replace(self.top, end));
        };
        self.holes.remove(hole.start);
        if hole.start + len < hole.end {
            self.holes.insert(hole.start + len..hole.end);
        }
        Some(hole.start)
    }

    fn give(&mut self, Range { mut start, mut end }: Range<u64>) {
        let before = self.holes.first_ending_after(start.saturating_sub(1));
        if let Some(before) = before.filter(|hole| hole.end == start) {
            self.holes.remove(before.start);
            start = before.start;
        }
        end = self.holes.remove(end).map_or(end, |after| after.end);
        if end == *self.top {
            *self.top = start;
        } else if !self.holes.is_full() {
            self.holes.insert(start..end);
        }
    }
}

pub struct Heap {
    file: OwnedFd,
    state: Mapping,
    nodes: usize,
    blocks_at: u64,
}

fn granules_for(bytes: usize) -> u64 {
    (bytes.max(1).div_ceil(GRANULE) as u64).saturating_mul(GRANULE as u64)
}

impl Heap {
    /// The heap that takes all of `file` from `offset` on.
    pub(super) fn attach(file: OwnedFd, offset: u64, ranks: usize) -> io::Result<Self> {
        let nodes = HOLES + ranks * HOLES_PER_RANK;
        let bytes = granules_for(size_of::<State>() + nodes * size_of::<Node>());
        let state = Mapping::new(file.as_fd(), offset, bytes as usize)?;
        Ok(Self { file, state, nodes, blocks_at: offset + bytes })
    }

    fn with_free_list<R>(&self, work: impl FnOnce(&mut FreeList<'_>) -> R) -> R {
        let (state, nodes) = (self.state.at::<State>(0), self.state.start().plus(size_of::<State>()));
        state.lock.with(|| {
            state.free.with_mut(|free| {
                // SAFETY: the lock guards both, the mapping has that many nodes, and any bytes are a node.
                let ((top, header), nodes) =
                    unsafe { (&mut *free, std::slice::from_raw_parts_mut(nodes.pointer(), self.nodes)) };
                work(&mut FreeList { top, holes: RangeTree { header, nodes } })
            })
        })
    }

    /// Maps a new block of zeros, and gives the offset by which any rank of this host can map or free it.
    pub fn allocate(&self, bytes: usize) -> Result<(u64, Mapping)> {
        let offset = self.take(bytes)?;
        Ok((offset, self.map(offset, bytes).inspect_err(|_| self.free(offset, bytes))?))
    }

    /// As [`Self::allocate`], for a caller that maps the block from [`Self::file`].
    pub(super) fn reserve(&self, bytes: usize) -> Option<u64> {
        let offset = self.take(bytes).ok()?;
        grow(self.file(), offset + granules_for(bytes)).inspect_err(|_| self.free(offset, bytes)).ok()?;
        Some(offset)
    }

    fn take(&self, bytes: usize) -> Result<u64> {
        let len = granules_for(bytes);
        let start = self.with_free_list(|free| free.take(len, i64::MAX as u64 - self.blocks_at));
        let start = start.ok_or_else(|| error!(NoMem, "no file can hold {bytes} bytes of shared memory"))?;
        Ok(self.blocks_at + start)
    }

    pub fn file(&self) -> BorrowedFd<'_> {
        self.file.as_fd()
    }

    #[inline]
    pub(super) fn first_offset(&self) -> u64 {
        self.blocks_at
    }

    /// Maps `len` bytes from the first offset on, allocated or not.
    pub(super) fn map_first(&self, len: usize) -> io::Result<Mapping> {
        Mapping::of_existing(self.file(), self.blocks_at, len).inspect(Mapping::omit_from_core_dumps)
    }

    pub fn map(&self, offset: u64, bytes: usize) -> Result<Mapping> {
        let len = usize::try_from(granules_for(bytes)).map_err(io::Error::other);
        len.and_then(|len| Mapping::new(self.file.as_fd(), offset, len))
            .map_err(|cause| error!(NoMem, "cannot map {bytes} bytes of shared memory: {cause}"))
    }

    /// Gives back a block that no rank will touch again, though some may still have it mapped.
    pub fn free(&self, offset: u64, bytes: usize) {
        let (start, len) = (offset - self.blocks_at, granules_for(bytes));
        // A block that keeps its contents must not be used again.
        if punch_hole(self.file.as_fd(), offset, len).is_ok() {
            self.with_free_list(|free| free.give(start..start + len));
        }
    }
}

#[cfg(all(test, not(loom)))]
#[test]
fn blocks_take_the_lowest_free_offsets_and_all_come_back() {
    const LIMIT: usize = 512;
    let (mut top, mut header, mut nodes) = (0, Header::default(), [Node::default(); LIMIT / 2]);
    let mut free = FreeList { top: &mut top, holes: RangeTree { header: &mut header, nodes: &mut nodes } };
    let (mut taken, mut blocks, mut state) = ([false; LIMIT], Vec::<Range<usize>>::new(), 1u64);
    for _ in 0..10_000 {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1);
        let (choice, len) = ((state >> 40) as usize, 1 + (state >> 20) as usize % 24);
        if state >> 63 == 0 || blocks.is_empty() {
            let lowest = taken.windows(len).position(|units| !units.contains(&true));
            assert_eq!(free.take(len as u64, LIMIT as u64), lowest.map(|start| start as u64));
            blocks
                .extend(lowest.map(|start| start..start + len).inspect(|new| taken[new.clone()].fill(true)));
        } else {
            let block = blocks.swap_remove(choice % blocks.len());
            free.give(block.start as u64..block.end as u64);
            taken[block].fill(false);
        }
    }
    blocks.into_iter().for_each(|block| free.give(block.start as u64..block.end as u64));
    assert_eq!((*free.top, free.holes.first_fit(1)), (0, None));
}
