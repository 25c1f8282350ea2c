//! The memory that reductions work on: the user's arrays, and scratch space shaped like them.

use std::mem::MaybeUninit;

use crate::datatype::Buffer;
use crate::op::Reducer;
use crate::sys::Address;

/// Bounds the room for what a datatype leaves out of a structure, as a resized type may have any extent.
const LONGEST_PADDING: u64 = 1 << 20;

/// Uninitialised bytes, aligned for any element type.
pub struct Scratch {
    /// Its bytes are reached only through `start`.
    _memory: Vec<MaybeUninit<Aligned>>,
    start: Address,
    len: usize,
}

#[repr(align(16))]
struct Aligned(#[expect(dead_code, reason = "gives the type its size")] [u8; 16]);

impl Scratch {
    pub fn new(len: usize) -> Self {
        let mut memory = Vec::with_capacity(len.div_ceil(size_of::<Aligned>()));
        Self { start: Address::of(memory.as_mut_ptr()), _memory: memory, len }
    }

    /// A packed copy of `data`.
    pub fn holding(data: &Buffer) -> Self {
        let scratch = Self::new(data.len());
        scratch.all().copy_from(data);
        scratch
    }

    pub fn start(&self) -> Address {
        self.start
    }

    /// Valid for as long as the scratch space lives.
    pub fn part(&self, offset: usize, len: usize) -> Buffer {
        assert!(offset + len <= self.len);
        // SAFETY: in bounds; owners keep the space until their transfers have ended.
        unsafe { Buffer::bytes(self.start().plus(offset), len) }
    }

    pub fn all(&self) -> Buffer {
        self.part(0, self.len)
    }
}

/// An array of a reduction's datatype.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Elements {
    pub(super) base: Address,
    pub(super) count: u64,
}

impl Elements {
    /// Stands for an array that does not matter at this rank.
    pub const NONE: Self = Self { base: Address::NULL, count: 0 };

    /// # Safety
    /// `base` holds `count` elements of the reduction's datatype until the operation ends.
    #[inline]
    pub unsafe fn new(base: Address, count: u64) -> Self {
        Self { base, count }
    }
}

/// A reduction's operator and arrays. `input` equals `output` for `MPI_IN_PLACE`.
#[derive(Clone)]
pub struct Reduction {
    pub reducer: Reducer,
    pub input: Elements,
    pub output: Elements,
}

impl Reduction {
    #[inline]
    pub(super) fn bytes(&self) -> u64 {
        self.input.count * self.reducer.datatype().size()
    }

    #[inline]
    pub(super) fn part(&self, of: Elements, range: std::ops::Range<u64>) -> Elements {
        assert!(range.start <= range.end && range.end <= of.count);
        let base = of.base.offset(range.start as i64 * self.reducer.datatype().extent());
        Elements { base, count: range.end - range.start }
    }

    #[inline]
    pub(super) fn buffer(&self, of: Elements) -> Buffer {
        // SAFETY: the promise that `Elements` was made with.
        unsafe { Buffer::new(of.base, of.count, self.reducer.datatype()) }
    }

    /// Room for `count` elements, which lasts as long as the `Scratch`.
    pub(super) fn scratch(&self, count: u64) -> (Scratch, Elements) {
        let datatype = self.reducer.datatype();
        let (lowest, len) = datatype.span(count);
        // User functions may copy whole structures, with the members that the datatype leaves out.
        let padding = datatype.extent().unsigned_abs().min(LONGEST_PADDING) as i64;
        let lead = datatype.true_lb().saturating_sub(datatype.lb()).clamp(0, padding);
        let misalignment = (lowest - lead).rem_euclid(size_of::<Aligned>() as i64);
        let scratch = Scratch::new(len.saturating_add((misalignment + lead + padding) as usize));
        let base = scratch.start().offset(misalignment + lead - lowest);
        (scratch, Elements { base, count })
    }

    pub(super) fn copy(&self, from: Elements, to: Elements) {
        if from != to {
            self.buffer(to).copy_from(&self.buffer(from));
        }
    }

    /// `result = left op right`. If `result` is `left`, then `right` may be overwritten.
    #[inline]
    pub(super) fn merge(&self, left: Elements, right: Elements, result: Elements) {
        let count = result.count;
        assert!(left.count == count && right.count == count);
        if self.reducer.is_builtin() {
            // SAFETY: three arrays of `count` elements.
            unsafe { self.reducer.combine(left.base, right.base, result.base, count) }
        } else if count > 0 {
            let work = if result == left { right } else { result };
            self.copy(right, work);
            // SAFETY: two arrays of `count` elements.
            unsafe { self.reducer.apply(left.base, work.base, count) };
            self.copy(work, result);
        }
    }
}
