//! `MPI_Allreduce`, in the order of [`super::order`]. With a root, the same patterns serve `MPI_Reduce`.
#![forbid(unsafe_code)]

use std::ops::Range;

use smallvec::SmallVec;

use super::order::{Order, doublings};
use super::select::{Algorithm, Data};
use super::shm::{Agreed, STEP_BYTES, Shm, pieces};
use super::{Arguments, CollOp, Collective, Elements, Kind, LEADER, Reduction};
use crate::datatype::Buffer;
use crate::sys::cache::LINE;

pub struct Allreduce(pub Reduction);

impl Collective for Allreduce {
    fn kind(&self) -> Kind {
        Kind::Allreduce
    }

    #[inline(always)]
    fn data(&self) -> Data {
        self.0.data()
    }

    fn arguments(&self, _: &CollOp, _: usize) -> Arguments {
        self.0.arguments()
    }

    async fn by_messages(&self, coll: &CollOp, algorithm: Algorithm) {
        match algorithm {
            Algorithm::Intercomm => Box::pin(self.intercomm(coll)).await,
            Algorithm::TwoLevel => Box::pin(self.two_level(coll)).await,
            _ => Box::pin(Exchanges::run(coll, &self.0, None, algorithm)).await,
        }
    }

    #[inline(always)]
    async fn in_shm(&self, shm: &mut Shm<'_>, algorithm: Algorithm) -> Agreed {
        match algorithm {
            Algorithm::ShmFlat => shm_flat(shm, &self.0).await,
            _ => Box::pin(shm_halving_doubling(shm, &self.0)).await,
        }
    }
}

/// Every rank publishes its input, and reduces all of them.
#[inline(always)]
async fn shm_flat(shm: &mut Shm<'_>, how: &Reduction) -> Agreed {
    let (coll, (kernel, input, output)) = (shm.coll, how.plain());
    for (offset, len) in pieces(input.len(), shm.pair_bytes().max(STEP_BYTES / coll.size())) {
        let (step, own) = (shm.step(input.len()), input.part(offset, len));
        step.exchange_with_all(len, |to| to.copy_from(own)).await?;
        let input_of = |rank| if rank == coll.rank() { own } else { step.payload(rank) };
        step.reduce(Order::of(coll.size()), kernel, input_of, output.part(offset, len));
    }
    Ok(())
}

/// Every rank reduces one share, then all collect the shares.
async fn shm_halving_doubling(shm: &mut Shm<'_>, how: &Reduction) -> Agreed {
    let (coll, (kernel, input, output)) = (shm.coll, how.plain());
    for (offset, len) in pieces(input.len(), STEP_BYTES) {
        let (own, result) = (input.part(offset, len), output.part(offset, len));
        let width = len.div_ceil(coll.size()).next_multiple_of(LINE);
        let share = |rank: usize| ((rank * width).min(len), width.min(len.saturating_sub(rank * width)));
        let (start, share_len) = share(coll.rank());
        let (end, mine) = (start + share_len, result.part(start, share_len));

        let step = shm.step(input.len());
        let all_but_mine = |to: crate::sys::Span<'_>| {
            step.copy(own.part(0, start), to);
            step.copy(own.part(end, len - end), to.part(end, len - end));
        };
        step.exchange_with_all(len, all_but_mine).await?;
        let input_of =
            |rank| if rank == coll.rank() { own } else { step.payload(rank) }.part(start, share_len);
        step.reduce(Order::of(coll.size()), kernel, input_of, mine);
        drop(step);

        let step = shm.step(input.len());
        step.exchange_with_all(width, |to| step.copy(mine, to)).await?;
        for (rank, (start, len)) in coll.others().map(|rank| (rank, share(rank))) {
            result.part(start, len).copy_from(step.payload(rank).cut_to(len));
        }
    }
    Ok(())
}

impl Allreduce {
    async fn two_level(&self, coll: &CollOp) {
        let (how, levels) = (&self.0, coll.levels());
        levels.within.reduce(how.clone(), LEADER).await;
        if let Some(between) = &levels.between {
            between.stage(Allreduce(how.between(&how.output, &how.output))).await;
        }
        levels.within.bcast(&how.buffer(&how.output), LEADER).await;
    }

    async fn intercomm(&self, coll: &CollOp) {
        let (local, output) = (coll.local(), self.0.buffer(&self.0.output));
        swap_totals(coll, &self.0, &output).await;
        local.bcast(&output, LEADER).await;
        coll.adopt_outcome(&local);
    }
}

