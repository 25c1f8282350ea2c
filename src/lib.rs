//! The C and Fortran face of Fastbox MPI. This crate is compiled once for each ABI.

pub mod abi;
pub mod c;
mod fortran;

/// Lets the vendors' extensions, which the C layer does not know, add to the predefined objects.
fn adapt_predefined_objects(_mpi: &c::state::Mpi) {
    #[cfg(abi = "openmpi")]
    abi::extensions::predefine(_mpi);
}

/// Placeholders that the linker replaces: see `build.rs`.
#[allow(non_upper_case_globals)]
mod aliases {
    include!(concat!(env!("OUT_DIR"), "/aliases.rs"));
}
