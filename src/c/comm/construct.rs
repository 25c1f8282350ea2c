//! Making communicators.

use fastbox_engine::coll::Channel;
use fastbox_engine::comm::{Comm, TaggedContext};
use fastbox_engine::p2p::Status;
use fastbox_engine::sys::topology::Unit;

use super::hardware;
use crate::c::failure::BoundErrhandler;
use crate::c::prelude::*;

impl Ptr<CommObject> {
    pub(super) fn give_child(self, mpi: &Mpi, parent: &CommObject, child: Option<Comm>) -> Result {
        self.give(mpi, child.map(|child| parent.child(child)))
    }

    fn give_duplicate(self, mpi: &Mpi, original: &CommObject, copy: Comm, info: Option<&Info>) -> Result {
        let copy = Rc::new(original.child(copy));
        copy.take_hints(info);
        self.publish(mpi, &copy)?;
        original.copy_attributes(mpi, &copy.attributes).or_else(|failure| {
            // The first failure is the one to report.
            let _ = copy.delete_attributes(mpi);
            self.release(mpi).and(Err(failure))
        })
    }
}

pub fn MPI_Comm_dup(mpi: &Mpi, comm: &CommObject, newcomm: Out<CommObject>) -> Result {
    MPI_Comm_dup_with_info(mpi, comm, None, newcomm)
}

pub fn MPI_Comm_dup_with_info(
    mpi: &Mpi,
    comm: &CommObject,
    info: Option<&Info>,
    newcomm: Out<CommObject>,
) -> Result {
    newcomm.give_duplicate(mpi, comm, comm.comm.duplicate(), info)
}

pub fn MPI_Comm_idup(
    mpi: &Mpi,
    comm: &CommObject,
    newcomm: Out<CommObject>,
    request: Out<RequestObject>,
) -> Result {
    MPI_Comm_idup_with_info(mpi, comm, None, newcomm, request)
}

pub fn MPI_Comm_idup_with_info(
    mpi: &Mpi,
    comm: &CommObject,
    info: Option<&Info>,
    newcomm: Out<CommObject>,
    request: Out<RequestObject>,
) -> Result {
    let (copy, agreement) = comm.comm.begin_duplicate();
    let agreeing = RequestObject::spawn(mpi, BoundErrhandler::of(comm), async move {
        agreement.await;
        Ok(Status::EMPTY)
    });
    newcomm.give_duplicate(mpi, comm, copy, info)?;
    request.give(mpi, agreeing)
}

pub fn MPI_Comm_create(
    mpi: &Mpi,
    comm: &CommObject,
    group: &GroupObject,
    newcomm: Out<CommObject>,
) -> Result {
    newcomm.give_child(mpi, comm, comm.comm.create(&group.group)?)
}

pub fn MPI_Comm_create_group(
    mpi: &Mpi,
    comm: &CommObject,
    group: &GroupObject,
    tag: Tag,
    newcomm: Out<CommObject>,
) -> Result {
    newcomm.give_child(mpi, comm, comm.intra()?.create_group(&group.group, tag.non_negative(Class::Tag)?)?)
}

pub fn MPI_Comm_split(
    mpi: &Mpi,
    comm: &CommObject,
    color: Int,
    key: Int,
    newcomm: Out<CommObject>,
) -> Result {
    let color = (color.get() != abi::MPI_UNDEFINED).then(|| color.non_negative(Class::Arg)).transpose()?;
    newcomm.give_child(mpi, comm, comm.comm.split(color.map(|color| color as u32), key.get()))
}

