//! The C and Fortran face of Fastbox MPI. This crate is compiled once for each ABI.

pub mod abi;
pub mod c;
mod fortran;
#[cfg(not(abi = "standard"))]
mod vendor;

/// Placeholders that the linker replaces: see `build.rs`.
#[allow(non_upper_case_globals)]
mod aliases {
    include!(concat!(env!("OUT_DIR"), "/aliases.rs"));
}
