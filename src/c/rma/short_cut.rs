//! The short cut that the early pass runs for the commonest calls: adjacent elements of one predefined type, on a
//! mapped window.
//!
//! It reports no error. A call that it declines, for whatever reason, takes the general path.

use std::cell::Cell;

use fastbox_engine::datatype::{Composition, Primitive};
use fastbox_engine::op::{Builtin, PackedOp};
use fastbox_engine::rma::Action;
use fastbox_engine::sys::Span;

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
    fn find(&self, datatype: TypeArg, op: OpArg) -> Option<PackedOp> {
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

/// The arguments of a one-sided call. A buffer that it does not have repeats the other.
pub struct ShortCut<'a> {
    /// The operand and the result.
    pub buffers: [Choice; 2],
    pub origin: (Count, TypeArg),
    pub target: (Count, TypeArg),
    pub at: (&'a WinObject, Rank, Aint),
}

impl<'a> ShortCut<'a> {
    /// Carries out a put or a get and returns true, or else does nothing.
    #[inline(always)]
    pub fn copy<P: Pass>(&self, action: Action) -> bool {
        P::tries_short_cut()
            && matches!(self.origin.1.among(&Primitive::ALL), Some(element) if self.run::<P>(action, element).is_some())
    }

    /// As [`Self::copy`], for an atomic update.
    #[inline(always)]
    pub fn update<P: Pass>(&self, mpi: &Mpi, op: OpArg, fetches: bool) -> bool {
        let (true, Some(op)) = (P::tries_short_cut(), mpi.bindings.find(self.origin.1, op)) else {
            return false;
        };
        let action = if fetches { Action::GetAccumulate(op) } else { Action::Accumulate(op) };
        (fetches || op.op != Builtin::NoOp) && self.run::<P>(action, op.element).is_some()
    }

    /// As [`Self::copy`], for a compare-and-swap.
    #[inline(always)]
    pub fn swap<P: Pass>(&self, compare: Choice) -> bool {
        let run = || {
            let element = self.origin.1.among(&Primitive::ALL).filter(|&element| can_swap(element))?;
            let [new, result] = self.spans(element)?;
            let [expected, _] = Self { buffers: [compare; 2], ..*self }.spans(element)?;
            let (mut both, len) = ([0u64; 4], result.len());
            let both = Span::of(&mut both);
            both.copy_from(new);
            both.part(len, len).copy_from(expected);
            self.access::<P>(Action::CompareAndSwap, [both, result])
        };
        P::tries_short_cut() && run().is_some()
    }

    #[inline(always)]
    fn run<P: Pass>(&self, action: Action, element: Primitive) -> Option<()> {
        self.access::<P>(action, self.spans(element)?)
    }

    #[inline(always)]
    fn access<P: Pass>(&self, action: Action, buffers: [Span<'_>; 2]) -> Option<()> {
        let (win, rank, disp) = self.at;
        win.window.try_access(rank.get() as usize, disp.get(), action, buffers, buffers[1].len())?;
        if P::MAY_BE_TAPPED {
            win.window.tell_access(rank.get() as usize, action, buffers[1].len());
        }
        Some(())
    }

    #[inline(always)]
    fn spans(&self, element: Primitive) -> Option<[Span<'a>; 2]> {
        let Self { buffers: [operand, result], origin, target, .. } = *self;
        let is_valid = |buffer: Choice| buffer.address() != Address::NULL && !buffer.is_in_place();
        if origin.0.get() != target.0.get()
            || !origin.1.is_same_as(target.1)
            || !is_valid(operand)
            || !is_valid(result)
        {
            return None;
        }
        let len = usize::from(u16::try_from(origin.0.get()).ok()?) * element.gapless_size()?;
        // SAFETY: the standard requires these elements in each buffer, but for the operand of `MPI_NO_OP`, which is
        // never read.
        Some(unsafe { [Span::new(operand.address(), len), Span::new(result.address(), len)] })
    }
}

#[inline(always)]
pub fn can_swap(element: Primitive) -> bool {
    matches!(element.composition(), Composition::Integer(_) | Composition::Logical(_))
}
