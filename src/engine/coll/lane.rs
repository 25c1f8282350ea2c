//! The message space of one collective operation.
#![forbid(unsafe_code)]

use std::cell::Cell;
use std::rc::Rc;

use super::Kind;
use super::team::{Channel, Team};
use crate::datatype::Buffer;
use crate::group::Group;
use crate::p2p::{Envelope, Mode, Status};
use crate::progress::{Flight, words_buffer};
use crate::{Result, ensure};

const KIND_BITS: u32 = 4;
const KIND_MASK: u32 = (1 << KIND_BITS) - 1;
const _: () = assert!(Kind::ALL.len() <= KIND_MASK as usize);

/// Marks the messages of nonblocking collectives.
const NONBLOCKING: u32 = 1 << KIND_BITS;
const SEQUENCE_SHIFT: u32 = KIND_BITS + 1;

/// No kind is all ones, so no tag is the wildcard.
#[inline]
pub(super) fn tag(sequence: u32, kind: Kind) -> u32 {
    (sequence << SEQUENCE_SHIFT | kind as u32) & !UPPER_LEVEL
}

/// How an operation is driven. Operations of one manner never match those of another.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Manner {
    Blocking,
    /// Counted apart from the others. The standard orders all collectives as one sequence, but other MPIs let
    /// ranks start a nonblocking one on either side of a blocking one, and mpi4py counts on that.
    Nonblocking,
    Persistent,
}

/// Marks the messages between the leaders of hosts, whose ranks are numbered apart from their neighbours'.
const UPPER_LEVEL: u32 = 1 << 31;

pub struct Lane {
    pub team: Rc<Team>,
    /// The group that ranks refer to, on an intercommunicator.
    remote: Option<Rc<Group>>,
    persistent: bool,
    tag: u32,
    /// The first block that did not fit: its sender, its length and the room for it.
    overflow: Cell<Option<(usize, u64, u64)>>,
}

impl Lane {
    /// Every rank must open a team's lanes in the same order.
    #[inline]
    pub fn open(team: &Rc<Team>, remote: Option<&Rc<Group>>, kind: Kind, manner: Manner) -> Self {
        let (sequence, mark) = match manner {
            Manner::Nonblocking if !team.tuning.check => (&team.nonblocking_sequence, NONBLOCKING),
            _ => (&team.sequence, 0),
        };
        let tag = tag(sequence.replace(sequence.get().wrapping_add(1)), kind) | mark;
        let persistent = manner == Manner::Persistent;
        Self { team: team.clone(), remote: remote.cloned(), persistent, tag, overflow: Cell::new(None) }
    }

    /// The lane of a step in making a communicator, window or file.
    pub fn for_setup(team: &Rc<Team>) -> Self {
        Self::open(team, None, Kind::Setup, Manner::Blocking)
    }

    /// The same operation's lane within the local group.
    pub fn local(&self) -> Self {
        Self { team: self.team.clone(), remote: None, overflow: Cell::new(None), ..*self }
    }

    /// The lane that another kind of operation would have had in this one's place.
    pub(super) fn of_kind(&self, kind: Kind) -> Self {
        Self { remote: self.remote.clone(), tag: self.tag & !KIND_MASK | kind as u32, ..self.local() }
    }

    /// The kind of collective that a message belongs to, if any.
    pub fn kind_of(envelope: &Envelope) -> Option<Kind> {
        use Channel::{Collective, CollectiveAcross, Persistent, PersistentAcross};
        matches!(Channel::of(envelope.context), Collective | CollectiveAcross | Persistent | PersistentAcross)
            .then(|| Kind::ALL.into_iter().find(|&kind| kind as u32 == envelope.tag & KIND_MASK))?
    }

    /// Whether two messages come from different collectives at the same point in a communicator's calls.
    pub fn clash(one: &Envelope, other: &Envelope) -> bool {
        one.context == other.context && (1..1 << SEQUENCE_SHIFT).contains(&(one.tag ^ other.tag))
    }

    /// The same operation's lane at one level, whose team has this one's context.
    pub(super) fn among(&self, team: &Rc<Team>, upper: bool) -> Self {
        Self { team: team.clone(), tag: self.tag | if upper { UPPER_LEVEL } else { 0 }, ..self.local() }
    }

    #[inline]
    pub fn is_across(&self) -> bool {
        self.remote.is_some()
    }

    #[inline]
    pub fn rank(&self) -> usize {
        self.team.rank
    }

