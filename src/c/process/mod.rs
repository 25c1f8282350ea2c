//! Process creation and connection.

pub mod connect;
pub mod spawn;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};

use fastbox_engine::dynamic::{Port, PortName, names};

use super::prelude::*;

pub struct Processes {
    /// The communicator that `MPI_Comm_get_parent` gives, until it is freed.
    pub parent: Cell<Option<Id>>,
    ports: RefCell<BTreeMap<PortName, Rc<Port>>>,
    published: RefCell<BTreeSet<Vec<u8>>>,
}

impl Processes {
    pub(super) const fn new() -> Self {
        Self {
            parent: Cell::new(None),
            ports: RefCell::new(BTreeMap::new()),
            published: RefCell::new(BTreeSet::new()),
        }
    }

    /// Gives back the ports and names that the program has left, and what it holds of other jobs' memory.
    pub fn close(&self, mpi: &Mpi) {
        drop(self.ports.take());
        if mpi.engine().host.foreign.any() {
            let comms = mpi.comms.ids().into_iter().filter_map(|id| mpi.comms.get(id));
            comms.filter(|it| it.comm.team.spans_jobs).for_each(|it| it.comm.team.release_segments());
        }
        self.published.take().iter().for_each(|service| names::withdraw(mpi.world().job, service));
    }
}

impl CommObject {
    /// The root of a call that connects this communicator to others, and whether that is this process.
    fn root_of_connection(&self, root: Rank) -> Result<(usize, bool)> {
        let rank = self.intra()?.rank();
        self.member(root.get(), root.name(), Class::Root).map(|root| (root, root == rank))
    }
}
