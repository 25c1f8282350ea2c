//! The blocking, nonblocking and persistent forms of each collective, all made from the same algorithms.
#![forbid(unsafe_code)]

use std::borrow::Borrow;
use std::rc::Rc;

use super::select::{self, Call};
use super::shm::Turn;
use super::*;
use crate::group::Group;
use crate::p2p::Status;
use crate::progress::Task;
use crate::sys::tap;

/// `None` if the operation is already complete.
pub type Started = Option<Task<Result<Status>>>;

/// `remote` is the other group of an intercommunicator.
pub trait Forms {
    fn run(&self, team: &Rc<Team>, remote: Option<&Rc<Group>>) -> Result;
    fn start(self, team: &Rc<Team>, remote: Option<&Rc<Group>>) -> Started;
    /// Each call of the result starts the operation once.
    fn init(self, team: &Rc<Team>, remote: Option<&Rc<Group>>) -> Box<dyn Fn() -> Started>;
}

/// Not a blanket `impl`, so that the algorithms are compiled once, here, and not in each ABI's library.
macro_rules! forms {
    ($($collective:ty)*) => {$(
        impl Forms for $collective {
            fn run(&self, team: &Rc<Team>, remote: Option<&Rc<Group>>) -> Result {
                let coll = CollOp::open(team, remote, self.kind(), CollForm::Blocking);
                tap::with(|tap| coll.tell_call(tap, self));
                coll.run(self)
            }

            fn start(self, team: &Rc<Team>, remote: Option<&Rc<Group>>) -> Started {
                start((CollOp::open(team, remote, self.kind(), CollForm::Nonblocking), self))
            }

            fn init(self, team: &Rc<Team>, remote: Option<&Rc<Group>>) -> Box<dyn Fn() -> Started> {
                let plan = Rc::new((CollOp::open(team, remote, self.kind(), CollForm::Persistent), self));
                Box::new(move || start(plan.clone()))
            }
        }
    )*};
}

forms!(Barrier Bcast Gather Scatter Allgather Alltoall Reduce Allreduce ReduceScatter Scan Neighbor);

/// An operation that has its segment.
struct InShm {
    turn: Turn,
    algorithm: Algorithm,
    bytes: usize,
}

impl InShm {
    /// Says whether the operation has ended. Each of its waits looks up to `looks` times.
    #[inline(always)]
    fn advance(&mut self, coll: &CollOp, collective: &impl Collective, looks: u32) -> bool {
        let algorithm = self.algorithm;
        self.turn.advance(
            coll,
            self.bytes,
            looks,
            #[inline(always)]
            |step| collective.shm_step(step, algorithm),
        )
    }

    #[inline(never)]
    fn resume(&mut self, coll: &CollOp, collective: &impl Collective) -> bool {
        self.advance(coll, collective, 1)
    }
}

#[inline(always)]
fn start<C: Collective + 'static>(plan: impl Borrow<(CollOp, C)> + 'static) -> Started {
    let (coll, collective) = plan.borrow();
    tap::with(|tap| coll.tell_call(tap, collective));
    let engine = coll.team.engine;
    let Some(mut shm) = coll.try_shm(collective, coll.form) else {
        return Some(engine.spawn(async move {
            let (coll, collective) = plan.borrow();
            coll.check_and_execute(collective).await.map(|()| Status::EMPTY)
        }));
    };
    let mut has_ended = shm.resume(coll, collective);
    (!has_ended || coll.has_fault()).then(|| {
        engine.spawn_polled(move || {
            let (coll, collective) = plan.borrow();
            has_ended = has_ended || shm.resume(coll, collective);
            has_ended.then(|| coll.outcome().map(|()| Status::EMPTY))
        })
    })
}

impl CollOp {
    /// The start of [`Self::execute`], if that needs no waiting. It saves a short call half of its time.
    #[inline(always)]
    fn try_shm(&self, collective: &impl Collective, form: CollForm) -> Option<InShm> {
        let call = Call::on_segment(self, collective.kind(), collective.data());
        let algorithm = Some(select::algorithm(call)).filter(|algorithm| algorithm.needs_segment())?;
        Some(InShm { turn: self.try_turn(form)?, algorithm, bytes: call.data.bytes as usize })
    }

    #[inline(always)]
    fn run<C: Collective>(&self, collective: &C) -> Result {
        #[inline(never)]
        fn in_general(coll: &CollOp, collective: &impl Collective) -> Result {
            coll.team.engine.block_on(coll.check_and_execute(collective))
        }
        /// Takes the state by value, so that the caller can keep it in registers.
        #[inline(never)]
        fn wait(coll: &CollOp, collective: &impl Collective, mut shm: InShm) {
            coll.team.engine.wait_until(&mut || shm.resume(coll, collective));
        }
        let Some(mut shm) = self.try_shm(collective, CollForm::Blocking) else {
            return in_general(self, collective);
        };
        let engine = self.team.engine;
        if !shm.advance(self, collective, engine.direct_looks()) {
            wait(self, collective, shm);
        }
        self.outcome()
    }

    /// After a truncation it carries on, so that no other rank hangs.
    async fn check_and_execute(&self, collective: &impl Collective) -> Result {
        if self.team.tuning.check {
            (self.team.tuning.checker)(self, collective.kind(), &|peer| collective.arguments(self, peer))
                .await?;
        }
        self.execute(collective).await;
        self.outcome()
    }

    pub(super) async fn execute(&self, collective: &impl Collective) {
        let call = Call::new(self, collective.kind(), collective.data());
        let mut algorithm = select::algorithm(call);
        if algorithm.needs_segment() {
            if let Some(turn) = self.take_turn(self.synchronises || call.synchronises()).await {
                let mut shm = InShm { turn, algorithm, bytes: call.data.bytes as usize };
                return self.team.engine.until(|| shm.resume(self, collective)).await;
            }
            algorithm = select::algorithm(Call { shm: false, ..call });
        }
        collective.by_messages(self, algorithm).await;
    }

    /// Runs a collective that is one stage of another. The box ends the recursion of their types.
    pub(super) fn stage<'a>(&'a self, stage: impl Collective + 'a) -> Boxed<'a, ()> {
        Box::pin(async move { self.execute(&stage).await })
    }
}
