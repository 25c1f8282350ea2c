//! The thread of each host's first rank that finds a deadlock across hosts, and keeps the job's time limit.
//!
//! It needs no help from the program, which may be computing. [`super::waves`] has the proof. For a report, the root
//! asks all hosts, each asks its own ranks, and the answers are passed up the tree as they come.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{Builder, JoinHandle};
use std::time::{Duration, Instant};

use super::hang_report;
use super::waves::{Outcome, Signal, Waves};
use crate::boot::control::Control;
use crate::group::Process;
use crate::progress::WAKE_INTERVAL;
use crate::sys::{settings, signals};
use crate::transport::{DeadlockState, Doorbell, Host, Network, Note, Notes, Segment, Sleep, Tree};
use crate::{Result, boot, error};

/// As our launcher's, and that of `timeout`.
const TIMED_OUT_STATUS: i32 = 124;

/// The root stops waiting for answers once none has come for this long.
const ANSWER_SILENCE: Duration = Duration::from_secs(2);

/// A note's first byte, beside those of [`Signal`]. An answer goes on with a rank and its description.
const QUESTION: u8 = b'?';
const ANSWER: u8 = b'=';

pub(super) struct ClusterMonitor {
    /// `None` ends the thread.
    inbox: Sender<Option<Note>>,
    thread: JoinHandle<()>,
}

impl ClusterMonitor {
    /// `None` if this rank needs no such thread.
    pub fn start(
        host: &'static Host,
        control: &'static Control,
        network: Option<&Network>,
    ) -> Result<Option<Self>> {
        let seconds = settings::TIME_LIMIT.get()?;
        let Some(tree) = Tree::of(host.job).filter(|_| host.job.host_count() > 1 || seconds > 0) else {
            return Ok(None);
        };
        let (inbox, notes_in) = mpsc::channel();
        let is_timekeeper = tree.parent.is_none() && seconds > 0;
        let watcher = Watcher {
            segment: &host.segment,
            control,
            processes: host.job.neighbours.clone(),
            job_size: host.job.size(),
            notes: network.map(|network| network.notes(inbox.clone())),
            inbox: notes_in,
            limit: Instant::now()
                .checked_add(Duration::from_secs(seconds))
                .filter(|_| is_timekeeper)
                .map(|at| (at, seconds)),
            tree,
        };
        let thread =
            signals::blocked(|| Builder::new().name("fastbox-monitor".into()).spawn(|| watcher.run()));
        Ok(Some(Self {
            inbox,
            thread: thread.map_err(|cause| error!(Other, "cannot start a thread: {cause}"))?,
        }))
    }

    pub fn stop(self) {
        // A thread that is writing a report ends the job instead.
        let _ = self.inbox.send(None);
        self.thread.join().expect("a panic ends the job");
    }
}

struct Watcher {
    segment: &'static Segment,
    control: &'static Control,
    /// By local rank.
    processes: Vec<Process>,
    job_size: usize,
    tree: Tree,
    notes: Option<Notes>,
    inbox: Receiver<Option<Note>>,
    /// When the time is up, and after how many seconds that is.
    limit: Option<(Instant, u64)>,
}

impl Watcher {
    fn run(self) {
        let mut waves = Waves::new(self.tree.clone());
        loop {
            let signal = match self.inbox.recv_timeout(WAKE_INTERVAL) {
                Ok(Some(note)) => self.take(note),
                Err(RecvTimeoutError::Timeout) => None,
                Ok(None) | Err(RecvTimeoutError::Disconnected) => return,
            };
            if let Some((_, seconds)) = self.limit.filter(|&(end, _)| Instant::now() >= end) {
                let report = self.report("is outside MPI, or in calls that do not wait for other ranks");
                boot::abort(
                    TIMED_OUT_STATUS,
                    &format!("Fastbox MPI: timed out after {seconds} seconds.{report}"),
                );
            }
            // On one host, the ranks themselves look for a deadlock.
            let Some(notes) = self.notes else { continue };
            let send = |to, signal: Signal| notes.send(to, vec![signal.encode()]);
            match waves.step(signal, || self.sleeps(), self.control.has_sessions(), send) {
                Outcome::Nothing => {}
                Outcome::LookAgain { with_sessions } => self.look_again(with_sessions),
                Outcome::Deadlock => {
                    let report = self.report(super::deadlock::SILENT);
                    super::deadlock::end_job(&report);
                }
            }
        }
    }

