//! One collective operation at one rank: its message space, and the first fault that it has met.
#![forbid(unsafe_code)]

use std::cell::Cell;
use std::rc::Rc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::Kind;
use super::hosts::Flow;
use super::shm::LazySegment;
use super::team::{Channel, Layout, Team};
use crate::datatype::{Buffer, Scratch};
use crate::group::{Group, Process};
use crate::p2p::{Envelope, Mode, Pending, Status};
use crate::progress::Request;
use crate::sys::tap;
use crate::{Error, Result, error};

const KIND_BITS: u32 = 4;
const KIND_MASK: u32 = (1 << KIND_BITS) - 1;
// No kind is all ones, so no tag is the wildcard.
const _: () = assert!(Kind::ALL.len() <= KIND_MASK as usize);

/// Marks the messages of nonblocking collectives.
const NONBLOCKING: u32 = 1 << KIND_BITS;
const SEQUENCE_SHIFT: u32 = KIND_BITS + 1;

/// Mark the messages within a host, and between the leaders of hosts. Each level numbers its ranks apart from the
/// other and from the whole team, so that a source alone does not tell the senders apart.
const LOWER_LEVEL: u32 = 1 << 30;
pub(super) const UPPER_LEVEL: u32 = 1 << 31;

static NETWORK_MESSAGES: AtomicUsize = AtomicUsize::new(0);

/// How many messages this process's collectives have sent to other hosts or received from them.
pub fn network_messages() -> u64 {
    NETWORK_MESSAGES.load(Relaxed) as u64
}

/// How an operation is driven.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CollForm {
    Blocking,
    /// Counted apart from the others. The standard orders all collectives as one sequence, but other MPIs let
    /// ranks start a nonblocking one on either side of a blocking one, and mpi4py counts on that.
    Nonblocking,
    Persistent,
    /// The library's own. It is counted with the blocking ones, but may be left to the progress loop.
    Internal,
}

/// How a peer's call does not fit this rank's.
#[derive(Clone, Copy)]
pub enum Fault {
    Truncated { peer: Process, len: u64, room: u64 },
    OtherSize { peer: Process, ours: u64, theirs: u64 },
    OtherKind { peer: Process },
}

pub struct CollOp {
    pub team: Rc<Team>,
    /// The group that ranks refer to, on an intercommunicator.
    remote: Option<Rc<Group>>,
    pub(super) form: CollForm,
    tag: u32,
    /// A persistent operation has a segment of its own, because ranks may start several in any order.
    pub(super) own_segment: Option<Rc<LazySegment>>,
    /// Stages of one nonblocking operation begin at no agreed time, so they cannot queue for a segment.
    is_stage: bool,
    /// The operation that this is a stage of makes all ranks wait for each other.
    pub(super) synchronises: bool,
    fault: Cell<Option<Fault>>,
}

impl CollOp {
    /// Every rank must open a team's operations in the same order.
    #[inline(always)]
    pub fn open(team: &Rc<Team>, remote: Option<&Rc<Group>>, kind: Kind, form: CollForm) -> Self {
        let (sequence, mark) = match form {
            CollForm::Nonblocking if !team.tuning.check => (&team.nonblocking_sequence, NONBLOCKING),
            _ => (&team.sequence, 0),
        };
        let sequence = sequence.replace(sequence.get().wrapping_add(1));
        let coll = Self {
            team: team.clone(),
            remote: remote.cloned(),
            form,
            tag: (sequence << SEQUENCE_SHIFT | mark | kind as u32) & !(LOWER_LEVEL | UPPER_LEVEL),
            own_segment: (form == CollForm::Persistent).then(Rc::default),
            is_stage: false,
            synchronises: false,
            fault: Cell::new(None),
        };
        // The program's own are told with their arguments.
        if form == CollForm::Internal {
            tap::with(|tap| coll.tell_arrival(tap));
        }
        coll
    }

    /// A step in making a communicator, window or file.
    pub fn for_setup(team: &Rc<Team>) -> Self {
        Self::open(team, None, Kind::Setup, CollForm::Internal)
    }

    /// A stage of this operation, within the local group.
    pub fn local(&self) -> Self {
        self.among(&self.team, 0)
    }

    /// This operation, for work that must not use a segment.
    pub(super) fn by_messages(&self) -> Self {
        let form = if self.form == CollForm::Blocking { CollForm::Internal } else { self.form };
        Self { form, ..self.local() }
    }

