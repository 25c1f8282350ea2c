//! The procedures with no C function behind them. The generated lists give them their other names.

use std::ffi::c_int;

use super::number::{Aint, Int, Number};
use super::section::Section;
use super::text::Length;
use crate::abi::{MPI_ERR_CONVERSION, MPI_SUCCESS};

/// An argument that a procedure does not look at.
type Unused = *const ();

fn duplicate<T: Copy>(value_in: Number<T>, value_out: Number<T>, flag: Int, ierror: Int) {
    value_out.set(value_in.get());
    flag.set(1);
    ierror.set(MPI_SUCCESS);
}

#[unsafe(no_mangle)]
extern "C" fn mpi_comm_dup_fn_(
    _: Unused,
    _: Unused,
    _: Unused,
    old: Aint,
    new: Aint,
    flag: Int,
    ierror: Int,
) {
    duplicate(old, new, flag, ierror);
}

#[unsafe(no_mangle)]
extern "C" fn mpi_dup_fn_(_: Unused, _: Unused, _: Unused, old: Int, new: Int, flag: Int, ierror: Int) {
    duplicate(old, new, flag, ierror);
}

#[unsafe(no_mangle)]
extern "C" fn mpi_comm_null_copy_fn_(
    _: Unused,
    _: Unused,
    _: Unused,
    _: Unused,
    _: Unused,
    flag: Int,
    ierror: Int,
) {
    flag.set(0);
    ierror.set(MPI_SUCCESS);
}

#[unsafe(no_mangle)]
extern "C" fn mpi_comm_null_delete_fn_(_: Unused, _: Unused, _: Unused, _: Unused, ierror: Int) {
    ierror.set(MPI_SUCCESS);
}

/// A marker, which programs pass and must not call.
#[unsafe(no_mangle)]
extern "C" fn mpi_conversion_fn_null_(
    _: Unused,
    _: Unused,
    _: Unused,
    _: Unused,
    _: Unused,
    _: Unused,
    ierror: Int,
) {
    ierror.set(MPI_ERR_CONVERSION);
}

/// Its work is done by the caller's compiler, which must assume that the argument changes.
#[unsafe(no_mangle)]
extern "C" fn mpi_f_sync_reg_(_: Unused) {}

#[unsafe(no_mangle)]
extern "C" fn fastbox_handles_eq(left: Int, right: Int) -> c_int {
    (left.get() == right.get()).into()
}

#[unsafe(no_mangle)]
extern "C" fn fastbox_handles_ne(left: Int, right: Int) -> c_int {
    (left.get() != right.get()).into()
}

#[unsafe(no_mangle)]
extern "C" fn fastbox_sizeof(x: Section, size: Int, ierror: Int) {
    size.set(x.descriptor().element_bytes as c_int);
    ierror.report(MPI_SUCCESS);
}

#[unsafe(no_mangle)]
extern "C" fn fastbox_sizeof_text(_: Unused, size: Int, ierror: Int, length: Length) {
    size.set(length.get());
    ierror.report(MPI_SUCCESS);
}

/// `MPI_Sizeof` for `mpif.h` and the vendors' modules, whose specific names tell the size.
macro_rules! fixed_sizes {
    ($($name:ident $bytes:literal)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name(_: Unused, size: Int, ierror: Int) {
            size.set($bytes);
            ierror.report(MPI_SUCCESS);
        }
    )*};
}
fixed_sizes!(
    fastbox_sizeof_1 1 fastbox_sizeof_2 2 fastbox_sizeof_4 4
    fastbox_sizeof_8 8 fastbox_sizeof_16 16 fastbox_sizeof_32 32
);

/// MPICH's `MPIX_Query_cuda_support` and its relatives.
#[cfg(abi = "mpich")]
#[unsafe(no_mangle)]
extern "C" fn fastbox_no_gpus(is_supported: Int) {
    is_supported.set(0);
}

/// MPICH's `MPIX_GPU_query_support`.
#[cfg(abi = "mpich")]
#[unsafe(no_mangle)]
extern "C" fn fastbox_no_such_gpu(_gpu_type: Unused, is_supported: Int, ierror: Int) {
    is_supported.set(0);
    ierror.report(MPI_SUCCESS);
}
