//! The layout of a host's shared memory file. All zeros is a valid start, so no rank waits for another.
//!
//! ```text
//!   boot's control block | SegmentHeader | a RankArea per rank | a pool per rank | a fastbox per pair | heap ...
//! ```
//!
//! Pages are touched only when used, so memory follows the pairs that talk, not the square of the ranks. On a NUMA
//! machine each rank asks for its inboxes on its own node. A pool has many readers, and stays where its owner writes
//! it.

use std::fs::File;
use std::os::fd::AsFd;
use std::time::SystemTime;

use super::claim::Claims;
use super::deadlock::DeadlockState;
use super::doorbell::{Doorbell, Interest, MOST_RINGERS};
use super::fastbox::{Fastbox, Slot};
use super::heap::Heap;
use super::overflow::Overflow;
use super::pool::pool_bytes;
use crate::boot;
use crate::sys::mapping::{GRANULE, Mapping};
use crate::sys::sync::{AtomicU32, OwnLine, Relaxed, Shareable};
use crate::sys::{Span, random};
use crate::{Result, ensure, error};

/// Changes with any shared structure or message format of the engine.
const LAYOUT_VERSION: u32 = 9;

#[repr(C, align(128))]
struct SegmentHeader {
    layout: AtomicU32,
    suspects_deadlock: AtomicU32,
    name: [AtomicU32; 2],
    named_at: AtomicU32,
}

/// What a rank shows to the others of its host.
#[repr(C)]
pub struct RankArea {
    pub doorbell: Doorbell,
    pub info: OwnLine<RankInfo>,
    pub claims: Claims,
    /// While the rank is stuck: its descriptor and the inode of each connected job's file, up to a zero.
    pub other_jobs: [AtomicU32; 128],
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

/// Another job's segment owns its heap, so that both can be given back.
pub struct Segment<H = &'static Heap> {
    pub heap: H,
    mapping: Mapping,
    pools_at: usize,
    fastboxes: Fastboxes,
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

/// Where a mapping holds a fastbox for each pair of ranks.
#[derive(Clone, Copy)]
pub(super) struct Fastboxes {
    start: usize,
    pub ranks: usize,
    slots: usize,
}

impl Fastboxes {
    pub fn new(start: usize, ranks: usize) -> Self {
        Self { start, ranks, slots: slots_per_fastbox(ranks) }
    }

    /// In whole granules.
    pub fn end(self) -> u64 {
        let bytes = (self.ranks * self.ranks) as u64 * fastbox_bytes(self.slots) as u64;
        (self.start as u64 + bytes).next_multiple_of(GRANULE as u64)
    }

    pub fn get(self, mapping: &Mapping, from: usize, to: usize) -> (Fastbox<'_>, &FastboxControl) {
        let at = self.start + (to * self.ranks + from) * fastbox_bytes(self.slots);
        let control: &FastboxControl = mapping.at(at);
        let slots = mapping.slice(at + size_of::<FastboxControl>(), self.slots);
        (Fastbox { slots, consumed: &control.credits.consumed }, control)
    }
}

impl<H> Segment<H> {
    pub(super) fn open(memory: &File, ranks: usize, keep: impl FnOnce(Heap) -> H) -> Result<Self> {
        ensure!(
            ranks <= MOST_RINGERS,
            Other,
            "{ranks} ranks share this host, but the limit is {MOST_RINGERS}"
        );
        let pools_at = (size_of::<SegmentHeader>() + ranks * size_of::<RankArea>()).next_multiple_of(GRANULE);
        let fastboxes_at = pools_at as u64 + ranks as u64 * pool_bytes(ranks) as u64;
        let (start, bytes) = (boot::control_bytes(ranks), fastboxes_at + Fastboxes::new(0, ranks).end());
        let bytes = bytes.next_multiple_of(GRANULE as u64);

        let refused =
            |cause| error!(NoMem, "cannot map {bytes} bytes of shared memory for {ranks} ranks: {cause}");
        let file = memory.as_fd().try_clone_to_owned().map_err(refused)?;
        let len = usize::try_from(bytes).map_err(|cause| refused(std::io::Error::other(cause)))?;
        let mapping = Mapping::new(file.as_fd(), start, len).map_err(refused)?;
        let heap = keep(Heap::attach(file, start + bytes, ranks).map_err(refused)?);
        let segment =
            Self { heap, mapping, pools_at, fastboxes: Fastboxes::new(fastboxes_at as usize, ranks) };
        segment.check_layout()?;
        Ok(segment)
    }

    pub fn ranks(&self) -> usize {
        self.fastboxes.ranks
    }

    /// A random name for this memory, and when it was first asked for. All who ask get the same.
    pub fn name_and_time(&self) -> (u64, u32) {
        let settle = |word: &AtomicU32, proposal: u32| {
            word.compare_exchange(0, proposal | 1, Relaxed, Relaxed).err().unwrap_or(proposal | 1)
        };
        let (header, now) = (self.header(), SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default());
        let [low, high] = header.name.each_ref().map(|word| u64::from(settle(word, random::word() as u32)));
        (high << 32 | low, settle(&header.named_at, (now.as_millis() << 1) as u32))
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
        let ranks = self.ranks();
        // SAFETY: they lie within the mapping, which is writable.
        unsafe { Span::new(self.mapping.start().plus(self.pools_at), ranks * pool_bytes(ranks)) }
    }

    /// The fastboxes to one rank, which lie side by side.
    pub fn inboxes(&self, to: usize) -> Span<'_> {
        let Fastboxes { start, ranks, slots } = self.fastboxes;
        let len = ranks * fastbox_bytes(slots);
        // SAFETY: they lie within the mapping.
        unsafe { Span::new(self.mapping.start().plus(start + to * len), len) }
    }

    pub(super) fn fastbox(&self, from: usize, to: usize) -> (Fastbox<'_>, &FastboxControl) {
        self.fastboxes.get(&self.mapping, from, to)
    }
}
