//! Generates the Fortran side: `mpif.h`, the modules, their entry points and all of their names.

mod constants;
mod extensions;
mod header_sizeof;
mod interfaces;
mod names;
mod routine;
mod sentinels;
mod wrappers;

use anyhow::Result;

use crate::constants::{Abi, Constants};
use crate::model::Function;
use crate::output::Output;
use routine::{Interface, Routine};

pub fn generate(functions: &[Function], table: &Constants, output: &mut Output) -> Result<()> {
    let classic = Routine::all(functions, Interface::Classic);
    let f08 = Routine::all(functions, Interface::F08);
    output.file("src/fortran/generated/bindings.rs", wrappers::bindings(&classic, &f08))?;
    output.file("include/fortran/mpi.F90", interfaces::mpi(&classic))?;
    output.file("include/fortran/mpi_f08.F90", interfaces::mpi_f08(&f08))?;
    for abi in Abi::ALL {
        output.file(abi.include("mpif.h"), constants::mpif_h(table, abi))?;
        output.file(format!("include/fortran/{abi}.F90"), constants::modules(table, abi))?;
        output.file(format!("src/fortran/generated/{abi}.rs"), sentinels::module(table, abi))?;
        output
            .file(format!("src/fortran/generated/{abi}.txt"), names::aliases(&classic, &f08, table, abi))?;
    }
    Ok(())
}
