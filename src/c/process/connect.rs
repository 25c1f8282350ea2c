//! Ports, published names, and joining over a socket.

use std::time::Duration;

use fastbox_engine::dynamic::{self, Port, PortName, names};
use fastbox_engine::sys::{descriptor, settings};

use crate::c::prelude::*;

fn parse(port_name: Text) -> Result<PortName> {
    Ok(PortName::parse(&port_name.string()?)?)
}

fn not_open(name: &PortName) -> Failure {
    failure!(Port, "port_name is {name}, which this process has not opened, or has closed")
}

/// The info matters only at the root.
fn timeout(mpi: &Mpi, info: Handle<Info>) -> Option<Duration> {
    Duration::try_from_secs_f64(info.optional(mpi).ok()??.parse("timeout")?).ok()
}

pub fn MPI_Open_port(mpi: &Mpi, info: Option<&Info>, port_name: OutText) -> Result {
    let unasked = mpi.world().job.host_count() > 1 || settings::NETWORK_PORTS.is_on()?;
    let port =
        Port::open(mpi.engine(), info.and_then(|info| info.parse("fastbox_network")).unwrap_or(unasked))?;
    let text = port.name.to_string();
    ensure!(
        text.len() < abi::MPI_MAX_PORT_NAME as usize,
        Port,
        "this network's addresses are too long for a port's name"
    );
    port_name.set(text, abi::MPI_MAX_PORT_NAME)?;
    mpi.processes.ports.borrow_mut().insert(port.name.clone(), Rc::new(port));
    Ok(())
}

pub fn MPI_Close_port(mpi: &Mpi, port_name: Text) -> Result {
    let name = parse(port_name)?;
    let port = mpi.processes.ports.borrow_mut().remove(&name);
    port.map(|port| port.close()).ok_or_else(|| not_open(&name))
}

pub fn MPI_Comm_accept(
    mpi: &Mpi,
    port_name: Text,
    info: Handle<Info>,
    root: Rank,
    comm: &CommObject,
    newcomm: Out<CommObject>,
) -> Result {
    newcomm.give(mpi, None)?;
    let (root, is_root) = comm.root_of_connection(root)?;
    let find = |name| mpi.processes.ports.borrow().get(&name).cloned().ok_or_else(|| not_open(&name));
    let port =
        is_root.then(|| info.optional(mpi).and(parse(port_name)).and_then(find).map_err(Failure::into_error));
    let port = port.as_ref().map(|port| port.as_deref().map_err(Clone::clone));
    newcomm.give(mpi, Some(comm.child(dynamic::accept(&comm.comm, root, port, timeout(mpi, info))?)))
}

pub fn MPI_Comm_connect(
    mpi: &Mpi,
    port_name: Text,
    info: Handle<Info>,
    root: Rank,
    comm: &CommObject,
    newcomm: Out<CommObject>,
) -> Result {
    newcomm.give(mpi, None)?;
    let (root, is_root) = comm.root_of_connection(root)?;
    let usual =
        Duration::from_secs(settings::CONNECT_TIMEOUT.get_or_from("MPIR_CVAR_CH4_COMM_CONNECT_TIMEOUT")?);
    let limit = timeout(mpi, info).or(Some(usual)).filter(|limit| !limit.is_zero());
    let name = is_root.then(|| info.optional(mpi).and(parse(port_name)).map_err(Failure::into_error));
    newcomm.give(mpi, Some(comm.child(dynamic::connect(&comm.comm, root, name, limit)?)))
}

pub fn MPI_Comm_join(mpi: &Mpi, fd: Int, intercomm: Out<CommObject>) -> Result {
    intercomm.give(mpi, None)?;
    let socket =
        descriptor::duplicate(fd.get()).map_err(|cause| failure!(Arg, "fd is {}: {cause}", fd.get()))?;
    let joined = dynamic::join(&mpi.world().alone, socket)?;
    let handler =
        mpi.comms.get(abi::MPI_COMM_SELF).map_or_else(|| Errhandler::initial(mpi), |it| it.errhandler.get());
    intercomm.give(mpi, Some(CommObject::new(joined, handler, None)))
}

pub fn MPI_Publish_name(mpi: &Mpi, service_name: Text, _info: Option<&Info>, port_name: Text) -> Result {
    names::publish(mpi.world().job, service_name.bytes()?, port_name.bytes()?)?;
    mpi.processes.published.borrow_mut().insert(service_name.bytes()?.into());
    Ok(())
}

pub fn MPI_Unpublish_name(mpi: &Mpi, service_name: Text, _info: Option<&Info>, port_name: Text) -> Result {
    names::unpublish(mpi.world().job, service_name.bytes()?, port_name.bytes()?)?;
    mpi.processes.published.borrow_mut().remove(service_name.bytes()?);
    Ok(())
}

pub fn MPI_Lookup_name(mpi: &Mpi, service_name: Text, _info: Option<&Info>, port_name: OutText) -> Result {
    port_name.set(names::look_up(mpi.world().job, service_name.bytes()?)?, abi::MPI_MAX_PORT_NAME).map(drop)
}
