//! The life of the links to other jobs' processes: telling them our state, noticing their failure, and letting go.
//!
//! Two processes are connected until both have left, as the standard has it for `MPI_Comm_free`. So neither drops a
//! link on which the other may still send, and the death of one that has not left ends the other's job.

use std::rc::Rc;
use std::time::{Duration, Instant};

use rustc_hash::{FxHashMap, FxHashSet};

use super::Engine;
use crate::boot;
use crate::boot::rank_slot::{ParentLink, State};
use crate::sys::sync::Relaxed;
use crate::sys::{lock, procfs, streams};
use crate::transport::{ForeignProcess, LinkState, Near};

/// How often a rank that keeps waking looks after its links.
const TENDING_INTERVAL: Duration = Duration::from_millis(100);

/// Peers leave right after the barrier of a disconnection, unless they still hold another object with this process.
const PARTING_LIMIT: Duration = Duration::from_millis(10);

fn is_dead(near: &Near) -> bool {
    let _reserved = streams::reserve();
    procfs::is_gone(near.area().info.pid.load(Relaxed))
}

impl Engine {
    /// The links whose meetings have ended.
    fn links(&self) -> Vec<Rc<ForeignProcess>> {
        self.host.foreign.all().into_iter().filter(|peer| peer.meetings.get() > 0).collect()
    }

    pub fn tell(&self, peer: &ForeignProcess, state: LinkState) {
        if peer.told.replace(state) == state {
            return;
        }
        if self.host.foreign.parent.get() == Some(peer.process) {
            self.host.foreign.parent.set(None);
            self.host.job.own_slot().inspect(|slot| slot.set_parent_link(ParentLink::Ended));
        }
        match &peer.near {
            Some(near) => near.tell(state),
            None => self.p2p().tell_over_network(peer, state),
        }
    }

    #[inline]
    pub(crate) fn tend_links_now_and_then(&self) {
        if self.host.foreign.any()
            && self.links_tended.get().is_none_or(|last| last.elapsed() > TENDING_INTERVAL)
        {
            self.tend_links();
        }
    }

    /// Leaves the peers that are no longer needed, and ends the job if a connected one has failed.
    #[cold]
    pub fn tend_links(&self) {
        if !self.host.foreign.any() {
            return;
        }
        self.links_tended.set(Some(Instant::now()));
        self.leave_unused();
        // A job ends as a whole, so one process of each is enough to watch.
        let connected =
            self.links().into_iter().filter(|peer| peer.near.is_some() && peer.state() != LinkState::Left);
        for peer in FxHashMap::from_iter(connected.map(|peer| (peer.name.job, peer))).into_values() {
            if let Some(near) =
                peer.near.as_ref().filter(|near| is_dead(near) && near.state() != LinkState::Left)
            {
                self.abort_after(&peer, near);
            }
        }
    }

    fn abort_after(&self, peer: &ForeignProcess, near: &Near) -> ! {
        let status = near.host.control.rank_slots().iter().find_map(|slot| match slot.progress().state {
            State::Aborted(status) => Some(status),
            _ => None,
        });
        let (own, theirs, pid) = (self.host.job.rank.0, peer.name.rank, near.area().info.pid.load(Relaxed));
        boot::abort(
            status.unwrap_or(1).into(),
            &format!(
                "Fastbox MPI: rank {own} ends, as a connected job has failed: its rank {theirs} (pid {pid}) ended \
                 before MPI_Comm_disconnect or MPI_Finalize"
            ),
        )
    }

    fn leave_unused(&self) {
        let is_unused =
            |peer: &Rc<ForeignProcess>| peer.users.get() == 0 && peer.told.get() == LinkState::Connected;
        let unused = Vec::from_iter(self.links().into_iter().filter(is_unused));
        if !unused.is_empty() {
            let busy = self.p2p().busy_peers();
            unused
                .iter()
                .filter(|it| !busy.contains(&it.process))
                .for_each(|it| self.tell(it, LinkState::Left));
        }
    }

    /// Gives back the links of each meeting that all have left.
    pub fn release_links(&self) {
        if !self.host.foreign.any() {
            return;
        }
        self.leave_unused();
        if self.host.foreign.open_meetings.get() > 0 {
            return;
        }
        let (links, mut p2p) = (self.links(), self.p2p());
        let has_ended =
            |peer: &ForeignProcess| peer.told.get() == LinkState::Left && peer.state() == LinkState::Left;
        let mut kept = FxHashSet::from_iter(links.iter().filter(|it| !has_ended(it)).map(|it| it.meeting));
        let ended = Vec::from_iter(links.iter().filter(|peer| !kept.contains(&peer.meeting)));
        if ended.is_empty() {
            return;
        }
        let busy = p2p.busy_peers();
        for peer in &ended {
            let is_idle = p2p.transport().is_idle(peer) || peer.near.as_ref().is_some_and(is_dead);
            kept.extend((!is_idle || busy.contains(&peer.process)).then_some(peer.meeting));
        }
        ended.into_iter().filter(|peer| !kept.contains(&peer.meeting)).for_each(|peer| p2p.unlink(peer));
        drop(p2p);
        self.wake_sleepers();
    }

    /// Runs `leave`, gives the peers that it has left a moment to do the same, and then [`Self::release_links`].
    pub fn release_links_after<R>(&self, leave: impl FnOnce() -> R) -> R {
        let mut links = self.links();
        links.retain(|it| it.told.get() == LinkState::Connected);
        let (outcome, began) = (leave(), Instant::now());
        loop {
            links.retain(|it| {
                it.near.is_some() && it.told.get() == LinkState::Left && it.state() == LinkState::Connected
            });
            if links.is_empty() || began.elapsed() > PARTING_LIMIT {
                break;
            }
            self.progress();
            lock::unlocked(std::thread::yield_now);
        }
        drop(links);
        self.release_links();
        outcome
    }

    /// `MPI_Finalize` is collective over all connected processes. They serve each other until all have come this far.
    pub fn meet_connected(&self) {
        let mut links = self.links();
        // Nothing would tell of the loss of such a peer.
        links.retain(|peer| peer.near.is_some() || peer.told.get() != LinkState::Left);
        let connected = links.iter().filter(|peer| peer.told.get() == LinkState::Connected);
        connected.for_each(|peer| self.tell(peer, LinkState::Finalizing));
        // A peer rings whenever it changes its state.
        let mut have_come = || {
            while links.pop_if(|peer| peer.state() != LinkState::Connected).is_some() {}
            links.is_empty()
        };
        if !have_come() {
            self.wait_until(&mut || self.watch_with(|| {}, &mut have_come));
        }
    }

    pub fn leave_connected(&self) {
        self.links().iter().for_each(|peer| self.tell(peer, LinkState::Left));
    }
}
