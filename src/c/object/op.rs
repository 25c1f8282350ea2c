//! The object behind an `MPI_Op`.

use crate::c::prelude::*;

pub struct OpObject {
    pub identity: Identity,
}
