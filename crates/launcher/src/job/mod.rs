//! Running a job on this host.
//!
//! ```text
//! front ── supervisor ──┬── rank 0
//!                       └── rank 1's script ── rank 1
//! ```
//!
//! The front is the process that the user started; it only passes signals on. Both it and the supervisor
//! are subreapers, so if either is killed, the other can still find and end every process of the job.
//! All stay in one process group, so the terminal works for ranks as for any program.

mod descendants;
mod hang_report;
mod ranks;
mod spawn;
pub mod spawned;
mod stall;
mod supervisor;

use std::ffi::c_int;
use std::io::{IsTerminal, stderr};
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;

use fastbox_engine::sys::signals::{
    self, SIGCHLD, SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGSTOP, SIGTERM, SIGTSTP, SIGUSR1, SIGUSR2, Signals,
};
use fastbox_engine::sys::terminal::SIGWINCH;
use fastbox_engine::sys::{poll, process};

use crate::command::Request;
use crate::{Failure, Result, hybrid, placement};
use spawn::Plan;

/// These end the job.
const ENDING: [c_int; 3] = [SIGINT, SIGTERM, SIGHUP];
/// These are for the ranks.
const PASSED_ON: [c_int; 4] = [SIGUSR1, SIGUSR2, SIGTSTP, SIGCONT];

/// Runs the job and returns the launcher's exit status.
pub fn run(request: &Request) -> Result<u8> {
    let plan = Plan::new(request)?;
    request.warn(placement::warnings(request, plan.cpus.is_some()));
    if request.display_map {
        crate::failure::answer(&placement::map(request, plan.cpus.as_deref()))?;
    }
    if stderr().is_terminal() {
        request.warn(hybrid::warning(request, &plan.files(), plan.cpus.as_deref()));
    }
    let signals = take_signals()?;
    process::become_subreaper();
    let front = std::process::id();
    // SAFETY: this process has only one thread, so the child may go on running any code.
    #[expect(unsafe_code)]
    match unsafe { process::fork() }.map_err(Failure::cannot("start the job"))? {
        None => supervisor::run(&plan, &signals, front),
        Some(supervisor) => follow(supervisor, &signals),
    }
}

fn take_signals() -> Result<Signals> {
    // Children of a process that ignores SIGCHLD leave no status.
    signals::set_ignored(SIGCHLD, false);
    let mut wanted = [&ENDING[..], &PASSED_ON, &[SIGQUIT, SIGCHLD, SIGWINCH]].concat();
    wanted.retain(|&signal| signal != SIGHUP || !signals::is_ignored(SIGHUP));
    Signals::take(&wanted).map_err(Failure::cannot("take signals"))
}

/// The front's work.
fn follow(supervisor: u32, signals: &Signals) -> Result<u8> {
    let mut ended_by = None;
    let status = loop {
        poll::readable([signals.as_fd()], None);
        while let Some(signal) = signals.pending() {
            if ENDING.contains(&signal.number) {
                ended_by.get_or_insert(signal);
            }
            if signal.number != SIGCHLD && !signal.from_keyboard {
                process::kill(supervisor, signal.number);
            }
            if signal.number == SIGTSTP {
                process::kill(std::process::id(), SIGSTOP);
            }
        }
        if let Some((_, status)) = descendants::ended().find(|&(pid, _)| pid == supervisor) {
            break status;
        }
    };
    if status.signal().is_some() && process::reap().is_ok() {
        descendants::kill_all(|_| true);
    }
    if ended_by.is_some_and(|signal| signal.from_keyboard) {
        // A shell leaves its loop or script only if the command has died of the Ctrl-C.
        process::kill(std::process::id(), SIGINT);
        signals::unblock(&[SIGINT]);
    }
    match (status.signal(), ended_by) {
        (None, _) => Ok(status.code().map_or(Failure::GENERAL, |code| code as u8)),
        (Some(_), Some(signal)) => Ok(Failure::status_for_signal(signal.number)),
        (Some(signal), None) => {
            let cause = signals::describe(signal);
            let message = format!("the ranks' parent was killed by {cause}; the job has ended");
            Err(Failure { status: Failure::status_for_signal(signal), message })
        }
    }
}
