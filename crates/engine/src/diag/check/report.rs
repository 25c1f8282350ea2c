//! The report: what is wrong in one sentence, each side's rank, call and place, and the cure.

use std::fmt::{Display, Write};
use std::time::Duration;

use super::notes::RemoteCaller;
use super::{Caller, Checker, Kind};
use crate::boot;
use crate::diag::source;
use crate::group::Process;

const STATUS: i32 = 1;

/// How long a rank gives another to print its report and end the job. Reading debug information takes most of it.
const TURN: Duration = Duration::from_secs(3);
/// Hosts take turns in this many groups.
const MOST_TURNS: u32 = 3;

#[must_use]
pub struct Report<'a> {
    checker: &'a Checker,
    text: String,
}

impl Checker {
    pub fn report(&self, kind: Kind, mistake: impl Display) -> Report<'_> {
        Report { checker: self, text: format!("Fastbox MPI: check failed ({}): {mistake}.", kind.name()) }
    }

    /// Returns only if no other rank ends the job first, so that a mistake that many make is told once.
    pub fn await_turn_to_report(&self) {
        let job = self.engine.host.job;
        let turns = match self.control.is_first_to_report() {
            true => job.host_of(job.rank).min(MOST_TURNS - 1),
            false => 2 * MOST_TURNS,
        };
        std::thread::sleep(TURN * turns);
    }
}

impl Report<'_> {
    /// A call of this rank, and what it does.
    pub fn here(self, caller: Caller, deed: impl Display) -> Self {
        let process = self.checker.me();
        self.side(process, &caller.text(), deed)
    }

    pub(super) fn there(self, caller: RemoteCaller, deed: impl Display) -> Self {
        let text = self.checker.notes.text_of(caller);
        self.side(caller.process, &text, deed)
    }

    pub(super) fn side(mut self, process: Process, call: &str, deed: impl Display) -> Self {
        write!(self.text, "\n  rank {}: {call} {deed}", process.0).expect("a string has room");
        self
    }

    /// Lines that each start with a newline.
    pub fn lines(mut self, lines: &str) -> Self {
        self.text += lines;
        self
    }

    pub fn cure(self, cure: impl Display) -> ! {
        self.checker.await_turn_to_report();
        boot::abort(STATUS, &source::in_words(vec![format!("{}\n  Cure: {cure}.", self.text)])[0])
    }
}
