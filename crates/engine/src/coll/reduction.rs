//! The memory that reductions work on: the user's arrays, and scratch space shaped like them.

use std::ops::Range;

use super::select::Data;
use super::{Arguments, Blocks};
use crate::datatype::{Buffer, Scratch};
use crate::op::{Plain, Reducer};
use crate::sys::{Address, Span};

/// Bounds the room for what a datatype leaves out of a structure, as a resized type may have any extent.
const LONGEST_PADDING: u64 = 1 << 20;

/// An array of a reduction's datatype.
#[derive(Clone)]
pub struct Elements {
    base: Address,
    pub(super) count: u64,
    owner: Option<Scratch>,
}

impl Elements {
    /// Stands for an array that does not matter at this rank.
    pub const NONE: Self = Self { base: Address::NULL, count: 0, owner: None };

    /// # Safety
    /// `base` holds `count` elements of the reduction's datatype until the operation ends.
    #[inline(always)]
    pub unsafe fn new(base: Address, count: u64) -> Self {
        Self { base, count, owner: None }
    }

    #[inline(always)]
    pub(super) fn is(&self, other: &Self) -> bool {
        self.base == other.base
    }
}

/// A reduction's operator and arrays. `input` is `output` for `MPI_IN_PLACE`.
#[derive(Clone)]
pub struct Reduction {
    pub reducer: Reducer,
    pub input: Elements,
    pub output: Elements,
}

impl Reduction {
    #[inline(always)]
    pub(super) fn bytes(&self, count: u64) -> u64 {
        count * self.reducer.datatype().size()
    }

    #[inline(always)]
    pub(super) fn data(&self) -> Data {
        let (bytes, plain) = (self.bytes(self.input.count), self.reducer.plain().is_some());
        Data {
            bytes,
            uniform: true,
            plain,
            commutative: plain || self.reducer.is_commutative(),
            in_place: false,
        }
    }

    pub(super) fn arguments(&self) -> Arguments {
        let bytes = Some(self.bytes(self.input.count.max(self.output.count)));
        Arguments { root: None, op: Some(self.reducer.operation()), sent: bytes, expected: bytes }
    }

    /// The kernel, the input and the output of a reduction whose [`Data`] is plain.
    #[inline(always)]
    pub(super) fn plain(&self) -> (Plain, Span<'_>, Span<'_>) {
        let kernel = self.reducer.plain().expect("the table asks for plain data");
        // SAFETY: the promise that `Elements` was made with, for a type with no gaps.
        let array = |of: &Elements| unsafe { Span::new(of.base, kernel.bytes(of.count as usize)) };
        (kernel, array(&self.input), array(&self.output))
    }

    #[inline(always)]
    pub(super) fn is_in_place(&self) -> bool {
        self.input.is(&self.output)
    }

    pub(super) fn between(&self, input: &Elements, output: &Elements) -> Self {
        Self { reducer: self.reducer.clone(), input: input.clone(), output: output.clone() }
    }

    #[inline]
    pub(super) fn part(&self, of: &Elements, range: Range<u64>) -> Elements {
        assert!(range.start <= range.end && range.end <= of.count);
        let base = of.base.offset(range.start as i64 * self.reducer.datatype().extent);
        Elements { base, count: range.end - range.start, owner: of.owner.clone() }
    }

    #[inline]
    pub(super) fn buffer(&self, of: &Elements) -> Buffer {
        // SAFETY: the promise that `Elements` was made with, or scratch space that the buffer keeps.
        unsafe { Buffer::new(of.base, of.count, self.reducer.datatype()) }.keeping(of.owner.clone())
    }

    /// Cuts `whole` into consecutive blocks.
    pub(super) fn blocks(&self, whole: &Elements, counts: impl Iterator<Item = u64>) -> Blocks {
        let mut end = 0;
        let next = |count| {
            end += count;
            self.buffer(&self.part(whole, end - count..end))
        };
        counts.map(next).collect()
    }

    pub(super) fn scratch(&self, count: u64) -> Elements {
        let datatype = self.reducer.datatype();
        let (lowest, len) = datatype.span(count);
        // User functions may copy whole structures, with the members that the datatype leaves out.
        let padding = datatype.extent.unsigned_abs().min(LONGEST_PADDING) as i64;
        let lead = datatype.true_lb.saturating_sub(datatype.lb).clamp(0, padding);
        let misalignment = (lowest - lead).rem_euclid(Scratch::ALIGNMENT as i64);
        let scratch = Scratch::new(len.saturating_add((misalignment + lead + padding) as usize));
        Elements { base: scratch.start().offset(misalignment + lead - lowest), count, owner: Some(scratch) }
    }

    pub(super) fn copy(&self, from: &Elements, to: &Elements) {
        if !from.is(to) {
            self.buffer(to).copy_from(&self.buffer(from));
        }
    }

    /// `result = left op right`. If `result` is `left`, then `right` may be overwritten.
    #[inline]
    pub(super) fn merge(&self, left: &Elements, right: &Elements, result: &Elements) {
        let count = result.count;
        assert!(left.count == count && right.count == count);
        if self.reducer.is_builtin() {
            // SAFETY: three arrays of `count` elements.
            unsafe { self.reducer.combine(left.base, right.base, result.base, count) }
        } else if count > 0 {
            let work = if result.is(left) { right } else { result };
            self.copy(right, work);
            // SAFETY: two arrays of `count` elements.
            unsafe { self.reducer.apply(left.base, work.base, count) };
            self.copy(work, result);
        }
    }
}
