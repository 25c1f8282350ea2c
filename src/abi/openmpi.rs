//! The ABI of Open MPI 4 and 5. A predefined handle is the address of an exported object, which an
//! executable may have copied. The others are odd numbers, and so no object's address.

use std::cell::UnsafeCell;
use std::ffi::c_int;
use std::sync::{Mutex, PoisonError};

use super::Id;

pub const NAME: &str = "openmpi";

pub type RawHandle = usize;

pub const VENDOR_ERRORS: &[(&str, i32)] =
    &[("MPI_ERR_PROC_FAILED", 75), ("MPI_ERR_PROC_FAILED_PENDING", 76), ("MPI_ERR_REVOKED", 77)];

pub(super) const FORTRAN_MARK: u32 = 0;
pub(super) const SAME_IN_FORTRAN: bool = false;

#[inline(always)]
pub(super) fn decode_created(handle: usize) -> Option<Id> {
    if handle & 1 == 1 { Id::created(handle >> 1) } else { None }
}

#[inline(always)]
pub(super) fn encode_created(id: Id) -> usize {
    (id.bits() as usize) << 1 | 1
}

/// An exported object. Only its address and size matter: the loader checks the size of a copy.
#[repr(C)]
pub struct Storage<const BYTES: usize>(UnsafeCell<[u8; BYTES]>, [usize; 0]);

// SAFETY: only the vendor's C++ library writes the bytes, and before they are read.
unsafe impl<const BYTES: usize> Sync for Storage<BYTES> {}

impl<const BYTES: usize> Storage<BYTES> {
    #[expect(clippy::new_without_default, reason = "only statics and `adopt` make one")]
    pub const fn new() -> Self {
        Self(UnsafeCell::new([0; BYTES]), [])
    }

    /// The function pointers that the C++ library has stored here. Finding them this way needs no
    /// knowledge of Open MPI's private structs.
    pub fn stored_pointers(&self) -> impl Iterator<Item = usize> {
        // SAFETY: the words are aligned and within the object, and were written before its first use.
        let word = |index| unsafe { self.0.get().cast::<usize>().add(index).read() };
        (0..BYTES / size_of::<usize>()).map(word).filter(|&word| word != 0)
    }
}

/// The error handlers that have an address for a handle, because the C++ library writes through it.
static ADOPTED: Mutex<Vec<(usize, Id)>> = Mutex::new(Vec::new());

/// Makes the address of `storage` another handle of an error handler.
pub fn adopt(storage: &'static ErrhandlerStorage, id: Id) -> usize {
    let address = std::ptr::from_ref(storage).expose_provenance();
    ADOPTED.lock().unwrap_or_else(PoisonError::into_inner).push((address, id));
    address
}

pub(super) fn adopted(handle: usize) -> Id {
    let adopted = ADOPTED.lock().unwrap_or_else(PoisonError::into_inner);
    adopted.iter().find(|(address, _)| *address == handle).map_or(Id::INVALID, |&(_, id)| id)
}

pub type CommStorage = Storage<512>;
pub type DatatypeStorage = Storage<512>;
pub type ErrhandlerStorage = Storage<1024>;
pub type FileStorage = Storage<1536>;
pub type GroupStorage = Storage<256>;
pub type InfoStorage = Storage<256>;
pub type MessageStorage = Storage<256>;
pub type OpStorage = Storage<2048>;
pub type RequestStorage = Storage<256>;
pub type SessionStorage = Storage<512>;
pub type WinStorage = Storage<512>;

/// Packed, because a Fortran status is only an array of INTEGERs.
#[derive(Clone, Copy, Default)]
#[repr(C, packed(4))]
pub struct MPI_Status {
    pub source: c_int,
    pub tag: c_int,
    pub error: c_int,
    cancelled: c_int,
    bytes: usize,
}

impl MPI_Status {
    #[inline]
    pub fn bytes(&self) -> u64 {
        self.bytes as u64
    }

    #[inline]
    pub fn cancelled(&self) -> bool {
        self.cancelled != 0
    }

    #[inline]
    pub fn set_outcome(&mut self, bytes: u64, cancelled: bool) {
        (self.bytes, self.cancelled) = (bytes as usize, cancelled.into());
    }
}

pub const DUP_SENTINEL: Option<usize> = None;

/// Programs built for Open MPI may rely on its leniency.
pub const BYTES_ARE_NUMBERS: bool = true;