/// Leaves the other group's total with this group's leader.
pub(super) async fn swap_totals(coll: &CollOp, how: &Reduction, theirs: &Buffer) {
    if let Some(ours) = super::reduce::local_total(coll, how).await {
        coll.exchange(&ours, LEADER, theirs, LEADER).await;
    }
}

/// One rank's part in a reduction by messages, with partners at distances 1, 2, 4 and so on.
pub(super) struct Exchanges<'a> {
    coll: &'a CollOp,
    how: &'a Reduction,
    order: Order,
    /// `None` if every rank wants the result.
    root: Option<usize>,
    /// The partial result so far: at first the input, then `output`.
    partial: Elements,
    output: Elements,
}

impl<'a> Exchanges<'a> {
    pub async fn run(coll: &'a CollOp, how: &'a Reduction, root: Option<usize>, algorithm: Algorithm) {
        if coll.size() == 1 {
            return how.copy(&how.input, &how.output);
        }
        let wants_result = root.is_none_or(|root| coll.is_me(root));
        let output = if wants_result { how.output.clone() } else { how.scratch(how.input.count) };
        let mut this =
            Self { coll, how, order: Order::of(coll.size()), root, partial: how.input.clone(), output };

        let mate = this.order.mate(coll.rank());
        if let Some(mate) = mate {
            if this.rank_of(this.player()) == mate {
                coll.send(&how.buffer(&how.input), mate).await;
                return coll
                    .finish(root.is_none().then(|| coll.start_receive(&how.buffer(&how.output), mate)))
                    .await;
            }
            this.combine_with(mate, None, 0..how.input.count).await;
        }
        match algorithm {
            Algorithm::HalvingDoubling => this.halving_doubling().await,
            _ => this.recursive_doubling().await,
        }
        if let (Some(mate), None) = (mate, root) {
            coll.send(&how.buffer(&how.output), mate).await;
        }
    }

    fn player(&self) -> usize {
        self.order.player(self.coll.rank())
    }

    /// The root plays for its pair, so that the result needs no extra hop.
    fn rank_of(&self, player: usize) -> usize {
        self.root.filter(|&root| self.order.player(root) == player).unwrap_or(self.order.first_rank(player))
    }

    /// Whether this rank, rather than its partner at `distance`, drops out on the way to the root.
    fn hands_over(&self, distance: usize) -> bool {
        self.root.is_some_and(|root| (self.order.player(root) ^ self.player()) & distance != 0)
    }

    /// Partners swap and combine everything. With a root, this is a binomial tree.
    async fn recursive_doubling(&mut self) {
        let all = 0..self.output.count;
        for distance in doublings(self.order.players) {
            let partner = self.rank_of(self.player() ^ distance);
            if self.hands_over(distance) {
                self.coll.send(&self.how.buffer(&self.partial), partner).await;
                return;
            }
            self.combine_with(partner, self.root.is_none().then(|| all.clone()), all.clone()).await;
        }
    }

    /// Partners split the work, then retrace their steps to collect the pieces. So a rank moves less than twice the
    /// data at any rank count.
    async fn halving_doubling(&mut self) {
        let (coll, how) = (self.coll, self.how);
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
            let [kept, given] = [kept, given].map(|range| how.buffer(&how.part(&self.output, range)));
            if self.root.is_none() {
                coll.exchange(&kept, partner, &given, partner).await;
            } else if self.hands_over(distance) {
                coll.send(&kept, partner).await;
                return;
            } else {
                coll.receive(&given, partner).await;
            }
        }
    }

    /// Sends the `given` range of the partial result, and combines the partner's into the `kept` range.
    async fn combine_with(&mut self, partner: usize, given: Option<Range<u64>>, kept: Range<u64>) {
        let (coll, how) = (self.coll, self.how);
        let send = given.map(|given| coll.send(&how.buffer(&how.part(&self.partial, given)), partner));
        let (mine, result) = (how.part(&self.partial, kept.clone()), how.part(&self.output, kept));
        let they_are_left = partner < coll.rank();
        // Theirs can land in the result while that is vacant, unless a user function would then overwrite mine.
        let lands_in_result = !self.partial.is(&self.output) && (how.reducer.is_builtin() || !they_are_left);
        let theirs = if lands_in_result { result.clone() } else { how.scratch(result.count) };
        coll.receive(&how.buffer(&theirs), partner).await;
        coll.finish(send).await;
        let (left, right) = if they_are_left { (&theirs, &mine) } else { (&mine, &theirs) };
        how.merge(left, right, &result);
        self.partial = self.output.clone();
    }
}
