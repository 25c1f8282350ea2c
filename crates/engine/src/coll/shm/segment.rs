//! A collective segment: the shared memory of one team, and what one rank knows of it.
//!
//! ```text
//!   a Progress per rank | rows of a cell per rank | a staging buffer per rank | a row of pair buffers per rank
//! ```
//!
//! One step's cells lie side by side, so that a flat step touches few pages.

use std::cell::{Cell, RefCell};
use std::sync::atomic::AtomicUsize;

use once_cell::unsync::OnceCell;

use super::cell::{Progress, StepCell};
use super::combine::{PARTIAL_BYTES, temporaries};
use super::counts::Counts;
use super::hierarchy::{FAN_IN, Hierarchy, Level};
use super::pair_buffers::PairBuffers;
use super::staging::{Published, Readers, STAGING_BYTES, STEP_BYTES, StagingRing};
use crate::coll::{CollOp, Region};
use crate::datatype::Scratch;
use crate::progress::Request;
use crate::sys::Span;
use crate::sys::mapping::{self, GRANULE};
use crate::sys::sync::Relaxed;
use crate::sys::topology::Location;
use crate::transport::{CopyPolicy, Fences};

/// How many steps a rank can be ahead of its readers, a power of two. A row of cells grows with the team.
fn rows(ranks: usize) -> usize {
    (1024 / ranks.next_power_of_two()).clamp(32, 128)
}

/// A process has at most this many segments, in at most this share of its address space. Further teams use messages.
const MOST_SEGMENTS: usize = 64;
const ADDRESS_SPACE_SHARE: u64 = 8;

static SEGMENTS: AtomicUsize = AtomicUsize::new(0);
static MAPPED_BYTES: AtomicUsize = AtomicUsize::new(0);

pub struct CollSegment {
    /// These borrow from `_region`, and are handed out only for as long as `self` is borrowed.
    progress: &'static [Progress],
    own_progress: &'static Progress,
    fences: Fences,
    cells: &'static [StepCell],
    buffers: Span<'static>,
    _region: Region,
    pub rank: usize,
    pub ranks: usize,
    pub hierarchy: Hierarchy,
    /// The last step that this rank is done with.
    pub step: Cell<u32>,
    /// The last step that each rank, and every rank, is known to be done with.
    pub known_done: Box<[Cell<u32>]>,
    pub all_done: Cell<u32>,
    /// What each of this rank's cells holds.
    published: Box<[Cell<Published>]>,
    pub staging: RefCell<StagingRing>,
    pub pairs: PairBuffers,
    pub copy_policy: RefCell<CopyPolicy>,
    /// The last step in which [`super::Step::once`] has run.
    pub ran_once: Cell<u32>,
    /// The last payload that this rank has left in the shared heap, and by rank, room for one that it cannot map.
    pub in_heap: Cell<Published>,
    pub heap_copies: Box<[OnceCell<Scratch>]>,
    pub temporaries: Scratch,
    pub work_area: OnceCell<Scratch>,
    /// The messages that the current operation has begun.
    pub requests: RefCell<Vec<Request>>,
    pub counts: Option<Box<Counts>>,
}

/// A long block from `malloc` starts just past a page's start. Buffers that start there too make the slow case of
/// [`crate::sys::bulk`], which costs an Allgather of 4 MiB a third.
const SKEW: usize = 2 << 10;

