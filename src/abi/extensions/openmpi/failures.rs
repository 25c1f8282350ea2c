//! Open MPI's calls for surviving failed processes. A rank's death ends our jobs, so in a running one no
//! process has failed, and each call comes down to an ordinary one.

use std::ffi::c_int;

use fastbox_engine::coll::{CollForm, CollOp, Kind};
use fastbox_engine::p2p::Status;

use crate::abi::RawHandle;
use crate::c::entry::{Target, arg, object, running};
use crate::c::failure::BoundErrhandler;
use crate::c::prelude::*;

/// Exports a function on a communicator, also under its profiling name. Its other parameters are decoded as the
/// kinds after `as`.
macro_rules! export {
    ($name:ident($mpi:pat, $comm:pat $(, $param:ident: $raw:ty as $kind:ty)*) $body:block) => {
        export_twice!($name(comm: RawHandle $(, $param: $raw)*) {
            running(&stringify!($name), Target::of::<CommObject>(comm), |mpi| {
                let ($mpi, $comm) = (mpi, &*object::<CommObject>(mpi, comm, &Param("comm", false))?);
                // SAFETY: it is the caller's argument for a parameter of that kind.
                $(let $param: $kind = unsafe { arg($param, &Param(stringify!($param), false)) }?;)*
                $body
            })
        });
    };
}

export!(MPIX_Comm_is_revoked(_, _, flag: *mut c_int as Out<bool>) {
    flag.set(false);
    Ok(())
});

export!(MPIX_Comm_failure_ack(_, _) { Ok(()) });

export!(MPIX_Comm_ack_failed(_, _, _num_to_ack: c_int as Int, num_acked: *mut c_int as Out<Int>) {
    num_acked.set(0);
    Ok(())
});

export!(MPIX_Comm_get_failed(_, _, failedgroup: *mut RawHandle as Out<GroupObject>) { nobody(failedgroup) });

export!(MPIX_Comm_failure_get_acked(_, _, failedgrp: *mut RawHandle as Out<GroupObject>) { nobody(failedgrp) });

export!(MPIX_Comm_shrink(mpi, comm, newcomm: *mut RawHandle as Out<CommObject>) {
    newcomm.give(mpi, Some(comm.child(comm.comm.duplicate())))
});

export!(MPIX_Comm_agree(_, comm, flag: *mut c_int as InOut<Int>) {
    comm.comm.engine().block_on(agree(comm.comm.coll_op(Kind::Setup), flag))?;
    Ok(())
});

export!(MPIX_Comm_iagree(mpi, comm, flag: *mut c_int as InOut<Int>, request: *mut RawHandle as Out<RequestObject>) {
    let coll = comm.comm.coll_op_in(CollForm::Nonblocking, Kind::Setup);
    request.give(mpi, RequestObject::spawn(mpi, BoundErrhandler::of(comm), agree(coll, flag)))
});

fn nobody(group: Out<GroupObject>) -> Result {
    group.set(abi::MPI_GROUP_EMPTY);
    Ok(())
}

/// Leaves in `flag` the bits that all ranks have set or, between two groups, all remote ones.
async fn agree(coll: CollOp, flag: InOut<Int>) -> fastbox_engine::Result<Status> {
    let flags = coll.allgather_words([flag.get() as u64]).await;
    flag.set(flags.iter().fold(u64::MAX, |all, &[one]| all & one) as _);
    Ok(Status::EMPTY)
}
