//! Room for data on its way between two layouts.

use smallvec::SmallVec;

use super::{Address, Span};

/// Enough that short data pays for no allocation. More goes on the heap, as the caller's stack may be small.
const ON_STACK: usize = 512;

/// Uninitialised bytes.
pub struct Staging(SmallVec<[u8; ON_STACK]>);

impl Staging {
    #[inline(always)]
    pub fn new(len: usize) -> Self {
        Self(SmallVec::with_capacity(len))
    }

    /// Valid until the staging area moves.
    #[inline(always)]
    pub fn start(&mut self) -> Address {
        Address::of(self.0.as_mut_ptr())
    }

    /// At least as many bytes as were asked for.
    #[inline(always)]
    pub fn span(&mut self) -> Span<'_> {
        // SAFETY: the vector has that capacity, and cannot move during the borrow.
        unsafe { Span::new(self.start(), self.0.capacity()) }
    }
}
