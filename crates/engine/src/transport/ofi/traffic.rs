//! This rank's streams with all remote ranks: who is connected, who has records waiting, and who is owed a label.
//!
//! [`Traffic`] has more methods in `liveness.rs`, `heads.rs`, `guests.rs` and `notes.rs`.

use rustc_hash::FxHashMap;

use super::card::Card;
use super::endpoint::{Endpoint, Route};
use super::guests::Guests;
use super::heads::Heads;
use super::liveness::Liveness;
use super::notes::Post;
use super::operations::{Event, Operations, Payload};
use super::stream::{Arrival, Contents, Credentials, Label, PARTING, Stream};
use crate::boot::{self, Job};
use crate::group::Process;
use crate::sys::Span;
use crate::transport::{Chunk, Header, RemoteAccess};
use crate::{Result, ensure, error};

/// Under this key a rank publishes the secret that it expects of the job's other ranks, and its [`Card`].
const CARD: &str = "fabric";

/// How to send to a peer.
pub(super) struct Link {
    pub route: Route,
    /// What the peer knows this process by.
    pub credentials: Credentials,
    /// Its host and its interface, with a zero byte between, for messages.
    pub place: Box<str>,
}

#[derive(Default)]
pub(super) struct Peer {
    pub stream: Stream,
    /// For a rank of this job, it is looked up at the first send.
    pub link: Option<Link>,
    /// The chunks, heads and accesses that the provider is working on.
    pub transfers: u32,
    /// Flags that this peer is told beside the rank's own.
    pub state: u32,
    /// Whether it is watched even while nothing is expected of it.
    pub is_sentinel: bool,
    /// A guest whose loss is no failure of this job.
    pub is_dispensable: bool,
    pub is_watched: bool,
    is_ready: bool,
    is_owed: bool,
}

// The manual states what an idle peer costs.
const _: () = assert!(size_of::<Peer>() <= 192);

pub struct Traffic {
    pub(super) job: &'static Job,
    pub operations: Operations,
    pub(super) peers: FxHashMap<Process, Box<Peer>>,
    /// What peers have published, where it was fetched ahead of any need.
    looked_up: FxHashMap<Process, Vec<u8>>,
    /// What the job's other ranks must put on their labels.
    secret: u64,
    /// The peers that may have records waiting, and those that may be owed a label.
    pub(super) ready: Vec<Process>,
    pub(super) owed: Vec<Process>,
    /// The flags that this rank's labels carry.
    pub(super) state: u32,
    /// Whether a record was refused for a reason whose end no completion announces.
    pub(super) stalled: bool,
    pub(super) liveness: Liveness,
    pub(super) heads: Heads,
    pub(super) guests: Guests,
    pub(super) post: Post,
    events: Vec<Event>,
}

// SAFETY: libfabric's objects may be used by any one thread at a time, and of the job only its fixed
// tables and its process manager are used, which has a lock.
unsafe impl Send for Traffic {}

impl Traffic {
    pub fn new(job: &'static Job, endpoint: Endpoint) -> Result<Self> {
        Ok(Self {
            job,
            operations: Operations::new(endpoint)?,
            peers: FxHashMap::default(),
            looked_up: FxHashMap::default(),
            secret: crate::sys::random::word(),
            ready: Vec::new(),
            owed: Vec::new(),
            state: 0,
            stalled: false,
            liveness: Liveness::new()?,
            heads: Heads::default(),
            guests: Guests::default(),
            post: Post::default(),
            events: Vec::new(),
        })
    }

    pub fn endpoint(&mut self) -> &mut Endpoint {
        &mut self.operations.endpoint
    }

    pub fn card(&self) -> Result<Vec<u8>> {
        let endpoint = &self.operations.endpoint;
        let (provider, interface) = (endpoint.provider.clone(), endpoint.interface.clone());
        let (format, name) = (endpoint.address_format, endpoint.name()?);
        Ok(Card { provider, host: boot::this_host(), interface, format, name }.encode())
    }

    /// Collective over the job.
    pub fn meet_job(&mut self) -> Result {
        self.job.put(CARD, &[&self.secret.to_le_bytes(), &self.card()?[..]].concat())?;
        self.job.fence()?;
        self.watch_sentinels()
    }

    pub(super) fn peer(&mut self, process: Process) -> &mut Peer {
        self.peers.entry(process).or_default()
    }

    /// Checks that the owner of a card can be reached, and enters it in the provider's table.
    pub(super) fn link_to(&mut self, card: &[u8], credentials: Credentials) -> Result<Link> {
        let (card, endpoint) = (Card::decode(card)?, self.endpoint());
        ensure!(
            card.provider == endpoint.provider,
            Other,
            "host {} uses libfabric's {} provider, but this one uses {}; choose one with FI_PROVIDER",
            card.host,
            card.provider,
            endpoint.provider
        );
        ensure!(
            card.format == endpoint.address_format,
            Other,
            "host {} uses {}, whose kind of address differs from that of {} here",
            card.host,
            card.interface,
            endpoint.interface
        );
        let place = format!("{}\0{}", card.host, card.interface).into();
        Ok(Link { route: endpoint.route_to(&card.name)?, credentials, place })
    }

