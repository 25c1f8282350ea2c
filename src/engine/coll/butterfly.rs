//! Reduce, Allreduce and Reduce_scatter by messages, all in the order of [`super::order`].
//!
//! Short data goes by recursive doubling: partners at distances 1, 2, 4... swap and combine everything.
//! Long data goes by halving and doubling: the same partners split the work, then retrace their steps to
//! collect the pieces, so a rank moves less than twice the data at any rank count.
#![forbid(unsafe_code)]

use std::ops::Range;

use smallvec::SmallVec;

use super::elements::{Elements, Reduction};
use super::lane::Lane;
use super::order::{Order, doublings};
use super::team::Allreduce;

/// Halving takes twice the steps, which pays once copying and combining outweigh a message's latency.
const HALVING_BYTES: u64 = 8 << 10;

/// One rank's part in a reduction.
struct Butterfly<'a> {
    lane: &'a Lane,
    how: &'a Reduction,
    order: Order,
    /// `None` if every rank wants the result.
    root: Option<usize>,
    /// The partial result so far: at first the input, then `output`.
    partial: Elements,
    output: Elements,
}

impl Lane {
    pub(super) async fn reduce(&self, how: &Reduction, root: Option<usize>) {
        if self.size() == 1 {
            return how.copy(how.input, how.output);
        }
        let order = Order::of(self.size());
        let is_long = how.bytes() >= HALVING_BYTES && how.input.count >= order.players as u64;
        let halve = match self.team.tuning.allreduce {
            Allreduce::Auto => is_long,
            chosen => chosen == Allreduce::HalvingDoubling,
        };
        let spare = root.filter(|&root| root != self.rank()).map(|_| how.scratch(how.input.count));
        let output = spare.as_ref().map_or(how.output, |(_, elements)| *elements);
        Butterfly { lane: self, how, order, root, partial: how.input, output }.run(halve).await;
    }

    /// Each rank collects its own share of every input, and reduces that.
    pub(super) async fn reduce_scatter(&self, how: &Reduction, counts: &[u64]) {
        let (order, count) = (Order::of(self.size()), counts[self.rank()]);
        let shares = shares(how, how.input, counts);
        let (_keep, inbox) = how.scratch(count * self.size() as u64);
        let nth = |of, index: usize| how.part(of, index as u64 * count..(index as u64 + 1) * count);
        let share_of = |rank| nth(inbox, rank);
        let blocks: Vec<_> = (0..self.size()).map(|rank| how.buffer(share_of(rank))).collect();
        self.alltoall(|to| &shares[to], &blocks).await;
        if self.size() == 1 {
            return how.copy(inbox, how.output);
        }
        let (_keep, spare) = how.scratch(count * order.temporaries() as u64);
        let merge = |left, right, result| how.merge(left, right, result);
        order.reduce(share_of, |temporary| nth(spare, temporary), merge, how.output);
    }
}

/// Cuts `whole` into consecutive blocks.
pub(super) fn shares(how: &Reduction, whole: Elements, counts: &[u64]) -> Vec<crate::datatype::Buffer> {
    let mut end = 0;
    let next = |count| {
        end += count;
        how.buffer(how.part(whole, end - count..end))
    };
    counts.iter().copied().map(next).collect()
}

impl Butterfly<'_> {
    async fn run(&mut self, halve: bool) {
        let (lane, all) = (self.lane, 0..self.output.count);
        let mate = self.order.mate(lane.rank());
        if let Some(mate) = mate {
            if self.rank_of(self.player()) == mate {
                lane.send(&self.how.buffer(self.partial), mate).await;
                if self.root.is_none() {
                    lane.receive(&self.how.buffer(self.output), mate).await;
                }
                return;
            }
            self.combine_with(mate, None, all).await;
        }
        if halve {
            self.halve_and_double().await;
        } else {
            self.double().await;
        }
        if let (Some(mate), None) = (mate, self.root) {
            lane.send(&self.how.buffer(self.output), mate).await;
        }
    }

    fn player(&self) -> usize {
        self.order.player(self.lane.rank())
    }

    /// The root plays for its pair, so that the result needs no extra hop.
    fn rank_of(&self, player: usize) -> usize {
        self.root.filter(|&root| self.order.player(root) == player).unwrap_or(self.order.first_rank(player))
    }

    /// Whether this rank, rather than its partner at `distance`, drops out on the way to the root.
    fn hands_over(&self, distance: usize) -> bool {
        self.root.is_some_and(|root| (self.order.player(root) ^ self.player()) & distance != 0)
    }

    async fn double(&mut self) {
        let all = 0..self.output.count;
        for distance in doublings(self.order.players) {
            let partner = self.rank_of(self.player() ^ distance);
            if self.hands_over(distance) {
                self.lane.send(&self.how.buffer(self.partial), partner).await;
                return;
            }
            self.combine_with(partner, self.root.is_none().then(|| all.clone()), all.clone()).await;
        }
    }

    async fn halve_and_double(&mut self) {
        let mut kept = 0..self.output.count;
        let mut steps = SmallVec::<[_; 8]>::new();
        for distance in doublings(self.order.players) {
            let middle = kept.start + (kept.end - kept.start) / 2;
            let (low, high) = (kept.start..middle, middle..kept.end);
            let given;
            (kept, given) = if self.player() & distance == 0 { (low, high) } else { (high, low) };
            self.combine_with(self.rank_of(self.player() ^ distance), Some(given.clone()), kept.clone())
                .await;
            steps.push((distance, kept.clone(), given));
        }
        for (distance, kept, given) in steps.into_iter().rev() {
            let partner = self.rank_of(self.player() ^ distance);
            let [kept, given] = [kept, given].map(|range| self.how.buffer(self.how.part(self.output, range)));
            if self.root.is_none() {
                self.lane.exchange(&kept, partner, &given, partner).await;
            } else if self.hands_over(distance) {
                self.lane.send(&kept, partner).await;
                return;
            } else {
                self.lane.receive(&given, partner).await;
            }
        }
    }

    /// Sends the `given` range of the partial result, and combines the partner's into the `kept` range.
    async fn combine_with(&mut self, partner: usize, given: Option<Range<u64>>, kept: Range<u64>) {
        let (lane, how) = (self.lane, self.how);
        let send = given.map(|given| lane.send(&how.buffer(how.part(self.partial, given)), partner));
        let (mine, result) = (how.part(self.partial, kept.clone()), how.part(self.output, kept));
        let they_are_left = partner < lane.rank();
        // Theirs can land in the result while that is vacant, unless a user function would then overwrite mine.
        let lands_in_result = self.partial != self.output && (how.reducer.is_builtin() || !they_are_left);
        let spare = (!lands_in_result).then(|| how.scratch(result.count));
        let theirs = spare.as_ref().map_or(result, |(_, elements)| *elements);
        lane.receive(&how.buffer(theirs), partner).await;
        lane.finish(send).await;
        if they_are_left {
            how.merge(theirs, mine, result);
        } else {
            how.merge(mine, theirs, result);
        }
        self.partial = self.output;
    }
}
