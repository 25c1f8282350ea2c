//! Extends the proof of a deadlock over connected jobs on one host.
//!
//! Before it declares itself stuck, a rank shows which of its descriptors are other jobs' files. The detector opens
//! those, and theirs in turn, and so has every process that could ring any of them.

use std::os::fd::AsRawFd;
use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::hang_report;
use crate::boot::FileAddress;
use crate::boot::control::Control;
use crate::sys::streams;
use crate::sys::sync::Relaxed;
use crate::transport::{DeadlockState, ForeignHost, ForeignProcess, Host, LinkState, RankArea};

/// False if a process that the proof cannot cover may end this rank's wait.
pub(super) fn show_jobs(host: &Host) -> bool {
    let mut peers = host.foreign.all();
    // One that has left may still have a receive posted, so only a pair that has both left is apart.
    let is_apart = |peer: &ForeignProcess| [peer.state(), peer.told.get()] == [LinkState::Left; 2];
    peers.retain(|peer| !is_apart(peer) || host.foreign.open_meetings.get() > 0);
    let file_of = |peer: &Rc<ForeignProcess>| {
        let near = peer.near.as_ref().filter(|_| !peer.spans_hosts && host.job.host_count() == 1)?;
        let file = near.host.segment.heap.file();
        Some([file.as_raw_fd() as u32, FileAddress::of(file).inode as u32])
    };
    let places = &host.segment.rank_area(host.own_local_rank).other_jobs;
    let files = peers.iter().map(file_of).collect::<Option<FxHashSet<_>>>();
    let Some(files) = files.filter(|files| 2 * files.len() <= places.len()) else { return false };
    let words = files.into_iter().flatten().chain([0]);
    places.iter().zip(words).for_each(|(place, word)| place.store(word, Relaxed));
    true
}

pub(super) fn are_all_stuck<'a>(ranks: impl Iterator<Item = &'a RankArea>) -> bool {
    DeadlockState::are_all_stuck(ranks.map(|area| (&area.info.deadlock, &area.doorbell)))
}

/// The descriptors that a stuck rank shows, each with the low half of its inode.
fn shown_by(area: &RankArea) -> Vec<(u32, [u32; 2])> {
    let files =
        area.other_jobs.as_chunks().0.iter().map(|pair| pair.each_ref().map(|word| word.load(Relaxed)));
    let files = files.take_while(|&[descriptor, _]| descriptor != 0 && !area.info.deadlock.is_gone());
    files.map(|file| (area.info.pid.load(Relaxed), file)).collect()
}

fn areas(job: &ForeignHost) -> impl Iterator<Item = &RankArea> {
    (0..job.segment.ranks()).map(|rank| job.segment.rank_area(rank))
}

pub(super) struct ConnectedJobs(Vec<ForeignHost>);

impl ConnectedJobs {
    /// `None` unless all are stuck together with `own`, and this job is the oldest, which makes the report.
    pub fn if_stuck<'a>(host: &Host, own: impl Iterator<Item = &'a RankArea> + Clone) -> Option<Self> {
        let shown = |jobs: &[ForeignHost]| {
            Vec::from_iter(
                own.clone().flat_map(shown_by).chain(jobs.iter().flat_map(areas).flat_map(shown_by)),
            )
        };
        let (mut jobs, mut unopened) = (Vec::new(), shown(&[]));
        if unopened.is_empty() {
            return are_all_stuck(own).then_some(Self(jobs));
        }
        let _reserved = streams::reserve();
        let mut seen = FxHashSet::from_iter([FileAddress::of(host.segment.heap.file()).inode as u32]);
        while let Some((pid, [descriptor, inode])) = unopened.pop() {
            if seen.insert(inode) {
                let memory =
                    FileAddress::open_if(pid, descriptor as i32, |found| found as u32 == inode).ok()?;
                let job = ForeignHost::attach(&memory, Control::ranks_in(&memory)?).ok()?;
                are_all_stuck(areas(&job)).then_some(())?;
                unopened.extend(areas(&job).flat_map(shown_by));
                jobs.push(job);
            }
        }
        // The lists may have changed on the way, so they count only as they are between two sights of the same sleeps.
        let sleeps = || {
            let theirs = jobs.iter().flat_map(areas).map(|area| area.doorbell.current_sleep());
            Vec::from_iter(own.clone().map(|area| area.doorbell.current_sleep()).chain(theirs))
        };
        let before = sleeps();
        let all =
            Vec::from_iter(own.clone().map(|area| area as &RankArea).chain(jobs.iter().flat_map(areas)));
        let is_closed = are_all_stuck(all.into_iter())
            && shown(&jobs).iter().all(|(_, [_, inode])| seen.contains(inode))
            && sleeps() == before;
        let age = |(name, time): (u64, u32)| (time, name);
        let is_older = |job: &ForeignHost| {
            age(job.segment.name_and_time()) < age(host.segment.name_and_time())
                && areas(job).any(|area| !shown_by(area).is_empty())
        };
        (is_closed && !jobs.iter().any(is_older)).then_some(Self(jobs))
    }

    /// Where notifiers may be light, makes every rank look again, and this time be certain that it has missed nothing.
    /// Says whether that was needed.
    pub fn suspect_deadlock(&self, host: &Host) -> bool {
        let is_certain =
            host.segment.suspects_deadlock() && self.0.iter().all(|job| job.segment.suspects_deadlock());
        if is_certain || self.0.is_empty() && !host.fences().peers_notify_lightly {
            return false;
        }
        host.segment.suspect_deadlock();
        self.0.iter().for_each(|job| job.segment.suspect_deadlock());
        (0..host.processes.len()).for_each(|local_rank| host.ring(local_rank));
        self.0.iter().flat_map(areas).for_each(|area| area.doorbell.ring(0));
        true
    }

    pub fn report(&self) -> String {
        let describe = |job: &ForeignHost| {
            let exited = |rank| {
                job.segment.rank_area(rank).info.deadlock.is_gone().then_some("has finalized and exited")
            };
            let report = hang_report::collect(&job.control, job.control.ask(), exited, |_| "waits in MPI");
            format!(
                "\nIn the connected job whose rank 0 has pid {}:{report}",
                job.segment.rank_area(0).info.pid.load(Relaxed)
            )
        };
        self.0.iter().map(describe).collect()
    }
}
