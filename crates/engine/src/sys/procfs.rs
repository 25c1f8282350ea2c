//! Who is whose parent, from `/proc`.
#![forbid(unsafe_code)]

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
    let text = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
    // The command's name comes first, in parentheses, and may hold any byte.
    let after_name = text.rsplit(|&byte| byte == b')').next()?;
    let fields: Vec<_> = str::from_utf8(after_name).ok()?.split_whitespace().collect();
    let number = |index: usize| fields.get(index)?.parse::<u32>().ok();
    // The main thread alone may have ended, so count the threads too.
    let is_zombie = *fields.first()? == "Z" && number(17)? <= 1;
    Some(Status {
        parent: number(1)?,
        session: number(3)?,
        is_zombie,
        is_stopped: matches!(fields[0], "T" | "t"),
    })
}

/// This process and its ancestors, nearest first, up to but without `ancestor`, if that is one.
pub(super) fn path_to(ancestor: u32) -> Option<Vec<u32>> {
    let mut path = vec![std::process::id()];
    let mut next = std::os::unix::process::parent_id();
    while next != ancestor {
        path.push(next);
        next = status(next)?.parent;
    }
    Some(path)
}
