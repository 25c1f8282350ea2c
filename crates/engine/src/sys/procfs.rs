//! What `/proc` says about processes.
#![forbid(unsafe_code)]

use std::fs;
use std::os::fd::RawFd;

/// What the kernel says about one process.
pub struct Status {
    pub parent: u32,
    pub session: u32,
    /// It has ended, and only waits to be reaped.
    pub is_zombie: bool,
    pub is_stopped: bool,
}

/// `None` if the process is gone, or `/proc` does not show it.
pub fn status(pid: u32) -> Option<Status> {
    let text = fs::read(format!("/proc/{pid}/stat")).ok()?;
    // The command's name comes first, in parentheses, and may hold any byte.
    let after_name = text.rsplit(|&byte| byte == b')').next()?;
    let fields: Vec<_> = str::from_utf8(after_name).ok()?.split_whitespace().collect();
    let number = |index: usize| fields.get(index)?.parse::<u32>().ok();
    // The main thread alone may have ended, so count the threads too.
    let is_zombie = *fields.first()? == "Z" && number(17)? <= 1;
    let is_stopped = matches!(fields[0], "T" | "t");
    Some(Status { parent: number(1)?, session: number(3)?, is_zombie, is_stopped })
}

/// A failure to read its status, as for lack of descriptors, proves nothing.
pub fn is_gone(pid: u32) -> bool {
    let is_absent = || matches!(fs::exists(format!("/proc/{pid}/stat")), Ok(false));
    status(pid).map_or_else(is_absent, |status| status.is_zombie)
}

pub fn first_argument(pid: u32) -> Option<String> {
    let words = fs::read(format!("/proc/{pid}/cmdline")).ok()?;
    Some(String::from_utf8_lossy(words.split(|&byte| byte == 0).nth(1)?).into())
}

/// Is the same for two processes only if they run on one kernel, see the same pids, and reach the same abstract sockets.
pub fn namespaces() -> String {
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    format!("{boot} {:?}", ["pid", "net"].map(|kind| fs::read_link(format!("/proc/self/ns/{kind}")).ok()))
}

/// This process and its ancestors, nearest first, up to but without `ancestor`, if that is one.
pub fn path_to(ancestor: u32) -> Option<Vec<u32>> {
    let mut path = vec![std::process::id()];
    let mut next = std::os::unix::process::parent_id();
    while next != ancestor {
        path.push(next);
        next = status(next)?.parent;
    }
    Some(path)
}

pub fn children() -> Vec<u32> {
    let me = std::process::id();
    if let Ok(list) = fs::read_to_string(format!("/proc/self/task/{me}/children")) {
        return list.split_whitespace().filter_map(|pid| pid.parse().ok()).collect();
    }
    // Not every kernel is built with that list.
    numbers_in("/proc").filter(|&pid| status(pid).is_some_and(|status| status.parent == me)).collect()
}

/// A path that opens the same file as another process's descriptor.
pub fn descriptor_path(pid: u32, descriptor: RawFd) -> String {
    format!("/proc/{pid}/fd/{descriptor}")
}

/// Yama's restriction on access to other processes, if the kernel has it.
pub fn ptrace_scope() -> Option<u8> {
    fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").ok()?.trim().parse().ok()
}

pub(super) fn own_descriptors() -> impl Iterator<Item = RawFd> {
    numbers_in("/proc/self/fd")
}

fn numbers_in<T: std::str::FromStr>(folder: &str) -> impl Iterator<Item = T> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}
