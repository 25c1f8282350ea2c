//! The MPI 5.0 standard ABI. A handle is a small number in a pointer: predefined ones are below
//! 4096, and the others are their ids.

use std::ffi::c_int;

use super::Id;

pub const NAME: &str = "standard";

pub type RawHandle = usize;

/// Classes that a vendor's header adds to the standard's. None is ever raised, but programs ask for their texts.
pub const VENDOR_ERRORS: &[(&str, i32)] = &[];

/// The bits that a created object's Fortran handle has besides its id.
pub(super) const FORTRAN_MARK: u32 = 0;
/// Whether a handle is the same number in C and in Fortran.
pub(super) const SAME_IN_FORTRAN: bool = true;

#[inline(always)]
pub(super) fn decode_created(handle: usize) -> Option<Id> {
    Id::created(handle)
}

#[inline(always)]
pub(super) fn encode_created(id: Id) -> usize {
    id.bits() as usize
}

#[derive(Clone, Copy, Default)]
#[repr(C, packed(4))]
pub struct MPI_Status {
    pub source: c_int,
    pub tag: c_int,
    pub error: c_int,
    cancelled: c_int,
    bytes: u64,
    unused: [c_int; 2],
}

impl MPI_Status {
    #[inline]
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    #[inline]
    pub fn cancelled(&self) -> bool {
        self.cancelled != 0
    }

    #[inline]
    pub fn set_outcome(&mut self, bytes: u64, cancelled: bool) {
        (self.bytes, self.cancelled) = (bytes, cancelled.into());
    }
}

/// The address of the predefined copy callbacks, such as `MPI_COMM_DUP_FN`, if they are sentinels.
pub const DUP_SENTINEL: Option<usize> = Some(super::MPI_DUP_FN);

/// Whether `MPI_BYTE` takes arithmetic operations, which the standard does not allow.
pub const BYTES_ARE_NUMBERS: bool = false;
