//! The part of diagnosis that must know the program's handles. The rest is [`fastbox_engine::diag`].
#![forbid(unsafe_code)]

pub mod check;
pub mod tapped;
mod wait;

use fastbox_engine::diag::Program;

use super::entry::{inspect, try_inspect};
use super::prelude::*;
use super::state::Phase;

pub(super) const PROGRAM: Program = Program {
    describe: |wait| inspect(|mpi| wait::describe(mpi, wait)),
    involves_threads: || super::init::is_multithreaded() || inspect(has_open_generalized_request),
};

fn has_open_generalized_request(mpi: &Mpi) -> bool {
    let is_open =
        |request: &RequestObject| matches!(request, RequestObject::Generalized(it) if !it.is_complete());
    mpi.requests.ids().into_iter().any(|id| mpi.requests.with(id, is_open) == Some(true))
}

/// Until it exits, a rank that has finalized could still open a session.
pub(super) fn note_exit() {
    try_inspect(|mpi| (mpi.phase.get() == Phase::Finalized).then(|| mpi.world().hangs.note_exit()));
}
