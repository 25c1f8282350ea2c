//! Ending every descendant. This process is a subreaper, so killing its children until it has none
//! reaches them all, wherever they have moved.

use std::process::ExitStatus;
use std::time::{Duration, Instant};

use fastbox_engine::sys::signals::SIGKILL;
use fastbox_engine::sys::{process, procfs};

/// How long to wait for a process that SIGKILL does not end, such as another user's or one in a hung mount.
const KILL_LIMIT: Duration = Duration::from_secs(10);

const PAUSE: Duration = Duration::from_millis(1);

/// Collects the children that have ended.
pub fn ended() -> impl Iterator<Item = (u32, ExitStatus)> {
    std::iter::from_fn(|| process::reap().ok()?)
}

/// The children, among those that `chosen` picks, that are left after collecting the ended ones.
pub fn remaining(chosen: impl Fn(u32) -> bool) -> Vec<u32> {
    ended().for_each(drop);
    if process::reap().is_err() {
        return Vec::new();
    }
    procfs::children().into_iter().filter(|&pid| chosen(pid)).collect()
}

pub fn kill_all(chosen: impl Fn(u32) -> bool) {
    let start = Instant::now();
    while let victims @ [_, ..] = &remaining(&chosen)[..] {
        victims.iter().for_each(|&pid| process::kill(pid, SIGKILL));
        if start.elapsed() > KILL_LIMIT {
            return crate::failure::say(&format!("process {} of the job cannot be killed", victims[0]));
        }
        std::thread::sleep(PAUSE);
    }
}
