//! The memory of an operation, seen as a stream of packed bytes.
//!
//! A user's buffer is vouched for once, at the entry point, by the standard's rule that it lasts until the
//! operation ends. The library's own memory is [`Scratch`], which its buffers keep alive.

use super::{Cursor, Datatype, Scratch};
use crate::sys::sanitizer::{self, Use};
use crate::sys::{Address, Span, Staging};
use std::rc::Rc;

/// Bytes staged at a time between two scattered buffers; they stay in the first-level cache.
const STAGE: usize = 8192;

#[derive(Clone, Debug)]
pub struct Buffer {
    base: Address,
    len: usize,
    /// `None` when the stream is simply the `len` bytes at `base`.
    scattered: Option<Rc<Datatype>>,
    #[expect(dead_code, reason = "only keeps the memory")]
    owner: Option<Scratch>,
}

impl Buffer {
    pub const EMPTY: Self = Self { base: Address::NULL, len: 0, scattered: None, owner: None };

    /// `count` elements of `datatype` at `base`.
    ///
    /// # Safety
    /// Their packed size fits a `usize`. Whenever the buffer or a clone is read, the memory that
    /// they cover is readable; whenever it is written, writable.
    #[inline]
    pub unsafe fn new(base: Address, count: u64, datatype: &Rc<Datatype>) -> Self {
        let len = count.wrapping_mul(datatype.size()) as usize;
        if datatype.is_contiguous(count) {
            Self { base: base.offset(datatype.true_lb), len, scattered: None, owner: None }
        } else {
            Self { base, len, scattered: Some(datatype.clone()), owner: None }
        }
    }

    /// As [`Buffer::new`], for the program's own memory. Under AddressSanitizer it never counts as contiguous, so every
    /// copy goes through its datatype, which checks just the bytes that move.
    ///
    /// # Safety
    /// As for [`Buffer::new`].
    #[inline]
    pub unsafe fn of_program(base: Address, count: u64, datatype: &Rc<Datatype>) -> Self {
        // SAFETY: the caller's promise.
        let buffer = unsafe { Self::new(base, count, datatype) };
        if sanitizer::is_present() && !buffer.is_empty() {
            return Self { base, len: buffer.len, scattered: Some(datatype.clone()), owner: None };
        }
        buffer
    }

    /// Shows AddressSanitizer a use of the first `len` bytes that is neither packing nor unpacking.
    #[inline]
    pub fn check(&self, len: usize, how: Use) {
        #[cold]
        fn check_runs(buffer: &Buffer, len: usize, how: Use) {
            buffer.runs(0, len).for_each(|(start, len)| sanitizer::check(start, len, how));
        }
        if sanitizer::is_present() {
            check_runs(self, len, how);
        }
    }

    /// # Safety
    /// As for [`Buffer::new`], with `len` bytes at `base`.
    #[inline]
    pub const unsafe fn bytes(base: Address, len: usize) -> Self {
        Self { base, len, scattered: None, owner: None }
    }

    /// Keeps alive the scratch space that the buffer lies in.
    #[inline]
    pub fn keeping(self, owner: Option<Scratch>) -> Self {
        Self { owner, ..self }
    }

    /// Packed bytes.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// No more than the first `len` bytes of the stream.
    pub fn cut_to(self, len: usize) -> Self {
        Self { len: self.len.min(len), ..self }
    }

    /// Part of a contiguous buffer.
    pub fn part(&self, offset: usize, len: usize) -> Self {
        let span = self.span().expect("only contiguous buffers are cut").part(offset, len);
        Self { base: span.start(), len, ..self.clone() }
    }

    /// A buffer of the same shape, `bytes` further on.
    ///
    /// # Safety
    /// As for [`Buffer::new`], at that place.
    #[inline(always)]
    pub unsafe fn moved_by(&self, bytes: i64) -> Self {
        Self { base: self.base.offset(bytes), ..self.clone() }
    }

    /// The stream, if it lies in memory as it is.
    #[inline(always)]
    pub fn span(&self) -> Option<Span<'_>> {
        // SAFETY: the constructor's caller vouched for these bytes.
        self.contiguous().map(|start| unsafe { Span::new(start, self.len) })
    }

    /// Fills `to` with the stream from `offset`.
    #[inline(always)]
    pub fn pack_into(&self, offset: usize, to: Span<'_>) {
        self.copy::<true>(offset, to);
    }

    /// Puts `from` into the stream at `offset`, and drops what does not fit.
    #[inline(always)]
    pub fn unpack_from(&self, offset: usize, from: Span<'_>) {
        let offset = offset.min(self.len);
        self.copy::<false>(offset, from.cut_to(self.len - offset));
    }

    /// Where the stream is, if it lies in memory as it is.
    #[inline]
    pub fn contiguous(&self) -> Option<Address> {
        self.scattered.is_none().then_some(self.base)
    }

    /// Packs or unpacks as much of the stream, from `offset`, as `packed` holds.
    #[inline(always)]
    fn copy<const PACK: bool>(&self, offset: usize, packed: Span<'_>) {
        assert!(offset <= self.len && packed.len() <= self.len - offset);
        let at = Cursor::<PACK> { memory: self.base, packed: packed.start() };
        // SAFETY: the range is inside the span, and inside the buffer, which its constructor's caller vouched for.
        unsafe {
            match &self.scattered {
                None => at.moved(offset as i64, 0).bytes(packed.len()),
                Some(datatype) => datatype.copy(at, offset as u64, packed.len()),
            }
        }
    }

    /// Fills this buffer from `source`, as far as the shorter of the two goes.
    #[inline]
    pub fn copy_from(&self, source: &Buffer) {
        let len = self.len.min(source.len);
        match (self.span(), source.span()) {
            (Some(to), _) => source.pack_into(0, to.cut_to(len)),
            (_, Some(from)) => self.unpack_from(0, from),
            _ => self.copy_staged(source, len),
        }
    }

    #[inline(never)]
    fn copy_staged(&self, source: &Buffer, len: usize) {
        let mut staging = Staging::new(STAGE.min(len));
        // SAFETY: the staging area has that size, and stays in place.
        let stage = unsafe { Span::new(staging.start(), STAGE.min(len)) };
        for offset in (0..len).step_by(STAGE) {
            let piece = stage.cut_to(len - offset);
            source.pack_into(offset, piece);
            self.unpack_from(offset, piece);
        }
    }

    /// The runs of memory that hold `len` bytes of the stream from `offset`, in stream order.
    pub fn runs(&self, offset: usize, len: usize) -> impl Iterator<Item = (Address, usize)> + '_ {
        assert!(offset + len <= self.len);
        let only = self.contiguous().filter(|_| len > 0).map(|base| (base.plus(offset), len));
        let range = offset as u64..(offset + len) as u64;
        let many = self.scattered.iter().flat_map(move |datatype| datatype.runs(range.clone()));
        only.into_iter().chain(many.map(|run| (self.base.offset(run.offset), run.len as usize)))
    }
}
