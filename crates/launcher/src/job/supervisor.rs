//! The ranks' parent: it starts them, watches them, and ends the job at the first failure.
#![forbid(unsafe_code)]

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::parent_id;
use std::time::{Duration, Instant};

use fastbox_engine::boot::control::{self, Control};
use fastbox_engine::boot::job_address::JobAddress;
use fastbox_engine::boot::{cores, lineage};
use libc::{SIGCHLD, SIGCONT, SIGKILL, SIGQUIT, SIGTERM};

use super::ranks::Ranks;
use super::{ENDING, Plan, hang_report, orphans};
use crate::failure::say;
use crate::os::{self, Signal, Signals};
use crate::output::Output;
use crate::{Failure, Result};

/// How often to look at the control block. An exit is seen at once; only what has no signal waits for this.
const TICK: Duration = Duration::from_millis(100);

/// When one rank fails, others often do, and one of them is about to print why. They get this long.
const LAST_WORDS: Duration = Duration::from_millis(100);

/// How long a stalled reader of our output may delay a job that a signal has ended.
const DRAIN_SECONDS: u32 = 1;

/// What the ranks inherit, or find through this process.
struct Inheritance {
    memory: File,
    lifeline: (PipeReader, PipeWriter),
    /// Our end, and the ranks' `PMI_FD`. Our library never writes to it, so whatever does is another MPI.
    tripwire: (UnixStream, UnixStream),
}

impl Inheritance {
    fn new(memory: File) -> io::Result<Self> {
        let inheritance = Self { memory, lifeline: io::pipe()?, tripwire: UnixStream::pair()? };
        os::bequeath(inheritance.memory.as_fd())?;
        os::bequeath(inheritance.tripwire.1.as_fd())?;
        Ok(inheritance)
    }

    fn job_address(&self, size: usize) -> io::Result<JobAddress> {
        Ok(JobAddress {
            rank: 0,
            size: size as u32,
            appnum: 0,
            launcher: std::process::id(),
            memory: self.memory.as_raw_fd(),
            inode: self.memory.metadata()?.ino(),
            lifeline: self.lifeline.0.as_raw_fd(),
            tripwire: self.tripwire.1.as_raw_fd(),
        })
    }
}

struct Supervisor<'a> {
    plan: &'a Plan<'a>,
    signals: &'a Signals,
    front: u32,
    control: &'a Control,
    inheritance: Inheritance,
    output: Output,
    ranks: Ranks<'a>,
    deadline: Option<Instant>,
    next_look: Instant,
    /// The signal that has ended the job.
    ended_by: Option<Signal>,
}

pub fn run(plan: &Plan<'_>, signals: &Signals, front: u32) -> Result<u8> {
    if !os::signal_on_death_of(front, SIGTERM) {
        return Ok(Failure::GENERAL);
    }
    os::adopt_orphans();
    let failed = Failure::cannot("set up the job");
    let size = plan.request.size();
    let (files, file_limit) = os::raise_file_limit();
    let memory = control::create_memory(size)?;
    let control = Control::create(&memory, size)?;
    match &plan.cpus {
        Some(cpus) => cpus.iter().for_each(|cpus| control.add_cpus(cpus)),
        None => control.add_cpus(&cores::allowed()),
    }
    let mut supervisor = Supervisor {
        plan,
        signals,
        front,
        control: &control,
        inheritance: Inheritance::new(memory).map_err(&failed)?,
        output: Output::new(plan.request.tags, size, file_limit).map_err(&failed)?,
        ranks: Ranks::new(plan, &control),
        deadline: plan.request.timeout.map(|limit| Instant::now() + limit),
        next_look: Instant::now() + TICK,
        ended_by: None,
    };
    let job_address = supervisor.inheritance.job_address(size).map_err(&failed)?;
    let outcome = supervisor.start_all(job_address, files).and_then(|()| supervisor.watch_all());
    match outcome {
        Ok(()) => supervisor.end_stragglers(),
        Err(_) => supervisor.end_ranks(),
    }
    Ok(supervisor.report(outcome.err()))
}

