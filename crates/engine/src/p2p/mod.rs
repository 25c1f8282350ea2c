//! Point-to-point messages: matching, and the eager and rendezvous protocols of [`wire`].
//!
//! Nothing here waits or runs user code. Calls start transfers, and [`P2p::poll`] moves them on.
#![forbid(unsafe_code)]

mod backlog;
mod chunks;
mod deferred;
mod direct;
mod envelope;
mod inbound;
mod links;
mod loopback;
mod matching;
mod method;
mod offers;
mod overflow;
mod receive;
mod rendezvous;
mod send;
mod short;
mod unexpected;
mod wire;

use std::collections::{BTreeMap, VecDeque};
use std::task::Waker;

use backlog::Backlogs;
pub use deferred::DeferredCopy;
use direct::DirectCopy;
pub use envelope::{Context, Envelope, Status};
use inbound::InboundVolume;
use matching::Queue;
use method::MethodChoice;
use receive::Assembly;
use rustc_hash::FxHashMap;
pub use send::Mode;
pub use unexpected::Message;
use unexpected::Unexpected;
use wire::Rts;

use crate::Result;
use crate::datatype::Buffer;
use crate::group::Process;
use crate::sys::settings;
use crate::sys::slab::Slab;
use crate::sys::sync::Hint;
use crate::transport::{Claim, Host, Network, Transport};

/// Names a send or receive until it is collected or detached.
#[derive(Debug, PartialEq, Eq)]
pub struct RequestId(u32);

struct Transfer {
    buffer: Buffer,
    /// A send's label, or a receive's pattern.
    envelope: Envelope,
    /// The destination or, once matched, the sender.
    peer: Process,
    stage: Stage,
    status: Status,
    /// How many of `status.bytes` have been copied.
    moved: usize,
    on_completion: OnCompletion,
}

#[derive(Clone, Copy)]
enum Stage {
    /// A send in its peer's backlog, of which nothing has left.
    Queued {
        place: u32,
    },
    /// An eager send that its receiver may copy straight from the shared heap.
    Offered,
    RtsSent {
        has_written: bool,
    },
    Sending,
    Posted,
    Receiving {
        is_timed: bool,
    },
    Done,
}

/// What happens when a transfer is done.
enum OnCompletion {
    /// The id's holder will ask.
    Keep,
    Wake(Waker),
    Free,
}

/// An unfinished transfer, as a hang report shows it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Pending {
    pub envelope: Envelope,
    /// `None` for a receive.
    pub destination: Option<Process>,
}

/// Totals since start-up.
#[derive(Clone, Copy, Default)]
pub struct Counters {
    pub unexpected_messages: u64,
    pub rendezvous_sends: u64,
    pub direct_reads: u64,
    pub finished_transfers: u64,
}

pub struct P2p {
    transport: Transport,
    host: &'static Host,
    transfers: Slab<Transfer>,
    posted: Queue<u32>,
    unexpected: Unexpected,
    /// Eager messages of which more records are to come, by sender.
    assemblies: FxHashMap<Process, Assembly>,
    backlogs: Backlogs,
    /// The peers whose backlogs are not empty.
    blocked: Vec<Process>,
    blocked_since_preparing: bool,
    /// Matched rendezvous messages that we may still read ourselves, by receive.
    readable: BTreeMap<u32, (Rts, Claim)>,
    /// Empty between calls.
    copies: Vec<DirectCopy>,
    deferred: VecDeque<DeferredCopy>,
    defers_copies: bool,
    /// By sender.
    methods: FxHashMap<Process, MethodChoice>,
    /// The sends whose RTS has left, and that are not done.
    long_sends: usize,
    takes_offers: bool,
    /// The transfer that [`Self::has_transfer`] found last.
    last_found: u32,
    inbound: InboundVolume,
    /// Set only during a drain. A fence after each of its records would cost a fifth.
    has_unfenced_copies: bool,
    eager_limit: usize,
    /// Shorter sends may leave with no request. A tap closes it, and so costs nothing while there is none.
    quick_below: usize,
    pub counters: Counters,
}

