//! Collective operations. Each algorithm is one `async fn`, which serves the blocking, nonblocking and
//! persistent forms. Algorithms are chosen only from what all ranks agree on.

mod across;
mod butterfly;
mod check;
mod elements;
mod fan;
mod lane;
mod levels;
mod order;
mod prefix;
mod region;
mod shared;
mod shuffle;
mod team;

pub use elements::{Elements, Reduction, Scratch};
pub use lane::{Lane, Manner};
pub use region::Region;
pub use shared::PlainReduction;
pub use team::{Channel, Team, Tuning};

use crate::Result;
use crate::datatype::Buffer;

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

/// The ranks that a neighbourhood collective talks to; `None` is `MPI_PROC_NULL`.
pub struct Neighbours {
    pub sources: Vec<Option<usize>>,
    pub destinations: Vec<Option<usize>>,
    /// On a grid, what leaves downwards arrives from above, even where both are the same rank.
    pub opposed_pairs: bool,
}

/// One call's arguments. A buffer that is `None` is `MPI_IN_PLACE` or does not matter at this rank, and a
/// list has one block per rank where it matters.
pub enum Collective {
    Barrier,
    Bcast {
        data: Buffer,
        root: Root,
    },
    Gather {
        send: Option<Buffer>,
        receive: Vec<Buffer>,
        root: Root,
    },
    Scatter {
        send: Vec<Buffer>,
        receive: Option<Buffer>,
        root: Root,
    },
    Allgather {
        send: Option<Buffer>,
        receive: Vec<Buffer>,
    },
    /// `uniform` says that all ranks know all blocks to be equally long.
    Alltoall {
        send: Option<Vec<Buffer>>,
        receive: Vec<Buffer>,
        uniform: bool,
    },
    Reduce {
        reduction: Reduction,
        root: Root,
    },
    Allreduce(Reduction),
    ReduceScatter {
        reduction: Reduction,
        counts: Vec<u64>,
    },
    Scan(Reduction),
    Exscan(Reduction),
    Neighbour {
        send: Vec<Buffer>,
        receive: Vec<Buffer>,
        neighbours: Neighbours,
    },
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
    const ALL: [Self; 15] = {
        use Kind::*;
        [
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
            Setup,
            Finalize,
            Check,
        ]
    };
}

impl Collective {
    pub fn kind(&self) -> Kind {
        match self {
            Self::Barrier => Kind::Barrier,
            Self::Bcast { .. } => Kind::Bcast,
            Self::Gather { .. } => Kind::Gather,
            Self::Scatter { .. } => Kind::Scatter,
            Self::Allgather { .. } => Kind::Allgather,
            Self::Alltoall { .. } => Kind::Alltoall,
            Self::Reduce { .. } => Kind::Reduce,
            Self::Allreduce(_) => Kind::Allreduce,
            Self::ReduceScatter { .. } => Kind::ReduceScatter,
            Self::Scan(_) => Kind::Scan,
            Self::Exscan(_) => Kind::Exscan,
            Self::Neighbour { .. } => Kind::Neighbour,
        }
    }

    /// Runs the operation by messages. After a truncation it carries on, so that no other rank hangs.
    pub async fn run(&self, lane: &Lane) -> Result {
        if lane.team.tuning.check {
            Box::pin(self.check(lane)).await?;
        }
        if lane.is_across() {
            self.run_across(lane).await;
        } else if let Some(levels) = lane.team.levels()
            && Box::pin(levels.run(self, lane)).await
        {
            // Boxed, so that the state of operations on one host stays small.
        } else {
            self.run_within(lane).await;
        }
        lane.outcome()
    }

    async fn run_within(&self, lane: &Lane) {
        let rank = |root: &Root| match root {
            Root::Rank(rank) => *rank,
            Root::Here | Root::Elsewhere => unreachable!("only on intercommunicators"),
        };
        match self {
            Self::Barrier => lane.barrier().await,
            Self::Bcast { data, root } => lane.bcast(data, rank(root)).await,
            Self::Gather { send, receive, root } => lane.gather(send.as_ref(), receive, rank(root)).await,
            Self::Scatter { send, receive, root } => lane.scatter(send, receive.as_ref(), rank(root)).await,
            Self::Allgather { send, receive } => lane.allgather(send.as_ref(), receive).await,
            Self::Alltoall { send: Some(send), receive, .. } => lane.alltoall(|to| &send[to], receive).await,
            Self::Alltoall { send: None, receive, .. } => lane.alltoall_in_place(receive).await,
            Self::Reduce { reduction, root } => lane.reduce(reduction, Some(rank(root))).await,
            Self::Allreduce(reduction) => lane.reduce(reduction, None).await,
            Self::ReduceScatter { reduction, counts } => lane.reduce_scatter(reduction, counts).await,
            Self::Scan(reduction) => lane.scan(reduction).await,
            Self::Exscan(reduction) => lane.exscan(reduction).await,
            Self::Neighbour { send, receive, neighbours } => lane.neighbour(send, receive, neighbours).await,
        }
    }
}
