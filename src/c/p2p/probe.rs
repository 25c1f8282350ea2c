//! Probes, matched probes, and the receives of matched messages.

use fastbox_engine::p2p::{self, Envelope, Status};
use fastbox_engine::progress::{self, Engine};

use crate::c::diag::tapped;
use crate::c::prelude::*;

/// No pattern stands for `MPI_PROC_NULL`, whose message is always there.
fn probe(engine: &Engine, pattern: Option<Envelope>) -> Option<Status> {
    pattern.map_or(Some(Status::FROM_NO_PROCESS), |pattern| engine.probe(&pattern))
}

fn take_message(engine: &Engine, pattern: Option<Envelope>) -> Option<Option<p2p::Message>> {
    pattern.map_or(Some(None), |pattern| engine.take_message(&pattern).map(Some))
}

pub fn MPI_Probe(mpi: &Mpi, source: Rank, tag: Tag, comm: &CommObject, status: OutStatus) -> Result {
    let (engine, pattern) = (mpi.engine(), comm.pattern(source, tag)?);
    tapped::awaits_message(comm, pattern);
    let at_once = pattern.and_then(|pattern| engine.probe_now(&pattern));
    let found = at_once.unwrap_or_else(|| engine.wait_for(|| probe(engine, pattern)));
    tapped::probed(comm, found);
    status.report(found)
}

pub fn MPI_Iprobe(
    mpi: &Mpi,
    source: Rank,
    tag: Tag,
    comm: &CommObject,
    flag: Out<bool>,
    status: OutStatus,
) -> Result {
    let (engine, pattern) = (mpi.engine(), comm.pattern(source, tag)?);
    tapped::awaits_message(comm, pattern);
    let found = tapped::polled(engine.poll_for(|| probe(engine, pattern)));
    flag.set(found.is_some());
    found.map_or(Ok(()), |found| status.report(found))
}

/// `None` stands for the message from `MPI_PROC_NULL`.
fn hand_over(
    mpi: &Mpi,
    found: Option<p2p::Message>,
    comm: &CommObject,
    message: Out<MessageObject>,
    status: OutStatus,
) -> Result {
    let Some(found) = found else {
        message.set(abi::MPI_MESSAGE_NO_PROC);
        return status.report(Status::FROM_NO_PROCESS);
    };
    tapped::probed(comm, found.status());
    status.report(found.status())?;
    message.set(mpi.messages.insert(MessageObject(found, comm.handle.id()))?);
    Ok(())
}

pub fn MPI_Mprobe(
    mpi: &Mpi,
    source: Rank,
    tag: Tag,
    comm: &CommObject,
    message: Out<MessageObject>,
    status: OutStatus,
) -> Result {
    let (engine, pattern) = (mpi.engine(), comm.pattern(source, tag)?);
    tapped::awaits_message(comm, pattern);
    let found = engine.wait_for(|| take_message(engine, pattern));
    hand_over(mpi, found, comm, message, status)
}

pub fn MPI_Improbe(
    mpi: &Mpi,
    source: Rank,
    tag: Tag,
    comm: &CommObject,
    flag: Out<bool>,
    message: Out<MessageObject>,
    status: OutStatus,
) -> Result {
    let (engine, pattern) = (mpi.engine(), comm.pattern(source, tag)?);
    tapped::awaits_message(comm, pattern);
    let found = tapped::polled(engine.poll_for(|| take_message(engine, pattern)));
    flag.set(found.is_some());
    message.set(Id::NULL);
    found.map_or(Ok(()), |found| hand_over(mpi, found, comm, message, status))
}

/// Starts the receive, and returns it with its communicator.
fn receive(
    mpi: &Mpi,
    buf: OutBuffer,
    count: Count,
    datatype: TypeArg,
    message: InOut<MessageObject>,
) -> Result<(progress::Request, Id)> {
    let (engine, id) = (mpi.engine(), message.get());
    let comm = if id == abi::MPI_MESSAGE_NO_PROC {
        Id::NULL
    } else {
        message.item().with(mpi, |message| message.1)?
    };
    let room = mpi.buffer(buf, count, datatype).map_err(|failure| failure.on_comm(mpi, comm))?;
    message.set(Id::NULL);
    let found = mpi.messages.remove(id);
    Ok((
        found.map_or_else(
            || engine.no_transfer(),
            |MessageObject(found, _)| engine.receive_message(room, found),
        ),
        comm,
    ))
}

pub fn MPI_Mrecv(
    mpi: &Mpi,
    buf: OutBuffer,
    count: Count,
    datatype: TypeArg,
    message: InOut<MessageObject>,
    status: OutStatus,
) -> Result {
    let (transfer, comm) = receive(mpi, buf, count, datatype, message)?;
    let ending = transfer.wait();
    mpi.comms.with(comm, |comm| tapped::received(comm, ending));
    status.report(ending).map_err(|failure| failure.on_comm(mpi, comm))
}

pub fn MPI_Imrecv(
    mpi: &Mpi,
    buf: OutBuffer,
    count: Count,
    datatype: TypeArg,
    message: InOut<MessageObject>,
    request: Out<RequestObject>,
) -> Result {
    let (transfer, comm) = receive(mpi, buf, count, datatype, message)?;
    request.give(mpi, RequestObject::Transfer(transfer, comm))
}
