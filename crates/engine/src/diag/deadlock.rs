//! Deadlock detection: when a rank counts as stuck, and who ends the job. [`DeadlockState`] has the proof.

use super::check::Checker;
use super::connected::{self, ConnectedJobs};
use super::{HangMonitor, hang_report};
use crate::boot;
use crate::progress::{Engine, WaitHook};
use crate::sys::{lock, threads};
use crate::transport::{DeadlockState, Sleep};

const DEADLOCK_STATUS: i32 = 1;

pub(super) const SILENT: &str = "waits in MPI, but did not say for what; it may be stopped";

pub(super) fn end_job(report: &str) -> ! {
    let plain = || format!("Fastbox MPI: deadlock: no rank can ever proceed.{report}");
    boot::abort(DEADLOCK_STATUS, &Checker::blame_holds(report).unwrap_or_else(plain))
}

impl HangMonitor {
    /// The process is exiting, and will never communicate again.
    pub fn note_exit(&self) {
        self.state_of(self.host.own_local_rank).declare_gone();
    }

    /// Any thread may open a session, whatever its rank's thread level, and end a wait in this one. So while the
    /// job has a session, every rank's threads matter. The rings wake the ranks that have left theirs out.
    pub fn note_session_opened(&self) {
        if self.control.open_session() {
            (0..self.host.processes.len()).for_each(|local_rank| self.host.ring(local_rank));
        }
    }

    pub fn note_session_closed(&self) {
        self.control.close_session();
    }

    pub(super) fn state_of(&self, local_rank: usize) -> &DeadlockState {
        &self.host.segment.rank_area(local_rank).info.deadlock
    }

    pub(super) fn only_a_ring_helps(&self, engine: &Engine, sleep: Sleep) -> bool {
        let threads_matter = || self.control.has_sessions() || (self.program.involves_threads)();
        let in_this_sleep = |&(thread, its_sleep): &(i32, Sleep)| (its_sleep == sleep).then_some(thread);
        let asleep = || Vec::from_iter(self.long_sleepers.borrow().iter().filter_map(in_this_sleep));
        !engine.has_put_off_work()
            && (!threads_matter() || threads::others_are_parked(&asleep()))
            && connected::show_jobs(self.host)
    }

    /// The lowest rank that has not exited ends the job if all are stuck, those of connected jobs too.
    pub(super) fn abort_if_deadlocked(&self, engine: &Engine, done: &mut dyn FnMut() -> bool) {
        let (host, control) = (self.host, self.control);
        let never_joined = |rank| control.rank_slot(rank).has_missed(control.rank_slot(host.own_local_rank));
        let exited = |rank| match never_joined(rank) {
            true => Some("has exited without starting MPI"),
            false => self.state_of(rank).is_gone().then_some("has finalized and exited"),
        };
        let is_lowest = (0..host.own_local_rank).all(|rank| exited(rank).is_some());
        let joined = (0..host.processes.len()).filter(|&rank| !never_joined(rank));
        let ranks = joined.map(|rank| host.segment.rank_area(rank));
        if !is_lowest || !connected::are_all_stuck(ranks.clone()) {
            return;
        }
        let Some(others) = ConnectedJobs::if_stuck(host, ranks) else { return };
        if others.suspect_deadlock(host) {
            return;
        }
        if self.is_reporting_deadlock.replace(true) {
            return;
        }
        let question = control.ask();
        let lost_wake_up =
            "\nA wait here could have ended, but nothing woke it. Please report this fault in the library.";
        let remark = if self.answer(engine, false, done) { lost_wake_up } else { "" };
        let report =
            lock::unlocked(|| hang_report::collect(control, question, exited, |_| SILENT) + &others.report());
        if self.checker.get().is_some_and(|checker| checker.releases_holds(&report)) {
            return self.is_reporting_deadlock.set(false);
        }
        end_job(&(report + remark));
    }
}
