//! Room for data on its way between two layouts.

use smallvec::SmallVec;

use super::Address;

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
}
