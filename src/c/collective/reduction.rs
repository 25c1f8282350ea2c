//! Collectives that combine data.

use fastbox_engine::coll::{Allreduce, Bcast, Elements, Reduce, ReduceScatter, Reduction, Scan, Shares};
use fastbox_engine::datatype::Buffer;
use fastbox_engine::op::Reducer;
use fastbox_engine::sys::sanitizer::{self, Use};

use crate::c::prelude::*;

/// A buffer argument that matters at this rank, and how many elements it holds.
type Operand = Option<(Choice, u64)>;

#[inline(always)]
fn elements(reducer: &Reducer, operand: Operand, how: Use) -> Result<Elements> {
    let Some((buffer, count)) = operand else { return Ok(Elements::NONE) };
    buffer.check(0, count, reducer.datatype())?;
    if sanitizer::is_present() {
        let data = buffer.elements(0, count, reducer.datatype())?;
        data.check(data.len(), how);
    }
    // SAFETY: the standard requires `count` elements there until the operation is over.
    Ok(unsafe { Elements::new(buffer.address(), count) })
}

#[inline(always)]
fn reduction(reducer: Reducer, input: Operand, output: Operand) -> Result<Reduction> {
    Ok(Reduction {
        input: elements(&reducer, input, Use::Read)?,
        output: elements(&reducer, output, Use::Write)?,
        reducer,
    })
}

/// The arguments of a reduction in which every rank gives `count` elements, and gets `share` of them.
#[inline(always)]
fn unrooted(
    comm: &CommObject,
    reducer: Reducer,
    sendbuf: InBuffer,
    recvbuf: OutBuffer,
    count: u64,
    share: u64,
) -> Result<Reduction> {
    comm.require_apart((count > 0).then(|| sendbuf.address()), Some(recvbuf.address()))?;
    let input = if comm.is_in_place(sendbuf) { recvbuf } else { sendbuf };
    reduction(reducer, Some((input, count)), Some((recvbuf, share)))
}

#[inline(always)]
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
    let role = comm.role(root)?;
    if !role.is_root && !role.is_member {
        // No other argument matters here, and an idle rank's part is the same in every rooted collective.
        return form.run(mpi, comm, false, Bcast { data: Buffer::EMPTY, root: role.root });
    }
    let (count, input) = (count.checked()?, if role.has_own_block(sendbuf) { sendbuf } else { recvbuf });
    if role.is_root && role.is_member && count > 0 {
        comm.require_apart(Some(sendbuf.address()), Some(recvbuf.address()))?;
    }
    let (input, output) =
        (role.is_member.then_some((input, count)), role.is_root.then_some((recvbuf, count)));
    let how = reduction(mpi.reducer(op, datatype)?, input, output)?;
    form.run(mpi, comm, count == 0, Reduce { how, root: role.root })
}

#[inline(always)]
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
    let count = count.checked()?;
    let how = unrooted(comm, mpi.reducer(op, datatype)?, sendbuf, recvbuf, count, count)?;
    form.run(mpi, comm, false, Allreduce(how))
}

#[inline(always)]
fn reduce_scatter(
    mpi: &Mpi,
    comm: &CommObject,
    reducer: Reducer,
    sendbuf: InBuffer,
    recvbuf: OutBuffer,
    shares: Shares,
    form: Form,
) -> Result {
    let total = shares.of(comm.comm.size() - 1).end;
    let how = unrooted(comm, reducer, sendbuf, recvbuf, total, shares.count(comm.comm.rank()))?;
    form.run(mpi, comm, total == 0, ReduceScatter { how, shares })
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
    let mut bounds = vec![0u64];
    for count in recvcounts.items(comm.comm.size())? {
        bounds.push(bounds[bounds.len() - 1].saturating_add(count.checked()?));
    }
    let shares = Shares::Bounds(bounds);
    reduce_scatter(mpi, comm, mpi.reducer(op, datatype)?, sendbuf, recvbuf, shares, form)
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
    let shares = Shares::Equal(recvcount.checked()?);
    reduce_scatter(mpi, comm, mpi.reducer(op, datatype)?, sendbuf, recvbuf, shares, form)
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
    let (count, _) = (count.checked()?, comm.intra()?);
    let how = unrooted(comm, mpi.reducer(op, datatype)?, sendbuf, recvbuf, count, count)?;
    form.run(mpi, comm, count == 0, Scan { how, exclusive: false })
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
    let count = count.checked()?;
    let share = if comm.intra()?.rank() == 0 { 0 } else { count };
    let how = unrooted(comm, mpi.reducer(op, datatype)?, sendbuf, recvbuf, count, share)?;
    form.run(mpi, comm, count == 0, Scan { how, exclusive: true })
}
