//! What a long wait does on the side: it says what it waits for when asked, and looks for a deadlock.
//!
//! A thread finds out what it waits for by taking one more look, during which everything that it finds
//! unfinished is noted. So a wait that nobody asks about records nothing.
#![forbid(unsafe_code)]

use std::cell::{Cell, RefCell};

use once_cell::unsync::OnceCell;

use super::Engine;
use crate::Result;
use crate::boot::control::Control;
use crate::boot::{self, Job};
use crate::p2p::Pending;
use crate::report::{self, LOOK_AROUND};
use crate::sys::{lock, settings, threads};
use crate::transport::{DeadlockState, Sleep};

const DEADLOCK_STATUS: i32 = 1;

thread_local! {
    /// The last question that this thread has answered.
    static ANSWERED: Cell<u32> = const { Cell::new(0) };
}

/// One thread's wait.
pub struct Evidence {
    /// Empty if the wait is not for particular transfers.
    pub awaited: Vec<Pending>,
    /// The program runs the loop itself, as with `MPI_Test`.
    pub polling: bool,
    /// No other thread of this rank has answered the question yet.
    pub first: bool,
}

/// What only the layer that knows the program's objects can tell.
pub struct Interpreter {
    pub describe: Box<dyn Fn(Evidence) -> String>,
    /// Whether, sessions aside, another thread may end a wait.
    pub involves_threads: Box<dyn Fn() -> bool>,
}

pub struct Witness {
    control: &'static Control,
    seeks_deadlock: bool,
    interpreter: OnceCell<Interpreter>,
    inquiring: Cell<bool>,
    awaited: RefCell<Vec<Pending>>,
    /// The threads that have slept for long, each with its sleep.
    dozers: RefCell<Vec<(libc::pid_t, Sleep)>>,
    judging: Cell<bool>,
}

impl Witness {
    pub fn new(job: &'static Job) -> Result<Self> {
        Ok(Self {
            control: job.control()?,
            // A message from another host rings no doorbell, so there a sleep proves nothing.
            seeks_deadlock: settings::DETECT_DEADLOCK.is_on()? && job.host_count() == 1,
            interpreter: OnceCell::new(),
            inquiring: Cell::new(false),
            awaited: RefCell::default(),
            dozers: RefCell::default(),
            judging: Cell::new(false),
        })
    }
}

impl Engine {
    pub fn interpret_with(&self, interpreter: Interpreter) {
        self.witness.interpreter.get_or_init(|| interpreter);
    }

    /// Whether threads beside the caller's may be waiting in this rank.
    pub fn has_other_waiters(&self) -> bool {
        self.sleepers.get() > 1
    }

    /// The process is exiting, and will never communicate again.
    pub fn note_exit(&self) {
        self.standing(self.host.own_local_rank).declare_gone();
    }

    /// Any thread may open a session, whatever its rank's thread level, and answer a wait in this one. So while the
    /// job has a session, every rank's threads matter. The rings end the naps of ranks that have left theirs out.
    pub fn note_session_opened(&self) {
        if self.witness.control.open_session() {
            (0..self.host.processes.len()).for_each(|local_rank| self.host.ring(local_rank));
        }
    }

    pub fn note_session_closed(&self) {
        self.witness.control.close_session();
    }

    /// Call on finding unfinished something that a wait may be for.
    #[inline(always)]
    pub fn note_awaited(&self, what: impl FnOnce() -> Option<Pending>) {
        #[cold]
        #[inline(never)]
        fn note(witness: &Witness, what: impl FnOnce() -> Option<Pending>) {
            witness.awaited.borrow_mut().extend(what());
        }
        if self.witness.inquiring.get() {
            note(&self.witness, what);
        }
    }

    #[inline(always)]
    pub(super) fn is_asked(&self) -> bool {
        let question = self.witness.control.question();
        question != 0 && question != ANSWERED.get()
    }

