//! `MPI_Reduce_scatter` and `MPI_Reduce_scatter_block`, in the order of [`super::order`].
#![forbid(unsafe_code)]

use super::allreduce::swap_totals;
use super::order::Order;
use super::select::{Algorithm, Data};
use super::{Alltoall, Arguments, Blocks, CollOp, Collective, Kind, LEADER, Reduction, Root, Scatter};

pub struct ReduceScatter {
    pub how: Reduction,
    /// The elements of each rank's share.
    pub counts: smallvec::SmallVec<[u64; 8]>,
}

impl Collective for ReduceScatter {
    fn kind(&self) -> Kind {
        Kind::ReduceScatter
    }

    #[inline(always)]
    fn data(&self) -> Data {
        self.how.data()
    }

    fn arguments(&self, coll: &CollOp, peer: usize) -> Arguments {
        let share = |rank: usize| Some(self.how.bytes(self.counts[rank]));
        match coll.is_inter() {
            true => self.how.arguments(),
            false => Arguments { sent: share(peer), expected: share(coll.rank()), ..self.how.arguments() },
        }
    }

    async fn by_messages(&self, coll: &CollOp, algorithm: Algorithm) {
        match algorithm {
            Algorithm::Intercomm => Box::pin(self.intercomm(coll)).await,
            _ => Box::pin(self.linear(coll)).await,
        }
    }
}

impl ReduceScatter {
    /// Each rank collects its own share of every input, and reduces that.
    async fn linear(&self, coll: &CollOp) {
        let (how, size, count) = (&self.how, coll.size(), self.counts[coll.rank()]);
        let order = Order::of(size);
        let work = how.scratch(count * (size + order.temporaries()) as u64);
        let send = Some(how.blocks(&how.input, self.counts.iter().copied()));
        let receive = how.blocks(&work, std::iter::repeat_n(count, size));
        Alltoall { send, receive }.by_messages(coll, Algorithm::Linear).await;

        let array = |index: Option<usize>| match index.map(|index| index as u64 * count) {
            Some(first) => how.part(&work, first..first + count),
            None => how.output.clone(),
        };
        if size == 1 {
            return how.copy(&work, &how.output);
        }
        let merge = |left, right, result| how.merge(&array(left), &array(right), &array(result));
        order.reduce(Some, |temporary| Some(size + temporary), merge, None);
    }

    async fn intercomm(&self, coll: &CollOp) {
        let (how, local) = (&self.how, coll.local());
        let theirs = how.scratch(if local.is_me(LEADER) { how.input.count } else { 0 });
        swap_totals(coll, how, &how.buffer(&theirs)).await;
        let send =
            if local.is_me(LEADER) { how.blocks(&theirs, self.counts.iter().copied()) } else { Blocks::NONE };
        local.stage(Scatter { send, receive: Some(how.buffer(&how.output)), root: Root::Rank(LEADER) }).await;
        coll.adopt_outcome(&local);
    }
}
