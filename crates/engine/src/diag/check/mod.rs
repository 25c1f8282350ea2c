//! `FASTBOX_CHECK=all`: finds the program's mistakes, and ends the job with one report.
//!
//! The C layer tells the [`Checker`] of each call. Ranks compare what they know through [`notes`], beside the
//! program's own messages, which travel as they always do. Nothing is reported on a guess: where a check cannot be
//! sure, it stays silent.

mod buffers;
mod collectives;
mod declared;
mod luck;
mod memory;
mod messages;
mod notes;
mod ranges;
mod report;
mod signature;
mod windows;

use std::cell::{Cell, RefCell};

pub use buffers::{Region, UseId};
pub use collectives::{Amounts, Collective};
pub use messages::{Posted, Received, Sent};
use notes::{Note, Topic};
pub use report::Report;
pub use signature::Signature;
pub use windows::{Access, Effect, Sync};

use super::source::Site;
use crate::boot::control::Control;
use crate::group::Process;
use crate::progress::Engine;
use crate::sys::call;
pub use crate::sys::check_kinds::{Kind, Kinds};

/// One call in the program's text.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Caller {
    pub name: &'static str,
    pub site: Site,
}

impl Caller {
    /// As in "MPI_Send at solver.c:88 in main", once a report has resolved it.
    fn text(self) -> String {
        format!("{}{}", self.name, self.site.place().marker())
    }
}

pub struct Checker {
    pub kinds: Kinds,
    engine: &'static Engine,
    control: &'static Control,
    notes: notes::Notes,
    messages: RefCell<messages::Messages>,
    luck: luck::Luck,
    collectives: RefCell<collectives::Collectives>,
    buffers: RefCell<buffers::Buffers>,
    memory: RefCell<memory::Memory>,
    windows: RefCell<windows::Windows>,
    /// Set from the start of `MPI_Finalize`'s own work, after which this rank posts no receive.
    is_finalizing: Cell<bool>,
}

impl Checker {
    /// `proves_deadlocks` says whether the job would notice that all its ranks wait.
    pub(crate) fn start(
        kinds: Kinds,
        engine: &'static Engine,
        control: &'static Control,
        proves_deadlocks: bool,
    ) -> crate::Result<&'static Self> {
        let checker: &Self = Box::leak(Box::new(Self {
            kinds,
            engine,
            control,
            notes: notes::Notes::new(engine),
            messages: RefCell::default(),
            luck: luck::Luck::new(kinds.has(Kind::Luck) && proves_deadlocks)?,
            collectives: RefCell::default(),
            buffers: RefCell::default(),
            memory: RefCell::default(),
            windows: RefCell::default(),
            is_finalizing: Cell::new(false),
        }));
        call::begin_checking();
        engine.spawn_polled(move || {
            checker.serve();
            None::<()>
        });
        Ok(checker)
    }

    pub fn looks_for(&self, kind: Kind) -> bool {
        self.kinds.has(kind)
    }

    fn me(&self) -> Process {
        self.engine.host.job.rank
    }

    /// Acts on the notes that have come. Every round of progress does.
    pub fn serve(&self) {
        while let Some(note) = self.notes.next() {
            self.act_on(note);
            self.engine.wake_sleepers();
        }
        self.answer_questions();
    }

    fn act_on(&self, note: Note) {
        match note.topic {
            Topic::Caller => self.notes.learn_caller(note),
            Topic::Label => self.on_label(note),
            Topic::Doubt => self.on_doubt(note),
            Topic::Question => self.on_question(note),
            Topic::Answer => self.on_answer(note),
            Topic::Release => self.on_release(note),
            Topic::Collective => self.on_collective(note),
            Topic::Access => self.on_access(note),
            Topic::Touch => self.forget_phase(),
        }
    }
}