/// Where the cells and the buffers start, and where the segment ends.
fn offsets(ranks: usize) -> [usize; 3] {
    let cells = ranks * size_of::<Progress>();
    let buffers = (cells + rows(ranks) * ranks * size_of::<StepCell>()).next_multiple_of(GRANULE) + SKEW;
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
        let (rank, tuning) = (coll.rank(), coll.team.tuning);
        let (mut hierarchy, mut counts) = (Hierarchy::flat(rank, ranks), None);
        if ranks > FAN_IN && !tuning.flat || tuning.totals.is_some() {
            let all = coll.allgather_words(coll.team.own_location().0.map(u64::from)).await;
            let locations = Vec::from_iter(all.iter().map(|ids| Location(ids.map(|id| id as u32))));
            hierarchy = Hierarchy::of(rank, &locations);
            counts = tuning.totals.map(|totals| Counts::new(totals, locations[rank], &locations));
        }
        // SAFETY: a mapping does not move with its owner, and the segment keeps it.
        let (progress, cells, buffers): (&[Progress], _, _) = unsafe {
            (
                &*std::ptr::from_ref(region.slice(0, ranks)),
                &*std::ptr::from_ref(region.slice(cells_at, rows(ranks) * ranks)),
                Span::new(region.start().plus(buffers_at), bytes - buffers_at),
            )
        };
        Some(Box::new(Self {
            progress,
            own_progress: &progress[rank],
            fences: coll.team.engine.host.fences(),
            cells,
            buffers,
            _region: region,
            rank,
            ranks,
            hierarchy,
            counts,
            in_heap: Cell::default(),
            heap_copies: vec![OnceCell::new(); ranks].into(),
            ran_once: Cell::new(0),
            work_area: OnceCell::new(),
            published: vec![Cell::default(); rows(ranks)].into(),
            requests: RefCell::default(),
            step: Cell::new(0),
            known_done: vec![Cell::new(0); ranks].into(),
            all_done: Cell::new(0),
            staging: RefCell::default(),
            pairs: PairBuffers::new(coll.rank(), ranks),
            copy_policy: RefCell::default(),
            temporaries: Scratch::new(temporaries(ranks) * PARTIAL_BYTES),
        }))
    }

    /// Whether the readers of one of this rank's steps are done with it. Ask from inside a wait.
    #[inline(always)]
    pub fn is_read(&self, coll: &CollOp, published: Published) -> bool {
        published.step <= self.all_done.get() || self.ask_readers(coll, published)
    }

    #[inline(never)]
    fn ask_readers(&self, coll: &CollOp, Published { step, readers }: Published) -> bool {
        let is_done = |rank: usize| {
            let known = &self.known_done[rank];
            let look = || {
                known.set(self.progress[rank].done());
                self.counts
                    .iter()
                    .for_each(|counts| counts.note_bytes(rank, usize::from(known.get() >= step)));
                known.get() >= step
            };
            known.get() >= step || self.watch(coll, rank, &look)
        };
        match readers {
            Readers::One(rank) => is_done(rank as usize),
            Readers::Neighbors => self.hierarchy.neighbors().all(is_done),
            Readers::Counterparts(depth) => self
                .hierarchy
                .level(depth as usize)
                .counterparts()
                .filter(|&rank| rank != self.rank)
                .all(is_done),
            Readers::AllCounterparts => self
                .hierarchy
                .levels()
                .flat_map(Level::counterparts)
                .filter(|&rank| rank != self.rank)
                .all(is_done),
            Readers::All => {
                let are_done = coll.others().all(is_done);
                if are_done {
                    self.all_done
                        .set(coll.others().map(|rank| self.known_done[rank].get()).min().unwrap_or(step));
                }
                are_done
            }
        }
    }

    /// Looks, from inside a wait, for something that `rank` brings about.
    #[inline(never)]
    pub fn watch(&self, coll: &CollOp, rank: usize, holds: &dyn Fn() -> bool) -> bool {
        let register = || self.progress[rank].register(self.rank / self.ranks_per_bit());
        let holds = coll.team.engine.watch_with(register, holds);
        if !holds {
            coll.note_awaited(rank);
        }
        holds
    }

    fn ranks_per_bit(&self) -> usize {
        self.ranks.div_ceil(u32::BITS as usize)
    }

    #[inline(always)]
    pub fn wake_sleepers(&self, coll: &CollOp) {
        #[cold]
        #[inline(never)]
        fn wake(coll: &CollOp, sleepers: u32, ranks_per_bit: usize) {
            let host = coll.team.engine.host;
            let asleep = coll.others().filter(|rank| sleepers >> (rank / ranks_per_bit) & 1 != 0);
            asleep.filter_map(|rank| host.local_rank_of(coll.process(rank))).for_each(|rank| host.ring(rank));
        }
        let sleepers = self.own_progress.take_sleepers(self.fences);
        if sleepers != 0 {
            wake(coll, sleepers, self.ranks_per_bit());
        }
    }

    #[inline(always)]
    pub fn finish_step(&self, coll: &CollOp, step: u32) {
        self.step.set(step);
        self.own_progress.finish(step);
        self.wake_sleepers(coll);
    }

    /// Whether all that the operation's steps have set going has ended. Ask from inside a wait.
    #[inline(always)]
    pub fn has_settled(&self, coll: &CollOp) -> bool {
        #[inline(never)]
        fn complete(requests: &mut Vec<Request>, coll: &CollOp) -> bool {
            while let Some(status) = requests.last().and_then(Request::status) {
                coll.note_status(status);
                requests.pop();
            }
            requests.is_empty()
        }
        let is_settled = self.is_read(coll, self.in_heap.get())
            && (self.requests.borrow().is_empty() || complete(&mut self.requests.borrow_mut(), coll));
        if is_settled {
            self.in_heap.take();
        }
        is_settled
    }

    /// Every rank's cell for a step, and what this rank's holds.
    #[inline(always)]
    pub fn row(&self, step: u32) -> (&[StepCell], &Cell<Published>) {
        let row = step as usize & (self.published.len() - 1);
        (&self.cells[row * self.ranks..][..self.ranks], &self.published[row])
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
