//! A short cut for the commonest calls: a few elements of one predefined type, on a mapped window.
//!
//! It looks at no table and reports no error. A call that it declines, for whatever reason, takes the general path.

use fastbox_engine::datatype::Primitive;
use fastbox_engine::op::{Builtin, PackedOp};
use fastbox_engine::rma::Action;

use crate::c::prelude::*;

/// One side of a call: a count and a datatype.
pub type Side = (Count, TypeArg);

/// Elements that lie side by side, and are the same at both ends of a call.
#[derive(Clone, Copy)]
pub struct Alike {
    element: Primitive,
    len: usize,
}

impl Alike {
    #[inline(always)]
    pub fn of((count, datatype): Side, (target_count, target_datatype): Side) -> Option<Self> {
        let element = datatype.among(&Primitive::ALL)?;
        let len = usize::from(u16::try_from(count.get()).ok()?) * element.gapless_size()?;
        let same = count.get() == target_count.get() && datatype.is_same_as(target_datatype);
        same.then_some(Self { element, len })
    }

    #[inline(always)]
    pub fn bind(self, op: OpArg) -> Option<PackedOp> {
        PackedOp::find(op.among(&Builtin::ALL)?, self.element)
    }

    /// Carries `action` out, or else does nothing. A buffer that the action does not use may be any valid one.
    #[inline(always)]
    pub fn run(
        self,
        action: Action,
        [operand, result]: [Choice; 2],
        win: &WinObject,
        rank: Rank,
        disp: Aint,
    ) -> Option<()> {
        let is_valid = |buffer: Choice| buffer.address() != Address::NULL && !buffer.is_in_place();
        let addresses =
            (is_valid(operand) && is_valid(result)).then(|| [operand.address(), result.address()])?;
        // SAFETY: the standard requires these elements in each buffer that the action uses.
        unsafe { win.window.access_plainly(rank.get() as usize, disp.get(), action, addresses, self.len) }
    }
}
