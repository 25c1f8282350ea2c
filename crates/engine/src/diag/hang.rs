//! What a long wait does on the side: it says what it waits for when asked, and looks for a deadlock.

use std::cell::{Cell, RefCell};

use super::check::{Checker, Kinds};
use super::cluster::ClusterMonitor;
use crate::Result;
use crate::boot::control::Control;
use crate::p2p::Pending;
use crate::progress::{Engine, WAKE_INTERVAL, WaitHook};
use crate::sys::{lock, settings, threads};
use crate::transport::{Host, LinkState, Network, Sleep};

thread_local! {
    /// The last question that this thread has answered.
    static ANSWERED: Cell<u32> = const { Cell::new(0) };
}

/// One thread's wait.
pub struct Wait {
    /// Empty if the wait is not for particular transfers.
    pub awaited: Vec<Pending>,
    /// The program runs the loop itself, as with `MPI_Test`.
    pub polling: bool,
    /// No other thread of this rank has answered the question yet.
    pub first: bool,
}

/// What only the layer that knows the program's handles can tell. Both run under the global lock.
pub struct Program {
    pub describe: fn(Wait) -> String,
    /// Whether, sessions aside, another thread may end a wait.
    pub involves_threads: fn() -> bool,
}

pub struct HangMonitor {
    pub(super) host: &'static Host,
    pub(super) control: &'static Control,
    pub(super) program: Program,
    detects_deadlock: bool,
    /// The threads that have slept for long, by their ids.
    pub(super) long_sleepers: RefCell<Vec<(i32, Sleep)>>,
    pub(super) is_reporting_deadlock: Cell<bool>,
    /// It holds calls that would not wait otherwise.
    pub(super) checker: Cell<Option<&'static Checker>>,
    cluster: Cell<Option<ClusterMonitor>>,
}

impl HangMonitor {
    pub(crate) fn new(host: &'static Host, network: Option<&Network>, program: Program) -> Result<Self> {
        let control = host.job.control()?;
        Ok(Self {
            host,
            control,
            program,
            detects_deadlock: settings::DETECT_DEADLOCK.is_on()?,
            long_sleepers: RefCell::default(),
            is_reporting_deadlock: Cell::new(false),
            cluster: Cell::new(ClusterMonitor::start(host, control, network)?),
            checker: Cell::new(None),
        })
    }

    /// Starts the checks that `FASTBOX_CHECK` asks for, if any need the checker.
    pub fn start_checker(&self, engine: &'static Engine) -> Result<Option<&'static Checker>> {
        let kinds = Kinds(settings::CHECK.get()?);
        let start = || Checker::start(kinds, engine, self.control, self.detects_deadlock);
        self.checker.set(kinds.need_checker().then(start).transpose()?);
        Ok(self.checker.get())
    }

    /// Ends the thread that watches the other hosts and the time limit, if this rank has it.
    pub(crate) fn stop(&self) {
        self.cluster.take().into_iter().for_each(ClusterMonitor::stop);
    }
}

impl WaitHook for HangMonitor {
    fn has_answered(&self, question: u32) -> bool {
        ANSWERED.get() == question
    }

    fn answer(&self, engine: &Engine, polling: bool, done: &mut dyn FnMut() -> bool) -> bool {
        let Some(awaited) = engine.awaited_by(done) else { return true };
        let record = &self.control.wait_records()[self.host.own_local_rank];
        let question = self.control.question();
        let first = record.last_answered() != question;
        let description = (self.program.describe)(Wait { awaited, polling, first });
        record.answer(question, &Checker::describe_hold(description));
        ANSWERED.set(question);
        false
    }

    fn keep_sleeping(&self, engine: &Engine, sleep: Sleep, done: &mut dyn FnMut() -> bool) -> bool {
        let (me, state) = ((threads::own_id(), sleep), self.state_of(self.host.own_local_rank));
        super::exception::abort_if_uncaught();
        let record = &self.control.wait_records()[self.host.own_local_rank];
        self.long_sleepers.borrow_mut().push(me);
        // The launcher cannot see what another job is doing.
        record.set_waiting_long(self.host.foreign.all().iter().all(|peer| peer.state() == LinkState::Left));
        let mut stuck = false;
        let finished = loop {
            if engine.is_asked() && self.answer(engine, false, done) {
                break true;
            }
            engine.tend_links();
            if self.checker.get().is_some_and(Checker::has_overdue_hold) {
                engine.wake_sleepers();
                break false;
            }
            let is_quiet = || engine.p2p().network().is_none_or(Network::is_quiet);
            let may_be_stuck = self.detects_deadlock && !self.checker.get().is_some_and(Checker::will_go_on);
            stuck = stuck || may_be_stuck && self.only_a_ring_helps(engine, sleep) && is_quiet();
            if stuck {
                state.declare_stuck(sleep);
                if self.host.job.host_count() == 1 {
                    self.abort_if_deadlocked(engine, done);
                }
            }
            if !lock::unlocked(|| self.host.own_doorbell().sleep(sleep, Some(WAKE_INTERVAL))) {
                break false;
            }
        };
        state.withdraw();
        self.long_sleepers.borrow_mut().retain(|&sleeper| sleeper != me);
        record.set_waiting_long(record.long_wait().is_some() && !self.long_sleepers.borrow().is_empty());
        finished
    }
}
