//! Collective operations: one file for each, with its algorithms. [`select`] has the choice among them.
//!
//! An algorithm is one `async fn`, which serves the blocking, nonblocking and persistent forms. It works either by
//! messages, through a [`CollOp`], or on the team's collective segment, through [`shm`].

mod allgather;
mod allreduce;
mod alltoall;
mod barrier;
mod bcast;
mod blocks;
mod forms;
mod gather;
mod hosts;
mod neighbor;
mod operation;
mod order;
mod reduce;
mod reduce_scatter;
mod reduction;
mod region;
mod scan;
mod scatter;
mod select;
mod shm;
mod team;
mod words;

pub use allgather::Allgather;
pub use allreduce::Allreduce;
pub use alltoall::Alltoall;
pub use barrier::Barrier;
pub use bcast::Bcast;
pub use blocks::Blocks;
pub use forms::Forms;
pub use gather::Gather;
pub use neighbor::{Neighbor, Neighbors};
pub use operation::{CollForm, CollOp};
pub use reduce::Reduce;
pub use reduce_scatter::ReduceScatter;
pub use reduction::{Elements, Reduction};
pub use region::Region;
pub use scan::Scan;
pub use scatter::Scatter;
use select::{Algorithm, Call, Data};
use shm::{Agreed, Shm};
pub use team::{Channel, Team, Tuning};

use crate::Result;
pub use crate::datatype::Scratch;
use crate::op::Builtin;

/// The rank that acts for its group between groups or hosts.
pub(crate) const LEADER: usize = 0;

/// The root of a collective, as the calling rank sees it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Root {
    /// A rank of this group or, on an intercommunicator, of the remote one.
    Rank(usize),
    /// The caller, on an intercommunicator.
    Here,
    /// Another rank of the caller's group, on an intercommunicator.
    Elsewhere,
}

impl Root {
    #[inline(always)]
    fn rank(self) -> usize {
        let Self::Rank(rank) = self else { unreachable!("only on intercommunicators") };
        rank
    }
}

/// Part of every message's tag, so that different collectives never match each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Barrier,
    Bcast,
    Gather,
    Scatter,
    Allgather,
    Alltoall,
    Reduce,
    Allreduce,
    ReduceScatter,
    Scan,
    Exscan,
    Neighbour,
    /// A step in making a communicator, window or file.
    Setup,
    Finalize,
    /// The comparison of calls that `FASTBOX_CHECK` puts before each.
    Check,
}

impl Kind {
    #[rustfmt::skip]
    const ALL: [Self; 15] = {
        use Kind::*;
        [Barrier, Bcast, Gather, Scatter, Allgather, Alltoall, Reduce, Allreduce, ReduceScatter, Scan, Exscan,
         Neighbour, Setup, Finalize, Check]
    };
}

/// A call's arguments as they concern one peer. `None` is an argument that it lacks, or that does not matter here.
#[derive(Clone, Copy, Default)]
pub struct Arguments {
    pub root: Option<Root>,
    /// The inner `None` is a user's operation.
    pub op: Option<Option<Builtin>>,
    /// The bytes that this rank has for the peer, and those that it expects of it.
    pub sent: Option<u64>,
    pub expected: Option<u64>,
}

/// Compares a call with the other ranks' before it moves data. It is given the arguments for each peer.
pub type Checker = for<'a> fn(&'a CollOp, Kind, &'a dyn Fn(usize) -> Arguments) -> Boxed<'a, Result>;

pub type Boxed<'a, T> = std::pin::Pin<Box<dyn Future<Output = T> + 'a>>;

/// One call's arguments. A buffer that is `None` is `MPI_IN_PLACE`, or does not matter at this rank.
trait Collective {
    fn kind(&self) -> Kind;

    /// What the choice of algorithm may depend on.
    fn data(&self) -> Data;

    /// What `FASTBOX_CHECK` compares with `peer`.
    fn arguments(&self, coll: &CollOp, peer: usize) -> Arguments;

    async fn by_messages(&self, coll: &CollOp, algorithm: Algorithm);

    async fn in_shm(&self, _: &mut Shm<'_>, _: Algorithm) -> Agreed {
        unreachable!("the table has no such row")
    }
}

impl CollOp {
    /// Runs a call of the program's. After a truncation it carries on, so that no other rank hangs.
    #[inline(always)]
    async fn run(&self, collective: &impl Collective) -> Result {
        if self.team.tuning.check {
            (self.team.tuning.checker)(self, collective.kind(), &|peer| collective.arguments(self, peer))
                .await?;
        }
        self.execute(collective).await;
        self.outcome()
    }

    #[inline(always)]
    async fn execute(&self, collective: &impl Collective) {
        let call = Call::new(self, collective.kind(), collective.data());
        let mut algorithm = select::algorithm(call);
        if algorithm.needs_segment() {
            if let Some(mut shm) = self.enter_segment(call.synchronises()).await {
                return collective.in_shm(&mut shm, algorithm).await.unwrap_or_else(|fault| self.note(fault));
            }
            algorithm = select::algorithm(Call { shm: false, ..call });
        }
        collective.by_messages(self, algorithm).await;
    }

    /// Runs a collective that is one stage of another. The box ends the recursion of their types.
    fn stage<'a>(&'a self, stage: impl Collective + 'a) -> Boxed<'a, ()> {
        Box::pin(async move { self.execute(&stage).await })
    }
}
