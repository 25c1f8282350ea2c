//! All that differs among the three ABIs: constants, handles, the status and exported data.
//!
//! `build.rs` picks one ABI for each library. Only this folder asks which.
#![allow(non_camel_case_types, non_snake_case, non_upper_case_globals)]

#[cfg(not(abi = "standard"))]
pub(crate) mod extensions;
mod handle;
mod mismatch;
mod types;

#[cfg_attr(abi = "standard", path = "standard.rs")]
#[cfg_attr(abi = "openmpi", path = "openmpi.rs")]
#[cfg_attr(abi = "mpich", path = "mpich.rs")]
mod chosen;

#[cfg_attr(abi = "standard", path = "generated/standard.rs")]
#[cfg_attr(abi = "openmpi", path = "generated/openmpi.rs")]
#[cfg_attr(abi = "mpich", path = "generated/mpich.rs")]
#[rustfmt::skip]
mod constants;

pub use chosen::*;
pub use constants::*;
pub use handle::{HandleKind, Id, Predefined};
pub use mismatch::mismatch;
pub use types::*;
