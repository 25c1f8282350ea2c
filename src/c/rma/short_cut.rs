//! A short cut for the commonest calls: a few elements of one predefined type, on a mapped window.
//!
//! It reports no error. A call that it declines, for whatever reason, takes the general path.

use std::cell::Cell;

use fastbox_engine::datatype::Primitive;
use fastbox_engine::op::{Builtin, PackedOp};
use fastbox_engine::rma::Action;

use crate::c::prelude::*;

const BINDING_BITS: u32 = 6;

/// The operations lately bound to datatypes, by the hash of their handles. Finding one is a fifth of the work of
/// decoding both handles. Only predefined handles are kept, so no entry goes stale.
pub struct Bindings([Cell<Binding>; 1 << BINDING_BITS]);

#[derive(Clone, Copy)]
#[repr(align(32))]
struct Binding {
    handles: [usize; 2],
    op: Option<PackedOp>,
}

impl Bindings {
    pub(in crate::c) const fn new() -> Self {
        Self([const { Cell::new(Binding { handles: [0; 2], op: None }) }; _])
    }

    #[inline(always)]
    fn entry(&self, datatype: TypeArg, op: OpArg) -> (&Cell<Binding>, [usize; 2]) {
        let handles = [datatype.into_c() as usize, op.into_c() as usize];
        let hash = (handles[0] as u32 ^ (handles[1] as u32) << 8).wrapping_mul(0x9E37_79B1);
        (&self.0[(hash >> (u32::BITS - BINDING_BITS)) as usize], handles)
    }

    #[inline(always)]
    pub fn find(&self, datatype: TypeArg, op: OpArg) -> Option<PackedOp> {
        let (entry, handles) = self.entry(datatype, op);
        let Binding { handles: [known_type, known_op], op } = entry.get();
        op.filter(|_| known_type == handles[0] && known_op == handles[1])
    }

    /// Opens the short cuts to this pair, if both are predefined and one applies to the other.
    #[inline(always)]
    pub fn learn(&self, datatype: TypeArg, op: OpArg) {
        if self.find(datatype, op).is_none()
            && let Some(element) = datatype.among(&Primitive::ALL)
            && let Some(builtin) = op.among(&Builtin::ALL)
        {
            let (entry, handles) = self.entry(datatype, op);
            entry.set(Binding { handles, op: PackedOp::find(builtin, element) });
        }
    }
}

/// One side of a call: a count and a datatype.
pub type Side = (Count, TypeArg);

/// The bytes of elements that lie side by side, and are the same at both ends of a call.
#[derive(Clone, Copy)]
pub struct Alike {
    len: usize,
}

impl Alike {
    #[inline(always)]
    pub fn of(origin: Side, target: Side) -> Option<Self> {
        Self::made_of(origin.1.among(&Primitive::ALL)?, origin, target)
    }

    /// `element` is what the origin's datatype stands for.
    #[inline(always)]
    pub fn made_of(element: Primitive, origin: Side, target: Side) -> Option<Self> {
        if origin.0.get() != target.0.get() || !origin.1.is_same_as(target.1) {
            return None;
        }
        Some(Self { len: usize::from(u16::try_from(origin.0.get()).ok()?) * element.gapless_size()? })
    }

    /// Carries `action` out and returns true, or else does nothing. A buffer that the action does not use
    /// may be any valid one.
    #[inline(always)]
    pub fn run(
        self,
        action: Action,
        [operand, result]: [Choice; 2],
        win: &WinObject,
        rank: Rank,
        disp: Aint,
    ) -> bool {
        let is_valid = |buffer: Choice| buffer.address() != Address::NULL && !buffer.is_in_place();
        let (rank, addresses) = (rank.get() as usize, [operand.address(), result.address()]);
        is_valid(operand)
            && is_valid(result)
            // SAFETY: the standard requires these elements in each buffer that the action uses.
            && unsafe { win.window.access_plainly(rank, disp.get(), action, addresses, self.len) }.is_some()
    }
}
