//! Choice buffers: an address of data of any type, or a sentinel.

use fastbox_engine::sys::{Address, Span};

use super::{FromC, Param};
use crate::abi;
use crate::c::failure::Result;

#[derive(Clone, Copy)]
pub struct Choice(pub(super) Address, pub(super) &'static Param);

/// `const void *`.
pub type InBuffer = Choice;
/// `void *`; MPI may read it too.
pub type OutBuffer = Choice;

impl FromC for Choice {
    #[inline(always)]
    unsafe fn from_c(bits: i64, param: &'static Param) -> Result<Self> {
        Ok(Self(Address::new(bits as usize), param))
    }
}

impl Choice {
    /// Null for `MPI_BOTTOM`.
    #[inline(always)]
    pub fn address(self) -> Address {
        self.0
    }

    #[inline(always)]
    pub fn name(self) -> &'static str {
        self.1.0
    }

    #[inline(always)]
    pub fn is_in_place(self) -> bool {
        self.0.value() == abi::MPI_IN_PLACE
    }

    pub fn is_automatic(self) -> bool {
        self.0.value() == abi::MPI_BUFFER_AUTOMATIC
    }

    /// `len` bytes of it, from `offset`. As for an array, the body derives them from the other arguments.
    #[inline]
    pub fn span(&self, offset: usize, len: usize) -> Result<Span<'_>> {
        let start = if len == 0 { self.0 } else { self.non_null()? };
        // SAFETY: the standard requires those bytes during the call, and writable ones for an output.
        Ok(unsafe { Span::new(start.plus(offset), len) })
    }

    /// The address, or an error if it is null.
    pub fn non_null(self) -> Result<Address> {
        if self.0 == Address::NULL { Err(self.1.is_null()) } else { Ok(self.0) }
    }
}
