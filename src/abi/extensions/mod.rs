//! What only a vendor's ABI exports: extensions, and the hooks of its C++ and Fortran libraries.
//!
//! Under `LD_PRELOAD`, a name that is missing here would reach the vendor's uninitialised library.
#![allow(non_snake_case, non_upper_case_globals)]

use std::ffi::c_int;
use std::mem::MaybeUninit;

use crate::abi::{self, RawHandle};
use crate::c::prelude::Address;

/// Exports functions that raise `MPI_ERR_UNSUPPORTED_OPERATION`, also under their profiling names.
/// In C's calling conventions a function may ignore its arguments, so one signature serves them all.
macro_rules! unsupported_functions {
    ($($name:ident)*) => {$(
        export_twice!($name() { always_available(&stringify!($name), Target::Process, |_| unsupported()) });
    )*};
}

/// Exports queries for a kind of accelerator, none of which is supported.
macro_rules! absent_accelerators {
    ($($name:ident)*) => {$(
        export_twice!($name() { 0 });
    )*};
}

macro_rules! export_twice {
    ($name:ident($($param:ident: $raw:ty),*) $body:block) => {
        const _: () = {
            #[unsafe(no_mangle)]
            unsafe extern "C-unwind" fn $name($($param: $raw),*) -> c_int $body

            #[unsafe(export_name = concat!("P", stringify!($name)))]
            unsafe extern "C-unwind" fn profiling($($param: $raw),*) -> c_int $body
        };
    };
}

#[cfg(abi = "mpich")]
mod mpich;
#[cfg(abi = "openmpi")]
mod openmpi;

/// `MPI_COMM_DUP_FN` and its relatives.
#[cfg_attr(abi = "mpich", unsafe(export_name = "MPIR_Dup_fn"))]
#[cfg_attr(abi = "openmpi", unsafe(export_name = "OMPI_C_MPI_DUP_FN"))]
extern "C" fn duplicate(
    _: RawHandle,
    _: c_int,
    _: Address,
    value: Address,
    copy: &mut MaybeUninit<Address>,
    flag: &mut MaybeUninit<c_int>,
) -> c_int {
    copy.write(value);
    flag.write(1);
    abi::MPI_SUCCESS
}

/// Completes the predefined objects.
#[cfg(abi = "openmpi")]
pub fn predefine(mpi: &crate::c::state::Mpi) {
    let throwing = crate::c::object::Errhandler::predefined(mpi, abi::CXX_ERRORS_THROW_EXCEPTIONS);
    throwing.adapter.get_or_init(|| Box::new(openmpi::cxx::throw_exception));
}
