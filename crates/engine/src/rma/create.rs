//! Making and freeing windows. Both are collective, and a window is made on every rank or on none.
#![forbid(unsafe_code)]

use std::cell::Cell;
use std::rc::Rc;

use memmap2::MmapMut;

use super::access::TURN_BYTES;
use super::control::{Backing, Controls, HeapBlock};
use super::neighbors::neighbors;
use super::window::{Grant, Peer, Route};
use super::{Part, RmaService, Window};
use crate::coll::Kind;
use crate::comm::{Comm, agree};
use crate::sys::mapping::GRANULE;
use crate::sys::remote::{self, Direction};
use crate::sys::{Address, sanitizer};
use crate::{Result, ensure, error};

/// Separate parts share no pair of cache lines, and long ones no page, so each lands on its owner's node.
const LINE_BYTES: usize = 128;
const PAGE_BYTES: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flavor {
    Create,
    Allocate,
    Shared,
    Dynamic,
}

/// One rank's arguments.
pub struct Plan {
    pub flavor: Flavor,
    /// The base counts only for [`Flavor::Create`].
    pub part: Part,
    /// A power of two, for memory that the window allocates.
    pub alignment: usize,
    /// Whether a shared window may have gaps between its parts.
    pub gaps_allowed: bool,
}

impl Plan {
    fn allocates(&self) -> bool {
        matches!(self.flavor, Flavor::Allocate | Flavor::Shared)
    }

    /// Private memory with room to align the part. A window in shared memory drops it at once, having
    /// learnt whether the machine can give that much: shared memory would fail only when touched.
    fn allocate(&self) -> Result<Option<MmapMut>> {
        let Part { size, .. } = self.part;
        let memory = self.allocates().then(|| MmapMut::map_anon(size.saturating_add(self.alignment)));
        memory.transpose().map_err(|cause| error!(NoMem, "cannot allocate {size} bytes: {cause}"))
    }
}

impl Comm {
    pub(super) fn gather<const N: usize>(&self, words: [u64; N]) -> Vec<[u64; N]> {
        self.engine().block_on(self.coll_op(Kind::Setup).allgather_words(words))
    }

    /// Whether any rank raises `flag`.
    pub(super) fn any(&self, flag: bool) -> bool {
        self.gather([flag.into()]).contains(&[1])
    }

    /// Fails on every rank if `outcome` is a failure on any.
    pub(super) fn agree<T>(&self, outcome: Result<T>) -> Result<T> {
        self.engine().block_on(agree(&self.coll_op(Kind::Setup), outcome))
    }
}

impl Window {
    pub fn create(service: &'static RmaService, parent: &Comm, plan: Result<Plan>) -> Result<Rc<Self>> {
        let plan = &parent.agree(plan)?;
        let is_near = parent.team.is_on_one_host();
        ensure!(
            is_near || plan.flavor != Flavor::Shared,
            RmaShared,
            "comm spans several hosts; split it with MPI_Comm_split_type first"
        );
        let comm = parent.duplicate();
        // Request slots, and the tables of attached memory, are in each job's own heap.
        let by_messages =
            if comm.team.spans_jobs { !plan.allocates() } else { service.only_messages } || !is_near;
        if plan.flavor != Flavor::Shared && comm.size() > 1 && by_messages {
            Self::across_hosts(service, comm, plan)
        } else if plan.allocates() {
            Self::in_shared_memory(service, comm, plan)
        } else {
            Self::on_users_memory(service, comm, plan)
        }
    }

    fn new(
        service: &'static RmaService,
        comm: Comm,
        plan: &Plan,
        backing: Backing,
        parts: Vec<Part>,
    ) -> Self {
        let peer = |part| Peer {
            part,
            shift: None,
            is_neighbor: false,
            key: None,
            grant: Cell::new(Grant::None),
            counts: Default::default(),
        };
        Self {
            controls: Controls::new(backing, comm.size()),
            comm,
            flavor: plan.flavor,
            service,
            route: Route::Mapped,
            peers: parts.into_iter().map(peer).collect(),
            attached: Default::default(),
            remote: Default::default(),
            state: Default::default(),
            short_cut_below: if sanitizer::is_present() { 0 } else { TURN_BYTES + 1 },
            _private_memory: None,
            has_neighbors: false,
            _shared_memory: None,
        }
    }

    fn in_shared_memory(service: &'static RmaService, comm: Comm, plan: &Plan) -> Result<Rc<Self>> {
        comm.agree(plan.allocate().map(drop))?;
        let is_tight = plan.flavor == Flavor::Shared && comm.any(!plan.gaps_allowed);
        let size = plan.part.size;
        let alignment = plan.alignment.max(if size < PAGE_BYTES { LINE_BYTES } else { PAGE_BYTES });
        // Each process maps the region at an address of its own, so only the owner can align its part.
        let room = if is_tight { size } else { size.saturating_add(alignment + LINE_BYTES) };
        let rooms = comm.gather([room as u64]);
        let controls = (Controls::bytes_each(comm.size()) * comm.size()).next_multiple_of(GRANULE);
        let end_of = |ranks: usize| {
            rooms[..ranks].iter().fold(controls, |end, [room]| end.saturating_add(*room as usize))
        };
        let total = end_of(comm.size());
        ensure!(
            isize::try_from(total).is_ok(),
            NoMem,
            "the ranks' sizes add up to more than a process can map"
        );
        let region = comm.engine().block_on(comm.coll_op(Kind::Setup).share_memory(total, true))?;
        let start = region.start().value();
        let offset =
            (start + end_of(comm.rank())).next_multiple_of(if is_tight { 1 } else { alignment }) - start;
        let mut parts = gather_parts(&comm, Part { base: Address::new(offset), ..plan.part });
        parts.iter_mut().for_each(|part| part.base = part.base.plus(start));
        Ok(Rc::new(Self::new(service, comm, plan, Backing::Shared(region), parts)))
    }

