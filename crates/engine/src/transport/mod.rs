//! Reliable, ordered streams of records between processes. A full stream says so; nothing here blocks.

mod copy_policy;
mod ofi;
mod shm;

pub use copy_policy::CopyPolicy;
pub use ofi::{Attendance, Knock, Network, Note, Notes, RemoteAccess, RemoteKey, Tree, describe_choice};
pub use shm::{
    Claim, Connection, DeadlockState, Doorbell, FIRST_SLEEP, Fences, ForeignHost, ForeignProcess, Front,
    GlobalRank, Heap, HeapOf, Host, Interest, LinkState, MOST_RECORDS, Near, Overflow, RankArea, Segment,
    Sleep, UserHeap,
};

use std::ops::Range;
use std::rc::Rc;

use crate::Result;
use crate::boot::Job;
use crate::datatype::Buffer;
use crate::group::Process;
use crate::sys::sync::Hint;
use crate::sys::{Address, Span};

/// A payload of up to this length is never cut.
pub const UNCUT_BYTES: usize = 40;

/// Cutting a message into shorter records than this costs more than the overlap saves.
const SHORTEST_CUT: usize = 8 << 10;

/// Five words that the transport carries for the layer above.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct Header(pub [u32; 5]);

/// A record that has arrived. It borrows the transport, so it cannot outlast [`Transport::consume`].
#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub header: Header,
    pub payload: Span<'a>,
}

/// The stream from one peer. Code that is inlined for a known variant keeps its records in registers.
#[derive(Clone, Copy)]
pub enum RxQueue {
    Local(usize),
    Remote(Process),
}

/// Part of a long message, which the network moves from one user buffer to the other. Whoever makes one
/// keeps the memory valid until the transfer has ended.
pub struct Chunk {
    pub start: Address,
    pub len: usize,
    /// Tells it from the other chunks that its receiver awaits.
    pub name: u32,
    /// A record that joins those from the peer, once this side is done with the memory.
    pub report: Option<Header>,
}

pub struct Transport {
    host: &'static Host,
    shm: shm::Endpoint,
    /// By local rank.
    copy_policies: Vec<CopyPolicy>,
    /// `None` while all peers are on this host.
    network: Option<Box<Network>>,
    /// Unlinked peers that the network has yet to take leave of.
    parting: Vec<Process>,
}

impl Transport {
    /// # Safety
    /// A process opens only one transport.
    pub unsafe fn open(job: &'static Job, host: &'static Host) -> Result<Self> {
        let network = (job.host_count() > 1).then(|| Network::open(job, host).map(Box::new)).transpose()?;
        let copy_policies = vec![CopyPolicy::default(); host.processes.len()];
        // SAFETY: the caller's promise.
        Ok(Self {
            host,
            shm: unsafe { shm::Endpoint::new(host) },
            copy_policies,
            network,
            parting: Vec::new(),
        })
    }

    /// A job on one host opens the network only when a connection needs it.
    pub fn open_network(&mut self) -> Result<&Network> {
        if self.network.is_none() {
            self.network = Some(Box::new(Network::open(self.host.job, self.host)?));
        }
        Ok(self.remote())
    }

    /// Opens the streams to and from a process of another job.
    pub fn link(&mut self, peer: ForeignProcess) {
        let peer = Rc::new(peer);
        if let Some(near) = &peer.near {
            self.copy_policies
                .resize(self.copy_policies.len().max(near.local_rank + 1), CopyPolicy::default());
            // SAFETY: the process is new, and the host holds it until `unlink`.
            unsafe { self.shm.link(near) };
        }
        self.host.foreign.insert(peer);
    }

    /// Whether every record between the two has been consumed.
    pub fn is_idle(&mut self, peer: &ForeignProcess) -> bool {
        match &peer.near {
            Some(near) => self.shm.is_idle(near.local_rank),
            None => !self.has_record(peer.process),
        }
    }

