//! Noticing a lost peer, at a cost that does not grow with the job.
//!
//! A rank watches its few sentinels, and any other peer only while it expects something of it. It pings a watched peer
//! that has been silent for a while, and the peer's progress thread answers even if the program computes. So silence
//! means a dead host or a cut link, and ends the job. Every rank is some other's sentinel.
#![forbid(unsafe_code)]

use std::time::Duration;

use super::notes::Tree;
use super::stream::PARTING;
use super::traffic::{Peer, Traffic};
use crate::Result;
use crate::boot::{self, Job};
use crate::group::Process;
use crate::sys::settings;

/// The unit of the clock by which silence is measured.
pub const TICK: Duration = Duration::from_millis(100);
const TICKS_PER_SECOND: u32 = 10;

/// How many pings go unanswered before a peer counts as lost.
const PINGS_PER_TIMEOUT: u32 = 5;

/// After a failure that names no peer, the others get this long to answer, which shows who was meant.
const TICKS_TO_BLAME: u32 = TICKS_PER_SECOND;

pub(super) struct Liveness {
    /// In ticks, and out of reach if the user has turned the time-out off.
    timeout: u32,
    pub watched: Vec<Process>,
    /// The last failure that named no peer, and the ticks until it ends the job, if it must.
    loss: Option<(String, Option<u32>)>,
}

impl Liveness {
    pub fn new() -> Result<Self> {
        let seconds = u32::try_from(settings::NETWORK_TIMEOUT.get()?).ok().filter(|&seconds| seconds > 0);
        let timeout = seconds.map_or(u32::MAX, |seconds| seconds.saturating_mul(TICKS_PER_SECOND));
        Ok(Self { timeout, watched: Vec::new(), loss: None })
    }

    /// Until a tick finds no reason to go on.
    pub fn watch(&mut self, process: Process, peer: &mut Peer) {
        if !std::mem::replace(&mut peer.is_watched, true) {
            peer.stream.unheard_for = 0;
            self.watched.push(process);
        }
    }
}

impl Peer {
    fn is_busy(&self) -> bool {
        !self.stream.is_confirmed() || self.transfers > 0 && !self.stream.has_left()
    }

    fn needs_watching(&self, state: u32) -> bool {
        let is_awaited = (state | self.state) & PARTING != 0 && !self.stream.is_settled();
        !self.stream.has_left() && (self.is_sentinel || self.is_busy() || is_awaited)
    }
}

impl Traffic {
    /// Their addresses are fetched now, since the launcher may be out of reach by the time that one is lost.
    pub(super) fn watch_sentinels(&mut self) -> Result {
        for process in sentinels(self.job).chain(Tree::of(self.job).into_iter().flat_map(Tree::neighbours)) {
            self.peer(process).is_sentinel = true;
            self.link(process)?;
            self.review(process);
        }
        Ok(())
    }

    /// Called at every [`TICK`]. Says whether a peer was given up.
    pub fn tick(&mut self) -> bool {
        let (timeout, mut news) = (self.liveness.timeout, false);
        for process in std::mem::take(&mut self.liveness.watched) {
            let peer = self.peers.get_mut(&process).expect("a known peer");
            if !peer.needs_watching(self.state) {
                peer.is_watched = false;
                peer.stream.shrink();
                continue;
            }
            self.liveness.watched.push(process);
            peer.stream.unheard_for = peer.stream.unheard_for.saturating_add(1);
            if peer.stream.unheard_for > timeout {
                self.lose(process, &self.describe_silence());
                news = true;
            } else if peer.stream.unheard_for.is_multiple_of(timeout / PINGS_PER_TIMEOUT) {
                peer.stream.ping();
                self.review(process);
            }
        }
        match &mut self.liveness.loss {
            Some((_, Some(0))) => self.blame_loss(),
            Some((_, Some(ticks))) => *ticks -= 1,
            _ => {}
        }
        news
    }

    fn describe_silence(&self) -> String {
        let seconds = self.liveness.timeout / TICKS_PER_SECOND;
        let earlier = self.liveness.loss.as_ref().map(|(cause, _)| format!("; earlier, {cause}"));
        format!(
            "nothing has come from it for {seconds} seconds, so it has died or been stopped, or the link is cut \
             (FASTBOX_NETWORK_TIMEOUT sets this limit){}",
            earlier.unwrap_or_default()
        )
    }

    /// A datagram is lost, so its stream can never go on. That is harmless only if its peer has left, or is a stranger.
    pub(super) fn note_loss(&mut self, cause: String) {
        if matches!(self.liveness.loss, Some((_, Some(_)))) {
            return;
        }
        let may_be_harmless = self.state & PARTING != 0
            || self.guests.were_ever_possible()
            || self.peers.values().any(|peer| peer.stream.is_parting());
        self.liveness.loss = Some((cause, (!may_be_harmless).then_some(TICKS_TO_BLAME)));
        self.ping_watched(|_| true);
    }

    fn blame_loss(&mut self) {
        let (cause, _) = self.liveness.loss.take().expect("there was one");
        let watched = self.liveness.watched.iter().map(|process| (process, &self.peers[process].stream));
        let suspects = watched.filter(|(_, stream)| stream.has_gap() || stream.unheard_for >= TICKS_TO_BLAME);
        match suspects.max_by_key(|(_, stream)| stream.unheard_for) {
            _ if self.state & PARTING != 0 => {}
            Some((&process, _)) => self.lose(process, &cause),
            None => self.abort(&format!("has lost a message: {cause}"), None),
        }
    }

    /// Says whether there was any.
    fn ping_watched(&mut self, is_wanted: impl Fn(&Peer) -> bool) -> bool {
        let wanted =
            Vec::from_iter(self.liveness.watched.iter().copied().filter(|it| is_wanted(&self.peers[it])));
        for &process in &wanted {
            self.peer(process).stream.ping();
            self.review(process);
        }
        !wanted.is_empty()
    }

    /// See [`super::Network::is_quiet`].
    pub fn is_quiet(&mut self) -> bool {
        !self.guests.are_possible() && !self.ping_watched(Peer::is_busy) && !self.is_retrying()
    }

    /// Once either side is parting, a lost peer has probably just exited.
    pub(super) fn lose(&mut self, process: Process, cause: &str) {
        let is_needed = !self.peer(process).is_dispensable && !self.peer(process).stream.is_parting();
        if (self.state | self.peer(process).state) & PARTING == 0 && is_needed {
            self.end_job(process, cause);
        }
        self.peer(process).stream.give_up();
    }

    pub(super) fn end_job(&self, lost: Process, cause: &str) -> ! {
        let place = self.peers.get(&lost).and_then(|peer| peer.link.as_ref()?.place.split_once('\0'));
        let name = match lost.index() < self.job.size() {
            true => format!("rank {}", lost.0),
            false => "a process of a connected job".to_owned(),
        };
        let host = place.map(|(host, _)| format!(" on host {host}")).unwrap_or_default();
        self.abort(&format!("cannot reach {name}{host}: {cause}"), place.map(|(_, interface)| interface))
    }

    pub(super) fn abort(&self, trouble: &str, their_interface: Option<&str>) -> ! {
        let (rank, host, endpoint) = (self.job.rank.0, boot::this_host(), &self.operations.endpoint);
        let theirs =
            their_interface.map(|interface| format!(", and the peer uses {interface}")).unwrap_or_default();
        let message = format!(
            "Fastbox MPI: rank {rank} on host {host} {trouble}\n  It uses libfabric's {} provider on {}{theirs}.",
            endpoint.provider, endpoint.interface
        );
        boot::abort(1, &message)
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
