//! Passes ranks round a ring, and sums them with a predefined operation and with a closure.

use mpi::collective::{SystemOperation, UserOperation};
use mpi::traits::*;

fn main() {
    let universe = mpi::initialize().unwrap();
    let world = universe.world();
    let (rank, size) = (world.rank(), world.size());
    let (next, previous) = ((rank + 1) % size, (rank + size - 1) % size);

    mpi::request::scope(|scope| {
        let sending = world.process_at_rank(next).immediate_send(scope, &rank);
        let (data, status) = world.any_process().receive_vec::<i32>();
        assert_eq!((data, status.source_rank()), (vec![previous], previous));
        sending.wait();
    });

    let add = UserOperation::commutative(|from, to| {
        let (from, to) = (from.downcast::<i32>().unwrap(), to.downcast::<i32>().unwrap());
        to.iter_mut().zip(from).for_each(|(to, from)| *to += from);
    });
    let (mut predefined, mut own) = (0, 0);
    world.all_reduce_into(&rank, &mut predefined, SystemOperation::sum());
    world.duplicate().all_reduce_into(&rank, &mut own, &add);
    assert_eq!([predefined, own], [(0..size).sum(); 2]);

    if rank == 0 {
        println!("{size} ranks on {}", mpi::environment::library_version().unwrap());
    }
}
