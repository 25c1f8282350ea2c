//! `MPI_Barrier`.
#![forbid(unsafe_code)]

use super::hosts::Flow;
use super::order::doublings;
use super::select::{Algorithm, Data};
use super::shm::{Readers, Step, Stepped};
use super::{Arguments, CollOp, Collective, Kind, LEADER};
use crate::datatype::Buffer;

pub struct Barrier;

impl Collective for Barrier {
    fn kind(&self) -> Kind {
        Kind::Barrier
    }

    fn data(&self) -> Data {
        Data::default()
    }

    fn arguments(&self, _: &CollOp, _: usize) -> Arguments {
        Arguments::default()
    }

    async fn by_messages(&self, coll: &CollOp, algorithm: Algorithm) {
        match algorithm {
            Algorithm::Intercomm => Box::pin(intercomm(coll)).await,
            Algorithm::TwoLevel => Box::pin(two_level(coll)).await,
            _ => dissemination(coll).await,
        }
    }

    #[inline(always)]
    fn shm_step(&self, step: &mut Step<'_>, algorithm: Algorithm) -> Stepped<bool> {
        match algorithm {
            Algorithm::ShmFlat => step.exchange_with_all(&Buffer::EMPTY, 0, 0).map(|()| false),
            _ => shm_tree(step),
        }
    }
}

/// A gather up the tree, then a release down it.
#[inline(never)]
fn shm_tree(step: &Step<'_>) -> Stepped<bool> {
    let tree = step.hierarchy();
    if step.index == 0 {
        tree.children.iter().try_for_each(|&child| step.wait(child))?;
        tree.parent().map_or(Ok(()), |parent| step.send(Readers::One(parent as u32), 0, |_| {}))?;
        return Ok(true);
    }
    tree.parent().map_or(Ok(()), |parent| step.wait(parent))?;
    step.note_all_reached(1);
    if !tree.children.is_empty() {
        step.send(Readers::Neighbors, 0, |_| {})?;
    }
    Ok(false)
}

/// After the step at distance `d`, a rank has heard from the `2d` ranks before it.
async fn dissemination(coll: &CollOp) {
    let (rank, size) = (coll.rank(), coll.size());
    for distance in doublings(size) {
        let (to, from) = ((rank + distance) % size, (rank + size - distance) % size);
        coll.exchange(&Buffer::EMPTY, to, &Buffer::EMPTY, from).await;
    }
}

async fn two_level(coll: &CollOp) {
    let levels = coll.levels(Flow::UpAndDown);
    let within = &levels.within;
    if within.may_have_segment() {
        within.barrier().await;
        if let Some(between) = &levels.between {
            dissemination(between).await;
        }
        return levels.share(Buffer::EMPTY).await;
    }
    let Some(between) = &levels.between else {
        return within.exchange(&Buffer::EMPTY, LEADER, &Buffer::EMPTY, LEADER).await;
    };
    for rank in within.others() {
        within.receive(&Buffer::EMPTY, rank).await;
    }
    dissemination(between).await;
    within.finish(Vec::from_iter(within.others().map(|rank| within.send(&Buffer::EMPTY, rank)))).await;
}

async fn intercomm(coll: &CollOp) {
    coll.local().barrier().await;
    coll.swap_between_groups(&[0], &mut [0]).await;
}
