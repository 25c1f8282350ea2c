//! The ranks' parent: it starts them, watches them, and ends the job at the first failure.

use std::io::{IsTerminal, stderr};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::parent_id;
use std::time::{Duration, Instant};

use fastbox_engine::boot::control::{self, Control};
use fastbox_engine::boot::job_address::JobAddress;
use fastbox_engine::boot::rank_slot::ParentLink;
use fastbox_engine::sys::process::{self, FileLimit};
use fastbox_engine::sys::signals::{self, SIGCHLD, SIGCONT, SIGKILL, SIGQUIT, SIGTERM, Signal, Signals};
use fastbox_engine::sys::terminal::SIGWINCH;
use fastbox_engine::sys::{cores, descriptor, poll, procfs};

use super::ranks::Ranks;
use super::stall::{self, Stall};
use super::{ENDING, Plan, descendants, hang_report, spawned};
use crate::failure::say;
use crate::output::Output;
use crate::profile::is_collector;
use crate::{Failure, Result};

/// How often to look at the control block. An exit is seen at once; only what has no signal waits for this.
const TICK: Duration = Duration::from_millis(100);

/// When one rank fails, others often do, and one of them is about to print why. They get this long.
const MESSAGE_WAIT: Duration = Duration::from_millis(100);

/// How long a stalled reader of our output may delay a job that a signal has ended.
const DRAIN_SECONDS: u32 = 1;

/// How long statistics and a trace may take to write, after a job that has not reached `MPI_Finalize`.
const COLLECTOR_WAIT: Duration = Duration::from_secs(60);

struct Supervisor<'a> {
    plan: &'a Plan<'a>,
    signals: &'a Signals,
    front: u32,
    control: &'a Control,
    /// Our end of the ranks' `PMI_FD`. Our library never writes to it, so whatever does is another MPI.
    pmi_socket: UnixStream,
    output: Output,
    ranks: Ranks<'a>,
    deadline: Option<Instant>,
    next_look: Instant,
    /// Only for a user at a terminal.
    stall: Option<Stall>,
    /// The signal that has ended the job.
    ended_by: Option<Signal>,
}

pub fn run(plan: &Plan<'_>, signals: &Signals, front: u32) -> Result<u8> {
    if plan.parent.is_none() && !process::signal_on_death_of(front, SIGTERM) {
        return Ok(Failure::GENERAL);
    }
    process::become_subreaper();
    let failed = Failure::cannot("set up the job");
    let size = plan.request.size();
    let (files, file_limit) = process::raise_file_limit();
    let memory = control::create_memory(size)?;
    let control = Control::create(&memory, size)?;
    match &plan.cpus {
        Some(cpus) => cpus.iter().for_each(|cpus| control.add_cpus(cpus)),
        None => control.add_cpus(&cores::allowed()),
    }
    // The ranks inherit these, or find them through this process.
    let exit_pipe = std::io::pipe().map_err(&failed)?;
    let (pmi_socket, their_socket) = UnixStream::pair().map_err(&failed)?;
    descriptor::make_inheritable(memory.as_fd()).map_err(&failed)?;
    descriptor::make_inheritable(their_socket.as_fd()).map_err(&failed)?;
    let job_address = JobAddress {
        rank: 0,
        size: size as u32,
        appnum: 0,
        launcher: std::process::id(),
        memory: memory.as_raw_fd(),
        inode: memory.metadata().map_err(&failed)?.ino(),
        exit_pipe: exit_pipe.0.as_raw_fd(),
        pmi_socket: their_socket.as_raw_fd(),
    };
    let mut supervisor = Supervisor {
        plan,
        signals,
        front,
        control: &control,
        pmi_socket,
        output: Output::new(&plan.request.streams, size, file_limit).map_err(&failed)?,
        ranks: Ranks::new(plan, &control),
        deadline: plan.request.timeout.map(|limit| Instant::now() + limit),
        next_look: Instant::now() + TICK,
        stall: (stderr().is_terminal() && !plan.request.is_quiet && plan.parent.is_none())
            .then(Stall::default),
        ended_by: None,
    };
    let outcome = supervisor.start_all(job_address, files).and_then(|()| supervisor.watch_all());
    match outcome {
        Ok(()) => supervisor.end_leftovers(),
        Err(_) => supervisor.end_ranks(),
    }
    supervisor.wait_while(COLLECTOR_WAIT, |_| !descendants::remaining(is_collector).is_empty());
    Ok(supervisor.report(outcome.err()))
}

