//! Process creation and connection.
#![expect(unused_variables, reason = "some functions are not built")]

use super::prelude::*;

pub fn MPI_Close_port(mpi: &Mpi, port_name: Text) -> Result {
    unsupported()
}

pub fn MPI_Comm_accept(
    mpi: &Mpi,
    port_name: Text,
    info: Option<&Info>,
    root: Rank,
    comm: &CommObject,
    newcomm: Out<CommObject>,
) -> Result {
    unsupported()
}

pub fn MPI_Comm_connect(
    mpi: &Mpi,
    port_name: Text,
    info: Option<&Info>,
    root: Rank,
    comm: &CommObject,
    newcomm: Out<CommObject>,
) -> Result {
    unsupported()
}

/// No job is ever spawned, so none has a parent.
pub fn MPI_Comm_get_parent(mpi: &Mpi, parent: Out<CommObject>) -> Result {
    parent.give(mpi, None)
}

pub fn MPI_Comm_join(mpi: &Mpi, fd: Int, intercomm: Out<CommObject>) -> Result {
    unsupported()
}

pub fn MPI_Comm_spawn(
    mpi: &Mpi,
    command: Text,
    argv: Argv,
    maxprocs: Int,
    info: Option<&Info>,
    root: Rank,
    comm: &CommObject,
    intercomm: Out<CommObject>,
    array_of_errcodes: OutArray<SpawnCode>,
) -> Result {
    unsupported()
}

pub fn MPI_Comm_spawn_multiple(
    mpi: &Mpi,
    count: Int,
    array_of_commands: Argv,
    array_of_argv: Argvs,
    array_of_maxprocs: Array<Int>,
    array_of_info: Array<Info>,
    root: Rank,
    comm: &CommObject,
    intercomm: Out<CommObject>,
    array_of_errcodes: OutArray<SpawnCode>,
) -> Result {
    unsupported()
}

pub fn MPI_Lookup_name(mpi: &Mpi, service_name: Text, info: Option<&Info>, port_name: OutText) -> Result {
    unsupported()
}

pub fn MPI_Open_port(mpi: &Mpi, info: Option<&Info>, port_name: OutText) -> Result {
    unsupported()
}

pub fn MPI_Publish_name(mpi: &Mpi, service_name: Text, info: Option<&Info>, port_name: Text) -> Result {
    unsupported()
}

pub fn MPI_Unpublish_name(mpi: &Mpi, service_name: Text, info: Option<&Info>, port_name: Text) -> Result {
    unsupported()
}
