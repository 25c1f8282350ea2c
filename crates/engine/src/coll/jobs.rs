//! What a team keeps if it holds processes of several jobs.
#![forbid(unsafe_code)]

use std::cell::RefCell;
use std::rc::Rc;

use super::{Team, Tuning};
use crate::group::Group;
use crate::progress::Engine;
use crate::transport::ForeignProcess;

/// Keeps this process connected to these others.
#[derive(Default)]
pub struct Uses(Vec<Rc<ForeignProcess>>);

impl Uses {
    pub fn add(&mut self, peer: Rc<ForeignProcess>) {
        peer.users.update(|users| users + 1);
        self.0.push(peer);
    }
}

impl Drop for Uses {
    fn drop(&mut self) {
        self.0.iter().for_each(|peer| peer.users.update(|users| users - 1));
    }
}

pub(super) struct Jobs {
    uses: RefCell<Uses>,
    /// For teams made from this one that hold no other job's processes.
    own_tuning: Tuning,
}

impl Team {
    /// Call on a new team, with its communicator's remote group if it has one.
    pub fn note_other_jobs(mut self, remote: Option<&Group>) -> Self {
        let Engine { host, .. } = self.engine;
        if !host.foreign.any() {
            return self;
        }
        let members = || self.group.iter().chain(remote.into_iter().flat_map(Group::iter));
        let mut uses = Uses::default();
        members().filter_map(|process| host.foreign.get(process)).for_each(|peer| uses.add(peer));
        if !uses.0.is_empty() {
            let on_one_host = members().all(|process| host.local_rank_of(process).is_some());
            let tuning = self.tuning.among_jobs(on_one_host.then(|| members().count()));
            let own_tuning = std::mem::replace(&mut self.tuning, tuning);
            (self.jobs, self.spans_jobs) = (Some(Box::new(Jobs { uses: uses.into(), own_tuning })), true);
        }
        self
    }

    pub fn own_jobs_tuning(&self) -> Tuning {
        self.jobs.as_ref().map_or(self.tuning, |jobs| jobs.own_tuning)
    }

    /// Call when no operation will follow. Its segments may lie in the heap of a job that runs on.
    pub fn release_segments(&self) {
        self.segment.release();
        self.nonblocking_segment.release();
    }

    /// The team no longer keeps this process connected, whatever may still hold it.
    pub fn disconnect(&self) {
        self.jobs.iter().for_each(|jobs| drop(jobs.uses.take()));
    }
}
