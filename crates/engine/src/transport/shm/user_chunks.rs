//! The allocator of the program's own blocks in the host's shared memory file.
//!
//! A chunk is one block of the host's [`Heap`], cut into equal slots. A long block has a chunk to itself. No
//! bookkeeping lies in the chunks, so an overrun by the program or by a peer cannot damage it.
#![forbid(unsafe_code)]

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;

use super::Heap;
use crate::sys::Address;
use crate::sys::mapping::{GRANULE, address_space};
use crate::sys::pages::{self, Pages};

/// Short blocks share a chunk of about this size, so that its system calls cost each of them little.
const CHUNK_BYTES: usize = 1 << 20;
/// A chunk is a mapping. This is an eighth of the usual `vm.max_map_count`.
const MOST_CHUNKS: usize = 8192;
/// Empty chunks keep their pages up to this much in all, which is the longest block that glibc's `malloc` recycles.
const MOST_IDLE_BYTES: usize = 32 << 20;
const SHORTEST_SLOT: usize = 64;
/// A huge page.
const STRICTEST_ALIGNMENT: usize = 2 << 20;

/// Addresses of this process, and where the first is in the file.
#[derive(Clone)]
pub(super) struct Extent {
    pub addresses: Range<usize>,
    pub offset: u64,
}

pub(super) struct Block {
    pub start: Address,
    pub is_zeroed: bool,
}

struct Chunk {
    pages: Pages,
    offset: u64,
    slot_bytes: usize,
    /// The slots that were freed.
    vacant: Vec<usize>,
    /// The first slot that was never used.
    fresh: usize,
    live: usize,
    /// For the child of a `fork` that is under way.
    snapshot: Option<Pages>,
}

impl Chunk {
    fn is_full(&self) -> bool {
        self.vacant.is_empty() && self.pages.range().end - self.fresh < self.slot_bytes
    }
}

pub(super) struct Chunks {
    /// `None` while no chunk is shared: before MPI starts, and in a forked child.
    heap: Option<&'static Heap>,
    /// The address space that new chunks may still take.
    budget: usize,
    is_forking: bool,
    by_start: BTreeMap<usize, Chunk>,
    /// The slot size and the start of each chunk that is not full.
    with_room: BTreeSet<(usize, usize)>,
    /// The starts of the empty chunks, oldest first.
    idle: VecDeque<usize>,
    idle_bytes: usize,
    changes: usize,
}

/// Rounds up by less than a quarter, and to a multiple of `alignment`.
fn slot_bytes(bytes: usize, alignment: usize) -> Option<usize> {
    let bytes = bytes.max(SHORTEST_SLOT);
    bytes.checked_next_multiple_of((1usize << (bytes.ilog2() - 2)).max(alignment).max(SHORTEST_SLOT))
}

impl Chunks {
    pub const fn new() -> Self {
        Self {
            heap: None,
            budget: 0,
            is_forking: false,
            by_start: BTreeMap::new(),
            with_room: BTreeSet::new(),
            idle: VecDeque::new(),
            idle_bytes: 0,
            changes: 0,
        }
    }

    pub fn open(&mut self, heap: &'static Heap) {
        (self.heap, self.budget) = (Some(heap), (address_space() / 8) as usize);
    }

    /// Changes whenever [`Self::extents`] does, and is zero if there are none.
    pub fn version(&self) -> usize {
        if self.heap.is_none() || self.by_start.is_empty() { 0 } else { self.changes.max(1) }
    }

    /// In the order of their addresses.
    pub fn extents(&self) -> impl Iterator<Item = Extent> {
        self.by_start.values().map(|chunk| Extent { addresses: chunk.pages.range(), offset: chunk.offset })
    }

    /// `alignment` is a power of two.
    pub fn allocate(&mut self, bytes: usize, alignment: usize) -> Option<Block> {
        let heap = self.heap.filter(|_| !self.is_forking && alignment <= STRICTEST_ALIGNMENT)?;
        let slot_bytes = slot_bytes(bytes, alignment)?;
        let start = match self.with_room.range((slot_bytes, 0)..).next() {
            Some(&(found, start)) if found == slot_bytes => start,
            _ => self.add_chunk(heap, slot_bytes)?,
        };
        let chunk = self.by_start.get_mut(&start)?;
        if chunk.live == 0 && chunk.fresh > start {
            self.idle.retain(|&idle| idle != start);
            self.idle_bytes -= chunk.pages.range().len();
        }
        chunk.live += 1;
        let recycled = chunk.vacant.pop();
        let block = recycled.unwrap_or(chunk.fresh);
        chunk.fresh = chunk.fresh.max(block + slot_bytes);
        if chunk.is_full() {
            self.with_room.remove(&(slot_bytes, start));
        }
        Some(Block { start: Address::new(block), is_zeroed: recycled.is_none() })
    }

