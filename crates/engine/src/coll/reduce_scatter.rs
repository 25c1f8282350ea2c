//! `MPI_Reduce_scatter` and `MPI_Reduce_scatter_block`, in the order of [`super::order`].
#![forbid(unsafe_code)]

use std::ops::Range;

use super::allreduce::{Exchanges, swap_totals};
use super::order::Order;
use super::select::{Algorithm, Data};
use super::shm::{Piece, Step, Stepped};
use super::{Alltoall, Arguments, Blocks, CollOp, Collective, Kind, LEADER, Reduction, Root, Scatter};

/// By messages, a rank collects at most this much at a time, however many ranks there are.
const ROUND_BYTES: u64 = 1 << 20;

pub struct ReduceScatter {
    pub how: Reduction,
    pub shares: Shares,
}

/// Each rank's elements.
pub enum Shares {
    Equal(u64),
    /// Where each starts, and where the last ends.
    Bounds(Vec<u64>),
}

impl Shares {
    #[inline(always)]
    pub fn of(&self, rank: usize) -> Range<u64> {
        match self {
            Self::Equal(count) => count.saturating_mul(rank as u64)..count.saturating_mul(rank as u64 + 1),
            Self::Bounds(bounds) => bounds[rank]..bounds[rank + 1],
        }
    }

    /// Up to `count` of a rank's elements, after its `first` ones.
    #[inline(always)]
    fn part(&self, rank: usize, first: u64, count: u64) -> Range<u64> {
        let Range { start, end } = self.of(rank);
        end.min(start + first)..end.min(start + first + count)
    }

    #[inline(always)]
    pub fn count(&self, rank: usize) -> u64 {
        self.of(rank).end - self.of(rank).start
    }

    #[inline(always)]
    fn longest(&self) -> u64 {
        match self {
            Self::Equal(count) => *count,
            Self::Bounds(bounds) => bounds.windows(2).map(|pair| pair[1] - pair[0]).max().unwrap_or(0),
        }
    }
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
        let share = |rank: usize| Some(self.how.bytes(self.shares.count(rank)));
        match coll.is_inter() {
            true => self.how.arguments(),
            false => Arguments { sent: share(peer), expected: share(coll.rank()), ..self.how.arguments() },
        }
    }

    async fn by_messages(&self, coll: &CollOp, algorithm: Algorithm) {
        match algorithm {
            Algorithm::Intercomm => Box::pin(self.intercomm(coll)).await,
            Algorithm::TwoLevel => Box::pin(self.two_level(coll)).await,
            Algorithm::Linear => Box::pin(self.linear(coll)).await,
            _ => Box::pin(self.by_allreduce(coll, algorithm)).await,
        }
    }

    /// Each rank publishes a piece of every other's share, and reduces the pieces of its own.
    #[inline(always)]
    fn shm_step(&self, step: &mut Step<'_>, _: Algorithm) -> Stepped<bool> {
        let (kernel, input, output) = self.how.plain();
        let bytes = |count: u64| kernel.bytes(count as usize);
        let Piece { offset, len, more } =
            Piece::nth(step.index, bytes(self.shares.longest()), step.pair_bytes());
        let piece_of = |rank| {
            let (start, end) = (bytes(self.shares.of(rank).start), bytes(self.shares.of(rank).end));
            input.part(end.min(start + offset), len.min(end.saturating_sub(start + offset)))
        };
        step.in_place = self.how.is_in_place();
        step.exchange_with_each(Some(input), len, |rank, to| to.copy_from(piece_of(rank)))?;
        let mut own = piece_of(step.rank);
        let result = output.part(offset.min(output.len()), own.len());
        // In place, the result may overlap the input, which a kernel does not allow.
        if step.in_place && step.rank > 0 {
            step.work_area().copy_from(own);
            own = step.work_area().cut_to(own.len());
        }
        let at = bytes(self.shares.of(step.rank).start) + offset;
        let input_of = |rank| if rank == step.rank { own } else { step.part_from(rank, at, len) };
        step.reduce(Order::of(step.ranks), kernel, input_of, result);
        Ok(more)
    }
}

impl ReduceScatter {
    /// In each round, a rank collects a piece of its own share of every input, and reduces that.
    async fn linear(&self, coll: &CollOp) {
        let (how, size, order) = (&self.how, coll.size(), Order::of(coll.size()));
        if size == 1 {
            return how.copy(&how.input, &how.output);
        }
        let per_round = (ROUND_BYTES / (size as u64 * how.bytes(1)).max(1)).max(1);
        let arrays = (size + order.temporaries()) as u64;
        let work = how.scratch(per_round.min(self.shares.count(coll.rank())) * arrays);
        for first in (0..self.shares.longest()).step_by(per_round as usize) {
            let piece_of = |rank| how.part(&how.input, self.shares.part(rank, first, per_round));
            let count = piece_of(coll.rank()).count;
            let send = Some((0..size).map(|rank| how.buffer(&piece_of(rank))).collect());
            let receive = how.blocks(&work, std::iter::repeat_n(count, size));
            Alltoall { send, receive }.by_messages(coll, Algorithm::Linear).await;

            let array = |index: Option<usize>| match index.map(|index| index as u64 * count) {
                Some(start) => how.part(&work, start..start + count),
                None => how.part(&how.output, first..first + count),
            };
            let merge = |left, right, result| how.merge(&array(left), &array(right), &array(result));
            if count > 0 {
                order.reduce(Some, |temporary| Some(size + temporary), merge, None);
            }
        }
    }

    /// Each rank gets all inputs, and reduces its own share of them.
    async fn two_level(&self, coll: &CollOp) {
        let (how, size, order) = (&self.how, coll.size(), Order::of(coll.size()));
        let (all, own, count) =
            (coll.all_inputs(how).await, self.shares.of(coll.rank()), self.shares.count(coll.rank()));
        let work = how.scratch(count * order.temporaries() as u64);
        let array = |index: Option<usize>| {
            let (whole, start) = match index {
                Some(rank) if rank < size => (&all, rank as u64 * how.input.count + own.start),
                Some(temporary) => (&work, (temporary - size) as u64 * count),
                None => (&how.output, 0),
            };
            how.part(whole, start..start + count)
        };
        let merge = |left, right, result| how.merge(&array(left), &array(right), &array(result));
        if count > 0 {
            order.reduce(Some, |temporary| Some(size + temporary), merge, None);
        }
    }

    /// In one level, as only that has the order of the other algorithms.
    async fn by_allreduce(&self, coll: &CollOp, algorithm: Algorithm) {
        let (how, total) = (&self.how, self.how.scratch(self.how.input.count));
        Exchanges::run(coll, &how.between(&how.input, &total), None, algorithm).await;
        let own = how.part(&total, self.shares.of(coll.rank()));
        how.copy(&own, &how.part(&how.output, 0..own.count));
    }

    async fn intercomm(&self, coll: &CollOp) {
        let (how, local) = (&self.how, coll.local());
        let theirs = how.scratch(if local.is_me(LEADER) { how.input.count } else { 0 });
        swap_totals(coll, how, &how.buffer(&theirs)).await;
        let counts = (0..local.size()).map(|rank| self.shares.count(rank));
        let send = if local.is_me(LEADER) { how.blocks(&theirs, counts) } else { Blocks::NONE };
        local
            .stage(Scatter {
                send,
                receive: Some(how.buffer(&how.output)),
                root: Root::Rank(LEADER),
                uniform: false,
            })
            .await;
        coll.adopt_outcome(&local);
    }
}
