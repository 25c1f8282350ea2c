//! INTEGER and LOGICAL arguments. A LOGICAL passes as it is: gfortran's are 0 and 1, like C's flags.

use std::ffi::{c_int, c_void};

use super::returned::{Converted, Returned};
use crate::abi::{MPI_Aint, MPI_Count, MPI_UNDEFINED};
use crate::c::entry::{self, Target};
use crate::c::failure::Result;

/// A number or an array of numbers, passed by reference.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Number<T>(*mut T);

pub type Int = Number<c_int>;
pub type Aint = Number<MPI_Aint>;
/// An offset or a large count.
pub type Large = Number<MPI_Count>;

impl<T: Copy> Number<T> {
    #[inline]
    pub fn get(self) -> T {
        // SAFETY: the caller passed a variable of this kind. On i686 it may be aligned to only 4 bytes.
        unsafe { self.0.read_unaligned() }
    }

    #[inline]
    pub fn set(self, value: T) {
        // SAFETY: only outputs are set, and the caller passed a variable for those.
        unsafe { self.0.write_unaligned(value) }
    }

    #[inline]
    pub fn pointer(self) -> *mut T {
        self.0
    }

    /// An element of an array whose length the other arguments give.
    #[inline]
    pub(super) fn at(self, index: usize) -> Self {
        Self(self.0.wrapping_add(index))
    }

    /// As the length of an array. The C function refuses a negative one.
    #[inline]
    pub fn length(self) -> usize
    where
        T: TryInto<usize>,
    {
        self.get().try_into().unwrap_or(0)
    }
}

impl Int {
    /// Sets `ierror`, which `mpi_f08` callers may leave out.
    #[inline]
    pub fn report(self, code: c_int) {
        if !self.0.is_null() {
            self.set(code);
        }
    }

    /// Reports the code of a call whose conversions can fail; such a failure goes to the error handler.
    #[inline(always)]
    pub fn attempt(self, name: &'static &'static str, target: Target, call: impl FnOnce() -> Result<c_int>) {
        self.report(call().unwrap_or_else(|failure| entry::report(name, target, failure)));
    }

    /// A position in an array of requests, which Fortran counts from 1.
    #[inline]
    pub fn index(self) -> Returned<[c_int; 1], impl FnMut(&[c_int; 1])> {
        let give_back = move |&[index]: &[c_int; 1]| self.set(index + c_int::from(index != MPI_UNDEFINED));
        Returned::new([MPI_UNDEFINED], give_back)
    }

    /// Up to `room` positions likewise, as many as the call puts in `count`.
    #[inline]
    pub fn indices(
        self,
        room: Self,
        count: Self,
    ) -> Returned<Converted<c_int>, impl FnMut(&Converted<c_int>)> {
        let indices = Converted::from_elem(0, room.length());
        count.set(MPI_UNDEFINED);
        Returned::new(indices, move |indices| {
            (0..count.length()).for_each(|i| self.at(i).set(indices[i] + 1))
        })
    }

    /// An output of an MPI-1 call that is address-sized in C. Fortran gets its low bits.
    pub fn wide(self) -> Returned<[MPI_Aint; 1], impl FnMut(&[MPI_Aint; 1])> {
        Returned::new([self.get() as MPI_Aint], move |&[value]| self.set(value as c_int))
    }

    /// The displacements of an MPI-1 call, which are address-sized in C.
    pub fn wide_array(self, count: Self) -> Returned<Converted<MPI_Aint>, impl FnMut(&Converted<MPI_Aint>)> {
        Returned::new((0..count.length()).map(|i| self.at(i).get() as MPI_Aint).collect(), |_| {})
    }
}

/// A callback. The C layer calls it in Fortran's way if it gets it within a `Language::scope`.
pub type Procedure = *mut c_void;
