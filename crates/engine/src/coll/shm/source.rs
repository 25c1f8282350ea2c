//! What a step can publish from: a buffer of any layout, or plain bytes, which then stay in registers.

use crate::datatype::Buffer;
use crate::sys::Span;

pub trait Source: Copy {
    fn len(self) -> usize;

    /// Fills `to` from `offset`. The range lies within the source.
    fn pack_into(self, offset: usize, to: Span<'_>);

    fn with_buffer<R>(self, use_it: impl FnOnce(&Buffer) -> R) -> R;

    /// All of it, if it lies in one run.
    fn span(&self) -> Option<Span<'_>>;

    /// Up to `len` bytes from `offset`, if they lie in one run.
    #[inline(always)]
    fn range(&self, offset: usize, len: usize) -> Option<Span<'_>> {
        let offset = offset.min(self.len());
        Some(self.span()?.part(offset, len.min(self.len() - offset)))
    }

    /// As [`Self::pack_into`], but stops where the source ends.
    #[inline(always)]
    fn pack_within(self, offset: usize, to: Span<'_>) {
        let offset = offset.min(self.len());
        self.pack_into(offset, to.cut_to(self.len() - offset));
    }
}

impl Source for &Buffer {
    #[inline(always)]
    fn span(&self) -> Option<Span<'_>> {
        Buffer::span(self)
    }

    #[inline(always)]
    fn len(self) -> usize {
        Buffer::len(self)
    }

    #[inline(always)]
    fn pack_into(self, offset: usize, to: Span<'_>) {
        Buffer::pack_into(self, offset, to);
    }

    #[inline(always)]
    fn with_buffer<R>(self, use_it: impl FnOnce(&Buffer) -> R) -> R {
        use_it(self)
    }
}

impl Source for Span<'_> {
    #[inline(always)]
    fn span(&self) -> Option<Span<'_>> {
        Some(*self)
    }

    #[inline(always)]
    fn len(self) -> usize {
        Span::len(self)
    }

    #[inline(always)]
    fn pack_into(self, offset: usize, to: Span<'_>) {
        to.copy_from(self.part(offset, to.len()));
    }

    #[inline(always)]
    fn with_buffer<R>(self, use_it: impl FnOnce(&Buffer) -> R) -> R {
        // SAFETY: the one user, `Step::pack`, keeps no clone, so the buffer ends before the span does.
        use_it(&unsafe { Buffer::bytes(self.start(), self.len()) })
    }
}