pub fn MPI_Comm_split_type(
    mpi: &Mpi,
    comm: &CommObject,
    split_type: Int,
    key: Int,
    info: Option<&Info>,
    newcomm: Out<CommObject>,
) -> Result {
    let hint = |key| info.and_then(|info| info.get(key));
    let split = |color| comm.comm.split_by(color, key.get());
    let mut chosen_type = None;
    let child = match split_type.get() {
        abi::MPI_UNDEFINED => split(None),
        abi::MPI_COMM_TYPE_SHARED => split(hardware::color(&comm.comm, Unit::Host)),
        abi::MPI_COMM_TYPE_HW_UNGUIDED => {
            let child;
            (child, chosen_type) = hardware::split_unguided(&comm.comm, key.get()).unzip();
            child
        }
        abi::MPI_COMM_TYPE_HW_GUIDED | abi::MPI_COMM_TYPE_RESOURCE_GUIDED => {
            let name = hint(hardware::TYPE_KEY).or_else(|| hint("mpi_pset_name"));
            split(name.and_then(|name| match hardware::unit_named(&name) {
                Some(unit) => hardware::color(&comm.comm, unit),
                None => {
                    crate::c::session::process_set(mpi, &name).map(|set| comm.comm.color_of(set.process(0)))
                }
            }))
        }
        other => return Err(failure!(Arg, "split_type is {other}, which is no MPI_COMM_TYPE_ constant")),
    };
    let child = child.map(|child| comm.child(child));
    child.iter().for_each(|child| child.take_hints(info));
    if let Some((child, name)) = child.as_ref().zip(chosen_type) {
        info.into_iter().chain([&child.hints]).for_each(|info| info.set(hardware::TYPE_KEY, name.clone()));
    }
    newcomm.give(mpi, child)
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
    let local = local_comm.intra()?;
    let leader = local_comm.member(local_leader.get(), local_leader.name(), Class::Rank)?;
    let find_other_leader = || -> Result<_> {
        let bridge = peer_comm.get(mpi)?;
        let rank = bridge.member(remote_leader.get(), remote_leader.name(), Class::Rank)?;
        let process = bridge.comm.peers.process(rank);
        ensure!(
            !local.team.group.contains(process),
            Rank,
            "remote_leader is {rank}, which is in the local group"
        );
        Ok((
            process,
            TaggedContext::within(&bridge.comm, Channel::IntercommCreate, tag.non_negative(Class::Tag)?),
        ))
    };
    // A leader with bad arguments still tells its group, which would otherwise wait for ever.
    let other_leader = (leader == local.rank()).then(find_other_leader).transpose();
    let joined = local.create_intercomm(leader, other_leader.as_ref().ok().copied().flatten());
    other_leader?;
    newintercomm.give_child(mpi, local_comm, Some(joined?))
}

pub fn MPI_Intercomm_merge(
    mpi: &Mpi,
    intercomm: &CommObject,
    high: bool,
    newintracomm: Out<CommObject>,
) -> Result {
    newintracomm.give_child(mpi, intercomm, Some(intercomm.inter()?.merge(high)))
}

/// Makes a communicator from a group alone. Errors go to `errhandler`, which the result then has.
fn from_group(
    mpi: &Mpi,
    group: &GroupObject,
    stringtag: Text,
    info: Option<&Info>,
    errhandler: Handle<Errhandler>,
    newcomm: Out<CommObject>,
    finish: impl FnOnce(Comm, &[u8]) -> Result<Comm>,
) -> Result {
    let handler = errhandler.optional(mpi)?.unwrap_or_else(|| Errhandler::initial(mpi));
    handler.check_kind(abi::HandleKind::Comm)?;
    let make = || {
        let (name, longest) = (stringtag.bytes()?, abi::MPI_MAX_STRINGTAG_LEN as usize);
        ensure!(
            name.len() <= longest,
            Arg,
            "stringtag has {} characters, but the limit is {longest}",
            name.len()
        );
        mpi.world().alone.check_connected(&group.group)?;
        let comm = mpi
            .world()
            .alone
            .create_from_group(&group.group, TaggedContext::named(name, Channel::CreateGroup));
        ensure!(comm.is_some() || group.group.size() == 0, Group, "the calling process is not in the group");
        let comm = comm.map(|comm| finish(comm, name)).transpose()?;
        let object = comm.map(|comm| CommObject::new(comm, handler.clone(), group.session.clone()));
        object.iter().for_each(|object| object.take_hints(info));
        newcomm.give(mpi, object)
    };
    make().map_err(|failure| {
        failure.through(BoundErrhandler {
            handler: handler.clone(),
            kind: abi::HandleKind::Comm,
            id: Id::NULL,
        })
    })
}

pub fn MPI_Comm_create_from_group(
    mpi: &Mpi,
    group: &GroupObject,
    stringtag: Text,
    info: Option<&Info>,
    errhandler: Handle<Errhandler>,
    newcomm: Out<CommObject>,
) -> Result {
    from_group(mpi, group, stringtag, info, errhandler, newcomm, |comm, _| Ok(comm))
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
    let leader_of = |group: &GroupObject, leader: Rank| -> Result<_> {
        let (rank, size) = (leader.non_negative(Class::Rank)? as usize, group.group.size());
        ensure!(rank < size, Rank, "{} is {rank}, but its group has {size} members", leader.name());
        Ok((rank, group.group.process(rank)))
    };
    from_group(mpi, local_group, stringtag, info, errhandler, newintercomm, |local, name| {
        let (leader, _) = leader_of(local_group, local_leader)?;
        local.check_connected(&remote_group.group)?;
        let other_leader =
            (leader_of(remote_group, remote_leader)?.1, TaggedContext::named(name, Channel::IntercommCreate));
        Ok(local.create_intercomm(leader, (leader == local.rank()).then_some(other_leader))?)
    })
}
