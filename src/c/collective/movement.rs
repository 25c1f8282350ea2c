//! Collectives that move data without combining it.

use fastbox_engine::coll::{Allgather, Alltoall, Barrier, Bcast, Blocks, Gather, Root, Scatter};
use fastbox_engine::datatype::Buffer;

use super::Role;
use super::blocks::{Cut, Equal, Mixed, Varying};
use crate::c::prelude::*;

#[inline(always)]
pub fn MPI_Barrier(mpi: &Mpi, comm: &CommObject, form: Form) -> Result {
    form.run(mpi, comm, false, Barrier)
}

#[inline(always)]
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
    form.run(mpi, comm, data.is_empty(), Bcast { data, root })
}

/// The caller's own block and the root's blocks, as far as they matter here, and whether all ranks know them empty.
#[inline(always)]
fn rooted<C: Cut>(
    mpi: &Mpi,
    own: Equal,
    all: C,
    root: Rank,
    comm: &CommObject,
) -> Result<(Option<Buffer>, Blocks, Root, bool)> {
    let role = comm.role(root)?;
    let own = if role.has_own_block(own.buffer()) { Some(own.one(mpi)?) } else { None };
    let all = if role.is_root { all.cut(mpi, comm.comm.peers.size())? } else { Blocks::NONE };
    comm.require_block_apart(|| own.clone(), &all)?;
    let is_empty = C::UNIFORM && own.as_ref().is_none_or(Buffer::is_empty) && all.uniform_len() == Some(0);
    Ok((own, all, role.root, is_empty))
}

#[inline(always)]
fn gather<C: Cut>(mpi: &Mpi, own: Equal, all: C, root: Rank, comm: &CommObject, form: Form) -> Result {
    let (send, receive, root, is_empty) = rooted(mpi, own, all, root, comm)?;
    form.run(mpi, comm, is_empty, Gather { send, receive, root, uniform: C::UNIFORM })
}

#[inline(always)]
fn scatter<C: Cut>(mpi: &Mpi, own: Equal, all: C, root: Rank, comm: &CommObject, form: Form) -> Result {
    let (receive, send, root, is_empty) = rooted(mpi, own, all, root, comm)?;
    form.run(mpi, comm, is_empty, Scatter { send, receive, root, uniform: C::UNIFORM })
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
    gather(mpi, own, all, root, comm, form)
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
    gather(mpi, own, all, root, comm, form)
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
    scatter(mpi, own, all, root, comm, form)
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
    scatter(mpi, own, all, root, comm, form)
}

#[inline(always)]
fn allgather(mpi: &Mpi, send: Equal, receive: impl Cut, comm: &CommObject, form: Form) -> Result {
    let send = if comm.is_in_place(send.buffer()) { None } else { Some(send.one(mpi)?) };
    let receive = receive.cut(mpi, comm.comm.peers.size())?;
    comm.require_block_apart(|| send.clone(), &receive)?;
    let is_empty = send.as_ref().is_none_or(Buffer::is_empty) && receive.lens().all(|len| len == 0);
    form.run(mpi, comm, is_empty, Allgather { send, receive })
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
    allgather(mpi, send, receive, comm, form)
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
    allgather(mpi, send, receive, comm, form)
}

#[inline(always)]
fn alltoall<C: Cut>(mpi: &Mpi, send: C, receive: C, comm: &CommObject, form: Form) -> Result {
    let ranks = comm.comm.peers.size();
    let send = if comm.is_in_place(send.buffer()) { None } else { Some(send.cut(mpi, ranks)?) };
    let receive = receive.cut(mpi, ranks)?;
    comm.require_block_apart(|| Some(send.as_ref()?.get(comm.comm.rank())), &receive)?;
    let is_empty = send.iter().chain([&receive]).all(|blocks| blocks.uniform_len() == Some(0));
    form.run(mpi, comm, is_empty, Alltoall { send, receive })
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
    alltoall(mpi, send, receive, comm, form)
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
    alltoall(mpi, send, Varying(recvbuf, recvcounts, rdispls, recvtype), comm, form)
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
    alltoall(mpi, send, Mixed(recvbuf, recvcounts, rdispls, recvtypes), comm, form)
}
