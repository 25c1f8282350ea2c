//! The ranks that have been started, and whether the way one has ended must end the job.

use std::collections::HashMap;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use fastbox_engine::boot::control::Control;
use fastbox_engine::boot::rank_slot::{Progress, RankSlot, State};
use fastbox_engine::sys::{crash, process, procfs, settings, signals};

use super::Plan;
use crate::{Failure, Result};

struct Rank {
    /// The process that the launcher started, which may be a script around the MPI program.
    pid: u32,
    ended: Option<ExitStatus>,
    /// At the last look, its MPI program had died while the script went on.
    seemed_lost: bool,
}

pub struct Ranks<'a> {
    plan: &'a Plan<'a>,
    control: &'a Control,
    ranks: Vec<Rank>,
    running: HashMap<u32, usize>,
    /// The first rank to fail after `MPI_Finalize`. The others may still have work to do.
    pub late_failure: Option<Failure>,
}

impl<'a> Ranks<'a> {
    pub fn new(plan: &'a Plan<'a>, control: &'a Control) -> Self {
        Self { plan, control, ranks: Vec::new(), running: HashMap::new(), late_failure: None }
    }

    pub fn add(&mut self, pid: u32) {
        self.running.insert(pid, self.ranks.len());
        self.ranks.push(Rank { pid, ended: None, seemed_lost: false });
    }

    pub fn started(&self) -> usize {
        self.ranks.len()
    }

    pub fn any_running(&self) -> bool {
        !self.running.is_empty()
    }

    /// The MPI program behind a rank's script, while it is between `MPI_Init` and `MPI_Finalize`.
    fn inner_pid(&self, rank: usize) -> Option<u32> {
        let rank_slot = self.control.rank_slot(rank);
        let is_running = rank_slot.progress().state == State::Running;
        rank_slot.visible_pid().filter(|&pid| is_running && pid != self.ranks[rank].pid)
    }

    /// Whether a script has ended, but its MPI program, which this process has then adopted, has not.
    pub fn any_adopted(&self) -> bool {
        let is_adopted = |pid| procfs::status(pid).is_some_and(|status| status.parent == std::process::id());
        (0..self.ranks.len()).filter_map(|rank| self.inner_pid(rank)).any(is_adopted)
    }

    pub fn send(&self, signal: std::ffi::c_int) {
        for &rank in self.running.values() {
            let inner = self.inner_pid(rank);
            inner.into_iter().for_each(|pid| process::kill(pid, signal));
            // A script that only waits for its program would die of a signal that the program handles.
            if inner.is_none() || !matches!(signal, signals::SIGUSR1 | signals::SIGUSR2) {
                process::kill(self.ranks[rank].pid, signal);
            }
        }
    }

    /// Notes that a child has ended. An error ends the job.
    pub fn ended(&mut self, pid: u32, status: ExitStatus) -> Result {
        let Some(rank) = self.running.remove(&pid) else { return Ok(()) };
        self.ranks[rank].ended = Some(status);
        let progress = self.control.rank_slot(rank).progress();
        let code = status.code().unwrap_or(0) as u8;
        let (status, cause) = match (progress.state, status.signal()) {
            (State::Aborted(status), _) => return Err(self.aborted(rank, status)),
            (_, Some(signal)) => {
                let is_traced = |name| self.plan.request.variable(self.plan.program_of(rank), name).is_some();
                let hint = match signal {
                    signals::SIGKILL => "; the system may be out of memory",
                    _ if is_traced(settings::BACKTRACE.name) || is_traced(settings::CHECK.name) => "",
                    _ if crash::SIGNALS.contains(&signal) && progress.state == State::Running => {
                        "; mpiexec --backtrace shows where"
                    }
                    _ => "",
                };
                let cause = format!("was killed by {}{hint}", signals::describe(signal));
                (Failure::status_for_signal(signal), cause)
            }
            (State::Running, _) => {
                (code.max(1), format!("exited with status {code} without calling MPI_Finalize"))
            }
            _ if code == 0 => {
                self.control.rank_slot(rank).note_ended();
                return Ok(());
            }
            _ => (code, format!("exited with status {code}")),
        };
        let failure = self.blame(rank, status, &cause);
        if progress.state == State::Finalised && code != 0 {
            self.late_failure.get_or_insert(failure);
            return Ok(());
        }
        Err(failure)
    }

    /// Looks for what no exit reports: trouble behind a script, and a rank that left before others joined.
    pub fn inspect(&mut self) -> Result {
        let rank_slots = &self.control.rank_slots()[..self.ranks.len()];
        let most_programs = rank_slots.iter().map(RankSlot::programs_expected).max().unwrap_or(0);
        for (rank, rank_slot) in rank_slots.iter().enumerate() {
            let Progress { state, programs } = rank_slot.progress();
            if let State::Aborted(status) = state {
                return Err(self.aborted(rank, status));
            }
            if let Some(status) = self.ranks[rank].ended.filter(|_| programs < most_programs) {
                let code = status.code().unwrap_or(0) as u8;
                let cause =
                    format!("exited with status {code} before MPI_Init, which other ranks have called");
                return Err(self.blame(rank, code.max(1), &cause));
            }
            // A script usually ends with its program, and its status says more, so it gets until the next look.
            let lost = self.inner_pid(rank).filter(|&pid| procfs::is_gone(pid));
            let seemed_lost = std::mem::replace(&mut self.ranks[rank].seemed_lost, lost.is_some());
            if let Some(pid) = lost.filter(|_| seemed_lost)
                && rank_slot.progress() == (Progress { state, programs })
            {
                let cause =
                    format!("lost its MPI program, process {pid}, which ended without calling MPI_Finalize");
                return Err(self.blame(rank, Failure::GENERAL, &cause));
            }
        }
        Ok(())
    }

    fn aborted(&self, rank: usize, status: u8) -> Failure {
        self.blame(rank, status, &format!("aborted the job with status {status}"))
    }

    fn blame(&self, rank: usize, status: u8, cause: &str) -> Failure {
        let (program, pid) = (self.plan.program_of(rank).words[0].display(), self.ranks[rank].pid);
        Failure { status, message: format!("rank {rank} ({program}, pid {pid}) {cause}") }
    }
}
