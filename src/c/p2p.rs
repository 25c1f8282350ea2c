//! Point-to-point communication.
#![expect(unused_variables, reason = "some functions are not built")]

use super::prelude::*;

pub fn MPI_Bsend(
    mpi: &Mpi,
    buf: InBuffer,
    count: Count,
    datatype: TypeArg,
    dest: Rank,
    tag: Tag,
    comm: &CommObject,
) -> Result {
    unsupported()
}

pub fn MPI_Bsend_init(
    mpi: &Mpi,
    buf: InBuffer,
    count: Count,
    datatype: TypeArg,
    dest: Rank,
    tag: Tag,
    comm: &CommObject,
    request: Out<Request>,
) -> Result {
    unsupported()
}

pub fn MPI_Ibsend(
    mpi: &Mpi,
    buf: InBuffer,
    count: Count,
    datatype: TypeArg,
    dest: Rank,
    tag: Tag,
    comm: &CommObject,
    request: Out<Request>,
) -> Result {
    unsupported()
}

pub fn MPI_Improbe(
    mpi: &Mpi,
    source: Rank,
    tag: Tag,
    comm: &CommObject,
    flag: Out<bool>,
    message: Out<Message>,
    status: OutStatus,
) -> Result {
    unsupported()
}

pub fn MPI_Imrecv(
    mpi: &Mpi,
    buf: OutBuffer,
    count: Count,
    datatype: TypeArg,
    message: InOut<Message>,
    request: Out<Request>,
) -> Result {
    unsupported()
}

pub fn MPI_Iprobe(
    mpi: &Mpi,
    source: Rank,
    tag: Tag,
    comm: &CommObject,
    flag: Out<bool>,
    status: OutStatus,
) -> Result {
    unsupported()
}

pub fn MPI_Irecv(
    mpi: &Mpi,
    buf: OutBuffer,
    count: Count,
    datatype: TypeArg,
    source: Rank,
    tag: Tag,
    comm: &CommObject,
    request: Out<Request>,
) -> Result {
    unsupported()
}

pub fn MPI_Irsend(
    mpi: &Mpi,
    buf: InBuffer,
    count: Count,
    datatype: TypeArg,
    dest: Rank,
    tag: Tag,
    comm: &CommObject,
    request: Out<Request>,
) -> Result {
    unsupported()
}

pub fn MPI_Isend(
    mpi: &Mpi,
    buf: InBuffer,
    count: Count,
    datatype: TypeArg,
    dest: Rank,
    tag: Tag,
    comm: &CommObject,
    request: Out<Request>,
) -> Result {
    unsupported()
}

pub fn MPI_Isendrecv(
    mpi: &Mpi,
    sendbuf: InBuffer,
    sendcount: Count,
    sendtype: TypeArg,
    dest: Rank,
    sendtag: Tag,
    recvbuf: OutBuffer,
    recvcount: Count,
    recvtype: TypeArg,
    source: Rank,
    recvtag: Tag,
    comm: &CommObject,
    request: Out<Request>,
) -> Result {
    unsupported()
}

pub fn MPI_Isendrecv_replace(
    mpi: &Mpi,
    buf: OutBuffer,
    count: Count,
    datatype: TypeArg,
    dest: Rank,
    sendtag: Tag,
    source: Rank,
    recvtag: Tag,
    comm: &CommObject,
    request: Out<Request>,
) -> Result {
    unsupported()
}

pub fn MPI_Issend(
    mpi: &Mpi,
    buf: InBuffer,
    count: Count,
    datatype: TypeArg,
    dest: Rank,
    tag: Tag,
    comm: &CommObject,
    request: Out<Request>,
) -> Result {
    unsupported()
}

pub fn MPI_Mprobe(
    mpi: &Mpi,
    source: Rank,
    tag: Tag,
    comm: &CommObject,
    message: Out<Message>,
    status: OutStatus,
) -> Result {
    unsupported()
}

pub fn MPI_Mrecv(
    mpi: &Mpi,
    buf: OutBuffer,
    count: Count,
    datatype: TypeArg,
    message: InOut<Message>,
    status: OutStatus,
) -> Result {
    unsupported()
}

pub fn MPI_Probe(mpi: &Mpi, source: Rank, tag: Tag, comm: &CommObject, status: OutStatus) -> Result {
    unsupported()
}

pub fn MPI_Recv(
    mpi: &Mpi,
    buf: OutBuffer,
    count: Count,
    datatype: TypeArg,
    source: Rank,
    tag: Tag,
    comm: &CommObject,
    status: OutStatus,
) -> Result {
    unsupported()
}

pub fn MPI_Recv_init(
    mpi: &Mpi,
    buf: OutBuffer,
    count: Count,
    datatype: TypeArg,
    source: Rank,
    tag: Tag,
    comm: &CommObject,
    request: Out<Request>,
) -> Result {
    unsupported()
}

pub fn MPI_Rsend(
    mpi: &Mpi,
    buf: InBuffer,
    count: Count,
    datatype: TypeArg,
    dest: Rank,
    tag: Tag,
    comm: &CommObject,
) -> Result {
    unsupported()
}

pub fn MPI_Rsend_init(
    mpi: &Mpi,
    buf: InBuffer,
    count: Count,
    datatype: TypeArg,
    dest: Rank,
    tag: Tag,
    comm: &CommObject,
    request: Out<Request>,
) -> Result {
    unsupported()
}

pub fn MPI_Send(
    mpi: &Mpi,
    buf: InBuffer,
    count: Count,
    datatype: TypeArg,
    dest: Rank,
    tag: Tag,
    comm: &CommObject,
) -> Result {
    unsupported()
}

pub fn MPI_Send_init(
    mpi: &Mpi,
    buf: InBuffer,
    count: Count,
    datatype: TypeArg,
    dest: Rank,
    tag: Tag,
    comm: &CommObject,
    request: Out<Request>,
) -> Result {
    unsupported()
}

pub fn MPI_Sendrecv(
    mpi: &Mpi,
    sendbuf: InBuffer,
    sendcount: Count,
    sendtype: TypeArg,
    dest: Rank,
    sendtag: Tag,
    recvbuf: OutBuffer,
    recvcount: Count,
    recvtype: TypeArg,
    source: Rank,
    recvtag: Tag,
    comm: &CommObject,
    status: OutStatus,
) -> Result {
    unsupported()
}

pub fn MPI_Sendrecv_replace(
    mpi: &Mpi,
    buf: OutBuffer,
    count: Count,
    datatype: TypeArg,
    dest: Rank,
    sendtag: Tag,
    source: Rank,
    recvtag: Tag,
    comm: &CommObject,
    status: OutStatus,
) -> Result {
    unsupported()
}

pub fn MPI_Ssend(
    mpi: &Mpi,
    buf: InBuffer,
    count: Count,
    datatype: TypeArg,
    dest: Rank,
    tag: Tag,
    comm: &CommObject,
) -> Result {
    unsupported()
}

pub fn MPI_Ssend_init(
    mpi: &Mpi,
    buf: InBuffer,
    count: Count,
    datatype: TypeArg,
    dest: Rank,
    tag: Tag,
    comm: &CommObject,
    request: Out<Request>,
) -> Result {
    unsupported()
}
