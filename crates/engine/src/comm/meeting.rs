//! Joining two groups into an intercommunicator when they hold processes of several jobs.
//!
//! The groups' leaders have a [`Bridge`], over which every member hears from every other, three times:
//!
//! ```text
//!   1. cards     who each is, where, and which links it has from earlier meetings
//!   2. offers    the numbers that each has given to its new peers; on each host, one offers a connection's memory
//!   3. results   that each has made its links, and a new context
//! ```
//!
//! A member may report an error in any round, and then all fail with it.

use std::cell::Cell;
use std::collections::hash_map::Entry;
use std::fs::File;
use std::os::fd::AsFd;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::card::Card;
use super::{Comm, context, wire};
use crate::boot::FileAddress;
use crate::coll::{Kind, Uses};
use crate::group::{Group, Process};
use crate::p2p::Context;
use crate::progress::Engine;
use crate::sys::{mapping, process, random, streams};
use crate::transport::{Connection, ForeignHost, ForeignProcess, LinkState, Near};
use crate::{Class, Result, ensure, error};

/// The way between the leaders of two groups.
pub trait Bridge {
    /// Sends our words, and returns the other leader's.
    fn exchange(&mut self, ours: &[u64]) -> Result<Vec<u64>>;
}

/// What the local leader brings: a bridge, or the reason why it has none. The other members pass `None`.
pub type Leading<'a> = Option<Result<&'a mut dyn Bridge>>;

struct Rounds<'a, 'b> {
    comm: &'a Comm,
    leader: usize,
    leading: Leading<'b>,
}

impl Rounds<'_, '_> {
    /// The words of the local group's members, and of the remote group's.
    fn exchange(&mut self, own: Result<Vec<u64>>) -> Result<[Vec<Vec<u64>>; 2]> {
        let (engine, coll) = (self.comm.engine(), self.comm.coll_op(Kind::Setup));
        let ours = engine.block_on(coll.allgather_lists(&wire::from_outcome(own)));
        let ours = wire::join_lists(ours.iter().map(Vec::as_slice));
        let theirs =
            self.leading.as_mut().map(|bridge| bridge.as_mut().map_err(|it| it.clone())?.exchange(&ours));
        let theirs =
            engine.block_on(coll.bcast_list(theirs.map(wire::from_outcome).unwrap_or_default(), self.leader));
        let read = |words| -> Result<Vec<_>> {
            wire::split_lists(words)?.into_iter().map(|words| Ok(wire::to_outcome(words)?.to_vec())).collect()
        };
        // A fault of either group wins over a request to begin again.
        match (read(&ours), wire::to_outcome(&theirs).and_then(read)) {
            (Err(ours), Err(theirs)) if ours.class() == Class::Pending => Err(theirs),
            (ours, theirs) => Ok([ours?, theirs?]),
        }
    }
}

/// A member to which this process has no link yet.
struct NewPeer {
    position: usize,
    process: Process,
    local_rank: Option<usize>,
    is_linked: bool,
}

/// One process's part in one attempt. If dropped before it is complete, it takes back the links that it has made.
struct Meeting {
    engine: &'static Engine,
    /// Both groups, in an order on which all agree.
    cards: Vec<Card>,
    own_position: usize,
    members: Vec<Process>,
    new_peers: Vec<NewPeer>,
    uses: Uses,
    memory: Option<File>,
    /// What a new peer on another host must show.
    secret: u64,
}

impl Meeting {
    fn own(&self) -> &Card {
        &self.cards[self.own_position]
    }

    /// The positions of the members on this host.
    fn neighbours(&self) -> Vec<usize> {
        (0..self.cards.len()).filter(|&position| self.cards[position].host == self.own().host).collect()
    }

