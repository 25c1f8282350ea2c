//! Reduction operations, and their kernels.
//!
//! An operation always sees its operands in a fixed order, so equal inputs give equal bits.

mod builtin;
mod kernel;
mod packed;
mod table;
#[cfg(test)]
mod tests;

pub use builtin::Builtin;
pub use packed::PackedOp;
pub use table::treat_bytes_as_numbers;

use crate::datatype::{Buffer, Composition, Datatype, Primitive};
use crate::{Result, ensure, error, sys::Address, sys::Span};
use kernel::Kernel;
use std::rc::Rc;

/// A user's function: `(in, inout, count)`.
pub type UserFunction = Rc<dyn Fn(Address, Address, u64)>;

/// A predefined reduction on a predefined type that has no padding.
#[derive(Clone, Copy)]
pub struct Plain {
    kernel: Kernel,
    /// Of one element's bytes.
    size_log2: u32,
    /// Its place in [`Builtin::ALL`].
    op: u32,
}

impl Plain {
    #[inline(always)]
    pub fn of(op: Builtin, primitive: Primitive) -> Option<Self> {
        let size = primitive.gapless_size().filter(|size| size.is_power_of_two())?;
        Some(Self { kernel: table::kernel(op, primitive)?, size_log2: size.ilog2(), op: op as u32 })
    }

    #[inline(always)]
    pub fn bytes(self, count: usize) -> usize {
        count << self.size_log2
    }

    /// `result = left op right`. `result` either is an operand or does not overlap it.
    #[inline(always)]
    pub fn combine(self, left: Span<'_>, right: Span<'_>, result: Span<'_>) {
        assert!(left.len() >= result.len() && right.len() >= result.len());
        // SAFETY: all three hold that many elements.
        unsafe {
            (self.kernel)(
                left.start().pointer(),
                right.start().pointer(),
                result.start().pointer(),
                result.len() >> self.size_log2,
            )
        }
    }
}

/// An operation bound to a datatype that it applies to. It is made of whole words: moving one with a byte-wide tag
/// stalled the processor, for a tenth of a short Allreduce.
#[derive(Clone)]
pub struct Reducer {
    datatype: Rc<Datatype>,
    /// Just one of these two is there.
    plain: Option<Plain>,
    action: Option<Rc<Action>>,
}

enum Action {
    /// The kernel's elements are the datatype's own.
    Direct(Builtin, Kernel),
    /// The datatype is derived from the primitive that the kernel takes.
    Derived(Builtin, Kernel, Primitive),
    /// The result is one of the operands.
    Select(Builtin),
    User {
        function: UserFunction,
        commutative: bool,
    },
}

impl Reducer {
    /// Accepts `MPI_REPLACE` and `MPI_NO_OP` too, on any type; see [`Builtin::is_reduction`].
    #[inline]
    pub fn builtin(op: Builtin, datatype: &Rc<Datatype>) -> Result<Self> {
        let primitive = datatype.constructor.primitive();
        if let Some(plain) = primitive.and_then(|primitive| Plain::of(op, primitive)) {
            return Ok(Self::of_plain(plain, datatype.clone()));
        }
        let action = match primitive.and_then(|primitive| table::kernel(op, primitive)) {
            Some(kernel) => Action::Direct(op, kernel),
            None => Self::indirect_action(op, datatype)?,
        };
        Ok(Self::of_action(action, datatype))
    }

    fn of_action(action: Action, datatype: &Rc<Datatype>) -> Self {
        Self { datatype: datatype.clone(), plain: None, action: Some(Rc::new(action)) }
    }

    /// As [`Self::builtin`], for a caller that has found the kernel.
    #[inline(always)]
    pub fn of_plain(plain: Plain, datatype: Rc<Datatype>) -> Self {
        Self { datatype, plain: Some(plain), action: None }
    }

    fn indirect_action(op: Builtin, datatype: &Datatype) -> Result<Action> {
        if !op.is_reduction() {
            return Ok(Action::Select(op));
        }
        let name = op.name();
        let Some(primitive) = datatype.uniform_primitive else {
            ensure!(
                datatype.size() == 0,
                Op,
                "{name} does not apply to a datatype that mixes predefined types"
            );
            return Ok(Action::Select(op));
        };
        let kernel = table::kernel(op, primitive)
            .ok_or_else(|| error!(Op, "{name} does not apply to {}", primitive.name()))?;
        Ok(Action::Derived(op, kernel, primitive))
    }

