//! The object behind an `MPI_Win`.

use crate::c::prelude::*;

pub struct WinObject {
    pub identity: Identity,
    pub name: ObjectName,
    pub attributes: Attributes,
    pub errhandler: ErrhandlerSlot,
    pub hints: Info,
}
