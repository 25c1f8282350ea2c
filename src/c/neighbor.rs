//! Neighbourhood collectives.
#![expect(unused_variables, reason = "some functions are not built")]

use super::prelude::*;

pub fn MPI_Neighbor_allgather(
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

pub fn MPI_Neighbor_allgatherv(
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

pub fn MPI_Neighbor_alltoall(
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

pub fn MPI_Neighbor_alltoallv(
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

pub fn MPI_Neighbor_alltoallw(
    mpi: &Mpi,
    sendbuf: InBuffer,
    sendcounts: Array<Count>,
    sdispls: Array<Aint>,
    sendtypes: Array<TypeObject>,
    recvbuf: OutBuffer,
    recvcounts: Array<Count>,
    rdispls: Array<Aint>,
    recvtypes: Array<TypeObject>,
    comm: &CommObject,
    form: Form,
) -> Result {
    unsupported()
}
