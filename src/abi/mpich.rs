//! The ABI of MPICH and its relatives. A handle is an `int`, the same in C and Fortran; only a file
//! is a pointer. Created objects have both top bits set, as no predefined handle has.

use std::ffi::c_int;

use fastbox_engine::datatype::Primitive;

use super::Id;

pub const NAME: &str = "mpich";

pub type RawHandle = c_int;

pub(super) const FORTRAN_MARK: u32 = 0b11 << Id::BITS;
pub(super) const SAME_IN_FORTRAN: bool = true;

#[inline(always)]
pub(super) fn decode_created(handle: usize) -> Option<Id> {
    Id::created(handle ^ FORTRAN_MARK as usize)
}

#[inline(always)]
pub(super) fn encode_created(id: Id) -> usize {
    (id.bits() | FORTRAN_MARK) as usize
}

/// The handle of a predefined datatype holds its size.
pub const fn with_size(handle: i32, primitive: Primitive) -> i32 {
    handle | (primitive.size() as i32) << 8
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct MPI_Status {
    bytes_low: u32,
    bytes_high_and_cancelled: u32,
    pub source: c_int,
    pub tag: c_int,
    pub error: c_int,
}

impl MPI_Status {
    #[inline]
    pub fn bytes(&self) -> u64 {
        u64::from(self.bytes_high_and_cancelled >> 1) << 32 | u64::from(self.bytes_low)
    }

    #[inline]
    pub fn cancelled(&self) -> bool {
        self.bytes_high_and_cancelled & 1 == 1
    }

    #[inline]
    pub fn set_outcome(&mut self, bytes: u64, cancelled: bool) {
        self.bytes_low = bytes as u32;
        self.bytes_high_and_cancelled = ((bytes >> 32) as u32) << 1 | u32::from(cancelled);
    }
}

// Programs read these three pointers from variables, so any unused address serves.
#[unsafe(no_mangle)]
pub static MPI_UNWEIGHTED: usize = 2;
#[unsafe(no_mangle)]
pub static MPI_WEIGHTS_EMPTY: usize = 3;
#[unsafe(no_mangle)]
pub static MPI_T_PVAR_ALL_HANDLES: usize = 1;

pub const VENDOR_ERRORS: &[(&str, i32)] = &[
    ("MPIX_ERR_PROC_FAILED", 101),
    ("MPIX_ERR_PROC_FAILED_PENDING", 102),
    ("MPIX_ERR_REVOKED", 103),
    ("MPIX_ERR_EAGAIN", 104),
    ("MPIX_ERR_NOREQ", 105),
    ("MPIX_ERR_STREAM", 106),
    ("MPIX_ERR_TIMEOUT", 107),
];

pub const DUP_SENTINEL: Option<usize> = None;

pub const BYTES_ARE_NUMBERS: bool = false;
