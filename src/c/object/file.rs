//! The object behind an `MPI_File`.

use crate::c::prelude::*;

pub struct FileObject {
    pub identity: Identity,
    pub errhandler: ErrhandlerSlot,
    pub hints: Info,
}
