//! A window, and the checks and choice of route that every access goes through.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::atomic::Ordering::{AcqRel, SeqCst};
use std::sync::atomic::fence;

use memmap2::MmapMut;
use rustc_hash::FxHashMap;

use super::active_target::Ranks;
use super::attached::Attached;
use super::control::{Controls, HeapBlock};
use super::fairness::Deference;
use super::internode::{Remote, RequestCounts};
use super::polling::Polling;
use super::{Access, Action, Flavor, LockKind, PendingFetch, RmaService};
use crate::comm::Comm;
use crate::datatype::{Buffer, Datatype};
use crate::group::Process;
use crate::progress::Engine;
use crate::sys::{Address, Span, tap};
use crate::transport::RemoteKey;
use crate::{Error, Result, ensure, error};

/// The memory that one rank exposes.
#[derive(Clone, Copy)]
pub struct Part {
    /// In this process if the window is mapped, and otherwise in the owner.
    pub base: Address,
    pub size: usize,
    pub unit: u64,
}

impl Part {
    /// Where the `len` bytes that start `shift` bytes past a displacement are, if they are all inside.
    #[inline(always)]
    fn find(&self, displacement: i64, shift: i64, len: usize) -> Option<Address> {
        let start = usize::try_from(displacement.checked_mul(self.unit as i64)?.checked_add(shift)?).ok()?;
        (start.checked_add(len)? <= self.size).then(|| self.base.plus(start))
    }
}

#[derive(Clone, Copy)]
pub(super) enum Route {
    Mapped,
    RequestSlot,
    Messages,
}

/// This rank's right to access one target.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Grant {
    None,
    /// Named in `MPI_Win_start`, but its post has not been seen.
    Started,
    Posted,
    /// Covered by `MPI_Win_lock_all` across hosts, which asks for each lock on first use.
    Deferred,
    Requested(LockKind),
    Locked(LockKind),
    /// Locked with `MPI_MODE_NOCHECK`, so there is nothing to unlock.
    Trusted,
}

/// The access epoch that this rank is in.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Epoch {
    #[default]
    None,
    /// Begins with the first access after a fence.
    Fence,
    Start,
    /// With the number of targets.
    Lock(usize),
    LockAll,
}

pub(super) struct Peer {
    pub part: Part,
    /// On the route by request slots, from the part to this process's view of it, if it lies in the shared heap.
    pub shift: Option<i64>,
    /// In a window that uses messages: whether accesses take the route by request slots all the same.
    pub is_neighbor: bool,
    /// Where the provider finds the part, if it can.
    pub key: Option<RemoteKey>,
    pub grant: Cell<Grant>,
    pub counts: RequestCounts,
}

pub struct Window {
    /// A private duplicate.
    pub comm: Comm,
    pub flavor: Flavor,
    pub(super) service: &'static RmaService,
    pub(super) route: Route,
    pub(super) peers: Box<[Peer]>,
    pub(super) controls: Controls,
    pub(super) attached: Attached,
    pub(super) remote: Remote,
    pub(super) state: State,
    /// Shorter accesses may go by [`Self::try_access`]. None may under AddressSanitizer, which would not see them.
    pub(super) short_cut_below: usize,
    /// What an allocated window exposes, if that is not in shared memory.
    pub(super) _private_memory: Option<MmapMut>,
    /// Whether the window uses messages, and the request slot too.
    pub(super) has_neighbors: bool,
    /// What such a window has allocated.
    pub(super) _shared_memory: Option<HeapBlock>,
}

