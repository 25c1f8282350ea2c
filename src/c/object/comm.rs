//! The object behind an `MPI_Comm`.

use crate::c::prelude::*;

pub struct CommObject {
    pub identity: Identity,
    pub name: ObjectName,
    pub attributes: Attributes,
    pub errhandler: ErrhandlerSlot,
    pub hints: Info,
}