    pub fn unlink(&mut self, peer: &ForeignProcess) {
        if let Some(near) = &peer.near {
            self.shm.unlink(near.local_rank);
        } else if peer.meetings.get() == 0 {
            self.remote().forget_peer(peer.process);
        } else {
            self.parting.push(peer.process);
        }
        self.host.foreign.remove(peer);
        if let Some(network) = &self.network {
            self.parting.retain(|&peer| !network.part_from(peer));
        }
    }

    pub fn network(&self) -> Option<&Network> {
        self.network.as_deref()
    }

    /// `None` for a peer on this host.
    #[inline]
    pub fn network_to(&self, peer: Process) -> Option<&Network> {
        self.network().filter(|_| self.host.local_rank_of(peer).is_none())
    }

    #[inline(always)]
    fn remote(&self) -> &Network {
        self.network().expect("a job with a remote rank has a network")
    }

    /// Sends one record with up to `len` bytes of payload, and returns how many it took, or `None` if the
    /// stream is full. `fill` writes that many bytes.
    #[inline(always)]
    pub fn send(
        &mut self,
        peer: Process,
        header: Header,
        len: usize,
        fill: impl FnOnce(Span<'_>),
    ) -> Option<usize> {
        match self.host.local_rank_of(peer) {
            Some(local_rank) => self.shm.send(local_rank, header, len, fill),
            None => self.remote().send(peer, header, len, fill),
        }
    }

    /// As [`Self::send`], with the first of the bytes of `data` in `range`.
    #[inline(always)]
    pub fn send_from(
        &mut self,
        peer: Process,
        header: Header,
        data: &Buffer,
        range: Range<usize>,
    ) -> Option<usize> {
        let Some(local_rank) = self.host.local_rank_of(peer) else {
            return self.remote().send(peer, header, range.len(), |to| data.pack_into(range.start, to));
        };
        // The receiver copies a record out while the sender fills the next, and neither has work while the
        // other does the first or the last. Packing takes several times as long as copying.
        let cuts = if data.contiguous().is_some() { 4 } else { 8 };
        let len = range.len().min((data.len() / cuts).max(SHORTEST_CUT));
        let is_plain = len <= UNCUT_BYTES || self.shm.has_cached_room(local_rank, len);
        let policies = &mut self.copy_policies;
        self.shm.send(
            local_rank,
            header,
            len,
            #[inline(always)]
            |to| {
                if is_plain {
                    data.pack_into(range.start, to)
                } else {
                    policies[local_rank].pack_into(data, range.start, to)
                }
            },
        )
    }

    /// Sends all of `data` as one record to a peer on this host that is not throttled, or does nothing.
    #[inline(always)]
    pub fn send_short(&mut self, peer: Process, header: Header, data: Span<'_>) -> bool {
        let Some(local_rank) = self.host.local_rank_of(peer) else { return false };
        !self.shm.is_throttled(local_rank) && self.shm.send_short(local_rank, header, data)
    }

    /// Looks up to `looks` times for a local rank with a record waiting, and makes it the first that a poll asks.
    /// It gives up at once if anything else may have come.
    #[inline(always)]
    pub fn watch_for_record(&mut self, looks: u32) -> Option<usize> {
        if self.network.is_some() { None } else { self.shm.watch_for_record(looks) }
    }

    #[inline(always)]
    pub fn rx_queue(&self, peer: Process) -> RxQueue {
        self.host.local_rank_of(peer).map_or(RxQueue::Remote(peer), RxQueue::Local)
    }

    /// The next record, which stays next until it is consumed.
    #[inline(always)]
    pub fn peek(&self, queue: RxQueue) -> Option<Record<'_>> {
        match queue {
            RxQueue::Local(local_rank) => self.shm.peek(local_rank),
            RxQueue::Remote(peer) => self.remote().peek(peer),
        }
    }

    #[inline(always)]
    pub fn has_record(&self, peer: Process) -> bool {
        match self.rx_queue(peer) {
            RxQueue::Local(local_rank) => self.shm.has_record(local_rank),
            RxQueue::Remote(peer) => self.remote().peek(peer).is_some(),
        }
    }