#[derive(Default)]
pub(super) struct State {
    pub epoch: Cell<Epoch>,
    /// Whether the last fence allows accesses after it.
    pub fenced: Cell<bool>,
    /// The targets of `MPI_Win_start`.
    pub started: RefCell<Ranks>,
    /// For the profiler: the origin of `MPI_Win_post`, if it has named just one.
    pub only_origin: Cell<u32>,
    /// The number of origins, from `MPI_Win_post` until they have completed.
    pub exposed_to: Cell<Option<u32>>,
    /// Set when the ranks have met to free the window.
    pub quiet: Cell<bool>,
    /// Whether a put, or an update, may still be in this core's store buffer.
    put_unfenced: Cell<bool>,
    update_unfenced: Cell<bool>,
    /// See [`Access::run`].
    backwards: Cell<bool>,
    pub polling: Polling,
    /// By target, for the locks in shared memory at which this rank has met waiters.
    pub deference: RefCell<FxHashMap<usize, Deference>>,
}

impl Window {
    #[inline(always)]
    pub fn engine(&self) -> &'static Engine {
        self.service.engine
    }

    #[inline(always)]
    pub fn rank(&self) -> usize {
        self.comm.rank()
    }

    #[inline(always)]
    pub fn size(&self) -> usize {
        self.peers.len()
    }

    pub(super) fn process(&self, rank: usize) -> Process {
        self.comm.peers.process(rank)
    }

    /// The window's name in messages.
    pub(super) fn key(&self) -> u64 {
        self.comm.team.context.get().0
    }

    #[inline(always)]
    pub(super) fn uses_messages(&self) -> bool {
        matches!(self.route, Route::Messages)
    }

    /// The lowest rank that gave the window any memory.
    pub fn first_with_memory(&self) -> Option<usize> {
        self.peers.iter().position(|peer| peer.part.size > 0)
    }

    /// As much of a rank's memory as the program may load and store: all of it, or none.
    pub fn mapped_part(&self, rank: usize) -> Part {
        let part = self.peers[rank].part;
        let is_mapped =
            matches!(self.route, Route::Mapped) && self.flavor != Flavor::Create || rank == self.rank();
        if is_mapped { part } else { Part { base: Address::NULL, size: 0, ..part } }
    }

    #[inline(always)]
    fn may_access(&self, peer: &Peer) -> bool {
        matches!(peer.grant.get(), Grant::Locked(_) | Grant::Trusted | Grant::Posted)
            || self.state.epoch.get() == Epoch::Fence
    }

    /// Carries out an access to `len` adjacent bytes of a mapped window. If anything at all is unusual, it
    /// does nothing and returns `None`.
    #[inline(always)]
    pub fn try_access(
        &self,
        rank: usize,
        displacement: i64,
        action: Action,
        [operand, result]: [Span<'_>; 2],
        len: usize,
    ) -> Option<()> {
        let is_plain = matches!(self.route, Route::Mapped) && len < self.short_cut_below;
        // A dynamic window's parts are empty, so nothing is found in them.
        let peer = self.peers.get(rank).filter(|peer| is_plain && self.may_access(peer))?;
        let target = peer.part.find(displacement, 0, len)?;
        if action.fetches() && !self.state.polling.skip() {
            return None;
        }
        let latch = action.is_atomic().then(|| &self.controls.of(rank).latch);
        if latch.is_some_and(|latch| !latch.try_lock()) {
            return None;
        }
        self.order_stores(&action);
        // SAFETY: `find` has checked that the bytes are in the window, which is mapped.
        action.apply(unsafe { Span::new(target, len) }, operand, result);
        latch.inspect(|latch| latch.unlock());
        Some(())
    }

    /// Checks the epoch and the range of an access, and returns the target's buffer, for [`Self::access`] only.
    #[inline(always)]
    pub fn locate(
        &self,
        rank: usize,
        displacement: i64,
        count: u64,
        datatype: &Rc<Datatype>,
    ) -> Result<Buffer> {
        let peer = &self.peers[rank];
        if !self.may_access(peer) {
            self.gain_access(rank)?;
        }
        let len = count.checked_mul(datatype.size()).and_then(|len| isize::try_from(len).ok());
        let Some(len) = len else {
            return Err(error!(Count, "target_count is {count}, which no memory can hold"));
        };
        let (lowest, reach) =
            if datatype.is_dense() { (datatype.true_lb, len as usize) } else { datatype.span(count) };
        if len > 0 && self.flavor != Flavor::Dynamic && peer.part.find(displacement, lowest, reach).is_none()
        {
            return Err(self.outside(rank, displacement, lowest, reach));
        }
        // SAFETY: the elements are in the window or, if that is dynamic, `access` checks them before use.
        Ok(unsafe {
            Buffer::new(
                peer.part.base.offset(displacement.wrapping_mul(peer.part.unit as i64)),
                count,
                datatype,
            )
        })
    }

    #[cold]
    #[inline(never)]
    fn outside(&self, rank: usize, displacement: i64, lowest: i64, reach: usize) -> Error {
        let Part { size, unit, .. } = self.peers[rank].part;
        let start = i128::from(displacement) * i128::from(unit) + i128::from(lowest);
        let last = start + reach as i128 - 1;
        error!(
            RmaRange,
            "target_disp is {displacement}, so the access covers bytes {start} to {last}, but rank {rank} \
             exposes {size} bytes"
        )
    }

    /// Does what the epoch has put off until the first access to `rank`.
    #[cold]
    #[inline(never)]
    fn gain_access(&self, rank: usize) -> Result {
        match (self.peers[rank].grant.get(), self.state.epoch.get()) {
            (Grant::Started, _) => self.await_post(rank),
            (Grant::Deferred | Grant::Requested(_), _) => self.take_lock(rank, LockKind::Shared),
            (_, Epoch::None) => {
                ensure!(
                    self.state.fenced.get(),
                    RmaSync,
                    "no access epoch is open; call MPI_Win_fence, MPI_Win_lock or MPI_Win_start first"
                );
                self.state.epoch.set(Epoch::Fence);
            }
            (_, Epoch::Start) => {
                return Err(error!(
                    RmaSync,
                    "target_rank is {rank}, which is not in the group of MPI_Win_start"
                ));
            }
            _ => return Err(error!(RmaSync, "target_rank is {rank}, which this rank has not locked")),
        }
        Ok(())
    }

    /// Starts an access to a buffer that [`Self::locate`] returned for `rank`. Without a fetch, the
    /// caller's buffers are done with, but for the result of a get, which may wait for [`Self::send_batch`].
    #[inline(always)]
    pub fn access(&self, rank: usize, access: &Access<'_>) -> Result<Option<PendingFetch>> {
        self.tell_access(rank, access.action, access.len);
        if access.action.fetches() {
            self.count_poll();
        }
        if !matches!(self.route, Route::Mapped) || self.flavor == Flavor::Dynamic {
            return self.access_indirectly(rank, access);
        }
        self.order_stores(&access.action);
        access.run(&self.state.backwards, || self.controls.of(rank).latch.lock(|| {}));
        Ok(None)
    }

    /// Tells the profiler, as the caller of [`Self::try_access`] must where there may be one.
    #[inline(always)]
    pub fn tell_access(&self, rank: usize, action: Action, len: usize) {
        let is_get = matches!(action, Action::Get);
        tap::with(move |tap| tap.accessed(self.process(rank).0, len as u64, is_get));
    }

    /// As [`Self::access`], on one integer, given its new value and the one to compare with.
    pub fn compare_and_swap(
        &self,
        rank: usize,
        values: [&Buffer; 2],
        result: &Buffer,
        target: &Buffer,
    ) -> Result {
        let (mut both, len) = ([0u64; 4], target.len());
        let both = Span::of(&mut both).part(0, 2 * len);
        values[0].pack_into(0, both.part(0, len));
        values[1].pack_into(0, both.part(len, len));
        // SAFETY: no route reads an operand after `access` returns.
        let operand = unsafe { Buffer::bytes(both.start(), both.len()) };
        self.access(rank, &Access::new(Action::CompareAndSwap, &operand, result, target, len)).map(drop)
    }

    #[inline(never)]
    fn access_indirectly(&self, rank: usize, access: &Access<'_>) -> Result<Option<PendingFetch>> {
        let is_own = rank == self.rank();
        let mut shift = if is_own { Some(0) } else { self.peers[rank].shift };
        let is_near = self.peers[rank].is_neighbor || is_own && self.has_neighbors;
        let route = if is_near { Route::RequestSlot } else { self.route };
        if self.flavor == Flavor::Dynamic && (is_own || !matches!(route, Route::Messages)) {
            let shared = self.check_attached(rank, access.target.runs(0, access.target.len()))?;
            shift = shift.or_else(|| shared.and_then(|(start, len, at)| self.shift_to_view(start, len, at)));
        }
        self.order_stores(&access.action);
        match route {
            Route::RequestSlot => {
                let (slots, process) = (self.service.slots(), self.process(rank));
                let Some(shift) = shift else {
                    return self.service.access_by_slot(access, process).map(|()| None);
                };
                // SAFETY: the view holds all that the target exposes there.
                let (target, latch) = (unsafe { access.target.moved_by(shift) }, slots.latch_of(process)?);
                Access { target: &target, ..*access }
                    .run(&self.state.backwards, || latch.lock(|| _ = self.service.serve_slot()));
            }
            Route::Messages if !is_own => return self.send_access(rank, access),
            Route::Messages | Route::Mapped => {
                access.run(&self.state.backwards, || self.controls.of(rank).latch.lock(|| {}))
            }
        }
        Ok(None)
    }

    /// A flush must keep later loads behind earlier stores, which takes a full fence. After a put the flush
    /// pays for it. After an update only a get could tell, as the latch orders other updates, so the get pays.
    #[inline(always)]
    fn order_stores(&self, action: &Action) {
        match action {
            _ if action.is_atomic() => self.state.update_unfenced.set(true),
            Action::Put => self.state.put_unfenced.set(true),
            _ if self.state.update_unfenced.take() => fence(SeqCst),
            _ => {}
        }
    }

    #[inline(always)]
    pub(super) fn fence_stores(&self, only_locally: bool) {
        if !only_locally && self.state.put_unfenced.take() { fence(SeqCst) } else { fence(AcqRel) }
    }

    /// Completes this rank's accesses to `ranks`: at the targets too, unless `only_locally`.
    #[inline(always)]
    pub(super) fn settle(&self, ranks: impl Iterator<Item = usize>, only_locally: bool) -> Result {
        let sent = self.send_batch();
        self.fence_stores(only_locally);
        if self.uses_messages() { self.await_answers(ranks, only_locally).and(sent) } else { sent }
    }

    /// As a local flush of one target, in any epoch.
    pub fn complete_locally(&self, rank: usize) -> Result {
        self.settle(std::iter::once(rank), true)
    }

    /// Completes the accesses that wait in a batch.
    #[inline(always)]
    pub fn send_batch(&self) -> Result {
        if matches!(self.route, Route::RequestSlot) || self.has_neighbors {
            self.service.end_series()
        } else {
            Ok(())
        }
    }

    /// Orders the program's own loads and stores with every access.
    pub fn sync(&self) {
        self.be_fair();
        fence(SeqCst);
    }

    /// Fails if an access epoch is open.
    pub(super) fn ensure_no_epoch(&self) -> Result {
        let (opener, closer) = match self.state.epoch.get() {
            Epoch::None => return Ok(()),
            Epoch::Fence => ("MPI_Win_fence", "another MPI_Win_fence"),
            Epoch::Start => ("MPI_Win_start", "MPI_Win_complete"),
            Epoch::Lock(_) => ("MPI_Win_lock", "MPI_Win_unlock"),
            Epoch::LockAll => ("MPI_Win_lock_all", "MPI_Win_unlock_all"),
        };
        Err(error!(RmaSync, "the epoch of {opener} is still open; close it with {closer} first"))
    }
}