    pub(super) fn link(&mut self, process: Process) -> Result<(Route, Credentials)> {
        if let Some(link) = &self.peer(process).link {
            return Ok((link.route, link.credentials));
        }
        ensure!(process.index() < self.job.size(), Other, "it is not connected");
        let published = self.looked_up.remove(&process).map_or_else(|| self.job.get(process, CARD), Ok)?;
        let (secret, card) =
            published.split_first_chunk().ok_or_else(|| error!(Other, "it has no address"))?;
        let credentials = Credentials { number: self.job.rank.0, secret: u64::from_le_bytes(*secret) };
        let link = self.link_to(card, credentials)?;
        Ok((self.peer(process).link.insert(link).route, credentials))
    }

    /// See [`crate::transport::Transport::send`].
    pub fn send(
        &mut self,
        to: Process,
        header: Header,
        len: usize,
        fill: impl FnOnce(Span<'_>),
    ) -> Option<usize> {
        let len = len.min(self.operations.longest_payload);
        self.send_record(to, Contents::Record(header, 0), len, fill).then_some(len)
    }

    pub(super) fn send_record(
        &mut self,
        to: Process,
        record: Contents,
        len: usize,
        fill: impl FnOnce(Span<'_>),
    ) -> bool {
        self.set_state(PARTING, false);
        if !self.peer(to).stream.has_room() {
            return false;
        }
        let sent = self.send_datagram(to, record, len, fill);
        if !sent {
            self.stalled = true;
            self.peer(to).stream.note_refused();
        }
        self.review(to);
        sent
    }

    /// Returns false if it has to be tried again.
    pub(super) fn send_datagram(
        &mut self,
        to: Process,
        contents: Contents,
        len: usize,
        fill: impl FnOnce(Span<'_>),
    ) -> bool {
        let sent = self.link(to).and_then(|(route, credentials)| {
            let peer = self.peers.get_mut(&to).expect("it has a link");
            let label = peer.stream.label(credentials, self.state | peer.state, contents);
            let sent = self.operations.send_datagram((Some(to), route), label, len, fill)?;
            if sent {
                peer.stream.note_sent(&label, len);
            }
            Ok(sent)
        });
        sent.unwrap_or_else(|cause| {
            match contents {
                Contents::Record(..) => self.end_job(to, cause.cause()),
                Contents::Nothing | Contents::Note => self.lose(to, cause.cause()),
            }
            true
        })
    }

    /// Runs `start`, and counts the transfer if it says that it has started one.
    pub(super) fn transfer(
        &mut self,
        peer: Process,
        start: impl FnOnce(&mut Operations, Route) -> Result<bool>,
    ) -> bool {
        let started = self.link(peer).and_then(|(route, _)| start(&mut self.operations, route));
        let started = started.unwrap_or_else(|cause| self.end_job(peer, cause.cause()));
        self.peer(peer).transfers += u32::from(started);
        self.review(peer);
        started
    }

    pub fn send_chunk(&mut self, to: Process, chunk: Chunk) {
        self.transfer(to, |operations, route| operations.send_chunk(to, route, chunk).map(|()| true));
    }

    pub fn receive_chunk(&mut self, from: Process, chunk: Chunk) -> bool {
        self.transfer(from, |operations, _| Ok(operations.receive_chunk(from, chunk)))
    }

    pub fn access(&mut self, target: Process, access: RemoteAccess) -> bool {
        // The target sees nothing of an access, and would exit without waiting for this rank's parting.
        self.peer(target).stream.introduce();
        self.transfer(target, |operations, route| operations.access(target, route, access))
    }

    pub fn peek(&self, from: Process) -> Option<&Arrival> {
        self.peers.get(&from)?.stream.peek()
    }

    pub fn consume(&mut self, from: Process) {
        let payload = self.peer(from).stream.consume();
        self.operations.recycle(payload);
        self.review(from);
    }

    /// Replaces `list` with the peers that have records waiting.
    pub fn list_ready(&mut self, list: &mut Vec<Process>) {
        self.ready.retain(|process| {
            let peer = self.peers.get_mut(process).expect("a known peer");
            peer.is_ready = peer.stream.peek().is_some();
            peer.is_ready
        });
        list.clone_from(&self.ready);
    }

    /// Puts a peer on the lists where it now belongs.
    pub(super) fn review(&mut self, process: Process) {
        let peer = self.peers.entry(process).or_default();
        // A guest's records wait until it can be answered.
        if peer.link.is_none() && process.index() >= self.job.size() {
            return;
        }
        if peer.stream.peek().is_some() && !std::mem::replace(&mut peer.is_ready, true) {
            self.ready.push(process);
        }
        if peer.stream.is_owed_a_label(self.state | peer.state) && !std::mem::replace(&mut peer.is_owed, true)
        {
            self.owed.push(process);
        }
        self.liveness.watch(process, peer);
    }

    /// Sends and receives what it can, and says whether anything happened that a waiter may care about.
    pub fn advance(&mut self) -> bool {
        self.keep_unwanted_heads();
        let mut events = std::mem::take(&mut self.events);
        if let Err(cause) = self.operations.advance(&mut events) {
            self.abort(&format!("has lost the network: {cause}"), None);
        }
        let news = events.drain(..).fold(false, |news, event| self.act_on(event) | news);
        self.events = events;
        self.send_notes();
        self.send_owed_labels() | news
    }

    /// Says whether one of them may have ended a parting.
    pub(super) fn send_owed_labels(&mut self) -> bool {
        let mut news = false;
        for position in (0..self.owed.len()).rev() {
            let process = self.owed[position];
            let state = self.state | self.peer(process).state;
            if !self.peer(process).stream.is_owed_a_label(state)
                || self.send_datagram(process, Contents::Nothing, 0, |_| {})
            {
                self.peer(process).is_owed = false;
                self.owed.swap_remove(position);
                news |= state & PARTING != 0;
            }
        }
        news
    }

    /// Says whether it is news.
    fn act_on(&mut self, event: Event) -> bool {
        match event {
            Event::Datagram(label, payload) => return self.take_datagram(label, payload),
            Event::Sent => return self.stalled,
            Event::Done(process, report) => self.end_transfer(process, |traffic| {
                report.into_iter().for_each(|report| traffic.peer(process).stream.report(report));
            }),
            Event::HeadSent(process) => {
                self.end_transfer(process, |traffic| traffic.peer(process).stream.end_sending_head());
            }
            Event::HeadReceived(process, tag, bytes) => {
                self.end_transfer(process, |traffic| traffic.head_received(process, tag, bytes));
            }
            Event::Failed(process, cause) if self.peers.contains_key(&process) => self.lose(process, &cause),
            Event::Failed(..) => return false,
            Event::Lost(cause) => self.note_loss(cause),
        }
        true
    }

    fn end_transfer(&mut self, process: Process, conclude: impl FnOnce(&mut Self)) {
        // A guest may have been forgotten meanwhile.
        let Some(peer) = self.peers.get_mut(&process).filter(|peer| peer.transfers > 0) else { return };
        (peer.transfers, peer.stream.unheard_for) = (peer.transfers - 1, 0);
        conclude(self);
        self.review(process);
    }

    /// Nothing is read of a datagram but its credentials, unless those are right.
    fn take_datagram(&mut self, label: Label, payload: Payload) -> bool {
        let Credentials { number, secret } = label.credentials();
        let sender = Process(number);
        let expected =
            if sender.index() < self.job.size() { Some(self.secret) } else { self.guests.secret_of(sender) };
        if expected != Some(secret) {
            let is_knock = self.take_knock(label.credentials(), &payload);
            self.operations.recycle(payload);
            return is_knock;
        }
        let heard = self.peer(sender).stream.receive(label, payload);
        heard.head.into_iter().for_each(|len| self.expect_head(sender, len));
        for note in heard.notes {
            self.post.deliver(note.to_vec());
            self.operations.recycle(note);
        }
        self.review(sender);
        heard.is_news
    }

    /// Whether something must be tried again soon, though no completion may come.
    pub fn is_retrying(&self) -> bool {
        self.stalled
            || !self.owed.is_empty()
            || self.operations.has_deferred()
            || self.heads.any_announced()
            || self.post.has_unsent()
    }

    /// Whether the layer above has a record to try again. It is told once.
    pub fn take_stall(&mut self) -> bool {
        std::mem::take(&mut self.stalled)
    }

    pub fn is_throttled(&self, process: Process) -> bool {
        self.peers.get(&process).is_some_and(|peer| peer.stream.is_throttled())
    }

    pub fn set_state(&mut self, flag: u32, on: bool) {
        if (self.state & flag != 0) != on {
            self.state ^= flag;
            Vec::from_iter(self.peers.keys().copied()).into_iter().for_each(|process| self.review(process));
        }
    }

    pub fn look_up_everyone(&mut self) -> Result {
        let (job, here) = (self.job, self.job.host_of(self.job.rank));
        for process in (0..job.size() as u32).map(Process).filter(|&process| job.host_of(process) != here) {
            let is_linked = self.peers.get(&process).is_some_and(|peer| peer.link.is_some());
            if !is_linked && !self.looked_up.contains_key(&process) {
                self.looked_up.insert(process, job.get(process, CARD)?);
            }
        }
        Ok(())
    }

    /// Tells the peers that this rank is leaving, and says whether it may go yet.
    pub fn part(&mut self) -> bool {
        self.set_state(PARTING, true);
        let is_unreachable =
            |process: &Process, peer: &Peer| peer.link.is_none() && process.index() >= self.job.size();
        self.peers.iter().all(|(process, peer)| peer.stream.is_settled() || is_unreachable(process, peer))
    }
}
