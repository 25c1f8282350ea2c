//! What the bodies of MPI functions commonly need.

pub use std::rc::Rc;

pub use fastbox_engine::sys::Address;
pub use fastbox_engine::{Class, ensure};

pub use super::entry::Pass;
pub(crate) use super::failure::failure;
pub use super::failure::{Failure, Result, unsupported};
pub use super::kind::*;
pub use super::object::*;
pub use super::state::{AlwaysAvailable, Mpi};
pub use crate::abi::{self, Id, MPI_F08_status, MPI_Status};
