//! What a one-sided call does to the target's bytes, once all of them lie side by side.

use std::mem::MaybeUninit;

use crate::op::{Builtin, PackedOp};
use crate::sys::Address;

/// Old values are set aside in blocks of this size. It is a multiple of every element's size.
pub(super) const BLOCK_BYTES: usize = 1920;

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

    /// # Safety
    /// `target` holds `len` bytes, `operand` holds [`Self::operand_len`], and if the action fetches,
    /// `result` has room for `len`. The result may take the operand's place.
    #[inline(always)]
    pub(super) unsafe fn apply(&self, target: Address, operand: Address, result: Address, len: usize) {
        // SAFETY: the caller's ranges.
        unsafe {
            match self {
                Self::Put => target.copy_from(operand, len),
                Self::Get => result.copy_from(target, len),
                Self::Accumulate(op) => op.apply(operand, target, len),
                Self::GetAccumulate(op)
                    if len <= BLOCK_BYTES && result.value().abs_diff(operand.value()) >= len =>
                {
                    result.copy_from(target, len);
                    op.apply(operand, target, len);
                }
                Self::GetAccumulate(op) => fetch_in_blocks(*op, target, operand, result, len),
                Self::CompareAndSwap => compare_and_swap(target, operand, result, len),
                Self::Probe => {}
            }
        }
    }
}

/// # Safety
/// As for [`Action::apply`].
#[inline(never)]
unsafe fn fetch_in_blocks(op: PackedOp, target: Address, operand: Address, result: Address, len: usize) {
    let mut old = MaybeUninit::<[u8; BLOCK_BYTES]>::uninit();
    let old = Address::of(old.as_mut_ptr());
    for at in (0..len).step_by(BLOCK_BYTES) {
        let block = BLOCK_BYTES.min(len - at);
        // SAFETY: the caller's ranges, and no more of `old` than a block.
        unsafe {
            old.copy_from(target.plus(at), block);
            op.apply(operand.plus(at), target.plus(at), block);
            result.plus(at).copy_from(old, block);
        }
    }
}

/// # Safety
/// As for [`Action::apply`], with one integer.
unsafe fn compare_and_swap(target: Address, operand: Address, result: Address, len: usize) {
    let (mut old, mut expected) = (0u128, 0u128);
    assert!(len <= size_of_val(&old));
    // SAFETY: the caller's ranges, and the two integers above.
    unsafe {
        Address::of(&raw mut old).copy_from(target, len);
        Address::of(&raw mut expected).copy_from(operand.plus(len), len);
        if old == expected {
            target.copy_from(operand, len);
        }
        result.copy_from(Address::of(&raw const old), len);
    }
}

#[test]
fn a_block_holds_whole_elements_of_every_type() {
    for primitive in crate::datatype::Primitive::ALL.into_iter().filter(|primitive| primitive.size() > 0) {
        assert_eq!(BLOCK_BYTES % primitive.size(), 0, "{}", primitive.name());
    }
}