impl Supervisor<'_> {
    fn start_all(&mut self, job_address: JobAddress, files: FileLimit) -> Result {
        let size = job_address.size as usize;
        while self.ranks.started() < size {
            let started = (self.ranks.started()..size).take(self.output.batch_size).try_for_each(|rank| {
                let pipes = self.output.connect(rank)?;
                self.ranks.add(self.plan.start(rank, job_address, pipes, files)?);
                Ok(())
            });
            self.output.relay_batch().and(started)?;
            self.handle_events(Duration::ZERO)?;
        }
        Ok(())
    }

    fn watch_all(&mut self) -> Result {
        while self.is_running() {
            let next = self.deadline.map_or(self.next_look, |deadline| deadline.min(self.next_look));
            self.handle_events(next.saturating_duration_since(Instant::now()))?;
        }
        self.ranks.inspect()?;
        match self.plan.parent.is_some()
            && self.control.rank_slots().iter().all(|it| it.parent_link() == ParentLink::NotYet)
        {
            true => Err(failure!(
                GENERAL,
                "{} ended without calling MPI_Init",
                self.plan.program_of(0).words[0].display()
            )),
            false => Ok(()),
        }
    }

    fn is_running(&self) -> bool {
        self.ranks.any_running() || spawned::any_adopted()
    }

    /// Waits up to `limit` for events and deals with them. An error ends the job.
    fn handle_events(&mut self, limit: Duration) -> Result {
        let sources = [self.pmi_socket.as_fd(), self.signals.as_fd(), self.output.failure_event()];
        let ready = poll::readable(sources, Some(limit));
        while let Some(signal) = self.signals.pending() {
            self.on_signal(signal)?;
        }
        if ready[0] {
            return Err(failure!(
                GENERAL,
                "a rank has started another MPI, which is linked statically or under a name that we do not know; \
                 link the program to a shared MPI library, name its ABI with --abi, or use that MPI's own launcher"
            ));
        }
        let now = Instant::now();
        if let Some(failure) = self.output.failure() {
            return Err(failure);
        }
        descendants::ended().try_for_each(|(pid, status)| self.ranks.ended(pid, status))?;
        if now >= self.next_look {
            self.next_look = now + TICK;
            self.ranks.inspect()?;
            self.plan
                .parent
                .filter(|_| self.ranks.any_running())
                .map_or(Ok(()), |parent| parent.inspect(self.control))?;
            if self.stall.as_mut().is_some_and(|stall| stall.is_new(self.control, now)) {
                let (seconds, report) = (stall::LONG.as_secs(), hang_report::collect(self.control));
                self.output.make_room_for_message();
                say(&format!(
                    "warning: every rank has waited in MPI for {seconds} s. That is a deadlock, unless another thread \
                     will act; the job goes on{report}"
                ));
            }
        }
        if self.deadline.is_some_and(|deadline| now >= deadline) && self.is_running() {
            let limit = self.plan.request.timeout.unwrap_or_default().as_secs_f64();
            let report = hang_report::collect(self.control);
            return Err(failure!(TIMED_OUT, "the job timed out after {limit} s{report}"));
        }
        Ok(())
    }

    fn on_signal(&mut self, signal: Signal) -> Result {
        match signal.number {
            SIGCHLD => {}
            // The terminal has told the ranks too, but before theirs had the new size.
            SIGWINCH if self.output.resize() => self.ranks.send(SIGWINCH),
            SIGWINCH => {}
            SIGQUIT => {
                say(&format!("the job goes on; this is its state{}", hang_report::collect(self.control)))
            }
            number if ENDING.contains(&number) => {
                self.ended_by = Some(signal);
                let number = if parent_id() == self.front { number } else { SIGKILL };
                let message = format!("the job was ended by {}", signals::describe(number));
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
                self.wait_while(MESSAGE_WAIT, |ranks| ranks.any_running());
                self.ranks.send(SIGTERM);
            }
        }
        self.ranks.send(SIGCONT);
        self.wait_while(self.plan.grace, |ranks| ranks.any_running() || ranks.any_adopted());
        self.ranks.send(SIGKILL);
        descendants::kill_all(|pid| !is_collector(pid));
    }

    /// After a good job, what the ranks have left running gets time to finish, as a compressor of their output
    /// may need. A daemon, which has made its own session, is meant to stay.
    fn end_leftovers(&mut self) {
        let session = |pid| procfs::status(pid).map(|status| status.session);
        let is_leftover = |pid| session(pid) == session(std::process::id());
        self.wait_while(self.plan.grace, |_| !descendants::remaining(is_leftover).is_empty());
        descendants::kill_all(is_leftover);
    }

    fn wait_while(&mut self, limit: Duration, condition: impl Fn(&Ranks<'_>) -> bool) {
        let deadline = Instant::now() + limit;
        loop {
            descendants::ended().for_each(|(pid, status)| drop(self.ranks.ended(pid, status)));
            let left = deadline.saturating_duration_since(Instant::now());
            if left.is_zero() || !condition(&self.ranks) {
                return;
            }
            poll::readable([self.signals.as_fd()], Some(left));
            while let Some(signal) = self.signals.pending() {
                self.ended_by = self.ended_by.or(ENDING.contains(&signal.number).then_some(signal));
            }
        }
    }

    /// Passes on the last output, says what went wrong, and returns the exit status.
    fn report(mut self, failure: Option<Failure>) -> u8 {
        match self.ended_by {
            Some(_) => signals::die_in(DRAIN_SECONDS),
            None => signals::unblock(&ENDING),
        }
        self.output.finish();
        let failure = failure.or(self.ranks.late_failure).or(self.output.failure());
        let Some(Failure { status, message }) = failure else { return 0 };
        let parent = self.plan.parent;
        if !message.is_empty() && !parent.is_some_and(|parent| parent.report(Some(self.control), &message)) {
            self.output.make_room_for_message();
            say(&format!("{}{message}", if parent.is_some() { "in a spawned job, " } else { "" }));
        }
        parent.filter(|_| self.ended_by.is_none()).inspect(|parent| parent.end_if_connected(self.control));
        status
    }
}
