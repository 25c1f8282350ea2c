//! Handles as integers, for Fortran and for serialisation. These calls need no lock.
//!
//! `Xxx` stands for every kind of handle: `MPI_Comm_c2f`, `MPI_Type_fromint` and so on.
#![forbid(unsafe_code)]

use super::prelude::*;

pub fn MPI_Xxx_c2f<XxxObject: Object>(xxx: Handle<XxxObject>) -> Fint {
    Fint::new(XxxObject::KIND.encode_fortran(xxx.id()))
}

pub fn MPI_Xxx_f2c<XxxObject: Object>(xxx: Fint) -> Handle<XxxObject> {
    Handle::of(XxxObject::KIND.decode_fortran(xxx.get()))
}

pub fn MPI_Xxx_toint<XxxObject: Object>(xxx: Handle<XxxObject>) -> Int {
    Int::new(MPI_Xxx_c2f(xxx).get())
}

pub fn MPI_Xxx_fromint<XxxObject: Object>(xxx: Int) -> Handle<XxxObject> {
    MPI_Xxx_f2c(Fint::new(xxx.get()))
}
