//! The core of Fastbox MPI. It knows no ABI. Each module uses only those listed before it.

pub mod error;

pub mod sys;

pub mod group;

pub mod datatype;

pub mod op;

pub mod boot;

pub mod transport;

pub mod p2p;

pub mod progress;

pub mod coll;

pub mod comm;

pub mod dynamic;

pub mod rma;

pub mod io;

pub mod diag;

pub mod world;

pub use error::{Class, Error, Result};
