//! The object behind an `MPI_Group`.

use fastbox_engine::group::Group;

use crate::c::prelude::*;

pub struct GroupObject {
    pub handle: OwnHandle,
    pub group: Rc<Group>,
    /// `None` in the world model.
    pub session: Option<Rc<SessionObject>>,
}

impl GroupObject {
    pub(super) fn new(group: Rc<Group>, session: Option<Rc<SessionObject>>) -> Self {
        Self { handle: OwnHandle::default(), group, session }
    }

    pub(in crate::c) fn predefine(mpi: &Mpi) {
        Self::new(Group::empty().into(), None).install(mpi, abi::MPI_GROUP_EMPTY);
    }
}

impl Ptr<GroupObject> {
    /// Gives the caller a handle to `group`; `MPI_GROUP_EMPTY` if it has no members.
    pub fn give(self, mpi: &Mpi, group: impl Into<Rc<Group>>, session: Option<Rc<SessionObject>>) -> Result {
        let group = group.into();
        if group.size() == 0 {
            self.set(abi::MPI_GROUP_EMPTY);
            return Ok(());
        }
        self.publish(mpi, &Rc::new(GroupObject::new(group, session)))
    }
}