    fn number(&mut self, position: usize) -> Result<Process> {
        let (foreign, card, own) =
            (&self.engine.host.foreign, &self.cards[position], &self.cards[self.own_position]);
        if card.name.job == own.name.job {
            return Ok(Process(card.name.rank));
        }
        if let Some(process) = foreign.number_of(card.name) {
            let both_have = |peer: &ForeignProcess| {
                [own, card].iter().all(|it| it.meetings.binary_search(&peer.meeting).is_ok())
            };
            match foreign.get(process).filter(|peer| peer.meetings.get() > 0) {
                Some(peer) if both_have(&peer) => {
                    self.uses.add(peer);
                    return Ok(process);
                }
                // The peer has let go of the link, and this process was about to.
                Some(peer) if peer.told.get() == LinkState::Left => self.engine.p2p().unlink(&peer),
                _ => return Err(error!(Pending, "another thread is connecting the same processes")),
            }
        }
        let (process, local_rank) = foreign.reserve(card.name, card.host == own.host)?;
        self.new_peers.push(NewPeer { position, process, local_rank, is_linked: false });
        Ok(process)
    }

    fn offer(&mut self) -> Result<Vec<u64>> {
        let names = FxHashSet::from_iter(self.cards.iter().map(|card| card.name));
        ensure!(names.len() == self.cards.len(), Comm, "the local and remote groups overlap");
        self.members = (0..self.cards.len()).map(|position| self.number(position)).collect::<Result<_>>()?;
        let _reserved = streams::reserve();
        if self.neighbours()[0] == self.own_position {
            let memory = mapping::anonymous_file();
            self.memory =
                Some(memory.map_err(|cause| error!(Other, "cannot create shared memory: {cause}"))?);
        }
        let memory =
            self.memory.as_ref().map(|file| FileAddress::of(file.as_fd())).unwrap_or_default().to_words();
        let numbers = wire::to_runs(self.new_peers.iter().map(|peer| (peer.position, peer.process.0.into())));
        let local_ranks =
            wire::to_runs(self.new_peers.iter().filter_map(|it| Some((it.position, it.local_rank? as u64))));
        let mut address = Vec::new();
        for far in self.new_peers.iter().filter(|peer| peer.local_rank.is_none()) {
            let mut p2p = self.engine.p2p();
            let network = p2p.transport().open_network()?;
            network.expect_peer(far.process, self.secret);
            address = network.address()?;
        }
        Ok(wire::join_lists([
            &memory[..],
            &numbers,
            &local_ranks,
            &wire::from_bytes(&address),
            &[self.secret],
        ]))
    }

    fn link(&mut self, offers: &[Vec<u64>]) -> Result {
        let _reserved = streams::reserve();
        let offer = |position: usize| {
            <[&[u64]; 5]>::try_from(wire::split_lists(&offers[position])?).map_err(|_| wire::garbled())
        };
        let unreachable = |file: FileAddress| {
            move |cause| {
                error!(
                    Other,
                    "cannot reach the shared memory of process {} at {}: {cause}",
                    file.pid,
                    file.path()
                )
            }
        };
        let (neighbours, own_position, host) = (self.neighbours(), self.own_position, self.engine.host);
        let mut connection = None;
        if self.new_peers.iter().any(|peer| peer.local_rank.is_some()) {
            let file =
                FileAddress::from_words(offer(neighbours[0])?[0].try_into().map_err(|_| wire::garbled())?);
            let mapped = file.open().and_then(|memory| Connection::map(&memory, neighbours.len()));
            connection = Some(Rc::new(mapped.map_err(unreachable(file))?));
            // The jobs' common ancestor is unknown. The kernel still admits only the same user.
            process::allow_copies_by(None);
        }
        let known = host
            .foreign
            .all()
            .into_iter()
            .filter_map(|it| Some((it.name.job, it.near.as_ref()?.host.clone())));
        let mut hosts = FxHashMap::from_iter(known);
        let among_neighbours = |position| neighbours.partition_point(|&other| other < position);
        for new in &mut self.new_peers {
            let (card, [_, numbers, local_ranks, address, secret]) =
                (&self.cards[new.position], offer(new.position)?);
            let own_number = Process(wire::in_runs(numbers, own_position)? as u32);
            let mut near = None;
            if let Some((local_rank, connection)) = new.local_rank.zip(connection.clone()) {
                let host = match hosts.entry(card.name.job) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(new) => {
                        let memory = card.memory.open().map_err(unreachable(card.memory))?;
                        new.insert(Rc::new(ForeignHost::attach(&memory, card.neighbours)?))
                    }
                };
                near = Some(Near {
                    host: host.clone(),
                    rank_at_home: card.local_rank,
                    local_rank,
                    own_local_rank: wire::in_runs(local_ranks, own_position)? as usize,
                    connection,
                    positions: (among_neighbours(new.position), among_neighbours(own_position)),
                    memory: Default::default(),
                });
            } else {
                let (address, &secret) = (wire::to_bytes(address), secret.first().ok_or_else(wire::garbled)?);
                self.engine.p2p().transport().open_network()?.add_peer(
                    new.process,
                    &address,
                    own_number,
                    secret,
                )?;
            }
            self.engine.p2p().transport().link(ForeignProcess {
                process: new.process,
                name: card.name,
                own_number,
                meeting: self.cards[0].nonce,
                is_later: card.name > self.cards[own_position].name,
                spans_hosts: card.spans_hosts,
                near,
                users: Cell::new(0),
                told: Cell::new(LinkState::Connected),
                meetings: Cell::new(0),
                heard: Cell::new((0, LinkState::Connected)),
            });
            new.is_linked = true;
            self.uses.add(host.foreign.get(new.process).expect("just linked"));
        }
        self.peers().for_each(|peer| self.engine.tell(&peer, LinkState::Connected));
        Ok(())
    }

    fn peers(&self) -> impl Iterator<Item = Rc<ForeignProcess>> {
        self.members.iter().filter_map(|&process| self.engine.host.foreign.get(process))
    }

    fn complete(&mut self) {
        self.peers().for_each(|peer| peer.meetings.update(|meetings| meetings.checked_add(1).unwrap_or(1)));
        self.new_peers.clear();
    }
}

