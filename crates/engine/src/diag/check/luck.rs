//! Finds programs that finish only because a send was buffered or a collective did not synchronise.
//!
//! Such a call is *held*, as any MPI may hold it: a send until its receiver answers that it has matched, a collective
//! until all ranks have come. If the job then deadlocks, every hold is released. A released call whose partner comes
//! after all proves the luck. If none does, the deadlock is real or a message is left over, and is reported as that.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::{Duration, Instant};

use rustc_hash::{FxHashMap, FxHashSet};

use super::notes::{Note, Topic, envelope_words, text_words};
use super::{Caller, Checker, Kind, Sent};
use crate::diag::number;
use crate::group::Process;
use crate::p2p::Envelope;
use crate::sys::settings;

/// Ends the description of a held call in a hang report.
const HELD: &str = "(held by the check)";

/// A rank that polls, or waits outside MPI, keeps a deadlock from being proved. So a hold ends after this long, and
/// its call is not held again.
const PATIENCE: Duration = Duration::from_secs(5);

/// Of the sends that one call completes, and of the unexpected messages that one answer looks through.
const MOST_HELD: usize = 16;
const MOST_SEARCHED: usize = 256;

thread_local! {
    /// Whom this thread's held call waits for: a receiver, or else a collective's other ranks.
    static HOLD: Cell<Option<Option<Process>>> = const { Cell::new(None) };
}

/// Asks whether a message has met its receive.
struct Question {
    from: Process,
    envelope: Envelope,
    serial: u32,
}

pub(super) struct Luck {
    holds_sends: bool,
    eager_limit: u64,
    /// This rank's sends that await an answer, by serial number, and whether each was released.
    asked: RefCell<FxHashMap<u32, bool>>,
    /// The questions about messages that no receive has matched yet.
    open: RefCell<Vec<Question>>,
    /// When each hold began, by a number of its own.
    holds: RefCell<BTreeMap<u64, Instant>>,
    next_hold: Cell<u64>,
    given_up: RefCell<FxHashSet<Caller>>,
    /// What the ranks waited for when the holds deadlocked the job.
    deadlock: RefCell<Option<Rc<str>>>,
}

impl Luck {
    pub fn new(holds_sends: bool) -> crate::Result<Self> {
        let (asked, open, holds, next_hold, given_up, deadlock) = Default::default();
        let eager_limit = settings::EAGER_LIMIT.get()?;
        Ok(Self { holds_sends, eager_limit, asked, open, holds, next_hold, given_up, deadlock })
    }

    fn may_hold(&self, caller: Caller) -> bool {
        self.deadlock.borrow().is_none() && !self.given_up.borrow().contains(&caller)
    }
}

/// How a hold has ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ending {
    Fulfilled,
    /// It was part of a deadlock.
    Released,
    GivenUp,
}

impl Checker {
    pub(super) fn hold(&self, caller: Caller, on: Option<Process>, mut done: impl FnMut() -> bool) -> Ending {
        let luck = &self.luck;
        if done() {
            return Ending::Fulfilled;
        } else if !luck.may_hold(caller) {
            return Ending::GivenUp;
        }
        let (id, began) = (luck.next_hold.replace(luck.next_hold.get() + 1), Instant::now());
        luck.holds.borrow_mut().insert(id, began);
        let outer = HOLD.replace(Some(on));
        let ending = self.engine.wait_for(|| match () {
            () if luck.deadlock.borrow().is_some() => Some(Ending::Released),
            () if done() => Some(Ending::Fulfilled),
            () => (began.elapsed() > PATIENCE).then_some(Ending::GivenUp),
        });
        HOLD.set(outer);
        luck.holds.borrow_mut().remove(&id);
        if ending == Ending::GivenUp {
            luck.given_up.borrow_mut().insert(caller);
        }
        ending
    }

    /// Whether a sleeping thread should look at its hold again.
    pub(crate) fn has_overdue_hold(&self) -> bool {
        self.luck.holds.borrow().first_key_value().is_some_and(|(_, began)| began.elapsed() > PATIENCE)
    }

    /// Whether this rank waits only for a comparison that it will give up. Across hosts, a deadlock releases no hold,
    /// so such a rank must not count as stuck.
    pub(crate) fn will_go_on(&self) -> bool {
        self.engine.host.job.host_count() > 1
            && !self.looks_for(Kind::Luck)
            && !self.luck.holds.borrow().is_empty()
    }

