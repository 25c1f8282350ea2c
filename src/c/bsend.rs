//! Buffers for buffered sends.
#![expect(unused_variables, reason = "some functions are not built")]

use super::prelude::*;

pub fn MPI_Buffer_attach(mpi: &Mpi, buffer: OutBuffer, size: Count) -> Result {
    unsupported()
}

pub fn MPI_Buffer_detach(mpi: &Mpi, buffer_addr: Out<Pointer>, size: Out<Count>) -> Result {
    unsupported()
}

pub fn MPI_Buffer_flush(mpi: &Mpi) -> Result {
    unsupported()
}

pub fn MPI_Buffer_iflush(mpi: &Mpi, request: Out<Request>) -> Result {
    unsupported()
}

pub fn MPI_Comm_attach_buffer(mpi: &Mpi, comm: &CommObject, buffer: OutBuffer, size: Count) -> Result {
    unsupported()
}

pub fn MPI_Comm_detach_buffer(
    mpi: &Mpi,
    comm: &CommObject,
    buffer_addr: Out<Pointer>,
    size: Out<Count>,
) -> Result {
    unsupported()
}

pub fn MPI_Comm_flush_buffer(mpi: &Mpi, comm: &CommObject) -> Result {
    unsupported()
}

pub fn MPI_Comm_iflush_buffer(mpi: &Mpi, comm: &CommObject, request: Out<Request>) -> Result {
    unsupported()
}

pub fn MPI_Session_attach_buffer(
    mpi: &Mpi,
    session: &SessionObject,
    buffer: OutBuffer,
    size: Count,
) -> Result {
    unsupported()
}

pub fn MPI_Session_detach_buffer(
    mpi: &Mpi,
    session: &SessionObject,
    buffer_addr: Out<Pointer>,
    size: Out<Count>,
) -> Result {
    unsupported()
}

pub fn MPI_Session_flush_buffer(mpi: &Mpi, session: &SessionObject) -> Result {
    unsupported()
}

pub fn MPI_Session_iflush_buffer(mpi: &Mpi, session: &SessionObject, request: Out<Request>) -> Result {
    unsupported()
}
