//! The object behind an `MPI_Group`.

use crate::c::prelude::*;

pub struct GroupObject {
    pub identity: Identity,
}
