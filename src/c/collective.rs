//! Collective communication.
#![expect(unused_variables, reason = "some functions are not built")]

use super::prelude::*;

pub fn MPI_Allgather(
    mpi: &Mpi,
    sendbuf: InBuffer,
    sendcount: Count,
    sendtype: TypeArg,
    recvbuf: OutBuffer,
    recvcount: Count,
    recvtype: TypeArg,
    comm: &CommObject,
    form: Form,
) -> Result {
    unsupported()
}

pub fn MPI_Allgatherv(
    mpi: &Mpi,
    sendbuf: InBuffer,
    sendcount: Count,
    sendtype: TypeArg,
    recvbuf: OutBuffer,
    recvcounts: Array<Count>,
    displs: Array<Displacement>,
    recvtype: TypeArg,
    comm: &CommObject,
    form: Form,
) -> Result {
    unsupported()
}

pub fn MPI_Allreduce(
    mpi: &Mpi,
    sendbuf: InBuffer,
    recvbuf: OutBuffer,
    count: Count,
    datatype: TypeArg,
    op: OpArg,
    comm: &CommObject,
    form: Form,
) -> Result {
    unsupported()
}

pub fn MPI_Alltoall(
    mpi: &Mpi,
    sendbuf: InBuffer,
    sendcount: Count,
    sendtype: TypeArg,
    recvbuf: OutBuffer,
    recvcount: Count,
    recvtype: TypeArg,
    comm: &CommObject,
    form: Form,
) -> Result {
    unsupported()
}

pub fn MPI_Alltoallv(
    mpi: &Mpi,
    sendbuf: InBuffer,
    sendcounts: Array<Count>,
    sdispls: Array<Displacement>,
    sendtype: TypeArg,
    recvbuf: OutBuffer,
    recvcounts: Array<Count>,
    rdispls: Array<Displacement>,
    recvtype: TypeArg,
    comm: &CommObject,
    form: Form,
) -> Result {
    unsupported()
}

pub fn MPI_Alltoallw(
    mpi: &Mpi,
    sendbuf: InBuffer,
    sendcounts: Array<Count>,
    sdispls: Array<Displacement>,
    sendtypes: Array<TypeObject>,
    recvbuf: OutBuffer,
    recvcounts: Array<Count>,
    rdispls: Array<Displacement>,
    recvtypes: Array<TypeObject>,
    comm: &CommObject,
    form: Form,
) -> Result {
    unsupported()
}

pub fn MPI_Barrier(mpi: &Mpi, comm: &CommObject, form: Form) -> Result {
    unsupported()
}

pub fn MPI_Bcast(
    mpi: &Mpi,
    buffer: OutBuffer,
    count: Count,
    datatype: TypeArg,
    root: Rank,
    comm: &CommObject,
    form: Form,
) -> Result {
    unsupported()
}

pub fn MPI_Exscan(
    mpi: &Mpi,
    sendbuf: InBuffer,
    recvbuf: OutBuffer,
    count: Count,
    datatype: TypeArg,
    op: OpArg,
    comm: &CommObject,
    form: Form,
) -> Result {
    unsupported()
}

pub fn MPI_Gather(
    mpi: &Mpi,
    sendbuf: InBuffer,
    sendcount: Count,
    sendtype: TypeArg,
    recvbuf: OutBuffer,
    recvcount: Count,
    recvtype: TypeArg,
    root: Rank,
    comm: &CommObject,
    form: Form,
) -> Result {
    unsupported()
}

pub fn MPI_Gatherv(
    mpi: &Mpi,
    sendbuf: InBuffer,
    sendcount: Count,
    sendtype: TypeArg,
    recvbuf: OutBuffer,
    recvcounts: Array<Count>,
    displs: Array<Displacement>,
    recvtype: TypeArg,
    root: Rank,
    comm: &CommObject,
    form: Form,
) -> Result {
    unsupported()
}

pub fn MPI_Reduce(
    mpi: &Mpi,
    sendbuf: InBuffer,
    recvbuf: OutBuffer,
    count: Count,
    datatype: TypeArg,
    op: OpArg,
    root: Rank,
    comm: &CommObject,
    form: Form,
) -> Result {
    unsupported()
}

pub fn MPI_Reduce_scatter(
    mpi: &Mpi,
    sendbuf: InBuffer,
    recvbuf: OutBuffer,
    recvcounts: Array<Count>,
    datatype: TypeArg,
    op: OpArg,
    comm: &CommObject,
    form: Form,
) -> Result {
    unsupported()
}

pub fn MPI_Reduce_scatter_block(
    mpi: &Mpi,
    sendbuf: InBuffer,
    recvbuf: OutBuffer,
    recvcount: Count,
    datatype: TypeArg,
    op: OpArg,
    comm: &CommObject,
    form: Form,
) -> Result {
    unsupported()
}

pub fn MPI_Scan(
    mpi: &Mpi,
    sendbuf: InBuffer,
    recvbuf: OutBuffer,
    count: Count,
    datatype: TypeArg,
    op: OpArg,
    comm: &CommObject,
    form: Form,
) -> Result {
    unsupported()
}

pub fn MPI_Scatter(
    mpi: &Mpi,
    sendbuf: InBuffer,
    sendcount: Count,
    sendtype: TypeArg,
    recvbuf: OutBuffer,
    recvcount: Count,
    recvtype: TypeArg,
    root: Rank,
    comm: &CommObject,
    form: Form,
) -> Result {
    unsupported()
}

pub fn MPI_Scatterv(
    mpi: &Mpi,
    sendbuf: InBuffer,
    sendcounts: Array<Count>,
    displs: Array<Displacement>,
    sendtype: TypeArg,
    recvbuf: OutBuffer,
    recvcount: Count,
    recvtype: TypeArg,
    root: Rank,
    comm: &CommObject,
    form: Form,
) -> Result {
    unsupported()
}
