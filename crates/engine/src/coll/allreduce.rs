//! `MPI_Allreduce`, in the order of [`super::order`]. With a root, the same patterns serve `MPI_Reduce`.
#![forbid(unsafe_code)]

use std::ops::Range;

use smallvec::SmallVec;

use super::hosts::Flow;
use super::order::{Order, doublings};
use super::select::{Algorithm, Data};
use super::shm::{Level, Piece, Readers, STEP_BYTES, Step, Stepped};
use super::{Arguments, CollOp, Collective, Elements, Kind, LEADER, Reduction};
use crate::datatype::Buffer;
use crate::sys::cache::LINE;

/// In a hierarchy, each share also sends four cells between two sockets. With shares of 8 lines or more, these add at
/// most a quarter to the data's own lines, however many ranks there are.
const NARROWEST_SHARE: usize = 8 * LINE;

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
    fn shm_step(&self, step: &mut Step<'_>, algorithm: Algorithm) -> Stepped<bool> {
        match algorithm {
            Algorithm::ShmFlat => shm_flat(step, &self.0),
            Algorithm::ShmTree => shm_tree(step, &self.0),
            _ => shm_halving_doubling(step, &self.0, None),
        }
    }
}

/// Every rank publishes its input, and reduces all of them.
#[inline(always)]
fn shm_flat(step: &mut Step<'_>, how: &Reduction) -> Stepped<bool> {
    let (kernel, input, output) = how.plain();
    let Piece { offset, len, more } = Piece::nth(step.index, step.bytes, step.whole_bytes());
    step.in_place = how.is_in_place();
    step.exchange_with_all(input, offset, len)?;
    step.reduce(
        Order::of(step.ranks),
        kernel,
        #[inline(always)]
        |rank| if rank == step.rank { input.part(offset, len) } else { step.payload(rank, 0, len) },
        output.part(offset, len),
    );
    Ok(more)
}

/// A reduction to rank 0 and a broadcast, of data that is one piece.
#[inline(never)]
fn shm_tree(step: &mut Step<'_>, how: &Reduction) -> Stepped<bool> {
    if step.index == 0 {
        return super::reduce::shm_tree(step, how, LEADER).map(|_| true);
    }
    super::bcast::shm_tree(step, &how.buffer(&how.output), 0, LEADER).inspect(|_| step.note_all_reached(1))
}

/// At each level of the hierarchy, a group splits its data into shares, and each rank reduces one. Then the groups
/// collect the shares, from the top down. So all cores combine, and little crosses between sockets.
#[inline(never)]
pub(super) fn shm_halving_doubling(step: &Step<'_>, how: &Reduction, root: Option<usize>) -> Stepped<bool> {
    let ((kernel, input, output), levels) = (how.plain(), step.hierarchy().levels());
    let (height, phase) = (levels.len(), step.index % (2 * levels.len()));
    let piece = Piece::nth(step.index / (2 * height), step.bytes, STEP_BYTES);
    let (depth, is_last) = (phase.min(2 * height - 1 - phase), phase == 2 * height - 1);
    let (result, base) = match root.is_none_or(|root| root == step.rank) {
        true => (output, piece.offset),
        false => (step.work_area(), 0),
    };

    let (readers, narrowest) = match height {
        1 => (Readers::All, LINE),
        _ => (Readers::Counterparts(depth as u32), NARROWEST_SHARE),
    };

    // Ranges are of the piece. A rank whose share is empty, or the second of a pair, sits out the levels above.
    let share = |level: Level, (start, len): (usize, usize), index: usize| {
        let width = len.div_ceil(level.shares()).next_multiple_of(LINE).max(narrowest);
        (start + len.min(index * width), width.min(len.saturating_sub(index * width)))
    };
    let own_share = |level: Level, range| {
        (0..level.shares())
            .find(|&index| level.owner(index) == step.rank)
            .map(|index| share(level, range, index))
    };
    let Some(range) = levels
        .clone()
        .take(depth)
        .try_fold((0, piece.len), |range, level| own_share(level, range).filter(|share| share.1 > 0))
    else {
        return Ok(true);
    };
    let level = step.hierarchy().level(depth);
    let mine = own_share(level, range);

    if phase < height {
        let (source, from) = if depth == 0 { (input, piece.offset) } else { (result, base) };
        let (start, len) = mine.unwrap_or((range.0, 0));
        step.send_around(readers, source.part(from + range.0, range.1), (start - range.0, len))?;
        if mine.is_some() {
            level.counterparts().filter(|&rank| rank != step.rank).try_for_each(|rank| step.wait(rank))?;
            let input_of = |index| match level.counterpart(index) {
                rank if rank == step.rank => source.part(from + start, len),
                rank => step.payload(rank, start - range.0, len),
            };
            step.reduce(level.order(), kernel, input_of, result.part(base + start, len));
        }
        return Ok(true);
    }
    // The work area may be in the shared heap, and the next piece overwrites it without waiting for the upper levels.
    let must_copy = depth > 0 && root.is_some_and(|root| root != step.rank);
    match mine {
        Some((start, len)) if must_copy => {
            step.send(readers, len, |to| step.pack(result, base + start, to))?
        }
        Some((start, len)) => step.send_from(readers, result, base + start, len)?,
        None => {}
    }
    let others = (0..level.shares()).filter(|&index| level.owner(index) != step.rank);
    others.clone().try_for_each(|index| step.wait(level.owner(index)))?;
    // Below a level, only the group that holds the root has any use for the result.
    let below = depth.checked_sub(1).and_then(|depth| levels.clone().nth(depth));
    if root.is_none_or(|root| below.map_or(root == step.rank, |below| below.holds(root))) {
        for (owner, (start, len)) in others.map(|index| (level.owner(index), share(level, range, index))) {
            let share = step.payload(owner, 0, len);
            step.copying(len, || result.part(base + start, len).copy_from(share));
        }
    }
    if is_last {
        step.note_all_reached(phase);
    }
    Ok(!is_last || piece.more)
}

impl Allreduce {
    async fn two_level(&self, coll: &CollOp) {
        let (how, levels) = (&self.0, coll.levels(Flow::UpAndDown));
        levels.within.reduce(how.clone(), LEADER).await;
        if let Some(between) = &levels.between {
            between.stage(Allreduce(how.between(&how.output, &how.output))).await;
        }
        levels.share(how.buffer(&how.output)).await;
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
