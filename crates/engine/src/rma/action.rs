//! What a one-sided call does to the target's bytes, once all of them lie side by side.

use crate::op::{Builtin, PackedOp};
use crate::sys::{Span, Staging};

/// Old values are set aside in blocks of this size. It is a multiple of every element's size.
pub(super) const BLOCK_BYTES: usize = 1920;

/// Three buffers of this size stay in the first-level cache.
pub(super) const IN_CACHE_BYTES: usize = 4 * BLOCK_BYTES;

#[derive(Clone, Copy)]
pub enum Action {
    Put,
    Get,
    Accumulate(PackedOp),
    GetAccumulate(PackedOp),
    /// The operand is the new value followed by the one to compare with.
    CompareAndSwap,
    /// Touches nothing: asks whether the memory is attached.
    Probe,
}

impl Action {
    #[inline(always)]
    pub(super) fn fetches(&self) -> bool {
        matches!(self, Self::Get | Self::GetAccumulate(_) | Self::CompareAndSwap)
    }

    #[inline(always)]
    pub(super) fn is_atomic(&self) -> bool {
        !matches!(self, Self::Put | Self::Get | Self::Probe)
    }

    /// The bytes of operand that go with `len` bytes of the target. With none, the target is not written.
    #[inline(always)]
    pub(super) fn operand_len(&self, len: usize) -> usize {
        match self {
            Self::Get | Self::Probe | Self::GetAccumulate(PackedOp { op: Builtin::NoOp, .. }) => 0,
            Self::Put | Self::Accumulate(_) | Self::GetAccumulate(_) => len,
            Self::CompareAndSwap => 2 * len,
        }
    }

    /// An access may be cut only at multiples of this.
    pub(super) fn grain(&self) -> usize {
        match self {
            Self::Accumulate(op) | Self::GetAccumulate(op) => op.element.size(),
            _ => 1,
        }
    }

    /// Acts on all of `target`. The other two may be longer than it needs, and the result may take the operand's place.
    #[inline(always)]
    pub(super) fn apply(&self, target: Span<'_>, operand: Span<'_>, result: Span<'_>) {
        let len = target.len();
        match *self {
            Self::Put => target.copy_from(operand.part(0, len)),
            Self::Get => result.copy_from(target),
            Self::Accumulate(op) => combine(op, operand, target),
            Self::GetAccumulate(op)
                if op.op == Builtin::NoOp
                    || len <= IN_CACHE_BYTES
                        && result.start().value().abs_diff(operand.start().value()) >= len =>
            {
                result.copy_from(target);
                combine(op, operand, target);
            }
            Self::GetAccumulate(op) => fetch_in_blocks(op, target, operand, result),
            Self::CompareAndSwap => compare_and_swap(target, operand, result),
            Self::Probe => {}
        }
    }
}

/// What follows `offset`. That is nothing in a buffer that an action does not use.
#[inline(always)]
pub(super) fn rest(span: Span<'_>, offset: usize) -> Span<'_> {
    let offset = offset.min(span.len());
    span.part(offset, span.len() - offset)
}

#[inline(always)]
fn combine(op: PackedOp, operand: Span<'_>, inout: Span<'_>) {
    assert!(operand.len() >= inout.len() || op.op == Builtin::NoOp);
    assert!(op.element.gapless_size().is_some() || inout.len().is_multiple_of(op.element.size()));
    // SAFETY: both hold that many bytes. A part of a pair was just ruled out, and that of another element is skipped.
    unsafe { op.apply(operand.start(), inout.start(), inout.len()) }
}

#[inline(never)]
fn fetch_in_blocks(op: PackedOp, target: Span<'_>, operand: Span<'_>, result: Span<'_>) {
    if result.start().value().abs_diff(operand.start().value()) >= target.len() {
        return (0..target.len()).step_by(IN_CACHE_BYTES).for_each(|at| {
            let block = rest(target, at).cut_to(IN_CACHE_BYTES);
            rest(result, at).copy_from(block);
            combine(op, rest(operand, at), block);
        });
    }
    let mut old = Staging::new(BLOCK_BYTES.min(target.len()));
    for at in (0..target.len()).step_by(BLOCK_BYTES) {
        let block = rest(target, at).cut_to(BLOCK_BYTES);
        let old = old.span().cut_to(block.len());
        old.copy_from(block);
        combine(op, rest(operand, at), block);
        rest(result, at).copy_from(old);
    }
}

fn compare_and_swap(target: Span<'_>, operand: Span<'_>, result: Span<'_>) {
    let (mut old, mut expected, len) = ([0u64; 2], [0u64; 2], target.len());
    Span::of(&mut old).copy_from(target);
    Span::of(&mut expected).copy_from(operand.part(len, len));
    if old == expected {
        target.copy_from(operand.part(0, len));
    }
    result.copy_from(Span::of(&mut old).part(0, len));
}

#[test]
fn a_block_holds_whole_elements_of_every_type() {
    for primitive in crate::datatype::Primitive::ALL.into_iter().filter(|primitive| primitive.size() > 0) {
        assert_eq!(BLOCK_BYTES % primitive.size(), 0, "{}", primitive.name());
    }
}
