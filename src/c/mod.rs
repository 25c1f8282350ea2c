//! The MPI functions, one module for each chapter, and the framework that exports them.
//!
//! A function is written once, as `pub fn MPI_X`, over the parameter types of [`kind`]. From these
//! signatures `cargo xtask generate` writes the C entry points, the headers and the Fortran bindings.
#![allow(non_snake_case, clippy::too_many_arguments)]

mod diag;
pub mod entry;
pub mod failure;
pub mod heap;
pub mod kind;
pub mod object;
pub mod prelude;
pub mod state;

pub mod attribute;
pub mod collective;
pub mod comm;
pub mod datatype;
pub mod environment;
pub mod errors;
pub mod group;
pub mod info;
pub mod init;
pub mod interop;
pub mod io;
pub mod name;
pub mod op;
pub mod p2p;
pub mod pack;
pub mod process;
pub mod request;
pub mod rma;
pub mod session;
pub mod status;
pub mod tool;
