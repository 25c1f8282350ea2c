//! Collective communication. Each function turns its arguments into a `Collective`, for any form.

pub mod blocks;
pub mod movement;
pub mod neighbor;
pub mod reduction;

use fastbox_engine::coll::{Blocks, Forms, Root};
use fastbox_engine::datatype::Buffer;

use super::failure::BoundErrhandler;
use super::prelude::*;

impl Form {
    /// `is_empty` says that no rank has data, which all ranks must be able to tell alike. As in Open MPI and
    /// MPICH, a blocking call then involves no other rank, so programs get away with leaving it out on some.
    #[inline(always)]
    fn run(self, mpi: &Mpi, object: &CommObject, is_empty: bool, collective: impl Forms) -> Result {
        let comm = &object.comm;
        match self {
            Self::Blocking if is_empty && !comm.is_inter && !comm.team.tuning.check => Ok(()),
            Self::Blocking => Ok(collective.run(&comm.team, comm.remote())?),
            _ => self.make_request(mpi, object, collective),
        }
    }

    #[inline(never)]
    fn make_request(self, mpi: &Mpi, object: &CommObject, collective: impl Forms) -> Result {
        let comm = &object.comm;
        match self {
            Self::Blocking => unreachable!("it has no request"),
            Self::Nonblocking(request) => request.give(
                mpi,
                RequestObject::of_started(
                    collective.start(&comm.team, comm.remote()),
                    BoundErrhandler::of(object),
                ),
            ),
            Self::Persistent(info, request) => {
                info.optional(mpi)?;
                let (start, errhandler) =
                    (collective.init(&comm.team, comm.remote()), BoundErrhandler::of(object));
                let round = move |_: &Mpi| Ok(RequestObject::of_started(start(), errhandler.clone()));
                request.give(mpi, RequestObject::persistent(object, None, round))
            }
        }
    }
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
    #[inline(always)]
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
    #[inline(always)]
    fn require_apart(&self, sent: Option<Address>, received: Option<Address>) -> Result {
        ensure!(
            !(self.comm.team.tuning.check && sent.is_some() && sent == received),
            Buffer,
            "sendbuf and recvbuf hold this rank's data at the same address; pass MPI_IN_PLACE for that"
        );
        Ok(())
    }

    /// As [`Self::require_apart`], for this rank's block of `all`.
    #[inline(always)]
    fn require_block_apart(&self, own: impl FnOnce() -> Option<Buffer>, all: &Blocks) -> Result {
        if !self.comm.team.tuning.check || self.comm.is_inter || all.count() == 0 {
            return Ok(());
        }
        let start = |block: Buffer| block.contiguous().filter(|_| !block.is_empty());
        self.require_apart(own().and_then(start), start(all.get(self.comm.rank())))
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
