//! What the ranks are doing, printed on SIGQUIT and when the time limit is reached.
#![forbid(unsafe_code)]

use std::fs::File;

use fastbox_engine::boot::control::{Control, State};

use crate::placement::written;

/// Describes the job, with ranks in the same state on one line. `_memory` is the job's whole shared memory.
pub fn take(control: &Control, _memory: &File) -> String {
    let mut groups: Vec<(&str, Vec<usize>)> = Vec::new();
    for (rank, seat) in control.seats().iter().enumerate() {
        let state = match seat.progress().state {
            State::NotJoined => "has not called MPI_Init",
            State::Running => "between MPI_Init and MPI_Finalize",
            State::Finalised => "has called MPI_Finalize",
            State::Aborted(_) => "has aborted",
        };
        match groups.iter_mut().find(|(known, _)| *known == state) {
            Some((_, ranks)) => ranks.push(rank),
            None => groups.push((state, vec![rank])),
        }
    }
    groups.iter().map(|(state, ranks)| format!("\n  rank {}: {state}", written(ranks))).collect()
}
