//! This rank's streams with all remote ranks: who is connected, who is owed what, and who has been lost.
//!
//! A rank hears from each peer that it has dealt with at every heartbeat, also while that peer computes. So
//! silence means a dead host or a cut link, and ends the job.

use std::time::Duration;

use rustc_hash::FxHashMap;

use super::endpoint::{Endpoint, Route};
use super::operations::{Event, Operations};
use super::stream::{Arrival, PARTING, Stream};
use crate::boot::{self, Job};
use crate::group::Process;
use crate::sys::{Span, settings};
use crate::transport::{Chunk, Header};
use crate::{Result, ensure};

/// The unit of the clock by which silence is measured.
pub const TICK: Duration = Duration::from_millis(100);
const TICKS_PER_SECOND: u32 = 10;

/// How many heartbeats a peer misses before it counts as lost.
const HEARTBEATS_PER_TIMEOUT: u32 = 5;

/// Under this key a rank publishes its provider's name, a zero byte and its endpoint's name.
const CARD: &str = "fabric";

#[derive(Default)]
struct Peer {
    stream: Stream,
    is_ready: bool,
    is_owed: bool,
}

pub struct Traffic {
    job: &'static Job,
    pub operations: Operations,
    peers: FxHashMap<Process, Peer>,
    /// Each is looked up at the first send.
    routes: FxHashMap<Process, Route>,
    /// The peers that may have records waiting, and those that may be owed a label.
    ready: Vec<Process>,
    owed: Vec<Process>,
    /// The flags that this rank's labels carry.
    state: u32,
    /// In ticks, and out of reach if the user has turned the time-out off.
    timeout: u32,
    /// Whether a record was refused for a reason whose end no completion announces.
    stalled: bool,
    events: Vec<Event>,
}

// SAFETY: libfabric's objects may be used by any one thread at a time, and of the job only its fixed
// tables and its process manager are used, which has a lock.
unsafe impl Send for Traffic {}

impl Traffic {
    pub fn new(job: &'static Job, endpoint: Endpoint) -> Result<Self> {
        job.put(CARD, &[endpoint.provider.as_bytes(), &[0], &endpoint.name()?].concat())?;
        let seconds = u32::try_from(settings::NETWORK_TIMEOUT.get()?).ok().filter(|&seconds| seconds > 0);
        Ok(Self {
            job,
            operations: Operations::new(endpoint)?,
            peers: sentinels(job).map(|process| (process, Peer::default())).collect(),
            routes: FxHashMap::default(),
            ready: Vec::new(),
            owed: Vec::new(),
            state: 0,
            timeout: seconds.map_or(u32::MAX, |seconds| seconds.saturating_mul(TICKS_PER_SECOND)),
            stalled: false,
            events: Vec::new(),
        })
    }

    pub fn endpoint(&mut self) -> &mut Endpoint {
        &mut self.operations.endpoint
    }

    fn peer(&mut self, process: Process) -> &mut Peer {
        self.peers.entry(process).or_default()
    }

    fn route(&mut self, process: Process) -> Result<(Process, Route)> {
        if let Some(&route) = self.routes.get(&process) {
            return Ok((process, route));
        }
        let (card, endpoint) = (self.job.get(process, CARD)?, self.endpoint());
        let (provider, name) = card.split_at(card.iter().position(|&byte| byte == 0).unwrap_or_default());
        ensure!(
            provider == endpoint.provider.as_bytes(),
            Other,
            "it uses libfabric's {} provider, but this rank uses {}; choose one with FI_PROVIDER",
            String::from_utf8_lossy(provider),
            endpoint.provider
        );
        let route = endpoint.route_to(&name[1..])?;
        self.routes.insert(process, route);
        Ok((process, route))
    }