    /// Starts fetching a later record, for a reader that expects many.
    #[inline(always)]
    pub fn read_ahead(&self, queue: RxQueue) {
        if let RxQueue::Local(local_rank) = queue {
            self.shm.read_ahead(local_rank);
        }
    }

    #[inline(always)]
    pub fn consume(&mut self, queue: RxQueue) {
        match queue {
            RxQueue::Local(local_rank) => self.shm.consume(local_rank),
            RxQueue::Remote(peer) => {
                self.network.as_deref_mut().expect("a record came from it").consume(peer)
            }
        }
    }

    /// Starts a round of polling, and returns how many peers may have records waiting.
    #[inline(always)]
    pub fn begin_poll(&mut self) -> usize {
        self.shm.begin_poll() + self.network.as_deref_mut().map_or(0, Network::begin_poll)
    }

    /// One of the peers that [`Self::begin_poll`] counted.
    #[inline(always)]
    pub fn polled_peer(&self, position: usize) -> Process {
        let nearby = self.shm.watch_list();
        match nearby.get(position) {
            Some(&local_rank) => self.host.process_at(local_rank as usize),
            None => self.remote().ready[position - nearby.len()],
        }
    }

    /// One of these changes when a record comes from this host, and one is `None` if a record may have come.
    pub fn hints(&self) -> impl Iterator<Item = Option<Hint<'static>>> {
        self.shm.hints()
    }

    /// Arranges for this rank's doorbell to ring at any new record, and at room in the `blocked` streams.
    /// Look once more for work after this, then sleep.
    pub fn prepare_to_sleep(&mut self, blocked: &[Process]) {
        blocked
            .iter()
            .filter_map(|&peer| self.host.local_rank_of(peer))
            .for_each(|local_rank| self.shm.ask_for_room(local_rank));
        self.network().inspect(|network| network.prepare_to_sleep());
        self.shm.prepare_to_sleep();
    }

    /// After this, a poll finds every record that a rank of this host had sent.
    pub fn prepare_certain_look(&mut self) {
        self.host.fences().before_certain_look();
        self.shm.watch_all();
    }

    /// Whether `peer` has asked not to be sent messages that it has not matched.
    #[inline(always)]
    pub fn is_throttled(&self, peer: Process) -> bool {
        match self.host.local_rank_of(peer) {
            Some(local_rank) => self.shm.is_throttled(local_rank),
            None => self.remote().is_throttled(peer),
        }
    }

    pub fn set_throttled(&mut self, throttled: bool) {
        self.shm.set_throttled(throttled);
        self.network().inspect(|network| network.set_throttled(throttled));
    }

    /// A new one of [`Host::own_claims`], unless too many are open.
    pub fn open_claim(&mut self) -> Option<Claim> {
        self.shm.open_claim()
    }

    /// Where to show `peer` the records that did not fit its stream, if it could read them.
    pub fn overflow_to(&self, peer: Process) -> Option<&'static Overflow> {
        self.host.local_rank_of(peer).and_then(|local_rank| self.shm.overflow_to(local_rank))
    }

    /// Call after adding to such records.
    pub fn announce_overflow(&self, peer: Process) {
        self.host.local_rank_of(peer).inspect(|&local_rank| self.shm.announce(local_rank));
    }

    /// The peers for which [`Self::take_overflow`] is worth a try.
    pub fn overflowing_peers(&self) -> Vec<Process> {
        self.shm.overflowing_peers().map(|local_rank| self.host.process_at(local_rank)).collect()
    }

    /// Takes the record that would follow the last in the stream from `peer`, if that stream is empty. `read` gets its
    /// address there, and returns that of the next one. If it fails, the record is left to its sender.
    pub fn take_overflow<T>(
        &mut self,
        peer: Process,
        read: impl FnOnce(Address) -> Option<(Address, T)>,
    ) -> Option<T> {
        self.shm.take_overflow(self.host.local_rank_of(peer)?, read)
    }
}