    /// The report of a deadlock whose holds could not be released, if it involves any.
    pub(crate) fn blame_holds(hang_report: &str) -> Option<String> {
        hang_report.contains(HELD).then(|| {
            format!(
                "Fastbox MPI: check failed (luck): the program deadlocks if the held calls wait, as any MPI may make \
                 them.{hang_report}\n  Cure: make the calls in an order that works if every send waits for its \
                 receive, and every collective for all its ranks."
            )
        })
    }

    /// Adds to the first line of a thread's description in a hang report.
    pub(crate) fn describe_hold(description: String) -> String {
        let whom = match HOLD.get() {
            None => return description,
            Some(Some(receiver)) => format!("rank {} to post its receive", number(receiver.0)),
            Some(None) => "the other ranks".to_owned(),
        };
        description.replacen('\n', &format!(" for {whom} {HELD}\n"), 1)
    }

    /// Holds standard sends that the calling thread has just seen complete.
    pub fn hold_sends(&self, caller: Caller, sends: &[Sent]) {
        let luck = &self.luck;
        if !luck.holds_sends || !luck.may_hold(caller) {
            return;
        }
        // A longer send has waited for its receive already, and an empty one has nothing to buffer.
        let held =
            || sends.iter().rev().filter(|sent| (1..=luck.eager_limit).contains(&sent.bytes)).take(MOST_HELD);
        for sent in held() {
            luck.asked.borrow_mut().insert(sent.serial, false);
            let mut words = envelope_words(&sent.envelope);
            words.push(sent.serial.into());
            self.notes.send(sent.to, Topic::Question, &words);
        }
        for sent in held() {
            self.hold(caller, Some(sent.to), || !luck.asked.borrow().contains_key(&sent.serial));
        }
        // Only a release leaves a reason to wait for the answer.
        luck.asked.borrow_mut().retain(|serial, released| *released || held().all(|it| it.serial != *serial));
    }

    pub(super) fn on_question(&self, mut note: Note) {
        let question = Question { from: note.from, envelope: note.envelope(), serial: note.word() as u32 };
        self.luck.open.borrow_mut().push(question);
    }

    /// Errs towards false. Receives take the oldest messages of an envelope, so only later ones may be left.
    fn is_unmatched(&self, Question { envelope, serial, .. }: &Question) -> bool {
        let (messages, mut p2p) = (self.messages.borrow(), self.engine.p2p());
        let Some(labels) = messages.labels(envelope).filter(|_| p2p.probe(envelope).is_some()) else {
            return false;
        };
        let is_later = |serial_of_label: u32| serial_of_label.wrapping_sub(*serial) as i32 > 0;
        match labels.iter().rev().take(MOST_SEARCHED).take_while(|label| is_later(label.serial)).count() {
            0 => true,
            later if later == labels.len() => false,
            later => p2p.unmatched().take(MOST_SEARCHED).filter(|&it| it == envelope).count() > later,
        }
    }

    pub(super) fn answer_questions(&self) {
        self.luck.open.borrow_mut().retain(|question| {
            let is_unmatched = self.is_unmatched(question);
            let stays = is_unmatched && !self.is_finalizing.get();
            if !stays {
                self.notes.send(question.from, Topic::Answer, &[question.serial.into(), is_unmatched.into()]);
            }
            stays
        });
    }

    pub(super) fn on_answer(&self, mut note: Note) {
        let was_released = self.luck.asked.borrow_mut().remove(&(note.word() as u32));
        let is_never_received = note.word() != 0;
        if was_released == Some(true) && !is_never_received {
            self.report_luck(
                "a send was buffered",
                "post the receive before the send, or use MPI_Sendrecv, MPI_Isend or MPI_Bsend",
            );
        }
    }

    /// Says whether a deadlock involves holds. If so, it releases them all.
    pub(crate) fn releases_holds(&self, hang_report: &str) -> bool {
        let involves_holds = self.luck.deadlock.borrow().is_none() && hang_report.contains(HELD);
        if involves_holds {
            let words = Vec::from_iter(text_words(hang_report));
            for rank in 0..self.engine.host.job.size() {
                self.notes.send(Process(rank as u32), Topic::Release, &words);
            }
            self.engine.wake_sleepers();
        }
        involves_holds
    }

    pub(super) fn on_release(&self, note: Note) {
        self.luck.deadlock.replace(Some(note.text().into()));
        self.luck.asked.borrow_mut().values_mut().for_each(|released| *released = true);
        self.release_collectives();
    }

    pub(super) fn report_luck(&self, reason: &str, cure: &str) -> ! {
        let deadlock = self.luck.deadlock.borrow().clone().unwrap_or_default();
        self.report(
            Kind::Luck,
            format_args!("the program goes on only because {reason}; if not, it deadlocks here"),
        )
        .lines(&deadlock)
        .cure(cure)
    }
}