    /// A stage of this operation at one level, whose team has this one's context.
    pub(super) fn among(&self, team: &Rc<Team>, level: u32) -> Self {
        let (team, tag) = (team.clone(), self.tag | level);
        Self { team, remote: None, tag, own_segment: None, is_stage: true, fault: Cell::new(None), ..*self }
    }

    /// The stages of this operation among the ranks of a host. Those of a persistent one follow each other, so they can
    /// have a segment of their own. One that a nonblocking call begins with can queue for the host's.
    pub(super) fn within(&self, team: &Rc<Team>, flow: Flow) -> Self {
        let own_segment = self.own_segment.as_ref().map(|own| own.within_host());
        let is_stage = self.is_stage || own_segment.is_none() && flow == Flow::Down;
        Self { is_stage, own_segment, synchronises: flow == Flow::UpAndDown, ..self.among(team, LOWER_LEVEL) }
    }

    /// What another kind of operation would have been in this one's place.
    pub(crate) fn of_kind(&self, kind: Kind) -> Self {
        Self { remote: self.remote.clone(), tag: self.tag & !KIND_MASK | kind as u32, ..self.local() }
    }

    /// The kind of collective that a message belongs to, if any.
    pub fn kind_of(envelope: &Envelope) -> Option<Kind> {
        use Channel::{Collective, InterCollective, InterPersistent, Persistent};
        matches!(Channel::of(envelope.context), Collective | InterCollective | Persistent | InterPersistent)
            .then(|| Kind::ALL.into_iter().find(|&kind| kind as u32 == envelope.tag & KIND_MASK))?
    }

    /// Whether two messages come from different collectives at the same point in a communicator's calls.
    pub fn clash(one: &Envelope, other: &Envelope) -> bool {
        one.context == other.context && (1..1 << SEQUENCE_SHIFT).contains(&(one.tag ^ other.tag))
    }

    #[inline(always)]
    pub(super) fn kind_bits(&self) -> u8 {
        (self.tag & KIND_MASK) as u8
    }

    #[inline(always)]
    fn may_use_segment(&self) -> bool {
        self.form == CollForm::Blocking || self.form != CollForm::Internal && !self.is_stage
    }

    pub(super) fn is_nonblocking_on_segment(&self) -> bool {
        self.form == CollForm::Nonblocking && self.may_have_segment()
    }

    pub(super) fn may_have_segment(&self) -> bool {
        matches!(self.team.layout(), Layout::Shared) && self.may_use_segment()
    }

    #[inline(always)]
    pub fn is_inter(&self) -> bool {
        self.remote.is_some()
    }

    #[inline(always)]
    pub fn rank(&self) -> usize {
        self.team.rank
    }

    /// The size of the group that ranks refer to.
    #[inline(always)]
    pub fn size(&self) -> usize {
        self.remote.as_ref().map_or(self.team.size, |remote| remote.size())
    }

    #[inline]
    pub(super) fn process(&self, rank: usize) -> Process {
        self.remote.as_ref().unwrap_or(&self.team.group).process(rank)
    }

    #[inline(always)]
    pub(super) fn is_me(&self, rank: usize) -> bool {
        rank == self.rank() && !self.is_inter()
    }

    /// Every other rank, starting with the next, so that ranks do not all turn to the same peer at once.
    #[inline(always)]
    pub(super) fn others(&self) -> impl DoubleEndedIterator<Item = usize> + Clone + use<> {
        let (rank, size) = (self.rank().min(self.size()), self.size());
        (rank + usize::from(!self.is_inter())..size).chain(0..rank)
    }

    #[inline]
    fn envelope(&self, source: usize) -> Envelope {
        // Persistent operations keep their tags for ever, so they must not meet the others' wrapping around.
        let channel = match (self.form == CollForm::Persistent, self.is_inter()) {
            (false, false) => Channel::Collective,
            (false, true) => Channel::InterCollective,
            (true, false) => Channel::Persistent,
            (true, true) => Channel::InterPersistent,
        };
        Envelope { context: self.team.channel(channel), source: source as u32, tag: self.tag }
    }

    /// Tells a hang report of a wait for `rank` that involves no message.
    #[inline(always)]
    pub(super) fn note_awaited(&self, rank: usize) {
        self.team.engine.note_awaited(|| Some(Pending { envelope: self.envelope(rank), destination: None }));
    }

