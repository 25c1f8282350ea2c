//! The object behind an `MPI_Group`.

use fastbox_engine::group::Group;

use crate::c::prelude::*;

pub struct GroupObject {
    pub identity: Identity,
    pub group: Rc<Group>,
}

impl GroupObject {
    fn new(group: Rc<Group>) -> Self {
        Self { identity: Identity::default(), group }
    }

    pub(in crate::c) fn predefine(mpi: &Mpi) {
        Self::new(Group::empty().into()).install(mpi, abi::MPI_GROUP_EMPTY);
    }
}

impl Place<GroupObject> {
    /// Gives the caller a handle to `group`; `MPI_GROUP_EMPTY` if it has no members.
    pub fn give(self, mpi: &Mpi, group: impl Into<Rc<Group>>) -> Result {
        let group = group.into();
        if group.size() == 0 {
            self.set(abi::MPI_GROUP_EMPTY);
            return Ok(());
        }
        self.publish(mpi, &Rc::new(GroupObject::new(group)))
    }
}
