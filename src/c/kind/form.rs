//! Forms. A body whose last parameter is a form serves one C function for each variant.

use super::{Handle, Out, OutStatus};
use crate::c::object::{Info, RequestObject};

/// `MPI_Bcast`, `MPI_Ibcast` and `MPI_Bcast_init`.
#[derive(Clone, Copy)]
pub enum Form {
    Blocking,
    Nonblocking(Out<RequestObject>),
    Persistent(Handle<Info>, Out<RequestObject>),
}

/// `MPI_File_read_all`, `MPI_File_iread_all` and `MPI_File_read_all_begin`. Only collective calls
/// have `Begin`, and the ordered ones lack `Nonblocking`.
#[derive(Clone, Copy)]
pub enum IoForm {
    Blocking(OutStatus),
    /// The body refuses a null pointer, so that a collective call can tell the other ranks.
    Nonblocking(Option<Out<RequestObject>>),
    Begin,
}

/// `MPI_Put` and `MPI_Rput`.
#[derive(Clone, Copy)]
pub enum RmaForm {
    Plain,
    WithRequest(Out<RequestObject>),
}
