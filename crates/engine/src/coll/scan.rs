//! `MPI_Scan` and `MPI_Exscan`.
#![forbid(unsafe_code)]

use super::order::doublings;
use super::select::{Algorithm, Data};
use super::shm::{Piece, Readers, Step, Stepped};
use super::{Arguments, CollOp, Collective, Kind, Reduction};
use crate::op::Plain;
use crate::sys::Span;

pub struct Scan {
    pub how: Reduction,
    pub exclusive: bool,
}

impl Collective for Scan {
    #[inline(always)]
    fn kind(&self) -> Kind {
        if self.exclusive { Kind::Exscan } else { Kind::Scan }
    }

    #[inline(always)]
    fn data(&self) -> Data {
        self.how.data()
    }

    fn arguments(&self, _: &CollOp, _: usize) -> Arguments {
        self.how.arguments()
    }

    /// Recursive doubling. After the step at distance `d`, a rank's total covers the `2d` ranks that end with it.
    async fn by_messages(&self, coll: &CollOp, algorithm: Algorithm) {
        if algorithm == Algorithm::TwoLevel {
            return Box::pin(self.two_level(coll)).await;
        }
        let (how, count) = (&self.how, self.how.input.count);
        let total = if self.exclusive { how.scratch(count) } else { how.output.clone() };
        how.copy(&how.input, &total);
        let earlier = how.scratch(count);
        for distance in doublings(coll.size()) {
            let later = Some(coll.rank() + distance).filter(|&later| later < coll.size());
            let send = later.map(|later| coll.send(&how.buffer(&total), later));
            let Some(source) = coll.rank().checked_sub(distance) else {
                coll.finish(send).await;
                continue;
            };
            coll.receive(&how.buffer(&earlier), source).await;
            coll.finish(send).await;
            match distance {
                _ if !self.exclusive => {}
                1 => how.copy(&earlier, &how.output),
                _ => how.merge(&earlier, &how.output, &how.output),
            }
            how.merge(&earlier, &total, &total);
        }
    }

    /// Each rank publishes its input, and computes its own prefix from those of the lower ranks.
    #[inline(always)]
    fn shm_step(&self, step: &mut Step<'_>, _: Algorithm) -> Stepped<bool> {
        let (kernel, input, output) = self.how.plain();
        let Piece { offset, len, more } = Piece::pipelined(step.index, step.bytes);
        step.in_place = self.how.is_in_place();
        if step.rank + 1 < step.ranks {
            step.send_from(Readers::All, input, offset, len)?;
        }
        (0..step.rank).try_for_each(|rank| step.wait(rank))?;
        let own = input.part(offset, len);
        match (step.rank, self.exclusive) {
            (0, true) => {}
            (0, false) if step.in_place => {}
            (0, false) => output.part(offset, len).copy_from(own),
            (1, true) => output.part(offset, len).copy_from(step.payload(0, 0, len)),
            (1, false) => kernel.combine(step.payload(0, 0, len), own, output.part(offset, len)),
            _ => self.combine_lower_ranks(step, kernel, own, output.part(offset, len)),
        }
        Ok(more)
    }
}

impl Scan {
    /// Each rank gets all inputs, and combines those up to its own as recursive doubling would have.
    async fn two_level(&self, coll: &CollOp) {
        let (how, count, rank) = (&self.how, self.how.input.count, coll.rank());
        let all = coll.all_inputs(how).await;
        let total = |rank: usize| how.part(&all, rank as u64 * count..(rank as u64 + 1) * count);
        for distance in doublings(rank + 1) {
            for right in (distance..=rank).rev().step_by(2 * distance) {
                match self.exclusive && distance == 1 && right == rank {
                    true => how.copy(&total(right - 1), &total(right)),
                    false => how.merge(&total(right - distance), &total(right), &total(right)),
                }
            }
        }
        if rank > 0 || !self.exclusive {
            how.copy(&total(rank), &how.output);
        }
    }

    #[inline(never)]
    fn combine_lower_ranks<'s>(&self, step: &'s Step<'_>, kernel: Plain, own: Span<'s>, result: Span<'s>) {
        step.in_parts(own.len(), |offset, len, temporary| {
            let input = |back: usize| match back {
                0 => (!self.exclusive).then(|| own.part(offset, len)),
                _ => step.rank.checked_sub(back).map(|rank| step.payload(rank, offset, len)),
            };
            let tree = DoublingTree { kernel, rank: step.rank, input: &input, temporary };
            let (result, height) = (result.part(offset, len), (step.rank + 1).next_power_of_two().ilog2());
            let total = tree.total(0, height, result).expect("a lower rank has input");
            debug_assert!(total.start() == result.start());
        });
    }
}

/// What recursive doubling computes at one rank: a balanced tree that is counted back from that rank.
struct DoublingTree<'a, 's> {
    kernel: Plain,
    rank: usize,
    input: &'a dyn Fn(usize) -> Option<Span<'s>>,
    temporary: &'a dyn Fn(usize) -> Span<'s>,
}

impl<'s> DoublingTree<'_, 's> {
    /// The total of `2^height` ranks from `back` ranks before this one. It is in `home` if anything was combined.
    fn total(&self, back: usize, height: u32, home: Span<'s>) -> Option<Span<'s>> {
        let Some(below) = height.checked_sub(1) else { return (self.input)(back) };
        let earlier = back + (1 << below);
        if earlier > self.rank {
            return self.total(back, below, home);
        }
        let right = self.total(back, below, (self.temporary)(2 * below as usize));
        let left = self.total(earlier, below, (self.temporary)(2 * below as usize + 1))?;
        right.map(|right| self.kernel.combine(left, right, home)).map_or(Some(left), |()| Some(home))
    }
}