    /// The size of the group that ranks refer to.
    #[inline]
    pub fn size(&self) -> usize {
        self.peers().size()
    }

    #[inline]
    fn peers(&self) -> &Group {
        self.remote.as_ref().unwrap_or(&self.team.group)
    }

    #[inline]
    pub(super) fn is_me(&self, rank: usize) -> bool {
        rank == self.rank() && !self.is_across()
    }

    #[inline]
    fn envelope(&self, source: usize) -> Envelope {
        let channel = match (self.persistent, self.is_across()) {
            (false, false) => Channel::Collective,
            (false, true) => Channel::CollectiveAcross,
            (true, false) => Channel::Persistent,
            (true, true) => Channel::PersistentAcross,
        };
        Envelope { context: self.team.channel(channel), source: source as u32, tag: self.tag }
    }

    #[inline(never)]
    pub fn send(&self, data: &Buffer, to: usize) -> Flight {
        self.team.engine.send(data, self.peers().process(to), self.envelope(self.rank()), Mode::Standard)
    }

    #[inline(never)]
    pub fn start_receive(&self, into: &Buffer, from: usize) -> Flight {
        self.team.engine.receive(into.clone(), self.envelope(from))
    }

    pub async fn receive(&self, into: &Buffer, from: usize) {
        self.note(self.start_receive(into, from).await);
    }

    pub async fn exchange(&self, data: &Buffer, to: usize, into: &Buffer, from: usize) {
        let send = self.send(data, to);
        self.receive(into, from).await;
        send.await;
    }

    pub async fn finish(&self, flights: impl IntoIterator<Item = Flight>) {
        for flight in flights {
            self.note(flight.await);
        }
    }

    /// Delivers this rank's block to itself.
    pub(super) fn copy(&self, data: &Buffer, into: &Buffer) {
        into.copy_from(data);
        self.note_lengths(self.rank(), data.len() as u64, into.len() as u64);
    }

    fn note(&self, status: Status) {
        self.note_lengths(status.source as usize, status.bytes + status.excess, status.bytes);
    }

    fn note_lengths(&self, sender: usize, len: u64, room: u64) {
        if len > room {
            self.overflow.update(|first| first.or(Some((sender, len, room))));
        }
    }

    pub(super) fn adopt_outcome(&self, other: &Lane) {
        if let Some((sender, len, room)) = other.overflow.get() {
            let sender = self.team.group.rank_of(other.peers().process(sender)).unwrap_or(sender);
            self.note_lengths(sender, len, room);
        }
    }

    /// Reports a truncation, and forgets it.
    pub fn outcome(&self) -> Result {
        let (sender, len, room) = self.overflow.take().unwrap_or_default();
        ensure!(
            len <= room,
            Truncate,
            "rank {sender} sent {len} bytes, but this rank's arguments allow {room}"
        );
        Ok(())
    }

    /// Gives every rank the root's words.
    pub async fn bcast_words(&self, words: &mut [u64], root: usize) {
        self.bcast(&words_buffer(words), root).await;
    }

    /// Every rank's words, in rank order; on an intercommunicator, every remote rank's.
    pub async fn allgather_words<const N: usize>(&self, mut words: [u64; N]) -> Vec<[u64; N]> {
        let mut all = vec![[0; N]; self.size()];
        let blocks: Vec<_> = all.iter_mut().map(|theirs| words_buffer(theirs)).collect();
        self.allgather(Some(&words_buffer(&mut words)), &blocks).await;
        all
    }

    /// Sends each rank its list, and returns the lists that they sent.
    pub async fn alltoall_lists(&self, mut lists: Vec<Vec<u64>>) -> Vec<Vec<u64>> {
        let mut lengths: Vec<_> = lists.iter().map(|list| vec![list.len() as u64]).collect();
        let mut incoming = vec![vec![0]; self.size()];
        self.alltoall_words(&mut lengths, &mut incoming).await;
        incoming.iter_mut().for_each(|list| list.resize(list[0] as usize, 0));
        self.alltoall_words(&mut lists, &mut incoming).await;
        incoming
    }

    async fn alltoall_words(&self, send: &mut [Vec<u64>], receive: &mut [Vec<u64>]) {
        let blocks = |lists: &mut [Vec<u64>]| Vec::from_iter(lists.iter_mut().map(|list| words_buffer(list)));
        let send = blocks(send);
        self.alltoall(|to| &send[to], &blocks(receive)).await;
    }
}
