//! `MPI_Reduce`, in the order of [`super::order`].
#![forbid(unsafe_code)]

use super::allreduce::{Exchanges, shm_halving_doubling};
use super::hosts::Flow;
use super::select::{Algorithm, Data};
use super::shm::{Piece, Readers, Step, Stepped};
use super::{Arguments, CollOp, Collective, Kind, LEADER, Reduction, Root};
use crate::datatype::Buffer;
use crate::sys::Span;

pub struct Reduce {
    pub how: Reduction,
    pub root: Root,
}

impl Collective for Reduce {
    fn kind(&self) -> Kind {
        Kind::Reduce
    }

    #[inline(always)]
    fn data(&self) -> Data {
        self.how.data()
    }

    fn arguments(&self, _: &CollOp, _: usize) -> Arguments {
        Arguments { root: Some(self.root), ..self.how.arguments() }
    }

    async fn by_messages(&self, coll: &CollOp, algorithm: Algorithm) {
        match algorithm {
            Algorithm::Intercomm => Box::pin(self.intercomm(coll)).await,
            Algorithm::TwoLevel => Box::pin(self.two_level(coll)).await,
            _ => Exchanges::run(coll, &self.how, Some(self.root.rank()), algorithm).await,
        }
    }

    #[inline(always)]
    fn shm_step(&self, step: &mut Step<'_>, algorithm: Algorithm) -> Stepped<bool> {
        match algorithm {
            Algorithm::ShmTree => shm_tree(step, &self.how, self.root.rank()),
            _ => shm_halving_doubling(step, &self.how, Some(self.root.rank())),
        }
    }
}

/// The leader of each group reduces its members' results, a piece at a time. The others leave at once.
#[inline(always)]
pub(super) fn shm_tree(step: &Step<'_>, how: &Reduction, root: usize) -> Stepped<bool> {
    let (kernel, input, output) = how.plain();
    let Piece { offset, len, more } = Piece::pipelined(step.index, step.bytes);
    let levels = step.hierarchy().levels();
    let led = levels.clone().take_while(|level| level.leader(root) == step.rank);
    let (mut height, mut next) = (0, None);
    for level in levels {
        if level.leader(root) != step.rank {
            next = Some(Readers::One(level.leader(root) as u32));
            break;
        }
        let members = (0..level.order().ranks()).map(|index| level.member(index, root));
        members.filter(|&rank| rank != step.rank).try_for_each(|rank| step.wait(rank))?;
        height += 1;
    }
    let own = input.part(offset, len);
    let reduce_into = |result: Span<'_>| {
        for (height, level) in led.enumerate() {
            let input_of = |index| match level.member(index, root) {
                rank if rank != step.rank => step.payload(rank, 0, len),
                _ if height == 0 => own,
                _ => result,
            };
            step.reduce(level.order(), kernel, input_of, result);
        }
    };
    match next {
        None => reduce_into(output.part(offset, len)),
        Some(readers) if height == 0 => step.send_from(readers, input, offset, len)?,
        Some(readers) => step.send(readers, len, reduce_into)?,
    }
    Ok(more)
}

impl Reduce {
    async fn two_level(&self, coll: &CollOp) {
        let (how, levels, is_root) = (&self.how, coll.levels(Flow::Up), coll.is_me(self.root.rank()));
        let (home, position) = levels.hosts.places[self.root.rank()];
        let relays = levels.between.is_some() && !is_root;
        let total = if relays { how.scratch(how.input.count) } else { how.output.clone() };
        levels.within.reduce(how.between(&how.input, &total), LEADER).await;
        if let Some(between) = &levels.between {
            between.reduce(how.between(&total, &total), home).await;
            if levels.host == home && !is_root {
                levels.within.send(&how.buffer(&total), position).await;
            }
        } else if is_root {
            levels.within.receive(&how.buffer(&how.output), LEADER).await;
        }
    }

    async fn intercomm(&self, coll: &CollOp) {
        match self.root {
            Root::Elsewhere => {}
            Root::Here => coll.receive(&self.how.buffer(&self.how.output), LEADER).await,
            Root::Rank(root) => {
                coll.finish(local_total(coll, &self.how).await.map(|total| coll.send(&total, root))).await
            }
        }
    }
}

/// Reduces within the local group of an intercommunicator, and gives its leader the total.
pub(super) async fn local_total(coll: &CollOp, how: &Reduction) -> Option<Buffer> {
    let local = coll.local();
    let total = how.scratch(if local.is_me(LEADER) { how.input.count } else { 0 });
    local.reduce(how.between(&how.input, &total), LEADER).await;
    coll.adopt_outcome(&local);
    local.is_me(LEADER).then(|| how.buffer(&total))
}

impl CollOp {
    pub(super) fn reduce(&self, how: Reduction, root: usize) -> impl Future<Output = ()> {
        self.stage(Reduce { how, root: Root::Rank(root) })
    }
}
