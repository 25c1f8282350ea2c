//! A collective segment: the shared memory of one team, and what one rank knows of it.
//!
//! ```text
//!   a Progress per rank | CELLS rows of a cell per rank | a staging buffer per rank | a row of pair buffers per rank
//! ```
//!
//! One step's cells lie side by side, so that a flat step touches few pages.

use std::cell::{Cell, RefCell};
use std::sync::atomic::AtomicUsize;

use super::cell::{Progress, StepCell};
use super::pair_buffers::PairBuffers;
use super::staging::{CELLS, STAGING_BYTES, STEP_BYTES, StagingRing};
use crate::coll::order::Order;
use crate::coll::{CollOp, Region};
use crate::datatype::Scratch;
use crate::sys::Span;
use crate::sys::mapping::{self, GRANULE};
use crate::sys::sync::Relaxed;
use crate::transport::CopyPolicy;

/// Partial results of this size stay in the first-level cache.
pub const PARTIAL_BYTES: usize = 2 << 10;

/// A process has at most this many segments, in at most this share of its address space. Further teams use messages.
const MOST_SEGMENTS: usize = 64;
const ADDRESS_SPACE_SHARE: u64 = 8;

static SEGMENTS: AtomicUsize = AtomicUsize::new(0);
static MAPPED_BYTES: AtomicUsize = AtomicUsize::new(0);

pub struct CollSegment {
    /// These borrow from `_region`, and are handed out only for as long as `self` is borrowed.
    progress: &'static [Progress],
    cells: &'static [StepCell],
    buffers: Span<'static>,
    _region: Region,
    pub ranks: usize,
    /// The last step that this rank has begun.
    pub step: Cell<u32>,
    /// The last step that each rank, and every rank, is known to be done with.
    pub known_done: Box<[Cell<u32>]>,
    pub all_done: Cell<u32>,
    pub staging: RefCell<StagingRing>,
    pub pairs: PairBuffers,
    pub copy_policy: RefCell<CopyPolicy>,
    pub temporaries: Scratch,
}

/// Where the cells and the buffers start, and where the segment ends.
fn offsets(ranks: usize) -> [usize; 3] {
    let cells = ranks * size_of::<Progress>();
    let buffers = (cells + CELLS * ranks * size_of::<StepCell>()).next_multiple_of(GRANULE);
    [cells, buffers, buffers + ranks * (STAGING_BYTES + STEP_BYTES)]
}

impl CollSegment {
    /// Collective. Gives every rank the segment, or none.
    pub async fn set_up(coll: &CollOp) -> Option<Box<Self>> {
        let (ranks, [cells_at, buffers_at, bytes]) = (coll.size(), offsets(coll.size()));
        let willing = SEGMENTS.fetch_add(1, Relaxed) < MOST_SEGMENTS;
        let mapped = MAPPED_BYTES.fetch_add(bytes, Relaxed).saturating_add(bytes);
        let willing = willing && mapped as u64 <= mapping::address_space() / ADDRESS_SPACE_SHARE;
        let region = coll.share_memory(bytes, willing).await.inspect_err(|_| give_back(ranks)).ok()?;
        // SAFETY: a mapping does not move with its owner, and the segment keeps it.
        let (progress, cells, buffers) = unsafe {
            (
                &*std::ptr::from_ref(region.slice(0, ranks)),
                &*std::ptr::from_ref(region.slice(cells_at, CELLS * ranks)),
                Span::new(region.start().plus(buffers_at), bytes - buffers_at),
            )
        };
        Some(Box::new(Self {
            progress,
            cells,
            buffers,
            _region: region,
            ranks,
            step: Cell::new(0),
            known_done: vec![Cell::new(0); ranks].into(),
            all_done: Cell::new(0),
            staging: RefCell::default(),
            pairs: PairBuffers::new(coll.rank(), ranks),
            copy_policy: RefCell::default(),
            temporaries: Scratch::new(Order::of(ranks).temporaries() * PARTIAL_BYTES),
        }))
    }

    #[inline(always)]
    pub fn progress(&self, rank: usize) -> &Progress {
        &self.progress[rank]
    }

    /// Every rank's cell for a step.
    #[inline(always)]
    pub fn cells(&self, step: u32) -> &[StepCell] {
        &self.cells[step as usize % CELLS * self.ranks..][..self.ranks]
    }

    /// A rank's staging buffer, from `offset` on.
    #[inline(always)]
    pub fn staged(&self, rank: usize, offset: usize) -> Span<'_> {
        self.buffers.part(rank * STAGING_BYTES + offset, STAGING_BYTES - offset)
    }

    #[inline(always)]
    pub fn pair_buffer(&self, partner: usize) -> Span<'_> {
        self.buffers.part(self.ranks * STAGING_BYTES + self.pairs.held_with(partner), self.pairs.bytes)
    }
}

fn give_back(ranks: usize) {
    SEGMENTS.fetch_sub(1, Relaxed);
    MAPPED_BYTES.fetch_sub(offsets(ranks)[2], Relaxed);
}

impl Drop for CollSegment {
    fn drop(&mut self) {
        give_back(self.ranks);
    }
}
