//! What the ranks are doing, printed on SIGQUIT and when the time limit is reached.

use fastbox_engine::boot::control::Control;
use fastbox_engine::boot::rank_slot::State;
use fastbox_engine::diag::hang_report;
use fastbox_engine::sys::procfs;

/// Ranks that wait in MPI describe themselves. The others are described from outside.
pub fn collect(control: &Control) -> String {
    let is_stopped =
        |rank| control.rank_slot(rank).visible_pid().and_then(procfs::status).is_some_and(|it| it.is_stopped);
    let absent = |rank| match control.rank_slot(rank).progress().state {
        State::NotJoined => Some("has not called MPI_Init"),
        State::Running => is_stopped(rank).then_some("is stopped, by a signal or a debugger"),
        State::Finalised => Some("has called MPI_Finalize"),
        State::Aborted(_) => Some("has aborted"),
    };
    let silent = |_| "is outside MPI, or in calls that do not wait for other ranks";
    hang_report::collect(control, control.ask(), absent, silent)
}
