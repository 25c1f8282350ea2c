//! Collectives that move data without combining it.

use fastbox_engine::coll::{Collective, Root};
use fastbox_engine::datatype::Buffer;

use super::Role;
use super::blocks::{Blocks, Equal, Mixed, Varying};
use crate::c::prelude::*;

#[inline(always)]
pub fn MPI_Barrier(mpi: &Mpi, comm: &CommObject, form: Form) -> Result {
    match form {
        Form::Blocking => Ok(comm.comm.barrier()?),
        _ => form.run(mpi, comm, Collective::Barrier),
    }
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
    let Role { root, .. } = comm.role(root)?;
    let data = if root == Root::Elsewhere { Buffer::EMPTY } else { mpi.buffer(buffer, count, datatype)? };
    form.run(mpi, comm, Collective::Bcast { data, root })
}

/// The caller's own block and the root's list of blocks, as far as they matter here.
fn rooted(
    mpi: &Mpi,
    own: Equal,
    all: impl Blocks,
    root: Rank,
    comm: &CommObject,
) -> Result<(Option<Buffer>, Vec<Buffer>, Root)> {
    let role = comm.role(root)?;
    let own = role.has_own_block(own.buffer()).then(|| own.one(mpi)).transpose()?;
    let all = if role.is_root { all.cut(mpi, comm.comm.peers.size())? } else { Vec::new() };
    Ok((own, all, role.root))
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
    let (own, all) = (Equal(sendbuf, sendcount, sendtype), Equal(recvbuf, recvcount, recvtype));
    let (send, receive, root) = rooted(mpi, own, all, root, comm)?;
    form.run(mpi, comm, Collective::Gather { send, receive, root })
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
    let (own, all) = (Equal(sendbuf, sendcount, sendtype), Varying(recvbuf, recvcounts, displs, recvtype));
    let (send, receive, root) = rooted(mpi, own, all, root, comm)?;
    form.run(mpi, comm, Collective::Gather { send, receive, root })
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
    let (own, all) = (Equal(recvbuf, recvcount, recvtype), Equal(sendbuf, sendcount, sendtype));
    let (receive, send, root) = rooted(mpi, own, all, root, comm)?;
    form.run(mpi, comm, Collective::Scatter { send, receive, root })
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
    let (own, all) = (Equal(recvbuf, recvcount, recvtype), Varying(sendbuf, sendcounts, displs, sendtype));
    let (receive, send, root) = rooted(mpi, own, all, root, comm)?;
    form.run(mpi, comm, Collective::Scatter { send, receive, root })
}

fn allgather(mpi: &Mpi, send: Equal, receive: impl Blocks, comm: &CommObject) -> Result<Collective> {
    let send = (!comm.is_in_place(send.buffer())).then(|| send.one(mpi)).transpose()?;
    Ok(Collective::Allgather { send, receive: receive.cut(mpi, comm.comm.peers.size())? })
}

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
    let (send, receive) = (Equal(sendbuf, sendcount, sendtype), Equal(recvbuf, recvcount, recvtype));
    form.run(mpi, comm, allgather(mpi, send, receive, comm)?)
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
    let (send, receive) =
        (Equal(sendbuf, sendcount, sendtype), Varying(recvbuf, recvcounts, displs, recvtype));
    form.run(mpi, comm, allgather(mpi, send, receive, comm)?)
}

fn alltoall<B: Blocks>(mpi: &Mpi, send: B, receive: B, comm: &CommObject) -> Result<Collective> {
    let ranks = comm.comm.peers.size();
    let send = (!comm.is_in_place(send.buffer())).then(|| send.cut(mpi, ranks)).transpose()?;
    Ok(Collective::Alltoall { send, receive: receive.cut(mpi, ranks)?, uniform: B::UNIFORM })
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
    let (send, receive) = (Equal(sendbuf, sendcount, sendtype), Equal(recvbuf, recvcount, recvtype));
    form.run(mpi, comm, alltoall(mpi, send, receive, comm)?)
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
    let send = Varying(sendbuf, sendcounts, sdispls, sendtype);
    form.run(mpi, comm, alltoall(mpi, send, Varying(recvbuf, recvcounts, rdispls, recvtype), comm)?)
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
    let send = Mixed(sendbuf, sendcounts, sdispls, sendtypes);
    form.run(mpi, comm, alltoall(mpi, send, Mixed(recvbuf, recvcounts, rdispls, recvtypes), comm)?)
}
