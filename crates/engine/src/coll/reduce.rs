//! `MPI_Reduce`, in the order of [`super::order`].
#![forbid(unsafe_code)]

use super::allreduce::Exchanges;
use super::select::{Algorithm, Data};
use super::{Arguments, CollOp, Collective, Kind, LEADER, Reduction, Root};
use crate::datatype::Buffer;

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
}

impl Reduce {
    async fn two_level(&self, coll: &CollOp) {
        let (how, levels, is_root) = (&self.how, coll.levels(), coll.is_me(self.root.rank()));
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
