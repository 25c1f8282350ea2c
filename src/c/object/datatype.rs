//! The object behind an `MPI_Datatype`.

use crate::c::prelude::*;

pub struct TypeObject {
    pub identity: Identity,
    pub name: ObjectName,
    pub attributes: Attributes,
}
