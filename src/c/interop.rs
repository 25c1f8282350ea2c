//! Handles as integers, for Fortran and for serialisation. These calls need no lock.
//!
//! The generator exports each for every kind of handle: `MPI_Comm_c2f`, `MPI_Type_fromint` and so on.
#![forbid(unsafe_code)]

use super::prelude::*;

pub fn c2f<T: Object>(handle: Handle<T>) -> Fint {
    Fint::new(T::KIND.encode_fortran(handle.id()))
}

pub fn f2c<T: Object>(integer: Fint) -> Handle<T> {
    Handle::of(T::KIND.decode_fortran(integer.get()))
}

pub fn toint<T: Object>(handle: Handle<T>) -> Int {
    Int::new(c2f(handle).get())
}

pub fn fromint<T: Object>(integer: Int) -> Handle<T> {
    f2c(Fint::new(integer.get()))
}
