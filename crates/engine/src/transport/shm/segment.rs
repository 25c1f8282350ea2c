//! The layout of a host's shared memory file. All zeros is a valid start, so no rank waits for another.
//!
//! ```text
//!   boot's control block | SegmentHeader | a RankArea per rank | a pool per rank | a fastbox per pair | heap ...
//! ```
//!
//! Pages are touched only when used, so memory follows the pairs that talk, not the square of the ranks. On a NUMA
//! machine each rank asks for its inboxes on its own node. A pool has many readers, and stays where its owner writes
//! it.

use std::os::fd::AsFd;

use super::claim::Claims;
use super::deadlock::DeadlockState;
use super::doorbell::{Doorbell, Interest, MOST_RINGERS};
use super::fastbox::{Fastbox, Slot};
use super::heap::Heap;
use super::overflow::Overflow;
use super::pool::pool_bytes;
use crate::boot::{self, Job};
use crate::sys::Span;
use crate::sys::mapping::{GRANULE, Mapping};
use crate::sys::sync::{AtomicU32, OwnLine, Relaxed, Shareable};
use crate::{Result, ensure, error};

/// Changes with any shared structure or message format of the engine.
const LAYOUT_VERSION: u32 = 8;

#[repr(C, align(128))]
struct SegmentHeader {
    layout: AtomicU32,
    suspects_deadlock: AtomicU32,
}

/// What a rank shows to the others of its host.
#[repr(C)]
pub struct RankArea {
    pub doorbell: Doorbell,
    pub info: OwnLine<RankInfo>,
    pub claims: Claims,
}

/// Words that are often read and seldom written.
#[repr(C)]
pub struct RankInfo {
    /// Nonzero while the rank holds too many unexpected messages.
    pub throttled: AtomicU32,
    pub deadlock: DeadlockState,
    /// Where the rank runs, so that a peer can keep off its core.
    pub cpu: AtomicU32,
    /// The rank's [`crate::sys::remote::Identity`]. Wide values have their low word first.
    pub pid: AtomicU32,
    pub token: [AtomicU32; 2],
    pub token_address: [AtomicU32; 2],
}

/// The words beside a fastbox's slots.
#[repr(C)]
pub struct FastboxControl {
    pub records: OwnLine<Records>,
    pub credits: OwnLine<Credits>,
}

/// Words that stay in the sender's cache until the receiver is idle.
#[repr(C)]
pub struct Records {
    /// The receiver's, which the sender reads after each record.
    pub interest: Interest,
    pub overflow: Overflow,
}

#[repr(C)]
pub struct Credits {
    consumed: AtomicU32,
    /// The sender's interest in room.
    pub room: Interest,
}

// SAFETY: each is `repr(C)` and made only of `Shareable` fields.
unsafe impl Shareable for SegmentHeader {}
// SAFETY: as above.
unsafe impl Shareable for RankArea {}
// SAFETY: as above.
unsafe impl Shareable for FastboxControl {}

pub struct Segment {
    pub heap: &'static Heap,
    mapping: Mapping,
    ranks: usize,
    slots: usize,
    pools_at: usize,
    fastboxes_at: usize,
}

/// The most that a fastbox holds.
pub const MOST_RECORDS: usize = 256;

/// Deep rings absorb bursts; shallow ones keep an all-to-all of 256 ranks under 150 MiB.
fn slots_per_fastbox(ranks: usize) -> usize {
    match ranks {
        ..=16 => MOST_RECORDS,
        17..=128 => 64,
        129..=512 => 32,
        _ => 8,
    }
}

fn fastbox_bytes(slots: usize) -> usize {
    size_of::<FastboxControl>() + slots * size_of::<Slot>()
}

impl Segment {
    pub fn attach(job: &Job) -> Result<Self> {
        let ranks = job.neighbours.len();
        ensure!(
            ranks <= MOST_RINGERS,
            Other,
            "{ranks} ranks share this host, but the limit is {MOST_RINGERS}"
        );
        let slots = slots_per_fastbox(ranks);
        let pools_at = (size_of::<SegmentHeader>() + ranks * size_of::<RankArea>()).next_multiple_of(GRANULE);
        let fastboxes_at = pools_at as u64 + ranks as u64 * pool_bytes(ranks) as u64;
        let bytes = fastboxes_at + (ranks * ranks) as u64 * fastbox_bytes(slots) as u64;
        let (start, bytes) = (boot::control_bytes(ranks), bytes.next_multiple_of(GRANULE as u64));

        let refused =
            |cause| error!(NoMem, "cannot map {bytes} bytes of shared memory for {ranks} ranks: {cause}");
        let file = job.memory.as_fd().try_clone_to_owned().map_err(refused)?;
        let len = usize::try_from(bytes).map_err(|cause| refused(std::io::Error::other(cause)))?;
        let mapping = Mapping::new(file.as_fd(), start, len).map_err(refused)?;
        let fastboxes_at = fastboxes_at as usize;
        let heap = Box::leak(Box::new(Heap::attach(file, start + bytes, ranks).map_err(refused)?));
        let segment = Self { heap, mapping, ranks, slots, pools_at, fastboxes_at };
        segment.check_layout()?;
        Ok(segment)
    }

    fn check_layout(&self) -> Result {
        let ours = LAYOUT_VERSION << 8 | usize::BITS;
        let theirs = self.header().layout.compare_exchange(0, ours, Relaxed, Relaxed).err().unwrap_or(ours);
        ensure!(
            theirs == ours,
            Other,
            "the ranks on this host mix builds of Fastbox MPI, or 32- and 64-bit programs; use one for all"
        );
        Ok(())
    }

    /// Whether all ranks have once seemed stuck. Sleepers then pay for certainty.
    pub fn suspects_deadlock(&self) -> bool {
        self.header().suspects_deadlock.load(Relaxed) != 0
    }

    /// A rank sees this once it has answered a later ring.
    pub fn suspect_deadlock(&self) {
        self.header().suspects_deadlock.store(1, Relaxed);
    }

    fn header(&self) -> &SegmentHeader {
        self.mapping.at(0)
    }

    #[inline]
    pub fn rank_area(&self, rank: usize) -> &RankArea {
        self.mapping.at(size_of::<SegmentHeader>() + rank * size_of::<RankArea>())
    }

    /// Every rank's pool, in order.
    pub fn pools(&self) -> Span<'_> {
        // SAFETY: they lie within the mapping, which is writable.
        unsafe { Span::new(self.mapping.start().plus(self.pools_at), self.ranks * pool_bytes(self.ranks)) }
    }

    /// The fastboxes to one rank, which lie side by side.
    pub fn inboxes(&self, to: usize) -> Span<'_> {
        let len = self.ranks * fastbox_bytes(self.slots);
        // SAFETY: they lie within the mapping.
        unsafe { Span::new(self.mapping.start().plus(self.fastboxes_at + to * len), len) }
    }

    pub fn fastbox(&self, from: usize, to: usize) -> (Fastbox<'_>, &FastboxControl) {
        let at = self.fastboxes_at + (to * self.ranks + from) * fastbox_bytes(self.slots);
        let control: &FastboxControl = self.mapping.at(at);
        let slots = self.mapping.slice(at + size_of::<FastboxControl>(), self.slots);
        (Fastbox { slots, consumed: &control.credits.consumed }, control)
    }
}
