//! Borrowed bytes that Rust does not own: a payload in shared memory, or part of a user's buffer.
//!
//! They may alias or be uninitialised, so they are never a slice. Whoever makes a [`Span`] vouches for the
//! memory once. Every later use is checked against its length, and ends with the borrow.

use std::marker::PhantomData;
use std::mem::MaybeUninit;

use smallvec::SmallVec;

use super::{Address, bulk};

#[derive(Clone, Copy)]
pub struct Span<'a> {
    start: Address,
    len: usize,
    memory: PhantomData<&'a ()>,
}

/// A type that has no padding and is valid with any bits.
///
/// # Safety
/// Just that.
pub unsafe trait Pod: Copy {}

// SAFETY: plain integers.
unsafe impl Pod for u8 {}
// SAFETY: as above.
unsafe impl Pod for u32 {}
// SAFETY: as above.
unsafe impl Pod for u64 {}
// SAFETY: it asks nothing of its byte.
unsafe impl Pod for MaybeUninit<u8> {}
// SAFETY: an array adds nothing to its elements.
unsafe impl<T: Pod, const N: usize> Pod for [T; N] {}

impl<'a> Span<'a> {
    pub const EMPTY: Self = Self { start: Address::NULL, len: 0, memory: PhantomData };

    /// # Safety
    /// Throughout `'a`, the `len` bytes at `start` are readable, and writable if the span is written.
    #[inline(always)]
    pub const unsafe fn new(start: Address, len: usize) -> Self {
        Self { start, len, memory: PhantomData }
    }

    #[inline(always)]
    pub fn of<T: Pod>(values: &'a mut [T]) -> Self {
        Self { start: Address::of(values.as_mut_ptr()), len: size_of_val(values), memory: PhantomData }
    }

    #[inline(always)]
    pub fn start(self) -> Address {
        self.start
    }

    #[inline(always)]
    pub fn len(self) -> usize {
        self.len
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    #[inline(always)]
    #[must_use]
    pub fn part(self, offset: usize, len: usize) -> Self {
        assert!(offset <= self.len && len <= self.len - offset);
        Self { start: self.start.plus(offset), len, ..self }
    }

    /// No more than the first `len` bytes.
    #[inline(always)]
    #[must_use]
    pub fn cut_to(self, len: usize) -> Self {
        Self { len: self.len.min(len), ..self }
    }

    /// Fills the start of this span with all of `source`.
    #[inline(always)]
    pub fn copy_from(self, source: Span<'_>) {
        // SAFETY: both spans hold that many bytes.
        unsafe { self.part(0, source.len).start.copy_from(source.start, source.len) }
    }

    /// As [`Self::copy_from`], but [`bulk::finish_copies`] must follow before a peer is told.
    #[inline(always)]
    pub fn copy_past_cache_from(self, source: Span<'_>) {
        // SAFETY: both spans hold that many bytes.
        unsafe { bulk::copy_past_cache(self.part(0, source.len).start, source.start, source.len) }
    }

    #[inline]
    pub fn append_to<A: smallvec::Array<Item = u8>>(self, bytes: &mut SmallVec<A>) {
        bytes.reserve(self.len);
        // SAFETY: the span fills the reserved bytes.
        unsafe {
            Address::of(bytes.as_mut_ptr()).plus(bytes.len()).copy_from(self.start, self.len);
            bytes.set_len(bytes.len() + self.len);
        }
    }

    pub fn zero(self) {
        // SAFETY: the span is writable.
        unsafe { self.start.pointer::<u8>().write_bytes(0, self.len) }
    }

    /// The value that was written at `offset`.
    #[inline(always)]
    pub fn read<T: Pod>(self, offset: usize) -> T {
        // SAFETY: the part is readable, and any bits make a `T`.
        unsafe { self.part(offset, size_of::<T>()).start.pointer::<T>().read_unaligned() }
    }

    #[inline(always)]
    pub fn write<T: Pod>(self, offset: usize, value: T) {
        // SAFETY: the part is writable.
        unsafe { self.part(offset, size_of::<T>()).start.pointer::<T>().write_unaligned(value) }
    }
}
