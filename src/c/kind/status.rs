//! Statuses. Filling one leaves its error field alone, as the standard requires.

use fastbox_engine::sys::Address;

use super::{Array, Fint, FromC, Param, Ptr};
use crate::abi::{self, MPI_Status};
use crate::c::failure::Result;

/// A status to fill, or `MPI_STATUS_IGNORE`.
#[derive(Clone, Copy)]
pub struct OutStatus(Address);

/// Statuses to fill, or `MPI_STATUSES_IGNORE`.
#[derive(Clone, Copy)]
pub struct OutStatuses(Address);

impl FromC for OutStatus {
    #[inline(always)]
    unsafe fn from_c(bits: i64, param: &'static Param) -> Result<Self> {
        let status = Self(Address::new(bits as usize));
        if bits == 0 && !status.is_ignored() { Err(param.is_null()) } else { Ok(status) }
    }
}

impl FromC for OutStatuses {
    /// Null is legal for no statuses, so it counts as ignored in every ABI.
    #[inline(always)]
    unsafe fn from_c(bits: i64, _: &'static Param) -> Result<Self> {
        Ok(Self(Address::new(if bits == 0 { abi::MPI_STATUSES_IGNORE } else { bits as usize })))
    }
}

impl OutStatus {
    pub const IGNORE: Self = Self(Address::new(abi::MPI_STATUS_IGNORE));

    #[inline(always)]
    pub fn is_ignored(self) -> bool {
        self.0 == Self::IGNORE.0
    }

    /// `source` and `tag` are as the program sees them, so they may be `abi::MPI_PROC_NULL` and the like.
    #[inline(always)]
    pub fn set(self, source: i32, tag: i32, bytes: u64, cancelled: bool) {
        self.update(|status| {
            (status.source, status.tag) = (source, tag);
            status.set_outcome(bytes, cancelled);
        });
    }

    /// The standard's empty status, whose error is `MPI_SUCCESS`.
    #[inline]
    pub fn set_empty(self) {
        self.set(abi::MPI_ANY_SOURCE, abi::MPI_ANY_TAG, 0, false);
        self.set_error(abi::MPI_SUCCESS);
    }

    #[inline]
    pub fn set_error(self, code: i32) {
        self.update(|status| status.error = code);
    }

    #[inline(always)]
    pub fn update(self, change: impl FnOnce(&mut MPI_Status)) {
        if !self.is_ignored() {
            // SAFETY: it is the caller's status, which nothing else uses during the call.
            change(unsafe { &mut *self.0.pointer() });
        }
    }
}

impl OutStatuses {
    #[inline(always)]
    pub fn is_ignored(self) -> bool {
        self.0.value() == abi::MPI_STATUSES_IGNORE
    }

    #[inline(always)]
    pub fn at(self, index: usize) -> OutStatus {
        if self.is_ignored() {
            OutStatus::IGNORE
        } else {
            OutStatus(self.0.plus(index * size_of::<MPI_Status>()))
        }
    }
}

impl Ptr<MPI_Status> {
    fn status(self) -> Result<*mut MPI_Status> {
        let name = self.name();
        fastbox_engine::ensure!(!OutStatus(self.address).is_ignored(), Arg, "{name} is MPI_STATUS_IGNORE");
        Ok(self.address.pointer())
    }

    #[inline]
    pub fn read(self) -> Result<MPI_Status> {
        // SAFETY: it points to a status.
        Ok(unsafe { self.status()?.read() })
    }

    pub fn update(self, change: impl FnOnce(&mut MPI_Status)) -> Result {
        OutStatus(Address::of(self.status()?)).update(change);
        Ok(())
    }
}

impl Array<Fint> {
    /// A Fortran status, which has the layout of a C one in every ABI.
    pub fn status(self) -> Result<Ptr<MPI_Status>> {
        let first = self.first(size_of::<MPI_Status>() / size_of::<i32>())?.at(0);
        // SAFETY: the array is as large as a status, and as aligned.
        Ok(unsafe { Ptr::new(first.address, first.param) })
    }
}