impl P2p {
    pub fn new(transport: Transport, host: &'static Host, processes: usize) -> Result<Self> {
        let eager_limit = settings::EAGER_LIMIT.get()?.min(wire::LONGEST_EAGER as u64) as usize;
        Ok(Self {
            transport,
            host,
            transfers: Slab::default(),
            posted: Queue::default(),
            unexpected: Unexpected::new(settings::UNEXPECTED_LIMIT.get()?),
            assemblies: FxHashMap::default(),
            backlogs: Backlogs::new(processes),
            blocked: Vec::new(),
            blocked_since_preparing: false,
            readable: BTreeMap::new(),
            copies: Vec::new(),
            deferred: VecDeque::new(),
            defers_copies: false,
            methods: FxHashMap::default(),
            long_sends: 0,
            takes_offers: true,
            last_found: 0,
            inbound: InboundVolume::default(),
            has_unfenced_copies: false,
            eager_limit,
            quick_below: eager_limit + 1,
            counters: Counters::default(),
        })
    }

    /// Has every later send told to the tap.
    pub fn tap_sends(&mut self) {
        self.quick_below = 0;
    }

    /// Does a bounded amount of receiving and sending, and says whether there was any.
    #[inline]
    pub fn poll(&mut self) -> bool {
        let mut worked = false;
        for position in 0..self.transport.begin_poll() {
            let peer = self.transport.polled_peer(position);
            if self.transport.has_record(peer) {
                self.drain(peer);
                worked = true;
            }
        }
        if worked && !self.copies.is_empty() {
            self.copy_directly();
        }
        if !self.blocked.is_empty() {
            worked |= self.flush_backlogs();
        }
        worked
    }

    #[inline(always)]
    pub fn has_long_transfers(&self) -> bool {
        self.long_sends > 0 || self.inbound.is_awaited() || !self.blocked.is_empty()
    }

    /// See [`Transport::prepare_to_sleep`].
    pub fn prepare_to_sleep(&mut self) {
        self.transport.prepare_to_sleep(&self.blocked);
        self.blocked_since_preparing = false;
    }

    /// See [`Transport::prepare_certain_look`].
    pub fn prepare_certain_look(&mut self) {
        self.transport.prepare_certain_look();
    }

    /// False if a stream has filled whose peer was not asked to ring when it has room, or if
    /// [`Self::read_from_absent_sender`] may have work.
    pub fn is_ready_to_sleep(&self) -> bool {
        let has_offers =
            |&peer: &Process| self.backlogs[peer].as_ref().is_some_and(|it| !it.offers.is_empty());
        !self.blocked_since_preparing
            && self.readable.is_empty()
            && !self.blocked.iter().any(has_offers)
            && self.transport.overflowing_peers().is_empty()
    }

