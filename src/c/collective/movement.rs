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
    form.run_unless(data.is_empty(), mpi, comm, Collective::Bcast { data, root })
}

fn are_empty<'a>(blocks: impl IntoIterator<Item = &'a Buffer>) -> bool {
    blocks.into_iter().all(Buffer::is_empty)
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
    form.run_unless(
        are_empty(send.iter().chain(&receive)),
        mpi,
        comm,
        Collective::Gather { send, receive, root },
    )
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
    form.run_unless(
        are_empty(receive.iter().chain(&send)),
        mpi,
        comm,
        Collective::Scatter { send, receive, root },
    )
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

fn allgather(mpi: &Mpi, send: Equal, receive: impl Blocks, comm: &CommObject, form: Form) -> Result {
    let send = (!comm.is_in_place(send.buffer())).then(|| send.one(mpi)).transpose()?;
    let receive = receive.cut(mpi, comm.comm.peers.size())?;
    form.run_unless(
        are_empty(send.iter().chain(&receive)),
        mpi,
        comm,
        Collective::Allgather { send, receive },
    )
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

fn alltoall<B: Blocks>(mpi: &Mpi, send: B, receive: B, comm: &CommObject, form: Form) -> Result {
    let ranks = comm.comm.peers.size();
    let send = (!comm.is_in_place(send.buffer())).then(|| send.cut(mpi, ranks)).transpose()?;
    let receive = receive.cut(mpi, ranks)?;
    let is_empty = B::UNIFORM && are_empty(receive.iter().chain(send.iter().flatten()));
    form.run_unless(is_empty, mpi, comm, Collective::Alltoall { send, receive, uniform: B::UNIFORM })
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
