//! Allreduce on the board, for predefined operations on predefined types without padding.

use std::mem::MaybeUninit;

use super::board::TRAY_BYTES;
use super::place::NOTE_BYTES;
use super::{MOST_CROWDED_RANKS, Turn};
use crate::Result;
use crate::coll::order::Order;
use crate::datatype::Buffer;
use crate::op::Plain;
use crate::sys::Address;

/// Up to this much input from all ranks together, each rank reduces it all and saves a step.
const REDUCE_WHOLE_BYTES: usize = 16 << 10;

/// Partial results of this size stay in the first-level cache.
const PARTIAL_BYTES: usize = 2 << 10;
const MOST_PARTIALS: usize = 2 * MOST_CROWDED_RANKS.ilog2() as usize;

/// A reduction of `count` elements. `input` equals `output` for `MPI_IN_PLACE`.
#[derive(Clone, Copy)]
pub struct PlainReduction {
    operation: Plain,
    input: Address,
    output: Address,
    count: usize,
}

impl PlainReduction {
    /// # Safety
    /// Both addresses hold `count` of the operation's elements until the reduction ends.
    #[inline(always)]
    pub unsafe fn new(operation: Plain, input: Address, output: Address, count: usize) -> Self {
        Self { operation, input, output, count }
    }

    #[inline(always)]
    pub(super) fn bytes(self) -> usize {
        self.count * self.operation.size
    }

    #[inline(always)]
    fn part(self, first: usize, count: usize) -> Self {
        let offset = first * self.operation.size;
        Self { input: self.input.plus(offset), output: self.output.plus(offset), count, ..self }
    }

    /// Consecutive parts of at most `bytes` each.
    fn parts(self, bytes: usize) -> impl Iterator<Item = Self> {
        let longest = bytes / self.operation.size;
        (0..self.count).step_by(longest).map(move |first| self.part(first, longest.min(self.count - first)))
    }
}

impl Turn<'_> {
    #[inline(always)]
    pub(super) fn allreduce(self, how: PlainReduction) -> Result {
        let len = how.bytes();
        if len > NOTE_BYTES {
            return self.allreduce_long(how);
        }
        // SAFETY: the step gives room for the input.
        let shown = self.step(
            len,
            #[inline(always)]
            |to| unsafe { to.copy_from(how.input, len) },
        )?;
        self.combine::<NOTE_BYTES>(
            how,
            #[inline(always)]
            |rank| shown.by(rank),
        );
        Ok(())
    }

    #[inline(never)]
    fn allreduce_long(self, how: PlainReduction) -> Result {
        let holes = &self.board.pigeonholes;
        // Two ranks fetch as much from each other whether or not they split the work.
        if self.team.size == 2 && holes.suit(how.bytes().min(holes.hole_bytes)) {
            return how.parts(holes.hole_bytes).try_for_each(|part| self.reduce_as_pair(part));
        }
        let whole = how.bytes().saturating_mul(self.team.size) <= REDUCE_WHOLE_BYTES;
        how.parts(TRAY_BYTES)
            .try_for_each(|part| if whole { self.reduce_whole(part) } else { self.reduce_in_shares(part) })
    }

    fn reduce_as_pair(self, how: PlainReduction) -> Result {
        // SAFETY: the part fits a hole.
        self.exchange(|_, hole| unsafe { hole.copy_from(how.input, how.bytes()) })?;
        self.combine_long(how, |rank| self.board.pigeonholes.held_with(rank));
        Ok(())
    }

    /// Every rank shows its input, and reduces all of them.
    fn reduce_whole(self, how: PlainReduction) -> Result {
        // SAFETY: the step gives room for the input.
        let shown = self.step(how.bytes(), |to| unsafe { self.copy_in(to, how.input, how.bytes()) })?;
        self.combine_long(how, |rank| shown.by(rank));
        Ok(())
    }

    /// Every rank reduces one share, then all collect the shares.
    fn reduce_in_shares(self, how: PlainReduction) -> Result {
        let (me, unit) = (self.team.rank, how.operation.size);
        let first = |rank: usize| how.count * rank / self.team.size;
        let share = |rank: usize| how.part(first(rank), first(rank + 1) - first(rank));
        let (start, end) = (first(me) * unit, first(me + 1) * unit);
        // SAFETY: every range below lies within the arrays, and each step gives room for a whole one.
        unsafe {
            let inputs = self.step(TRAY_BYTES, |to| {
                self.copy_in(to, how.input, start);
                self.copy_in(to.plus(end), how.input.plus(end), how.bytes() - end);
            })?;
            self.combine_long(share(me), |rank| inputs.by(rank).plus(start));
            let shares = self.step(TRAY_BYTES, |to| self.copy_in(to, share(me).output, end - start))?;
            self.others().for_each(|rank| share(rank).output.copy_from(shares.by(rank), share(rank).bytes()));
        }
        Ok(())
    }

    /// # Safety
    /// `from` is readable for `len` bytes, and the step has room for them at `to`.
    unsafe fn copy_in(self, to: Address, from: Address, len: usize) {
        // SAFETY: the caller's promise.
        unsafe { self.board.write(&Buffer::bytes(from, len), 0, to, len) }
    }

    fn combine_long(self, how: PlainReduction, theirs: impl Fn(usize) -> Address) {
        let longest = if Order::of(self.team.size).temporaries() == 0 { TRAY_BYTES } else { PARTIAL_BYTES };
        for part in how.parts(longest) {
            self.combine::<PARTIAL_BYTES>(part, |rank| {
                theirs(rank).plus(part.input.value() - how.input.value())
            });
        }
    }

    /// Reduces our input with the other ranks'. It has at most `ROOM` bytes, if temporaries are needed.
    #[inline(always)]
    fn combine<const ROOM: usize>(self, how: PlainReduction, theirs: impl Fn(usize) -> Address) {
        let mut partials = MaybeUninit::<[[u8; ROOM]; MOST_PARTIALS]>::uninit();
        let (partials, me) = (Address::of(partials.as_mut_ptr()), self.team.rank);
        Order::of(self.team.size).reduce(
            #[inline(always)]
            |rank| if rank == me { how.input } else { theirs(rank) },
            #[inline(always)]
            |temporary| partials.plus(temporary * ROOM),
            // SAFETY: inputs, temporaries and the output all hold `count` elements.
            #[inline(always)]
            |left, right, result| unsafe { how.operation.combine(left, right, result, how.count) },
            how.output,
        );
    }
}
