//! The blocking, nonblocking and persistent forms of each collective, all made from its one `async fn`.
#![forbid(unsafe_code)]

use std::rc::Rc;

use super::*;
use crate::group::Group;
use crate::p2p::Status;
use crate::progress::Task;

pub type Started = Task<Result<Status>>;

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
                team.engine.block_on(coll.run(self))
            }

            fn start(self, team: &Rc<Team>, remote: Option<&Rc<Group>>) -> Started {
                let coll = CollOp::open(team, remote, self.kind(), CollForm::Nonblocking);
                team.engine.spawn(async move { coll.run(&self).await.map(|()| Status::EMPTY) })
            }

            fn init(self, team: &Rc<Team>, remote: Option<&Rc<Group>>) -> Box<dyn Fn() -> Started> {
                let plan = Rc::new((CollOp::open(team, remote, self.kind(), CollForm::Persistent), self));
                Box::new(move || {
                    let (engine, plan) = (plan.0.team.engine, plan.clone());
                    engine.spawn(async move { plan.0.run(&plan.1).await.map(|()| Status::EMPTY) })
                })
            }
        }
    )*};
}

forms!(Barrier Bcast Gather Scatter Allgather Alltoall Reduce Allreduce ReduceScatter Scan Neighbor);