    /// See [`crate::transport::Transport::send`].
    pub fn send(
        &mut self,
        to: Process,
        header: Header,
        len: usize,
        fill: impl FnOnce(Span<'_>),
    ) -> Option<usize> {
        self.set_state(PARTING, false);
        if !self.peer(to).stream.has_room() {
            return None;
        }
        let len = len.min(self.operations.longest_payload);
        let sent = self.send_datagram(to, Some(header), len, fill);
        self.stalled |= !sent;
        sent.then_some(len)
    }

    fn send_datagram(
        &mut self,
        to: Process,
        record: Option<Header>,
        len: usize,
        fill: impl FnOnce(Span<'_>),
    ) -> bool {
        let (sender, state) = (self.job.rank.0, self.state);
        let label = self.peer(to).stream.label(sender, state, record);
        match self.route(to).and_then(|route| self.operations.send_datagram(route, label, len, fill)) {
            Ok(true) => self.peer(to).stream.note_sent(&label, len),
            Ok(false) => return false,
            Err(cause) if record.is_some() => self.end_job(to, cause.cause()),
            Err(cause) => self.lose(to, cause.cause()),
        }
        true
    }

    pub fn send_chunk(&mut self, to: Process, chunk: Chunk) {
        if let Err(cause) = self.route(to).and_then(|route| self.operations.send_chunk(route, chunk)) {
            self.end_job(to, cause.cause());
        }
    }

    pub fn peek(&self, from: Process) -> Option<&Arrival> {
        self.peers.get(&from)?.stream.peek()
    }

    pub fn consume(&mut self, from: Process) {
        self.peer(from).stream.consume();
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
    fn review(&mut self, process: Process) {
        let peer = self.peers.entry(process).or_default();
        if peer.stream.peek().is_some() && !std::mem::replace(&mut peer.is_ready, true) {
            self.ready.push(process);
        }
        if peer.stream.is_owed_a_label(self.state, self.timeout / HEARTBEATS_PER_TIMEOUT)
            && !std::mem::replace(&mut peer.is_owed, true)
        {
            self.owed.push(process);
        }
    }

    fn known_peers(&self) -> Vec<Process> {
        self.peers.keys().copied().collect()
    }

    /// Sends and receives what it can, and says whether anything happened that a waiter may care about.
    pub fn advance(&mut self) -> bool {
        let mut events = std::mem::take(&mut self.events);
        if let Err(cause) = self.operations.advance(&mut events) {
            self.abort(&format!("has lost the network: {cause}"));
        }
        let mut news = !events.is_empty();
        events.drain(..).for_each(|event| self.act_on(event));
        self.events = events;
        let (state, heartbeat) = (self.state, self.timeout / HEARTBEATS_PER_TIMEOUT);
        for position in (0..self.owed.len()).rev() {
            let process = self.owed[position];
            if !self.peer(process).stream.is_owed_a_label(state, heartbeat)
                || self.send_datagram(process, None, 0, |_| {})
            {
                self.peer(process).is_owed = false;
                self.owed.swap_remove(position);
                news |= state & PARTING != 0;
            }
        }
        news
    }

    fn act_on(&mut self, event: Event) {
        match event {
            Event::Datagram(label, payload) if (label.sender as usize) < self.job.size() => {
                self.peer(Process(label.sender)).stream.receive(label, payload);
                self.review(Process(label.sender));
            }
            Event::Done(process, Some(report)) => {
                self.peer(process).stream.report(report);
                self.review(process);
            }
            Event::Failed(process, cause) => self.lose(process, &cause),
            Event::Datagram(..) | Event::Done(_, None) => {}
        }
    }

    /// Whether something must be tried again soon, though no completion may come.
    pub fn is_retrying(&self) -> bool {
        self.stalled || !self.owed.is_empty() || self.operations.has_deferred()
    }

    /// Whether the layer above has a record to try again. It is told once.
    pub fn take_stall(&mut self) -> bool {
        std::mem::take(&mut self.stalled)
    }

    /// Called at every [`TICK`]. Says whether a peer was given up.
    pub fn tick(&mut self) -> bool {
        let mut news = false;
        for process in self.known_peers() {
            if self.peer(process).stream.tick() > self.timeout {
                let seconds = self.timeout / TICKS_PER_SECOND;
                let cause = format!(
                    "nothing has come from it for {seconds} seconds, so it has died or been stopped, or the link \
                     is cut (FASTBOX_NETWORK_TIMEOUT sets this limit)"
                );
                self.lose(process, &cause);
                news = true;
            }
            self.review(process);
        }
        news
    }

    /// Once either side is parting, a lost peer has probably just exited.
    fn lose(&mut self, process: Process, cause: &str) {
        if self.state & PARTING == 0 && !self.peer(process).stream.is_parting() {
            self.end_job(process, cause);
        }
        self.peer(process).stream.give_up();
    }

    fn end_job(&self, lost: Process, cause: &str) -> ! {
        self.abort(&format!("cannot reach {}: {cause}", self.name(lost)))
    }

    fn abort(&self, trouble: &str) -> ! {
        boot::abort(1, &format!("Fastbox MPI: {} {trouble}", self.name(self.job.rank)))
    }

    fn name(&self, process: Process) -> String {
        format!("rank {} on host {}", process.0, self.job.host_name(self.job.host_of(process)))
    }

    pub fn is_throttled(&self, process: Process) -> bool {
        self.peers.get(&process).is_some_and(|peer| peer.stream.is_throttled())
    }

    pub fn set_state(&mut self, flag: u32, on: bool) {
        if (self.state & flag != 0) != on {
            self.state ^= flag;
            self.known_peers().into_iter().for_each(|process| self.review(process));
        }
    }

    pub fn look_up_everyone(&mut self) -> Result {
        let (job, here) = (self.job, self.job.host_of(self.job.rank));
        let remote = (0..job.size() as u32).map(Process).filter(|&process| job.host_of(process) != here);
        remote.map(|process| self.route(process)).try_for_each(|route| route.map(drop))
    }

    /// Tells the peers that this rank is leaving, and says whether it may go yet.
    pub fn part(&mut self) -> bool {
        self.set_state(PARTING, true);
        self.peers.values().all(|peer| peer.stream.is_settled())
    }
}

/// The ranks that this one watches from the start, and is watched by: those in its place on the next host
/// and the previous one. So every rank is missed, even one that sends nothing to another host.
fn sentinels(job: &Job) -> impl Iterator<Item = Process> {
    let (here, hosts) = (job.host_of(job.rank), job.host_count() as u32);
    let local_rank = job.neighbours.partition_point(|neighbour| neighbour.0 < job.rank.0);
    [(here + 1) % hosts, (here + hosts - 1) % hosts].into_iter().flat_map(move |host| {
        let there = Vec::from_iter((0..job.size() as u32).map(Process).filter(|&it| job.host_of(it) == host));
        let places = there.len().min(job.neighbours.len());
        there.into_iter().skip(local_rank % places).step_by(places)
    })
}
