//! A predefined operation on packed elements. It needs no datatype, so it can travel to another process.

use super::kernel::Kernel;
use super::{Builtin, table};
use crate::datatype::{Composition, Primitive};
use crate::{Result, error, sys::Address};

#[derive(Clone, Copy)]
pub struct PackedOp {
    pub op: Builtin,
    pub element: Primitive,
    /// `None` for `MPI_REPLACE` and `MPI_NO_OP`.
    kernel: Option<Kernel>,
}

impl PackedOp {
    #[inline(always)]
    pub fn find(op: Builtin, element: Primitive) -> Option<Self> {
        let kernel = table::kernel(op, element);
        (kernel.is_some() || !op.is_reduction()).then_some(Self { op, element, kernel })
    }

    #[inline(always)]
    pub fn new(op: Builtin, element: Primitive) -> Result<Self> {
        Self::find(op, element)
            .ok_or_else(|| error!(Op, "{} does not apply to {}", op.name(), element.name()))
    }

    /// `inout = operand op inout`, on `len` bytes of whole elements at any alignment.
    ///
    /// # Safety
    /// `inout` is writable for `len` bytes and, except for `MPI_NO_OP`, `operand` is readable.
    #[inline(always)]
    pub unsafe fn apply(&self, operand: Address, inout: Address, len: usize) {
        let (from, to) = (operand.pointer(), inout.pointer());
        // SAFETY: the caller's contract is that of a kernel.
        unsafe {
            match (self.kernel, self.element.gapless_size()) {
                (Some(kernel), Some(size)) if len == size => kernel(from, to, to, 1),
                (Some(kernel), Some(size)) => kernel(from, to, to, len / size),
                (Some(kernel), None) => apply_to_pairs(kernel, self.element, operand, inout, len),
                (None, _) if self.op == Builtin::Replace => inout.copy_from(operand, len),
                (None, _) => {}
            }
        }
    }
}

/// Kernels take pairs as C lays them out, so each is unpacked first.
#[inline(never)]
unsafe fn apply_to_pairs(kernel: Kernel, pair: Primitive, operand: Address, inout: Address, len: usize) {
    let Composition::Pair(value, index) = pair.composition() else { unreachable!("only pairs have padding") };
    let parts = [(0, 0, value.size()), (value.size(), pair.index_offset(), index.size())];
    let mut structs = [[0u8; Primitive::LongDoubleInt.extent()]; 2];
    let [left, right] = structs.each_mut().map(|bytes| Address::of(bytes.as_mut_ptr()));
    for at in (0..len).step_by(pair.size()) {
        // SAFETY: each part lies within a packed pair of the caller's, and within the longest struct.
        unsafe {
            for (packed, padded, size) in parts {
                left.plus(padded).copy_from(operand.plus(at + packed), size);
                right.plus(padded).copy_from(inout.plus(at + packed), size);
            }
            kernel(left.pointer(), right.pointer(), right.pointer(), 1);
            for (packed, padded, size) in parts {
                inout.plus(at + packed).copy_from(right.plus(padded), size);
            }
        }
    }
}
