//! Collective operations: one file for each, with its algorithms. [`select`] has the choice among them.
//!
//! An algorithm is written once, for the blocking, nonblocking and persistent [`forms`]. It is either an `async fn`
//! that sends messages through a [`CollOp`], or a function of one [`Step`] on the team's collective segment.

mod allgather;
mod allreduce;
mod alltoall;
mod barrier;
mod bcast;
mod blocks;
mod forms;
mod gather;
mod hosts;
mod jobs;
mod neighbor;
mod operation;
mod order;
mod reduce;
mod reduce_scatter;
mod reduction;
mod region;
mod relay;
mod scan;
mod scatter;
mod select;
mod shm;
mod tapped;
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
pub use jobs::Uses;
pub use neighbor::{Neighbor, Neighbors};
pub use operation::{CollForm, CollOp, network_messages};
pub use reduce::Reduce;
pub use reduce_scatter::{ReduceScatter, Shares};
pub use reduction::{Elements, Reduction};
pub use region::Region;
pub use scan::Scan;
pub use scatter::Scatter;
use select::{Algorithm, Data};
pub use shm::Totals;
use shm::{Step, Stepped};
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

    /// For the profiler, where ranks may be sent different amounts.
    fn outgoing_blocks(&self) -> tapped::OutgoingBlocks<'_> {
        None
    }

    async fn by_messages(&self, coll: &CollOp, algorithm: Algorithm);

    /// Takes one step, and says whether another follows.
    fn shm_step(&self, _: &mut Step<'_>, _: Algorithm) -> Stepped<bool> {
        unreachable!("the table has no such row")
    }
}
