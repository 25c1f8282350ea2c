//! Open MPI's extensions, predefined callbacks and further objects.

pub mod cxx;
mod failures;
mod subroutines;

use std::ffi::c_int;

use crate::abi::{DatatypeStorage, RawHandle, Storage};
use crate::c::entry::{Target, always_available};
use crate::c::prelude::*;

unsupported_functions!(MPI_Session_set_info MPIX_Comm_revoke OMPI_Affinity_str);

absent_accelerators!(MPIX_Query_cuda_support MPIX_Query_rocm_support);

#[unsafe(no_mangle)]
extern "C" fn OMPI_C_MPI_NULL_COPY_FN(
    _: RawHandle,
    _: c_int,
    _: Address,
    _: Address,
    _: Address,
    flag: &mut std::mem::MaybeUninit<c_int>,
) -> c_int {
    flag.write(0);
    abi::MPI_SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn OMPI_C_MPI_NULL_DELETE_FN(_: RawHandle, _: c_int, _: Address, _: Address) -> c_int {
    abi::MPI_SUCCESS
}

macro_rules! nonstandard_datatypes {
    ($($name:ident)*) => {$(
        /// Programs that mention this datatype load; using it is `MPI_ERR_TYPE`.
        #[unsafe(no_mangle)]
        static $name: DatatypeStorage = Storage::new();
    )*};
}

nonstandard_datatypes! {
    ompi_mpi_2cplex ompi_mpi_2dblcplex ompi_mpi_ldblcplex ompi_mpi_c_short_float_complex
    ompi_mpi_cxx_sfltcplex
}