    pub fn user(function: UserFunction, commutative: bool, datatype: &Rc<Datatype>) -> Self {
        Self::of_action(Action::User { function, commutative }, datatype)
    }

    #[inline]
    pub fn datatype(&self) -> &Rc<Datatype> {
        &self.datatype
    }

    #[inline(always)]
    pub fn plain(&self) -> Option<Plain> {
        self.plain
    }

    /// Which predefined operation it is, if any.
    #[inline]
    pub fn operation(&self) -> Option<Builtin> {
        match self.action.as_deref() {
            None => self.plain.map(|plain| Builtin::ALL[plain.op as usize]),
            Some(&(Action::Direct(op, _) | Action::Derived(op, ..) | Action::Select(op))) => Some(op),
            Some(Action::User { .. }) => None,
        }
    }

    #[inline]
    pub fn is_builtin(&self) -> bool {
        self.operation().is_some()
    }

    #[inline]
    pub fn is_commutative(&self) -> bool {
        match self.action.as_deref() {
            Some(&Action::User { commutative, .. }) => commutative,
            _ => self.operation().is_some_and(Builtin::is_reduction),
        }
    }

    /// `right = left op right`, on `count` elements laid out as the datatype says.
    ///
    /// # Safety
    /// `left` is readable and `right_and_result` writable for those elements, and they do not overlap.
    #[inline]
    pub unsafe fn apply(&self, left: Address, right_and_result: Address, count: u64) {
        match self.action.as_deref() {
            Some(Action::User { function, .. }) => function(left, right_and_result, count),
            // SAFETY: the result is exactly the right operand, which `combine` allows.
            _ => unsafe { self.combine(left, right_and_result, right_and_result, count) },
        }
    }

    /// `result = left op right`, for a predefined operation. `MPI_REPLACE` gives `left`.
    ///
    /// # Safety
    /// The operands are readable and `result` is writable for `count` elements. `result` either is
    /// an operand or does not overlap it.
    #[inline]
    pub unsafe fn combine(&self, left: Address, right: Address, result: Address, count: u64) {
        // SAFETY: the caller's contract is that of a kernel.
        unsafe {
            match (self.plain, self.action.as_deref()) {
                (Some(Plain { kernel, .. }), _) | (_, Some(&Action::Direct(_, kernel))) => {
                    kernel(left.pointer(), right.pointer(), result.pointer(), count as usize)
                }
                _ => self.combine_indirectly(left, right, result, count),
            }
        }
    }

    unsafe fn combine_indirectly(&self, left: Address, right: Address, result: Address, count: u64) {
        let datatype = &self.datatype;
        match *self.action.as_deref().expect("it is not plain") {
            Action::Derived(_, kernel, primitive) => {
                let (size, stream) = (primitive.size() as u64, 0..count * datatype.size());
                // SAFETY: called only with offsets at which the datatype has that many primitives.
                let reduce = |at: i64, count: u64| unsafe {
                    kernel(
                        left.offset(at).pointer(),
                        right.offset(at).pointer(),
                        result.offset(at).pointer(),
                        count as usize,
                    )
                };
                if matches!(primitive.composition(), Composition::Pair(..))
                    && primitive.extent() != primitive.size()
                {
                    // Runs end at a pair's padding, so they do not show where pairs start.
                    let pairs = (0..stream.end / size).filter_map(|pair| datatype.offset_of(pair * size));
                    pairs.for_each(|at| reduce(at, 1));
                } else {
                    datatype.runs(stream).for_each(|run| reduce(run.offset, run.len / size));
                }
            }
            Action::Select(op) => {
                let chosen = if op == Builtin::Replace { left } else { right };
                if chosen != result {
                    // SAFETY: the caller vouches for `count` elements at both addresses.
                    unsafe {
                        Buffer::new(result, count, datatype).copy_from(&Buffer::new(chosen, count, datatype))
                    }
                }
            }
            Action::Direct(..) | Action::User { .. } => unreachable!("a user's function takes two operands"),
        }
    }
}
