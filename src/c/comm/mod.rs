//! Asking about communicators, and freeing them.
#![forbid(unsafe_code)]

pub mod construct;
pub mod graph;
pub mod grid;
pub mod hardware;

use fastbox_engine::comm::Topology;
use fastbox_engine::group::Similarity;
use fastbox_engine::sys::call::Name;

use super::prelude::*;
use super::{entry, init};

impl CommObject {
    pub fn topology(&self) -> Result<&Topology> {
        self.comm.topology.as_deref().ok_or_else(|| failure!(Topology, "{} has no topology", self.title()))
    }

    /// This process's rank in a topology of `points` ranks over this communicator.
    fn place_among(&self, points: usize) -> i32 {
        if self.comm.rank() < points { self.comm.rank() as i32 } else { abi::MPI_UNDEFINED }
    }
}

/// The caller's rank, and the size. Hybrid programs ask for the world's in parallel loops, where threads would queue
/// for the lock, and those never change.
#[inline(always)]
fn rank_and_size(name: Name, comm: Handle<CommObject>) -> Result<(i32, i32)> {
    match init::world_rank_and_size().filter(|_| comm.id() == abi::MPI_COMM_WORLD) {
        Some(known) => Ok(known),
        None => {
            entry::locked(name, |mpi| comm.with(mpi, |it| (it.comm.rank() as i32, it.comm.size() as i32)))
        }
    }
}

pub fn MPI_Comm_rank(comm: Handle<CommObject>, rank: Out<Int>) -> Result {
    rank.set(rank_and_size(&"MPI_Comm_rank", comm)?.0);
    Ok(())
}

pub fn MPI_Comm_size(comm: Handle<CommObject>, size: Out<Int>) -> Result {
    size.set(rank_and_size(&"MPI_Comm_size", comm)?.1);
    Ok(())
}

pub fn MPI_Comm_group(mpi: &Mpi, comm: &CommObject, group: Out<GroupObject>) -> Result {
    group.publish(mpi, comm.group())
}

pub fn MPI_Comm_test_inter(_mpi: &Mpi, comm: &CommObject, flag: Out<bool>) -> Result {
    flag.set(comm.comm.is_inter);
    Ok(())
}

pub fn MPI_Comm_remote_size(_mpi: &Mpi, comm: &CommObject, size: Out<Int>) -> Result {
    size.set(comm.inter()?.peers.size() as i32);
    Ok(())
}

pub fn MPI_Comm_remote_group(mpi: &Mpi, comm: &CommObject, group: Out<GroupObject>) -> Result {
    group.give(mpi, comm.inter()?.peers.clone(), comm.session.clone())
}

pub fn MPI_Comm_compare(_mpi: &Mpi, comm1: &CommObject, comm2: &CommObject, result: Out<Int>) -> Result {
    result.set(match comm1.comm.compare(&comm2.comm) {
        _ if std::ptr::eq(comm1, comm2) => abi::MPI_IDENT,
        Similarity::Identical => abi::MPI_CONGRUENT,
        Similarity::Similar => abi::MPI_SIMILAR,
        Similarity::Unequal => abi::MPI_UNEQUAL,
    });
    Ok(())
}

pub fn MPI_Topo_test(_mpi: &Mpi, comm: &CommObject, status: Out<Int>) -> Result {
    status.set(match comm.comm.topology.as_deref() {
        Some(Topology::Grid(_)) => abi::MPI_CART,
        Some(Topology::Graph(_)) => abi::MPI_GRAPH,
        Some(Topology::Distributed(_)) => abi::MPI_DIST_GRAPH,
        None => abi::MPI_UNDEFINED,
    });
    Ok(())
}

pub fn MPI_Comm_set_info(_mpi: &Mpi, comm: &CommObject, info: Option<&Info>) -> Result {
    comm.take_hints(info);
    Ok(())
}

pub fn MPI_Comm_get_info(mpi: &Mpi, comm: &CommObject, info_used: Out<Info>) -> Result {
    info_used.publish(mpi, &Rc::new(comm.hints_in_use()))
}

pub fn MPI_Comm_free(mpi: &Mpi, comm: InOut<CommObject>) -> Result {
    let object = comm.freeable(mpi)?;
    object.delete_attributes(mpi)?;
    mpi.processes.parent.update(|parent| parent.filter(|&parent| parent != object.handle.id()));
    let spans_jobs = object.comm.team.spans_jobs;
    drop((comm.release(mpi)?, object));
    if spans_jobs {
        mpi.engine().release_links();
    }
    Ok(())
}

/// Pending operations keep what they need of a communicator, so within a job this is a barrier and a free.
pub fn MPI_Comm_disconnect(mpi: &Mpi, comm: InOut<CommObject>) -> Result {
    let object = comm.freeable(mpi)?;
    // Their callbacks may still use the communicator.
    object.delete_attributes(mpi)?;
    mpi.engine().release_links_after(|| {
        object.comm.disconnect()?;
        drop(object);
        MPI_Comm_free(mpi, comm)
    })
}
