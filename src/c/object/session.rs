//! The object behind an `MPI_Session`.

use crate::c::prelude::*;

pub struct SessionObject {
    pub handle: OwnHandle,
    pub errhandler: ErrhandlerSlot,
    pub hints: Info,
    pub send_buffer: crate::c::p2p::BufferSlot,
}
