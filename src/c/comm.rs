//! Communicators.
#![expect(unused_variables, reason = "some functions are not built")]

use super::prelude::*;

pub fn MPI_Comm_compare(mpi: &Mpi, comm1: &CommObject, comm2: &CommObject, result: Out<Int>) -> Result {
    unsupported()
}

pub fn MPI_Comm_create(
    mpi: &Mpi,
    comm: &CommObject,
    group: &GroupObject,
    newcomm: Out<CommObject>,
) -> Result {
    unsupported()
}

pub fn MPI_Comm_create_from_group(
    mpi: &Mpi,
    group: &GroupObject,
    stringtag: Text,
    info: Option<&Info>,
    errhandler: Handle<Errhandler>,
    newcomm: Out<CommObject>,
) -> Result {
    unsupported()
}

pub fn MPI_Comm_create_group(
    mpi: &Mpi,
    comm: &CommObject,
    group: &GroupObject,
    tag: Tag,
    newcomm: Out<CommObject>,
) -> Result {
    unsupported()
}

pub fn MPI_Comm_disconnect(mpi: &Mpi, comm: InOut<CommObject>) -> Result {
    unsupported()
}

pub fn MPI_Comm_dup(mpi: &Mpi, comm: &CommObject, newcomm: Out<CommObject>) -> Result {
    unsupported()
}

pub fn MPI_Comm_dup_with_info(
    mpi: &Mpi,
    comm: &CommObject,
    info: Option<&Info>,
    newcomm: Out<CommObject>,
) -> Result {
    unsupported()
}

pub fn MPI_Comm_free(mpi: &Mpi, comm: InOut<CommObject>) -> Result {
    unsupported()
}

pub fn MPI_Comm_get_info(mpi: &Mpi, comm: &CommObject, info_used: Out<Info>) -> Result {
    unsupported()
}

pub fn MPI_Comm_group(mpi: &Mpi, comm: &CommObject, group: Out<GroupObject>) -> Result {
    unsupported()
}

pub fn MPI_Comm_idup(
    mpi: &Mpi,
    comm: &CommObject,
    newcomm: Out<CommObject>,
    request: Out<Request>,
) -> Result {
    unsupported()
}

pub fn MPI_Comm_idup_with_info(
    mpi: &Mpi,
    comm: &CommObject,
    info: Option<&Info>,
    newcomm: Out<CommObject>,
    request: Out<Request>,
) -> Result {
    unsupported()
}

pub fn MPI_Comm_rank(mpi: &Mpi, comm: &CommObject, rank: Out<Int>) -> Result {
    unsupported()
}

pub fn MPI_Comm_remote_group(mpi: &Mpi, comm: &CommObject, group: Out<GroupObject>) -> Result {
    unsupported()
}

pub fn MPI_Comm_remote_size(mpi: &Mpi, comm: &CommObject, size: Out<Int>) -> Result {
    unsupported()
}

pub fn MPI_Comm_set_info(mpi: &Mpi, comm: &CommObject, info: Option<&Info>) -> Result {
    unsupported()
}

pub fn MPI_Comm_size(mpi: &Mpi, comm: &CommObject, size: Out<Int>) -> Result {
    unsupported()
}

pub fn MPI_Comm_split(
    mpi: &Mpi,
    comm: &CommObject,
    color: Int,
    key: Int,
    newcomm: Out<CommObject>,
) -> Result {
    unsupported()
}

pub fn MPI_Comm_split_type(
    mpi: &Mpi,
    comm: &CommObject,
    split_type: Int,
    key: Int,
    info: Option<&Info>,
    newcomm: Out<CommObject>,
) -> Result {
    unsupported()
}

pub fn MPI_Comm_test_inter(mpi: &Mpi, comm: &CommObject, flag: Out<bool>) -> Result {
    unsupported()
}

pub fn MPI_Intercomm_create(
    mpi: &Mpi,
    local_comm: &CommObject,
    local_leader: Rank,
    peer_comm: Handle<CommObject>,
    remote_leader: Rank,
    tag: Tag,
    newintercomm: Out<CommObject>,
) -> Result {
    unsupported()
}

pub fn MPI_Intercomm_create_from_groups(
    mpi: &Mpi,
    local_group: &GroupObject,
    local_leader: Rank,
    remote_group: &GroupObject,
    remote_leader: Rank,
    stringtag: Text,
    info: Option<&Info>,
    errhandler: Handle<Errhandler>,
    newintercomm: Out<CommObject>,
) -> Result {
    unsupported()
}

pub fn MPI_Intercomm_merge(
    mpi: &Mpi,
    intercomm: &CommObject,
    high: bool,
    newintracomm: Out<CommObject>,
) -> Result {
    unsupported()
}