    /// Answers the open question, unless the look that this takes finds `done`; and says which.
    #[cold]
    pub(super) fn testify(&self, polling: bool, done: &mut dyn FnMut() -> bool) -> bool {
        let witness = &self.witness;
        witness.inquiring.set(true);
        let finished = done();
        witness.inquiring.set(false);
        let (awaited, question) = (witness.awaited.take(), witness.control.question());
        if let Some(interpreter) = witness.interpreter.get().filter(|_| !finished) {
            let wait_record = &witness.control.wait_records()[self.host.own_local_rank];
            let first = !wait_record.has_answered(question);
            wait_record.answer(question, &(interpreter.describe)(Evidence { awaited, polling, first }));
            ANSWERED.set(question);
        }
        finished
    }

    /// Goes on with a sleep that has lasted, and says whether `done` came true on the way.
    #[cold]
    pub(super) fn doze(&self, nap: Sleep, done: &mut dyn FnMut() -> bool) -> bool {
        let (me, standing) = ((threads::own_id(), nap), self.standing(self.host.own_local_rank));
        self.witness.dozers.borrow_mut().push(me);
        let mut stuck = false;
        let finished = loop {
            if self.is_asked() && self.testify(false, done) {
                break true;
            }
            stuck = stuck || self.witness.seeks_deadlock && self.only_a_ring_helps(nap);
            if stuck {
                standing.declare_stuck(nap);
                self.judge(done);
            }
            if !lock::unlocked(|| self.host.own_doorbell().sleep(nap, Some(LOOK_AROUND))) {
                break false;
            }
        };
        standing.withdraw();
        self.witness.dozers.borrow_mut().retain(|&dozer| dozer != me);
        finished
    }

    fn standing(&self, local_rank: usize) -> &DeadlockState {
        &self.host.segment.rank_slot(local_rank).info.standing
    }

    fn only_a_ring_helps(&self, nap: Sleep) -> bool {
        if self.service.get().is_some_and(|service| service.has_put_off_work()) {
            return false;
        }
        let witness = &self.witness;
        let threads_matter = witness.control.has_sessions()
            || witness.interpreter.get().is_none_or(|it| (it.involves_threads)());
        let in_this_nap = |&(thread, its_nap): &(libc::pid_t, Sleep)| (its_nap == nap).then_some(thread);
        let asleep = || Vec::from_iter(witness.dozers.borrow().iter().filter_map(in_this_nap));
        !threads_matter || threads::others_are_parked(&asleep())
    }

    /// The lowest rank that has not exited ends the job if all are stuck.
    fn judge(&self, done: &mut dyn FnMut() -> bool) {
        let (witness, segment) = (&self.witness, &self.host.segment);
        let is_absent = |local_rank| {
            witness
                .control
                .rank_slot(local_rank)
                .has_missed(witness.control.rank_slot(self.host.own_local_rank))
        };
        let present = (0..self.host.processes.len()).filter(|&local_rank| !is_absent(local_rank));
        let presides = (0..self.host.own_local_rank)
            .all(|local_rank| is_absent(local_rank) || self.standing(local_rank).is_gone());
        let ranks =
            present.map(|local_rank| (self.standing(local_rank), &segment.rank_slot(local_rank).doorbell));
        if !presides || !DeadlockState::are_all_stuck(ranks) || witness.judging.replace(true) {
            return;
        }
        let question = witness.control.ask();
        let remark = match self.testify(false, done) {
            true => {
                "\nA wait here could have ended, but nothing woke it. Please report this fault in the library."
            }
            false => "",
        };
        let gone = |local_rank| match is_absent(local_rank) {
            true => Some("has exited without starting MPI"),
            false => self.standing(local_rank).is_gone().then_some("has finalized and exited"),
        };
        let silent = |_| "waits in MPI, but did not say for what; it may be stopped";
        let picture = lock::unlocked(|| report::picture(witness.control, question, gone, silent));
        boot::abort(
            DEADLOCK_STATUS,
            &format!("Fastbox MPI: deadlock: no rank can ever proceed.{picture}{remark}"),
        );
    }
}
