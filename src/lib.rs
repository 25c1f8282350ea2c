//! The C and Fortran face of Fastbox MPI. This crate is compiled once for each ABI.

pub mod abi;
pub mod c;
#[cfg(not(abi = "standard"))]
mod vendor;

/// Placeholders that the linker replaces: see `build.rs`.
#[allow(non_snake_case)]
mod aliases {
    include!(concat!(env!("OUT_DIR"), "/aliases.rs"));
}
