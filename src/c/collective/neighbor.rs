//! Neighborhood collectives.

use fastbox_engine::coll::{Blocks, Neighbor};

use super::blocks::{Cut, Equal, Mixed, Varying};
use crate::c::prelude::*;

fn exchange(
    mpi: &Mpi,
    send: impl FnOnce(usize) -> Result<Blocks>,
    receive: impl Cut,
    comm: &CommObject,
    form: Form,
) -> Result {
    let neighbors = comm.topology()?.neighbors(comm.comm.rank());
    let (send, receive) = (send(neighbors.destinations.len())?, receive.cut(mpi, neighbors.sources.len())?);
    form.run(mpi, comm, false, Neighbor { send, receive, neighbors })
}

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
    let send = |copies| Ok(Blocks::repeated(mpi.buffer(sendbuf, sendcount, sendtype)?, copies));
    exchange(mpi, send, Equal(recvbuf, recvcount, recvtype), comm, form)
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
    let send = |copies| Ok(Blocks::repeated(mpi.buffer(sendbuf, sendcount, sendtype)?, copies));
    exchange(mpi, send, Varying(recvbuf, recvcounts, displs, recvtype), comm, form)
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
    let send = |blocks| Equal(sendbuf, sendcount, sendtype).cut(mpi, blocks);
    exchange(mpi, send, Equal(recvbuf, recvcount, recvtype), comm, form)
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
    let send = |blocks| Varying(sendbuf, sendcounts, sdispls, sendtype).cut(mpi, blocks);
    exchange(mpi, send, Varying(recvbuf, recvcounts, rdispls, recvtype), comm, form)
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
    let send = |blocks| Mixed(sendbuf, sendcounts, sdispls, sendtypes).cut(mpi, blocks);
    exchange(mpi, send, Mixed(recvbuf, recvcounts, rdispls, recvtypes), comm, form)
}
