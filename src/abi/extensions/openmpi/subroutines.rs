//! The subroutines behind four functions of Open MPI's `mpi` module, as some compilers build it.

use crate::abi::MPI_Aint;
use crate::c::environment::{MPI_Wtick, MPI_Wtime};

#[unsafe(no_mangle)]
extern "C" fn mpi_wtime_f90_(seconds: &mut f64) {
    *seconds = MPI_Wtime();
}

#[unsafe(no_mangle)]
extern "C" fn mpi_wtick_f90_(seconds: &mut f64) {
    *seconds = MPI_Wtick();
}

#[unsafe(no_mangle)]
extern "C" fn mpi_aint_add_f90_(base: &MPI_Aint, displacement: &MPI_Aint, sum: &mut MPI_Aint) {
    *sum = base.wrapping_add(*displacement);
}

#[unsafe(no_mangle)]
extern "C" fn mpi_aint_diff_f90_(first: &MPI_Aint, second: &MPI_Aint, difference: &mut MPI_Aint) {
    *difference = first.wrapping_sub(*second);
}
