//! Ending every descendant. This process adopts orphans, so killing its children until it has none
//! reaches them all, wherever they have moved.
#![forbid(unsafe_code)]

use std::fs;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use fastbox_engine::boot::lineage;

use crate::os::{self, Children};

/// How long to wait for a process that SIGKILL does not end, such as another user's or one in a hung mount.
const PATIENCE: Duration = Duration::from_secs(10);

const PAUSE: Duration = Duration::from_millis(1);

/// Collects the children that have ended.
pub fn ended() -> impl Iterator<Item = (u32, ExitStatus)> {
    std::iter::from_fn(|| match os::reap() {
        Children::Ended(pid, status) => Some((pid, status)),
        Children::Running | Children::None => None,
    })
}

/// The children, among those that `chosen` picks, that are left after collecting the ended ones.
pub fn remaining(chosen: impl Fn(u32) -> bool) -> Vec<u32> {
    ended().for_each(drop);
    if matches!(os::reap(), Children::None) {
        return Vec::new();
    }
    children().into_iter().filter(|&pid| chosen(pid)).collect()
}

pub fn kill_all(chosen: impl Fn(u32) -> bool) {
    let start = Instant::now();
    while let victims @ [_, ..] = &remaining(&chosen)[..] {
        victims.iter().for_each(|&pid| os::send(pid, libc::SIGKILL));
        if start.elapsed() > PATIENCE {
            return crate::failure::say(&format!("process {} of the job cannot be killed", victims[0]));
        }
        std::thread::sleep(PAUSE);
    }
}

fn children() -> Vec<u32> {
    let me = std::process::id();
    if let Ok(list) = fs::read_to_string(format!("/proc/self/task/{me}/children")) {
        return list.split_whitespace().filter_map(|pid| pid.parse().ok()).collect();
    }
    // Not every kernel is built with that list.
    let everyone = fs::read_dir("/proc").into_iter().flatten().flatten();
    let pids = everyone.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    pids.filter(|&pid| lineage::status(pid).is_some_and(|status| status.parent == me)).collect()
}