    #[cold]
    fn add_chunk(&mut self, heap: &Heap, slot_bytes: usize) -> Option<usize> {
        let len = (slot_bytes * (CHUNK_BYTES / slot_bytes).max(1)).checked_next_multiple_of(GRANULE)?;
        if len > self.budget || self.by_start.len() == MOST_CHUNKS {
            return None;
        }
        if pages::are_rationed() {
            // Windows need the file's room, and peers would need address space for their views.
            self.budget = 0;
            return None;
        }
        let mut pages = Pages::new(len, STRICTEST_ALIGNMENT.min(1 << slot_bytes.trailing_zeros())).ok()?;
        let offset = heap.reserve(len)?;
        pages.share(heap.file(), offset).inspect_err(|_| heap.free(offset, len)).ok()?;
        let start = pages.range().start;
        let chunk =
            Chunk { pages, offset, slot_bytes, vacant: Vec::new(), fresh: start, live: 0, snapshot: None };
        self.by_start.insert(start, chunk);
        self.with_room.insert((slot_bytes, start));
        self.budget -= len;
        self.changes = self.changes.wrapping_add(1);
        Some(start)
    }

    /// `None` if the block is not from here.
    pub fn usable_size(&self, block: Address) -> Option<usize> {
        let (_, chunk) = self.by_start.range(..=block.value()).next_back()?;
        chunk.pages.range().contains(&block.value()).then_some(chunk.slot_bytes)
    }

    /// `None` if the block is not from here.
    pub fn free(&mut self, block: Address) -> Option<()> {
        let below = self.by_start.range_mut(..=block.value()).next_back();
        let (&start, chunk) = below.filter(|(_, chunk)| chunk.pages.range().contains(&block.value()))?;
        if chunk.is_full() {
            self.with_room.insert((chunk.slot_bytes, start));
        }
        chunk.vacant.push(block.value());
        chunk.live = chunk.live.checked_sub(1).expect("the program frees no block twice");
        let len = chunk.pages.range().len();
        if chunk.live == 0 && (len > MOST_IDLE_BYTES || self.heap.is_none()) {
            self.remove_chunk(start);
        } else if chunk.live == 0 {
            self.idle.push_back(start);
            self.idle_bytes += len;
            self.trim(MOST_IDLE_BYTES);
        }
        Some(())
    }

    fn trim(&mut self, most_idle_bytes: usize) {
        while self.idle_bytes > most_idle_bytes
            && let Some(oldest) = self.idle.pop_front()
        {
            self.idle_bytes -= self.remove_chunk(oldest);
        }
    }

    /// Returns its length.
    #[cold]
    fn remove_chunk(&mut self, start: usize) -> usize {
        let Chunk { pages, offset, slot_bytes, .. } = self.by_start.remove(&start).expect("it is listed");
        let len = pages.range().len();
        drop(pages);
        self.heap.inspect(|heap| heap.free(offset, len));
        self.with_room.remove(&(slot_bytes, start));
        self.budget += len;
        self.changes = self.changes.wrapping_add(1);
        len
    }

    /// The copy is made here and not in the child, which the parent's later writes would race with.
    pub fn before_fork(&mut self) {
        let Some(heap) = self.heap else { return };
        self.is_forking = true;
        self.trim(0);
        for chunk in self.by_start.values_mut() {
            chunk.snapshot = chunk.pages.snapshot(heap.file(), chunk.offset).ok();
        }
    }

    pub fn after_fork_in_parent(&mut self) {
        self.is_forking = false;
        self.by_start.values_mut().for_each(|chunk| chunk.snapshot = None);
    }

    pub fn after_fork_in_child(&mut self) {
        let Some(heap) = self.heap.take() else { return };
        for chunk in self.by_start.values_mut() {
            // If even this fails, the child faults at its first touch, and still cannot harm the parent.
            _ = chunk.pages.restore(chunk.snapshot.take(), heap.file(), chunk.offset);
        }
    }
}

#[cfg(all(test, not(loom)))]
#[test]
fn a_slot_fits_its_block_closely_and_keeps_its_alignment() {
    for bytes in (0..5000).chain((1..1 << 30).step_by(999_983)) {
        for alignment in [1, 64, 4096, STRICTEST_ALIGNMENT] {
            let slot = slot_bytes(bytes, alignment).unwrap();
            assert!(slot >= bytes && slot.is_multiple_of(alignment.max(SHORTEST_SLOT)));
            assert!(slot <= bytes + (bytes / 4).max(alignment).max(SHORTEST_SLOT));
        }
    }
    assert_eq!(slot_bytes(usize::MAX, 64), None);
}
