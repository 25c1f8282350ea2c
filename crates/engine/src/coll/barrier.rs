//! `MPI_Barrier`.
#![forbid(unsafe_code)]

use super::order::doublings;
use super::select::{Algorithm, Data};
use super::shm::{Agreed, Shm};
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
    async fn in_shm(&self, shm: &mut Shm<'_>, _: Algorithm) -> Agreed {
        shm.step(0).exchange_with_all(0, |_| {}).await
    }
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
    let levels = coll.levels();
    let within = &levels.within;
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
