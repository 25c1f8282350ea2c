//! The route to the user's own memory in another process of this host.
//!
//! A request goes to the target's request slot, which is several times quicker than system calls while the target
//! polls inside MPI. If no answer comes at once, the origin takes the request back and copies for itself. Where
//! the kernel refuses that, it calls the target's helper thread instead.

use std::cell::Cell;
use std::io;
use std::time::{Duration, Instant};

use once_cell::unsync::OnceCell;

use super::Access;
use super::action::{Action, BLOCK_BYTES};
use super::batch::Batch;
use super::locks::{Latch, wait_briefly};
use super::request::{HALF_BYTES, MOST_BYTES, RmaRequest};
use super::request_slot::{RequestSlot, Serial};
use crate::datatype::Buffer;
use crate::group::Process;
use crate::sys::mapping::Mapping;
use crate::sys::remote::{Direction, RemoteMemory};
use crate::sys::sanitizer::Use;
use crate::sys::{Address, Span};
use crate::transport::{CopyPolicy, Host};
use crate::{Result, error};

/// Looks for an answer before giving up: about as long as the system calls would take.
const SPINS: u32 = 100;

/// The kernel pins pages for each run anew, which takes about this long. A request of many runs is worth
/// waking the target for, and waiting as long as the system calls would take.
const TIME_PER_RUN: Duration = Duration::from_micros(1);
const MANY_RUNS: u32 = 16;

/// A server that has claimed a request answers within this many times `SPINS`, unless it loses its core.
const WAITS_BEFORE_SLEEP: u32 = 32;

/// The most requests that go without trying the slot, after it has failed again and again.
const MOST_SKIPS: u32 = 64;

/// Two ranks that copy to each other usually go on doing so.
const SKIPS_WHEN_BOTH_COPY: u32 = 16;

/// From this length of run, a pipeline, or else one copy by the kernel, beats two copies in turn through the slot.
const LONG_RUN: usize = 16 << 10;

/// A pipeline holds the latch for this many pieces, of which only the first is copied while the target is idle.
const PIECES_PER_TURN: usize = 12;

/// A shorter access is cut into about this many pieces, but none so short that its round trip outweighs its copy.
const FEWEST_PIECES: usize = 6;
const SHORTEST_PIECE: usize = 5 * BLOCK_BYTES;

/// What this process knows of one process's slot.
#[derive(Default)]
struct PeerSlot {
    /// Where it is in the host's shared memory.
    offset: Cell<u64>,
    mapping: OnceCell<Mapping>,
    /// Set if the kernel refuses a copy after having allowed others.
    refused: Cell<bool>,
    /// How many more requests skip the slot, and what that becomes at the next miss.
    skips: Cell<u32>,
    backoff: Cell<u32>,
    copy_policy: Cell<CopyPolicy>,
}

/// The request slots of this host, by local rank. A process keeps its own for good, and all its windows share it.
pub(super) struct SlotTable {
    host: &'static Host,
    slots: Box<[PeerSlot]>,
}

impl SlotTable {
    pub fn new(host: &'static Host) -> Self {
        Self { host, slots: host.processes.iter().map(|_| PeerSlot::default()).collect() }
    }

    pub fn own_offset(&self) -> u64 {
        self.slots[self.host.own_local_rank].offset.get()
    }

    pub fn learn(&self, process: Process, offset: u64) {
        self.slots[self.local_rank_of(process)].offset.set(offset);
    }

    fn local_rank_of(&self, process: Process) -> usize {
        self.host.local_rank_of(process).expect("the window is on one host")
    }

    fn slot(&self, local_rank: usize) -> Result<&RequestSlot> {
        let peer = &self.slots[local_rank];
        let map = || self.host.segment.heap.map(peer.offset.get(), size_of::<RequestSlot>());
        Ok(peer.mapping.get_or_try_init(map)?.at(0))
    }

    pub fn own_slot(&self) -> Result<&RequestSlot> {
        let peer = &self.slots[self.host.own_local_rank];
        let allocate = || -> Result<_> {
            let (offset, mapping) = self.host.segment.heap.allocate(size_of::<RequestSlot>())?;
            peer.offset.set(offset);
            Ok(mapping)
        };
        Ok(peer.mapping.get_or_try_init(allocate)?.at(0))
    }

    /// Guards every atomic update of `process`'s memory on this route.
    pub fn latch_of(&self, process: Process) -> Result<&Latch> {
        Ok(&self.slot(self.local_rank_of(process))?.latch)
    }

    /// Whether this process can do without `process`'s help.
    pub fn can_copy_with(&self, process: Process) -> bool {
        self.kernel_route(process).is_some()
    }

