//! Collective communication. Each function turns its arguments into a `Collective`, for any form.

pub mod blocks;
pub mod movement;
pub mod neighbor;
pub mod reduction;

use fastbox_engine::coll::{Collective, Lane, Manner, Root};
use fastbox_engine::datatype::Buffer;
use fastbox_engine::p2p::Status;

use super::failure::Blamed;
use super::prelude::*;

impl Form {
    /// `is_empty` says that no rank has data, which all ranks must be able to tell alike. As in Open MPI and
    /// MPICH, a blocking call then involves no other rank, so programs get away with leaving it out on some.
    #[inline(always)]
    fn run_unless(self, is_empty: bool, mpi: &Mpi, object: &CommObject, collective: Collective) -> Result {
        let comm = &object.comm;
        if is_empty && matches!(self, Self::Blocking) && !comm.is_inter && !comm.team.tuning.check {
            return Ok(());
        }
        self.run(mpi, object, collective)
    }

    #[inline(never)]
    fn run(self, mpi: &Mpi, object: &CommObject, collective: Collective) -> Result {
        let (comm, kind) = (&object.comm, collective.kind());
        object.require_blocks_apart(&collective)?;
        match self {
            Self::Blocking => Ok(comm.run(&collective)?),
            Self::Nonblocking(request) => {
                let plan = Rc::new((collective, comm.lane_in(Manner::Nonblocking, kind)));
                request.give(mpi, begin(mpi, Blamed::of(object), plan))
            }
            Self::Persistent(info, request) => {
                info.optional(mpi)?;
                let (plan, blamed) =
                    (Rc::new((collective, comm.lane_in(Manner::Persistent, kind))), Blamed::of(object));
                request.give(
                    mpi,
                    Request::persistent(object, None, move |mpi| {
                        Ok(begin(mpi, blamed.clone(), plan.clone()))
                    }),
                )
            }
        }
    }
}

fn begin(mpi: &Mpi, blamed: Blamed, plan: Rc<(Collective, Lane)>) -> Request {
    /// The future is too large to pass down a small stack.
    #[inline(never)]
    fn boxed(plan: Rc<(Collective, Lane)>) -> impl Future<Output = fastbox_engine::Result<Status>> {
        Box::pin(async move { plan.0.run(&plan.1).await.map(|()| Status::EMPTY) })
    }
    Request::spawn(mpi, blamed, boxed(plan))
}

/// What the caller is in a rooted collective.
#[derive(Clone, Copy)]
struct Role {
    root: Root,
    /// Its arguments for the root's side matter.
    is_root: bool,
    /// Its arguments for the other ranks' side matter, unless they are `MPI_IN_PLACE` at the root.
    is_member: bool,
}

impl CommObject {
    fn role(&self, root: Rank) -> Result<Role> {
        let root = match root.get() {
            abi::MPI_ROOT if self.comm.is_inter => Root::Here,
            abi::MPI_PROC_NULL if self.comm.is_inter => Root::Elsewhere,
            rank => Root::Rank(self.member(rank, root.name(), Class::Root)?),
        };
        let is_root = root == if self.comm.is_inter { Root::Here } else { Root::Rank(self.comm.rank()) };
        Ok(Role { root, is_root, is_member: matches!(root, Root::Rank(_)) })
    }

    /// The standard forbids one buffer for both purposes. Programs that do so run on Open MPI, so this refuses
    /// it only when checking is on.
    fn require_apart(&self, sent: Option<Address>, received: Option<Address>) -> Result {
        ensure!(
            !(self.comm.team.tuning.check && sent.is_some() && sent == received),
            Buffer,
            "sendbuf and recvbuf hold this rank's data at the same address; pass MPI_IN_PLACE for that"
        );
        Ok(())
    }

    fn require_blocks_apart(&self, collective: &Collective) -> Result {
        let own = self.comm.rank();
        let (sent, received) = match collective {
            _ if self.comm.is_inter || !self.comm.team.tuning.check => return Ok(()),
            Collective::Gather { send, receive, .. } | Collective::Allgather { send, receive } => {
                (send.as_ref(), receive.get(own))
            }
            Collective::Scatter { send, receive, .. } => (send.get(own), receive.as_ref()),
            Collective::Alltoall { send: Some(send), receive, .. } => (send.get(own), receive.get(own)),
            _ => return Ok(()),
        };
        let start = |block: Option<&Buffer>| block.filter(|block| !block.is_empty())?.contiguous();
        self.require_apart(start(sent), start(received))
    }

    /// Intercommunicators have no `MPI_IN_PLACE`; there the buffer's own check refuses it.
    #[inline(always)]
    fn is_in_place(&self, buffer: Choice) -> bool {
        buffer.is_in_place() && !self.comm.is_inter
    }
}

impl Role {
    fn has_own_block(self, buffer: Choice) -> bool {
        self.is_member && !(self.is_root && buffer.is_in_place())
    }
}