    #[inline(always)]
    fn count_message(&self, peer: usize) {
        let host = self.team.engine.host;
        if host.job.host_count() > 1 && host.local_rank_of(self.process(peer)).is_none() {
            NETWORK_MESSAGES.fetch_add(1, Relaxed);
        }
    }

    #[inline(never)]
    pub fn send(&self, data: &Buffer, to: usize) -> Request {
        self.count_message(to);
        self.team.engine.send(data, self.process(to), self.envelope(self.rank()), Mode::Standard)
    }

    #[inline(never)]
    pub fn start_receive(&self, into: &Buffer, from: usize) -> Request {
        self.count_message(from);
        self.team.engine.receive(into.clone(), self.envelope(from))
    }

    #[inline(never)]
    fn receive_now(&self, into: &Buffer, from: usize) -> Status {
        self.count_message(from);
        self.team.engine.receive_now(|| into.clone(), self.envelope(from), Some(self.process(from)))
    }

    pub async fn receive(&self, into: &Buffer, from: usize) {
        self.note_status(match self.form {
            CollForm::Blocking => self.receive_now(into, from),
            _ => self.start_receive(into, from).await,
        });
    }

    /// Receives a message whose length only its sender knows.
    pub(super) async fn receive_whole(&self, from: usize) -> Buffer {
        let (engine, envelope, mut found) = (self.team.engine, self.envelope(from), None);
        let has_arrived = || {
            found = engine.probe(&envelope);
            found.is_some()
        };
        engine.until(has_arrived).await;
        let whole = Scratch::new(found.map_or(0, |status| status.bytes as usize)).all();
        self.start_receive(&whole, from).await;
        whole
    }

    pub async fn exchange(&self, data: &Buffer, to: usize, into: &Buffer, from: usize) {
        let send = self.send(data, to);
        self.receive(into, from).await;
        send.await;
    }

    pub async fn finish(&self, requests: impl IntoIterator<Item = Request>) {
        for request in requests {
            self.note_status(request.await);
        }
    }

    /// Delivers this rank's block to itself.
    #[inline]
    pub(super) fn copy(&self, data: &Buffer, into: &Buffer) {
        self.deliver(self.rank(), data, into);
    }

    #[inline]
    pub(super) fn deliver(&self, sender: usize, data: &Buffer, into: &Buffer) {
        into.copy_from(data);
        self.note_lengths(sender, data.len() as u64, into.len() as u64);
    }

    #[inline]
    pub(super) fn note_status(&self, status: Status) {
        self.note_lengths(status.source as usize, status.bytes + status.excess, status.bytes);
    }

    #[inline(always)]
    pub(super) fn note_lengths(&self, sender: usize, len: u64, room: u64) {
        if len > room {
            self.note(Fault::Truncated { peer: self.process(sender), len, room });
        }
    }

    #[cold]
    pub(super) fn note(&self, fault: Fault) {
        self.fault.update(|first| first.or(Some(fault)));
    }

    /// Takes over the fault of one of its stages.
    pub(super) fn adopt_outcome(&self, stage: &Self) {
        stage.fault.take().into_iter().for_each(|fault| self.note(fault));
    }

    #[inline(always)]
    pub(super) fn has_fault(&self) -> bool {
        self.fault.get().is_some()
    }

    /// Reports the first fault, and forgets it.
    #[inline(always)]
    pub fn outcome(&self) -> Result {
        if self.has_fault() { Err(self.take_error()) } else { Ok(()) }
    }

    #[cold]
    fn take_error(&self) -> Error {
        let groups = || [Some(&self.team.group), self.remote.as_ref()].into_iter().flatten();
        let fault = self.fault.take().expect("the caller has seen it");
        let (Fault::Truncated { peer, .. } | Fault::OtherSize { peer, .. } | Fault::OtherKind { peer }) =
            fault;
        let rank = groups().find_map(|group| group.rank_of(peer)).expect("a member");
        match fault {
            Fault::Truncated { len, room, .. } => {
                error!(Truncate, "rank {rank} sent {len} bytes, but this rank's arguments allow {room}")
            }
            Fault::OtherSize { ours, theirs, .. } => {
                error!(Truncate, "this rank passed {ours} bytes, but rank {rank} passed {theirs}")
            }
            Fault::OtherKind { .. } => {
                error!(NotSame, "rank {rank} is in a different collective operation on this communicator")
            }
        }
    }
}
