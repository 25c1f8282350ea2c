//! Partitioned communication.

use fastbox_engine::comm::{PartitionedReceive, PartitionedSend};

use crate::c::diag::tapped;
use crate::c::failure::BoundErrhandler;
use crate::c::prelude::*;

/// The number of partitions, and of elements in all of them.
fn shape(partitions: Int, count: LargeCount) -> Result<(usize, u64)> {
    let partitions = partitions.non_negative(Class::Arg)?;
    Ok((partitions, count.non_negative(Class::Count)?.saturating_mul(partitions as u64)))
}

pub fn MPI_Psend_init(
    mpi: &Mpi,
    buf: InBuffer,
    partitions: Int,
    count: LargeCount,
    datatype: TypeArg,
    dest: Rank,
    tag: Tag,
    comm: &CommObject,
    _info: Option<&Info>,
    request: Out<RequestObject>,
) -> Result {
    let ((partitions, total), datatype) = (shape(partitions, count)?, mpi.datatype(datatype)?);
    buf.elements(0, total, &datatype)?;
    let stride = count.get().wrapping_mul(datatype.extent);
    let part = |partition| buf.elements(stride.wrapping_mul(partition as i64), count.get() as u64, &datatype);
    let parts = (0..partitions).map(part).collect::<Result<_>>()?;
    let send =
        Rc::new(PartitionedSend::new(&comm.comm, parts, comm.peer(dest)?, tag.non_negative(Class::Tag)?));
    let (partitions, errhandler) = (Some(Partitions::Send(send.clone())), BoundErrhandler::of(comm));
    request.give(
        mpi,
        RequestObject::persistent(comm, partitions, move |mpi| {
            Ok(RequestObject::spawn(mpi, errhandler.clone(), send.start()))
        }),
    )
}

pub fn MPI_Precv_init(
    mpi: &Mpi,
    buf: OutBuffer,
    partitions: Int,
    count: LargeCount,
    datatype: TypeArg,
    source: Rank,
    tag: Tag,
    comm: &CommObject,
    _info: Option<&Info>,
    request: Out<RequestObject>,
) -> Result {
    let (partitions, total) = shape(partitions, count)?;
    let whole = buf.elements(0, total, &mpi.datatype(datatype)?)?;
    let receive = PartitionedReceive::new(
        &comm.comm,
        whole,
        partitions,
        comm.peer(source)?,
        tag.non_negative(Class::Tag)?,
    );
    let (partitions, errhandler) = (Some(Partitions::Receive(receive.clone())), BoundErrhandler::of(comm));
    request.give(
        mpi,
        RequestObject::persistent(comm, partitions, move |mpi| {
            Ok(RequestObject::spawn(mpi, errhandler.clone(), receive.start()))
        }),
    )
}

fn mark_ready(
    mpi: &Mpi,
    request: Handle<RequestObject>,
    partitions: impl IntoIterator<Item = i32>,
) -> Result {
    let persistent = request.persistent(mpi)?;
    mpi.engine().keep_up();
    let marked = match &persistent.partitions {
        Some(Partitions::Send(_)) if persistent.state() == RequestState::Inactive => {
            Err(failure!(Request, "request has not been started"))
        }
        Some(Partitions::Send(send)) => {
            partitions.into_iter().try_for_each(|partition| Ok(send.mark_ready(partition)?))
        }
        _ => Err(failure!(Request, "request is not a partitioned send")),
    };
    marked.map_err(|failure| failure.through(persistent.errhandler.clone()))
}

pub fn MPI_Pready(mpi: &Mpi, partition: Int, request: Handle<RequestObject>) -> Result {
    mark_ready(mpi, request, [partition.get()])
}

pub fn MPI_Pready_range(
    mpi: &Mpi,
    partition_low: Int,
    partition_high: Int,
    request: Handle<RequestObject>,
) -> Result {
    mark_ready(mpi, request, partition_low.get()..=partition_high.get())
}

pub fn MPI_Pready_list(
    mpi: &Mpi,
    length: Int,
    array_of_partitions: Array<Int>,
    request: Handle<RequestObject>,
) -> Result {
    mark_ready(mpi, request, array_of_partitions.to_vec(length.non_negative(Class::Arg)?)?)
}

pub fn MPI_Parrived(mpi: &Mpi, request: Handle<RequestObject>, partition: Int, flag: Out<bool>) -> Result {
    flag.set(true);
    mpi.engine().keep_up();
    if request.is_null() {
        return Ok(());
    }
    let persistent = request.persistent(mpi)?;
    let arrived = match &persistent.partitions {
        Some(Partitions::Receive(_)) if persistent.state() == RequestState::Inactive => Ok(true),
        Some(Partitions::Receive(receive)) => {
            let settled =
                || Some(receive.has_arrived(partition.get())).filter(|arrived| *arrived != Ok(false));
            tapped::polled(mpi.engine().poll_for(settled)).unwrap_or(Ok(false)).map_err(Failure::from)
        }
        _ => Err(failure!(Request, "request is not a partitioned receive")),
    };
    flag.set(arrived.map_err(|failure| failure.through(persistent.errhandler.clone()))?);
    Ok(())
}