impl Drop for Meeting {
    fn drop(&mut self) {
        let foreign = &self.engine.host.foreign;
        for new in &self.new_peers {
            match foreign.get(new.process).filter(|_| new.is_linked) {
                Some(peer) => self.engine.p2p().unlink(&peer),
                None => {
                    self.engine.p2p().network().inspect(|network| network.forget_peer(new.process));
                    foreign.unreserve(self.cards[new.position].name, new.local_rank);
                }
            }
        }
    }
}

impl Comm {
    /// Collective over this group and another, which may hold processes of any jobs.
    pub fn meet(&self, leader: usize, leading: Leading<'_>) -> Result<Self> {
        let (engine, mut rounds) = (self.engine(), Rounds { comm: self, leader, leading });
        engine.release_links();
        engine.host.foreign.open_meetings.update(|open| open + 1);
        let outcome = loop {
            match self.try_to_meet(&mut rounds) {
                Err(error) if error.class() == Class::Pending => {}
                outcome => break outcome,
            }
        };
        engine.host.foreign.open_meetings.update(|open| open - 1);
        outcome
    }

    fn try_to_meet(&self, rounds: &mut Rounds<'_, '_>) -> Result<Self> {
        let engine = self.engine();
        let [ours, theirs] = rounds.exchange(Card::own(engine.host).map(|card| card.to_words()))?;
        ensure!(!theirs.is_empty(), Other, "{}", wire::garbled());
        let (is_first, remote_size) = (ours < theirs, theirs.len());
        let in_order = |[ours, theirs]: [Vec<Vec<u64>>; 2]| {
            if is_first { [ours, theirs] } else { [theirs, ours] }.concat()
        };
        let cards =
            in_order([ours, theirs]).iter().map(|words| Card::from_words(words)).collect::<Result<_>>()?;
        let mut meeting = Meeting {
            engine,
            cards: Card::keep_hosts_apart(cards),
            own_position: self.rank() + if is_first { 0 } else { remote_size },
            members: Vec::new(),
            new_peers: Vec::new(),
            uses: Uses::default(),
            memory: None,
            secret: random::word(),
        };
        let offers = in_order(rounds.exchange(meeting.offer())?);
        let linked = meeting.link(&offers).map(|()| vec![context::allocate(&self.team).0]);
        let results = in_order(rounds.exchange(linked)?);
        let context = Context(*results[0].first().ok_or_else(wire::garbled)?);
        meeting.complete();
        let remote = &meeting.members[if is_first { self.size() } else { 0 }..][..remote_size];
        Ok(self.derive(self.team.group.clone(), Some(Rc::new(Group::of(remote.to_vec()))), context))
    }
}
