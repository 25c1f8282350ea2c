//! Beginning and ending the streams to a process of another job.

use rustc_hash::FxHashSet;

use super::wire::Packet;
use super::{P2p, Stage};
use crate::group::Process;
use crate::transport::{ForeignProcess, LinkState, Transport};

impl P2p {
    pub fn transport(&mut self) -> &mut Transport {
        &mut self.transport
    }

    /// The peers with which something is under way, apart from receives that have not been matched.
    pub fn busy_peers(&self) -> FxHashSet<Process> {
        let active = self.transfers.values().filter(|it| !matches!(it.stage, Stage::Posted | Stage::Done));
        active.map(|transfer| transfer.peer).chain(self.blocked.iter().copied()).collect()
    }

    pub fn tell_over_network(&mut self, peer: &ForeignProcess, state: LinkState) {
        self.network().inspect(|network| network.set_dispensable(peer.process, state == LinkState::Left));
        // A meeting connects both sides anew, with no word from either.
        if state != LinkState::Connected {
            self.send_control(peer.process, Packet::Link { meetings: peer.meetings.get(), state });
        }
    }

    pub(super) fn on_link_state(&mut self, peer: Process, meetings: u32, state: LinkState) {
        self.host.foreign.get(peer).inspect(|peer| peer.heard.set((meetings, state)));
    }

    /// The peer is not busy, and will send no more.
    pub fn unlink(&mut self, peer: &ForeignProcess) {
        while self.transport.has_record(peer.process) {
            self.drain(peer.process);
        }
        self.backlogs.foreign.remove(&peer.process);
        self.methods.remove(&peer.process);
        self.assemblies.remove(&peer.process);
        self.transport.unlink(peer);
    }
}