impl Supervisor<'_> {
    fn start_all(&mut self, job_address: JobAddress, files: libc::rlimit) -> Result {
        let size = job_address.size as usize;
        while self.ranks.started() < size {
            let started = (self.ranks.started()..size).take(self.output.batch_size()).try_for_each(|rank| {
                let pipes = self.output.connect(rank).map_err(|cause| {
                    failure!(GENERAL, "cannot make pipes for rank {rank}: {cause}; see ulimit -n")
                })?;
                self.ranks.add(self.plan.start(rank, job_address, pipes, files)?);
                Ok(())
            });
            self.output.relay_batch().and(started)?;
            self.attend(Duration::ZERO)?;
        }
        Ok(())
    }

    fn watch_all(&mut self) -> Result {
        while self.ranks.any_running() {
            let next = self.deadline.map_or(self.next_look, |deadline| deadline.min(self.next_look));
            self.attend(next.saturating_duration_since(Instant::now()))?;
        }
        self.ranks.inspect().map_or(Ok(()), Err)
    }

    /// Waits up to `limit` for events and deals with them. An error ends the job.
    fn attend(&mut self, limit: Duration) -> Result {
        let tripwire = os::watch(self.inheritance.tripwire.0.as_fd(), libc::POLLIN);
        let mut watches = [tripwire, self.signals.watch(), self.output.watch()];
        os::poll(&mut watches, Some(limit));
        while let Some(signal) = self.signals.pending() {
            self.on_signal(signal)?;
        }
        if watches[0].revents != 0 {
            return Err(failure!(
                GENERAL,
                "a rank has started another MPI, which is linked statically or under a name that we do not know; \
                 link the program to a shared MPI library, name its ABI with --abi, or use that MPI's own launcher"
            ));
        }
        let now = Instant::now();
        let mut failure = self.output.failure();
        failure =
            failure.or_else(|| orphans::ended().find_map(|(pid, status)| self.ranks.ended(pid, status)));
        if failure.is_none() && now >= self.next_look {
            self.next_look = now + TICK;
            failure = self.ranks.inspect();
        }
        if failure.is_none()
            && self.ranks.any_running()
            && self.deadline.is_some_and(|deadline| now >= deadline)
        {
            let limit = self.plan.request.timeout.unwrap_or_default().as_secs_f64();
            failure = Some(failure!(TIMED_OUT, "the job timed out after {limit} s{}", self.hang_report()));
        }
        failure.map_or(Ok(()), Err)
    }

    fn hang_report(&self) -> String {
        hang_report::collect(self.control)
    }

    fn on_signal(&mut self, signal: Signal) -> Result {
        match signal.number {
            SIGCHLD => {}
            SIGQUIT => say(&format!("the job goes on; this is its state{}", self.hang_report())),
            number if ENDING.contains(&number) => {
                self.ended_by = Some(signal);
                let number = if parent_id() == self.front { number } else { SIGKILL };
                let message = format!("the job was ended by {}", os::describe_signal(number));
                return Err(Failure { status: Failure::status_for_signal(number), message });
            }
            _ if signal.from_keyboard => {}
            number => self.ranks.send(number),
        }
        Ok(())
    }

    /// Asks the ranks to end, and then kills whatever is left.
    fn end_ranks(&mut self) {
        match self.ended_by {
            Some(signal) if signal.from_keyboard => {}
            Some(signal) => self.ranks.send(signal.number),
            None => {
                self.wait_while(LAST_WORDS, |ranks| ranks.any_running());
                self.ranks.send(SIGTERM);
            }
        }
        self.ranks.send(SIGCONT);
        self.wait_while(self.plan.grace, |ranks| ranks.any_running() || ranks.any_adopted());
        self.ranks.send(SIGKILL);
        orphans::kill_all(|_| true);
    }

    /// After a good job, what the ranks have left running gets time to finish, as a compressor of their output
    /// may need. A daemon, which has made its own session, is meant to stay.
    fn end_stragglers(&mut self) {
        let session = |pid| lineage::status(pid).map(|status| status.session);
        let is_straggler = |pid| session(pid) == session(std::process::id());
        self.wait_while(self.plan.grace, |_| !orphans::remaining(is_straggler).is_empty());
        orphans::kill_all(is_straggler);
    }

    fn wait_while(&mut self, limit: Duration, condition: impl Fn(&Ranks<'_>) -> bool) {
        let deadline = Instant::now() + limit;
        loop {
            orphans::ended().for_each(|(pid, status)| drop(self.ranks.ended(pid, status)));
            let left = deadline.saturating_duration_since(Instant::now());
            if left.is_zero() || !condition(&self.ranks) {
                return;
            }
            os::poll(&mut [self.signals.watch()], Some(left));
            while let Some(signal) = self.signals.pending() {
                self.ended_by = self.ended_by.or(ENDING.contains(&signal.number).then_some(signal));
            }
        }
    }

    /// Passes on the last output, says what went wrong, and returns the exit status.
    fn report(mut self, failure: Option<Failure>) -> u8 {
        match self.ended_by {
            Some(_) => os::die_in(DRAIN_SECONDS),
            None => os::change_mask(libc::SIG_UNBLOCK, &ENDING),
        }
        self.output.finish();
        let failure = failure.or(self.ranks.take_late_failure()).or(self.output.failure());
        let Some(Failure { status, message }) = failure else { return 0 };
        if !message.is_empty() {
            self.output.make_room_for_message();
            say(&message);
        }
        status
    }
}
