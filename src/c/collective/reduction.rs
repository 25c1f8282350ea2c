//! Collectives that combine data.

use fastbox_engine::coll::{Collective, Elements, PlainReduction, Reduction};
use fastbox_engine::datatype::{Buffer, Primitive};
use fastbox_engine::op::{Builtin, Plain, Reducer};
use fastbox_engine::sys::sanitizer::Use;

use crate::c::prelude::*;

/// A buffer argument that matters at this rank, and how many elements it holds.
type Operand = Option<(Choice, u64)>;

fn reduction(reducer: Reducer, input: Operand, output: Operand) -> Result<Reduction> {
    let check = |operand: Operand, how| -> Result<Elements> {
        let Some((buffer, count)) = operand else { return Ok(Elements::NONE) };
        let data = buffer.elements(0, count, reducer.datatype())?;
        data.check(data.len(), how);
        // SAFETY: the standard requires `count` elements there until the operation is over.
        Ok(unsafe { Elements::new(buffer.address(), count) })
    };
    Ok(Reduction { input: check(input, Use::Read)?, output: check(output, Use::Write)?, reducer })
}

/// The arguments of a reduction in which every rank gives `count` elements, and gets `share` of them.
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
        return form.run(mpi, comm, Collective::Bcast { data: Buffer::EMPTY, root: role.root });
    }
    let (count, input) = (count.checked()?, if role.has_own_block(sendbuf) { sendbuf } else { recvbuf });
    if role.is_root && role.is_member && count > 0 {
        comm.require_apart(Some(sendbuf.address()), Some(recvbuf.address()))?;
    }
    let (input, output) =
        (role.is_member.then_some((input, count)), role.is_root.then_some((recvbuf, count)));
    let reduction = reduction(mpi.reducer(op, datatype)?, input, output)?;
    form.run_unless(count == 0, mpi, comm, Collective::Reduce { reduction, root: role.root })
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
    let input = if sendbuf.is_in_place() { recvbuf } else { sendbuf };
    if matches!(form, Form::Blocking)
        && !comm.comm.is_inter
        && input.address() != Address::NULL
        && mpi.plain_len(recvbuf, count, datatype).is_some()
        && let Some(operation) = plain_operation(op, datatype)
        // SAFETY: the standard requires `count` elements in both buffers.
        && let how = unsafe { PlainReduction::new(operation, input.address(), recvbuf.address(), count.get() as usize) }
        && let Some(outcome) = comm.comm.team.allreduce_on_board(how)
    {
        return Ok(outcome?);
    }
    form.run(mpi, comm, allreduce(mpi, sendbuf, recvbuf, count, datatype, op, comm)?)
}

#[inline(never)]
fn allreduce(
    mpi: &Mpi,
    sendbuf: InBuffer,
    recvbuf: OutBuffer,
    count: Count,
    datatype: TypeArg,
    op: OpArg,
    comm: &CommObject,
) -> Result<Collective> {
    let count = count.checked()?;
    unrooted(comm, mpi.reducer(op, datatype)?, sendbuf, recvbuf, count, count).map(Collective::Allreduce)
}

#[inline(always)]
fn plain_operation(op: OpArg, datatype: TypeArg) -> Option<Plain> {
    Plain::of(op.among(&Builtin::ALL)?, datatype.among(&Primitive::ALL)?)
}

fn reduce_scatter(
    mpi: &Mpi,
    comm: &CommObject,
    reducer: Reducer,
    sendbuf: InBuffer,
    recvbuf: OutBuffer,
    counts: Vec<u64>,
    form: Form,
) -> Result {
    let total = counts.iter().fold(0, |total: u64, &count| total.saturating_add(count));
    let reduction = unrooted(comm, reducer, sendbuf, recvbuf, total, counts[comm.comm.rank()])?;
    form.run_unless(total == 0, mpi, comm, Collective::ReduceScatter { reduction, counts })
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
    let counts = recvcounts.items(comm.comm.size())?.map(Count::checked).collect::<Result<_>>()?;
    reduce_scatter(mpi, comm, mpi.reducer(op, datatype)?, sendbuf, recvbuf, counts, form)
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
    let counts = vec![recvcount.checked()?; comm.comm.size()];
    reduce_scatter(mpi, comm, mpi.reducer(op, datatype)?, sendbuf, recvbuf, counts, form)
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
    form.run_unless(
        count == 0,
        mpi,
        comm,
        Collective::Scan(unrooted(comm, mpi.reducer(op, datatype)?, sendbuf, recvbuf, count, count)?),
    )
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
    form.run_unless(
        count == 0,
        mpi,
        comm,
        Collective::Exscan(unrooted(comm, mpi.reducer(op, datatype)?, sendbuf, recvbuf, count, share)?),
    )
}