    fn kernel_route(&self, process: Process) -> Option<RemoteMemory<'static>> {
        self.host.memory_of(process).filter(|_| !self.slots[self.local_rank_of(process)].refused.get())
    }

    /// Carries out an access whose range has been checked, on the memory of another process.
    pub fn run(&self, access: &Access<'_>, process: Process) -> Result {
        let (local_rank, own) = (self.local_rank_of(process), self.own_slot()?);
        let (slot, peer) = (self.slot(local_rank)?, &self.slots[local_rank]);
        let mut offset = 0;
        // The target must have a core and be polling.
        let overlaps = access.len >= LONG_RUN && !self.host.oversubscribed;
        while let Some(target) = access.target.contiguous().filter(|_| overlaps && offset < access.len)
            && peer.skips.get() == 0
        {
            let latch = slot.latch.lock(|| _ = serve(own));
            // If this rank is a target too, both cores are busy already, and one copy is better than two.
            if !access.action.is_atomic() && own.latch.is_held() && self.can_copy_with(process) {
                latch.unlock();
                peer.skips.set(SKIPS_WHEN_BOTH_COPY);
                break;
            }
            let outcome = self.run_pipeline(access, target, offset, process);
            latch.unlock();
            offset = outcome?;
        }
        if offset < access.len && self.copy_long_runs(access, offset, process)? {
            peer.skips.update(|skips| skips.saturating_sub(1));
            return Ok(());
        }
        while offset < access.len {
            let latch = slot.latch.lock(|| _ = serve(own));
            // SAFETY: the latch makes the contents ours, and they have room for any request.
            let request = slot.with_contents(|place| {
                RmaRequest::write(unsafe { Span::new(place, MOST_BYTES) }, access, offset)
            });
            let outcome = self.have_performed(&request, slot, own, process, || {});
            if outcome.is_ok() && access.action.fetches() {
                access.result.unpack_from(offset, request.result());
            }
            latch.unlock();
            outcome?;
            offset += request.len();
        }
        Ok(())
    }

    pub fn run_batch(&self, batch: &Batch) -> Result {
        let Some(process) = batch.target() else { return Ok(()) };
        let (slot, own) = (self.slot(self.local_rank_of(process))?, self.own_slot()?);
        let latch = slot.latch.lock(|| _ = serve(own));
        // SAFETY: the latch makes the contents ours, and they have room for any request.
        let request = slot.with_contents(|place| batch.write(unsafe { Span::new(place, MOST_BYTES) }));
        let outcome = self.have_performed(&request, slot, own, process, || {});
        outcome.iter().for_each(|()| batch.deliver(request.result()));
        latch.unlock();
        outcome
    }

    /// Packs each piece while the target works on the one before, until the turn is over or the target fails to
    /// answer. Returns how far it got. The caller holds the latch.
    fn run_pipeline(
        &self,
        access: &Access<'_>,
        target: Address,
        from: usize,
        process: Process,
    ) -> Result<usize> {
        let local_rank = self.local_rank_of(process);
        let (slot, own, peer) = (self.slot(local_rank)?, self.own_slot()?, &self.slots[local_rank]);
        // SAFETY: the latch makes the contents ours, but for the header and the half that a posted request names.
        let place = slot.with_contents(|place| unsafe { Span::new(place, MOST_BYTES) });
        let piece_bytes =
            (access.len / FEWEST_PIECES).next_multiple_of(BLOCK_BYTES).clamp(SHORTEST_PIECE, HALF_BYTES);
        let end = access.len.min(from + PIECES_PER_TURN * piece_bytes);
        let start_of = |piece: usize| end.min(from + piece * piece_bytes);
        let data_of = |piece| RmaRequest::half(place, piece).cut_to(start_of(piece + 1) - start_of(piece));
        let pack = |piece| {
            if access.action.operand_len(access.len) > 0 {
                let mut policy = peer.copy_policy.get();
                policy.pack_into(access.operand, start_of(piece), data_of(piece));
                peer.copy_policy.set(policy);
            }
        };
        let unpack = |piece: Option<usize>| {
            if let Some(piece) = piece.filter(|_| access.action.fetches()) {
                access.result.unpack_from(start_of(piece), data_of(piece));
            }
        };
        pack(0);
        let mut piece = 0;
        while start_of(piece) < end && (piece == 0 || peer.skips.get() == 0) {
            let (at, len) = (target.plus(start_of(piece)), data_of(piece).len());
            let request = RmaRequest::write_piece(place, access.action, at, len, piece);
            self.have_performed(&request, slot, own, process, || {
                unpack(piece.checked_sub(1));
                pack(piece + 1);
            })?;
            piece += 1;
        }
        unpack(Some(piece - 1));
        Ok(start_of(piece))
    }

    /// Moves a put or get of long runs from `offset` on by the kernel alone, and says whether it did.
    fn copy_long_runs(&self, access: &Access<'_>, offset: usize, process: Process) -> Result<bool> {
        let (direction, local, how) = match access.action {
            _ if access.len < LONG_RUN => return Ok(false),
            Action::Put => (Direction::Write, access.operand, Use::Read),
            Action::Get => (Direction::Read, access.result, Use::Write),
            _ => return Ok(false),
        };
        let is_long = |buffer: &Buffer| buffer.runs(0, LONG_RUN).nth(1).is_none();
        match self.kernel_route(process) {
            Some(memory) if is_long(access.target) && is_long(local) => {
                local.check(access.len, how);
                let [theirs, ours] = [access.target, local].map(|it| it.runs(offset, access.len - offset));
                // SAFETY: the target's runs are in its window, and ours are the caller's buffer.
                self.went_through(unsafe { memory.copy_runs(direction, theirs, ours) }, process)
            }
            _ => Ok(false),
        }
    }

    /// False if the kernel has begun to refuse, so that the copy must be done another way.
    fn went_through(&self, outcome: io::Result<()>, process: Process) -> Result<bool> {
        match outcome {
            Ok(()) => Ok(true),
            Err(cause) if cause.raw_os_error() == Some(crate::sys::errno::EFAULT) => Err(error!(
                RmaRange,
                "a buffer, or the memory that world rank {} exposes, is not mapped or is protected",
                process.0
            )),
            Err(_) => {
                self.slots[self.local_rank_of(process)].refused.set(true);
                Ok(false)
            }
        }
    }

    /// Gets the request in `slot` carried out, by the quickest means, and does `meanwhile` once. The caller holds the
    /// latch.
    fn have_performed(
        &self,
        request: &RmaRequest<'_>,
        slot: &RequestSlot,
        own: &RequestSlot,
        process: Process,
        meanwhile: impl FnOnce(),
    ) -> Result {
        let (local_rank, kernel) = (self.local_rank_of(process), self.kernel_route(process));
        let peer = &self.slots[local_rank];
        let is_scattered = kernel.is_some() && request.run_count() >= MANY_RUNS;
        let hopeful = is_scattered || peer.skips.replace(peer.skips.get().saturating_sub(1)) == 0;
        let mut posted = hopeful.then(|| slot.post());
        meanwhile();
        if let Some(serial) = posted {
            if is_answered_soon(slot, serial, own) {
                peer.backoff.set(0);
                return Ok(());
            }
            if is_scattered {
                self.wake(local_rank);
                let deadline = Instant::now() + TIME_PER_RUN * request.run_count();
                wait_briefly(|| {
                    serve(own);
                    slot.is_claimed(serial) || Instant::now() > deadline
                });
            }
            if kernel.is_some() {
                if !slot.take_back(serial) {
                    peer.backoff.set(0);
                    await_answer(slot, serial, own);
                    return Ok(());
                }
                posted = None;
            }
            self.note_miss(local_rank);
        }
        if let Some(memory) = kernel {
            // SAFETY: the range was checked, and the latch keeps other updates out.
            if self.went_through(unsafe { request.perform(Some(&memory)) }, process)? {
                return Ok(());
            }
        }
        let serial = posted.unwrap_or_else(|| slot.post());
        slot.wake_helper();
        if peer.refused.get() {
            // The refusal came too late for the target to have started a helper.
            self.host.ring(local_rank);
        }
        await_answer(slot, serial, own);
        Ok(())
    }

    /// Leaves the slot alone for a while. A target that sleeps through a series of requests, although it
    /// has a core, is woken to serve the rest.
    #[cold]
    fn note_miss(&self, local_rank: usize) {
        let peer = &self.slots[local_rank];
        peer.skips.set(peer.backoff.get());
        peer.backoff.update(|requests| (2 * requests + 1).min(MOST_SKIPS));
        if peer.skips.get() > 1 && !self.host.oversubscribed {
            self.wake(local_rank);
        }
    }

    fn wake(&self, local_rank: usize) {
        if self.host.segment.rank_area(local_rank).doorbell.current_sleep().is_some() {
            self.host.ring(local_rank);
        }
    }
}

/// Both waits serve this process's own slot, since the target may be waiting for us in the same way.
fn is_answered_soon(slot: &RequestSlot, serial: Serial, own: &RequestSlot) -> bool {
    (0..SPINS).any(|_| {
        if !serve(own) {
            std::hint::spin_loop();
        }
        slot.is_answered(serial)
    })
}

fn await_answer(slot: &RequestSlot, serial: Serial, own: &RequestSlot) {
    let mut waits = 0..WAITS_BEFORE_SLEEP;
    while !is_answered_soon(slot, serial, own) {
        if !slot.is_claimed(serial) || waits.next().is_none() {
            slot.sleep_briefly(serial);
        }
    }
}

/// Serves this process's own slot, from any thread.
#[inline]
pub(super) fn serve(own: &RequestSlot) -> bool {
    #[inline(never)]
    fn perform(place: Address) {
        // SAFETY: the origin wrote a request, checked its range, and holds the latch until we answer.
        unsafe { RmaRequest::at(Span::new(place, MOST_BYTES)).perform(None) }
            .expect("only the kernel refuses");
    }
    own.serve(perform)
}
