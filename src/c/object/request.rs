//! The objects behind `MPI_Request` and `MPI_Message`. Their tables hold them inline.

pub struct Request {}

pub struct Message {}
