//! Communicators: a team, for an intercommunicator a remote group too, and perhaps a topology.
#![forbid(unsafe_code)]

mod agreement;
mod buffered;
mod card;
mod construct;
mod context;
mod grid;
mod meeting;
mod partitioned;
mod topology;
pub mod wire;

use std::rc::Rc;

pub use agreement::{agree, first_error};
pub use buffered::SendBuffer;
pub use construct::TaggedContext;
pub use context::{SELF_CONTEXT, WORLD_CONTEXT, context_name};
pub use grid::{Grid, balanced_dimensions};
pub use meeting::Bridge;
pub use partitioned::{PartitionedReceive, PartitionedSend};
pub use topology::{DistributedGraph, Edge, Graph, Topology};

use crate::Result;
use crate::coll::{Barrier, Channel, CollForm, CollOp, Forms, Kind, Team};
use crate::group::{Group, Similarity};
use crate::p2p::{Context, Envelope};
use crate::progress::Engine;

#[derive(Clone)]
pub struct Comm {
    pub team: Rc<Team>,
    /// The group that ranks refer to: the remote one, or the team's own.
    pub peers: Rc<Group>,
    pub is_inter: bool,
    pub topology: Option<Rc<Topology>>,
}

impl Comm {
    pub fn of(team: Team) -> Self {
        Self { peers: team.group.clone(), team: Rc::new(team), is_inter: false, topology: None }
    }

    /// A communicator over other groups, of which the local one holds this process.
    fn derive(&self, local: Rc<Group>, remote: Option<Rc<Group>>, context: Context) -> Self {
        let rank = local.rank_of(self.team.own_process()).expect("this process is in the local group");
        let team = Team::new(self.engine(), self.team.own_jobs_tuning(), local, rank, context);
        let comm = Self::of(team.note_other_jobs(remote.as_deref()));
        match remote {
            Some(peers) => Self { peers, is_inter: true, ..comm },
            None => comm,
        }
    }

    #[inline(always)]
    pub fn engine(&self) -> &'static Engine {
        self.team.engine
    }

    #[inline(always)]
    pub fn rank(&self) -> usize {
        self.team.rank
    }

    /// The size of the local group.
    #[inline(always)]
    pub fn size(&self) -> usize {
        self.team.size
    }

    #[inline(always)]
    pub fn remote(&self) -> Option<&Rc<Group>> {
        self.is_inter.then_some(&self.peers)
    }

    /// The envelope of a point-to-point message from `source`.
    #[inline(always)]
    pub fn envelope(&self, source: u32, tag: u32) -> Envelope {
        Envelope { context: self.team.channel(Channel::PointToPoint), source, tag }
    }

    /// Begins a collective operation. Every rank must begin them in the same order.
    #[inline]
    pub fn coll_op(&self, kind: Kind) -> CollOp {
        self.coll_op_in(CollForm::Internal, kind)
    }

    #[inline(always)]
    pub fn coll_op_in(&self, form: CollForm, kind: Kind) -> CollOp {
        CollOp::open(&self.team, self.remote(), kind, form)
    }

    /// A collective of `MPI_Finalize`. Unless calls are checked, it matches however many collectives each rank has
    /// made: other MPIs end a job in which, say, nobody joined the root's last broadcast.
    pub fn final_coll_op(&self) -> CollOp {
        let unsequenced = || self.derive(self.team.group.clone(), None, self.team.context.get());
        if self.team.tuning.check { self.clone() } else { unsequenced() }.coll_op(Kind::Finalize)
    }

    pub fn barrier(&self) -> Result {
        Barrier.run(&self.team, self.remote())
    }

    /// Collective. Waits for what is under way with other jobs on this communicator, and then needs them no more.
    pub fn disconnect(&self) -> Result {
        if self.team.spans_jobs {
            let own = self.team.channel(Channel::PointToPoint);
            let is_sending = || {
                self.engine().p2p().pending().any(|it| it.envelope.context == own && it.destination.is_some())
            };
            self.engine().wait_for(|| (!is_sending()).then_some(()));
        }
        self.barrier().inspect(|()| self.team.disconnect())
    }

    /// How alike the groups are.
    pub fn compare(&self, other: &Self) -> Similarity {
        match (self.team.group.compare(&other.team.group), self.peers.compare(&other.peers)) {
            _ if self.is_inter != other.is_inter => Similarity::Unequal,
            (Similarity::Unequal, _) | (_, Similarity::Unequal) => Similarity::Unequal,
            (local, remote) if local == remote => local,
            _ => Similarity::Similar,
        }
    }
}