    fn ranks(&self) -> impl Iterator<Item = (&'static DeadlockState, &'static Doorbell)> + Clone {
        let areas = (0..self.processes.len()).map(|rank| self.segment.rank_area(rank));
        areas.map(|area| (&area.info.deadlock, &area.doorbell))
    }

    /// The sleeps of this host's ranks, if all were stuck in them at one moment.
    fn sleeps(&self) -> Option<Vec<Option<Sleep>>> {
        let current = || Vec::from_iter(self.ranks().map(|(_, doorbell)| doorbell.current_sleep()));
        let before = current();
        (DeadlockState::are_all_stuck(self.ranks()) && current() == before).then_some(before)
    }

    /// Every rank looks again, and this time makes certain that it has missed nothing.
    fn look_again(&self, with_sessions: bool) {
        self.segment.suspect_deadlock();
        if with_sessions {
            // Any thread here could open one too, and talk to the ranks that have theirs.
            self.control.open_session();
        }
        self.ranks().for_each(|(_, doorbell)| doorbell.ring(0));
    }

    fn tell(&self, to: impl IntoIterator<Item = Process>, note: &[u8]) {
        for (notes, to) in self.notes.into_iter().cycle().zip(to) {
            notes.send(to, note.to_vec());
        }
    }

    /// Acts on a note about a report, or else returns its signal.
    fn take(&self, note: Vec<u8>) -> Option<Signal> {
        match *note.first()? {
            QUESTION => {
                self.tell(self.tree.children.iter().copied(), &note);
                for (process, text) in self.describe_own_ranks() {
                    self.tell(
                        self.tree.parent,
                        &[&[ANSWER], &process.0.to_le_bytes()[..], text.as_bytes()].concat(),
                    );
                }
            }
            ANSWER => self.tell(self.tree.parent, &note),
            code => return Signal::decode(code),
        }
        None
    }

    /// A rank that does not answer has no text.
    fn describe_own_ranks(&self) -> impl Iterator<Item = (Process, String)> {
        let is_gone = |rank| self.segment.rank_area(rank).info.deadlock.is_gone();
        let absent = |rank| is_gone(rank).then_some("has finalized and exited");
        self.processes.iter().copied().zip(hang_report::descriptions(
            self.control,
            self.control.ask(),
            absent,
            |_| "",
        ))
    }

    /// For the root. `silent` describes the ranks that do not answer although their hosts do.
    fn report(&self, silent: &str) -> String {
        self.tell(self.tree.children.iter().copied(), &[QUESTION]);
        let mut texts = vec![None; self.job_size];
        self.describe_own_ranks().for_each(|(process, text)| texts[process.index()] = Some(text));
        let mut missing = self.job_size - self.processes.len();
        while missing > 0
            && let Ok(note) = self.inbox.recv_timeout(ANSWER_SILENCE)
        {
            if let Some(note) = note
                && let Some((rank, text)) = note.strip_prefix(&[ANSWER]).and_then(<[u8]>::split_first_chunk)
                && let Some(place @ None) = texts.get_mut(u32::from_le_bytes(*rank) as usize)
            {
                (*place, missing) = (Some(String::from_utf8_lossy(text).into_owned()), missing - 1);
            }
        }
        let in_words = |text: Option<String>| match text {
            None => "is on a host that did not answer".to_owned(),
            Some(text) if text.is_empty() => silent.to_owned(),
            Some(text) => text,
        };
        hang_report::format(texts.into_iter().map(in_words).collect())
    }
}