    /// See [`Transport::hints`].
    pub fn hints(&self) -> impl Iterator<Item = Option<Hint<'static>>> {
        self.transport.hints()
    }

    pub fn network(&self) -> Option<&Network> {
        self.transport.network()
    }

    /// `None` for a peer on this host.
    pub fn network_to(&self, peer: Process) -> Option<&Network> {
        self.transport.network_to(peer)
    }

    pub fn is_posted(&self, id: &RequestId) -> bool {
        matches!(self.transfers[id.0].stage, Stage::Posted)
    }

    /// Whether anything still waits for room in a stream.
    #[inline(always)]
    pub fn has_backlog(&self) -> bool {
        !self.blocked.is_empty()
    }

    #[inline(always)]
    pub fn status(&self, id: &RequestId) -> Option<Status> {
        let transfer = &self.transfers[id.0];
        matches!(transfer.stage, Stage::Done).then_some(transfer.status)
    }

    #[inline(always)]
    pub fn is_done(&self, id: &RequestId) -> bool {
        matches!(self.transfers[id.0].stage, Stage::Done)
    }

    /// Forgets a transfer that is done, and returns its status.
    #[inline(always)]
    pub fn collect(&mut self, id: RequestId) -> Status {
        debug_assert!(self.is_done(&id));
        let status = self.transfers[id.0].status;
        self.transfers.remove(id.0);
        status
    }

    /// Gives up the id. An unfinished transfer goes on by itself.
    #[inline(always)]
    pub fn release(&mut self, id: RequestId) {
        match &mut self.transfers[id.0] {
            Transfer { stage: Stage::Done, .. } => self.transfers.remove(id.0),
            transfer => transfer.on_completion = OnCompletion::Free,
        }
    }

    pub fn wake_when_done(&mut self, id: &RequestId, waker: &Waker) {
        self.transfers[id.0].on_completion = OnCompletion::Wake(waker.clone());
    }

    /// As [`Self::wake_when_done`], unless that would displace another waker. Says whether `waker` will be woken.
    pub fn subscribe(&mut self, id: &RequestId, waker: &Waker) -> bool {
        if let OnCompletion::Wake(earlier) = &self.transfers[id.0].on_completion {
            return earlier.will_wake(waker);
        }
        self.wake_when_done(id, waker);
        true
    }

    /// Cancels a transfer that has not been matched. Any other completes as usual.
    pub fn cancel(&mut self, id: &RequestId) {
        let (id, peer) = (id.0, self.transfers[id.0].peer);
        if matches!(self.transfers[id].stage, Stage::Offered) {
            self.withdraw_offers(peer);
        }
        if matches!(self.transfers[id].stage, Stage::Queued { .. }) {
            self.unqueue(peer, id);
        }
        match self.transfers[id].stage {
            Stage::Posted => {
                let position = self.posted.find_named(id.into(), |&posted| Some(posted.into()));
                self.posted.remove(position.expect("a posted receive"));
                self.finish_cancelled(id);
            }
            Stage::RtsSent { .. } => self.send_control(peer, wire::Packet::Cancel { send: id }),
            _ => {}
        }
    }

    fn finish_cancelled(&mut self, id: u32) {
        self.transfers[id].status = Status::CANCELLED;
        self.finish(id);
    }

    #[inline(always)]
    fn finish(&mut self, id: u32) {
        self.counters.finished_transfers += 1;
        let transfer = &mut self.transfers[id];
        transfer.stage = Stage::Done;
        match &transfer.on_completion {
            OnCompletion::Keep => {}
            OnCompletion::Wake(waker) => waker.wake_by_ref(),
            OnCompletion::Free => self.forget(id),
        }
    }

    #[cold]
    fn forget(&mut self, id: u32) {
        self.transfers.remove(id);
    }

    /// Whether data that a peer is known to want is still on its way, in either direction.
    pub fn is_moving_data(&mut self) -> bool {
        self.has_backlog() || self.has_transfer(|stage| matches!(stage, Stage::Receiving { .. }))
    }

    /// As [`Self::is_moving_data`], but a send that no receive has matched counts too.
    pub fn has_active_transfers(&mut self) -> bool {
        self.has_backlog() || self.has_transfer(|stage| !matches!(stage, Stage::Posted | Stage::Done))
    }

    pub fn has_unfinished(&mut self) -> bool {
        self.has_transfer(|stage| !matches!(stage, Stage::Done))
    }

    /// Goes on from its last find, so that a wait for many transfers passes each only a few times.
    fn has_transfer(&mut self, wanted: impl Fn(Stage) -> bool) -> bool {
        let found = self.transfers.find_from(self.last_found, |transfer| wanted(transfer.stage));
        self.last_found = found.unwrap_or(0);
        found.is_some()
    }

    pub fn pending(&self) -> impl Iterator<Item = Pending> {
        self.transfers.values().filter_map(Transfer::pending)
    }

    pub fn pending_of(&self, id: &RequestId) -> Option<Pending> {
        self.transfers[id.0].pending()
    }

    /// The messages that no receive has matched, oldest first.
    pub fn unmatched(&self) -> impl Iterator<Item = &Envelope> {
        self.unexpected.envelopes()
    }

    /// Frees tables that are empty, so that leak checkers see nothing of them.
    pub fn shrink(&mut self) {
        self.assemblies.shrink_to_fit();
        self.methods.retain(|_, choice| choice.is_in_use());
        self.methods.shrink_to_fit();
        self.readable = std::mem::take(&mut self.readable).into_iter().collect();
        if self.transfers.is_empty() {
            self.transfers = Slab::default();
        }
    }
}

impl Transfer {
    fn pending(&self) -> Option<Pending> {
        let destination = match self.stage {
            Stage::Done => return None,
            Stage::Posted | Stage::Receiving { .. } => None,
            Stage::Queued { .. } | Stage::Offered | Stage::RtsSent { .. } | Stage::Sending => Some(self.peer),
        };
        Some(Pending { envelope: self.envelope, destination })
    }

    #[inline(always)]
    fn new(buffer: Buffer, envelope: Envelope, peer: Process, stage: Stage) -> Self {
        Self {
            buffer,
            envelope,
            peer,
            stage,
            status: Status::EMPTY,
            moved: 0,
            on_completion: OnCompletion::Keep,
        }
    }
}
