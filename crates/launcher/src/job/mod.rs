//! Running a job on this host.
//!
//! ```text
//! front ── supervisor ──┬── rank 0
//!                       └── rank 1's script ── rank 1
//! ```
//!
//! The front is the process that the user started; it only passes signals on. Both it and the supervisor
//! adopt orphans, so if either is killed, the other can still find and end every process of the job.
//! All stay in one process group, so the terminal works for ranks as for any program.

mod hang_report;
mod orphans;
mod ranks;
mod spawn;
mod supervisor;

use std::os::unix::process::ExitStatusExt;

use libc::{SIGCHLD, SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGSTOP, SIGTERM, SIGTSTP, SIGUSR1, SIGUSR2, c_int};

use crate::command::Request;
use crate::os::{self, Children, Signals};
use crate::{Failure, Result, placement};
use spawn::Plan;

/// These end the job.
const ENDING: [c_int; 3] = [SIGINT, SIGTERM, SIGHUP];
/// These are for the ranks.
const PASSED_ON: [c_int; 4] = [SIGUSR1, SIGUSR2, SIGTSTP, SIGCONT];

/// Runs the job and returns the launcher's exit status.
pub fn run(request: &Request) -> Result<u8> {
    let plan = Plan::new(request)?;
    if request.display_map {
        crate::failure::answer(&placement::map(request, plan.cpus.as_deref()))?;
    }
    // Children of a process that ignores SIGCHLD leave no status.
    os::set_ignored(SIGCHLD, false);
    let mut wanted = [&ENDING[..], &PASSED_ON, &[SIGQUIT, SIGCHLD]].concat();
    wanted.retain(|&signal| signal != SIGHUP || !os::is_ignored(SIGHUP));
    let signals = Signals::take(&wanted).map_err(Failure::cannot("take signals"))?;
    os::adopt_orphans();
    let front = std::process::id();
    // SAFETY: this process has only one thread, so the child may go on running any code.
    match os::check(unsafe { libc::fork() }).map_err(Failure::cannot("start the job"))? {
        0 => supervisor::run(&plan, &signals, front),
        supervisor => follow(supervisor as u32, &signals),
    }
}

/// The front's work.
fn follow(supervisor: u32, signals: &Signals) -> Result<u8> {
    let mut ended_by = None;
    let status = loop {
        os::poll(&mut [signals.watch()], None);
        while let Some(signal) = signals.pending() {
            if ENDING.contains(&signal.number) {
                ended_by.get_or_insert(signal);
            }
            if signal.number != SIGCHLD && !signal.from_keyboard {
                os::send(supervisor, signal.number);
            }
            if signal.number == SIGTSTP {
                os::send(std::process::id(), SIGSTOP);
            }
        }
        if let Some((_, status)) = orphans::ended().find(|&(pid, _)| pid == supervisor) {
            break status;
        }
    };
    if status.signal().is_some() && !matches!(os::reap(), Children::None) {
        orphans::kill_all(|_| true);
    }
    if ended_by.is_some_and(|signal| signal.from_keyboard) {
        // A shell leaves its loop or script only if the command has died of the Ctrl-C.
        os::send(std::process::id(), SIGINT);
        os::change_mask(libc::SIG_UNBLOCK, &[SIGINT]);
    }
    match (status.signal(), ended_by) {
        (None, _) => Ok(status.code().map_or(Failure::GENERAL, |code| code as u8)),
        (Some(_), Some(signal)) => Ok(Failure::status_for_signal(signal.number)),
        (Some(signal), None) => Err(Failure {
            status: Failure::status_for_signal(signal),
            message: format!(
                "the ranks' parent was killed by {}; the job has ended",
                os::describe_signal(signal)
            ),
        }),
    }
}