    fn on_users_memory(service: &'static RmaService, comm: Comm, plan: &Plan) -> Result<Rc<Self>> {
        let controls = Controls::bytes_each(comm.size()) * comm.size();
        let region = comm.engine().block_on(comm.coll_op(Kind::Setup).share_memory(controls, true))?;
        let parts = gather_parts(&comm, plan.part);
        let mut window = Self::new(service, comm, plan, Backing::Shared(region), parts);
        if window.size() > 1 && !(plan.flavor == Flavor::Create && window.map_parts(plan.part)) {
            let opened = window.open_slots();
            opened.inspect_err(|_| window.close())?;
        }
        Ok(Rc::new(window))
    }

    /// Views the parts that lie in the shared heap. If every rank has them all, the window is a mapped one.
    fn map_parts(&mut self, own: Part) -> bool {
        let offset = self.engine().host.user_heap.locate_range(own.base, own.size);
        let offsets = self.comm.gather([offset.unwrap_or(0)]);
        let mut all_shared = true;
        for (rank, [offset]) in offsets.into_iter().enumerate() {
            let Part { base, size, .. } = self.peers[rank].part;
            all_shared &= size == 0 || offset != 0;
            self.peers[rank].shift = if size == 0 || rank == self.rank() {
                Some(0)
            } else {
                self.shift_to_view(base, size, offset)
            };
        }
        let is_mapped = all_shared && !self.comm.any(self.peers.iter().any(|peer| peer.shift.is_none()));
        if is_mapped {
            self.peers
                .iter_mut()
                .for_each(|peer| peer.part.base = peer.part.base.offset(peer.shift.unwrap_or(0)));
        }
        is_mapped
    }

    fn open_slots(&mut self) -> Result {
        let (service, comm, slots) = (self.service, &self.comm, self.service.slots());
        service.engine.host.expose_memory();
        let opened = service.open_slot().inspect(|_| self.route = Route::RequestSlot);
        let offsets = comm.gather([slots.own_offset()]);
        comm.peers.iter().zip(offsets).for_each(|(process, [offset])| slots.learn(process, offset));
        let can_copy = comm.peers.iter().all(|process| slots.can_copy_with(process))
            && remote::try_out(Direction::Write).is_ok();
        let slot = comm.agree(opened)?;
        if comm.any(!can_copy) {
            comm.agree(service.start_helper(slot))?;
        }
        Ok(())
    }

    fn across_hosts(service: &'static RmaService, comm: Comm, plan: &Plan) -> Result<Rc<Self>> {
        let block = HeapBlock::new(service.engine.host, Controls::bytes_each(comm.size()));
        let (block, mut memory) = comm.agree(block.and_then(|block| Ok((block, plan.allocate()?))))?;
        let neighbors = neighbors(service, &comm);
        // Without room in shared memory, the neighbors reach private memory.
        let room = memory.as_ref().map(|memory| memory.len()).filter(|_| !neighbors.is_empty());
        let shared = room.and_then(|room| HeapBlock::new(service.engine.host, room).ok());
        memory.take_if(|_| shared.is_some());
        let start = shared.as_ref().map(|block| block.start());
        let start = start.or_else(|| memory.as_mut().map(|memory| Address::of(memory.as_mut_ptr())));
        let base = start
            .map_or(plan.part.base, |start| Address::new(start.value().next_multiple_of(plan.alignment)));
        let allocated =
            shared.as_ref().map(|block| block.offset + (base.value() - block.start().value()) as u64);
        let parts = gather_parts(&comm, Part { base, ..plan.part });
        let window = Self::new(service, comm, plan, Backing::Own(block), parts);
        let mut window =
            Self { route: Route::Messages, _private_memory: memory, _shared_memory: shared, ..window };
        let met = window.meet_neighbors(&neighbors, allocated);
        met.inspect_err(|_| window.close())?;
        window.exchange_keys();
        let window = Rc::new(window);
        window.comm.agree(service.register(&window)).inspect_err(|_| window.close())?;
        Ok(window)
    }

    /// Fails if any epoch is open.
    pub fn ensure_closed(&self) -> Result {
        self.ensure_no_epoch().and_then(|()| self.ensure_not_exposed())
    }

    /// Collective. Afterwards no rank touches this one's memory.
    /// A repeat does nothing, so that a rank whose attempt to free the window failed can try again alone.
    pub fn quiesce(&self) -> Result {
        if self.state.quiet.replace(true) {
            return Ok(());
        }
        let settled = self.settle(0..self.size(), false);
        self.comm.barrier().and(settled)
    }

    /// Stops serving the window, once it is quiet.
    pub fn close(&self) {
        match self.route {
            Route::Mapped => {}
            Route::RequestSlot => self.service.close_slot(),
            Route::Messages => {
                self.withdraw_key();
                self.service.unregister(self);
            }
        }
        if self.has_neighbors {
            self.service.close_slot();
        }
    }
}

fn gather_parts(comm: &Comm, own: Part) -> Vec<Part> {
    let words = comm.gather([own.base.value() as u64, own.size as u64, own.unit]);
    let part =
        |[base, size, unit]: [u64; 3]| Part { base: Address::new(base as usize), size: size as usize, unit };
    words.into_iter().map(part).collect()
}
