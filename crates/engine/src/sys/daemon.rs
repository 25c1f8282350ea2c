//! A helper process that outlives the rank that has started it.

use std::ffi::CStr;
use std::io;

use super::signals::{self, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use super::{process, procfs};

/// Goes on as a new process called `name`, in a session of its own, where what ends the job's process groups does not
/// reach it. The calling process exits.
///
/// # Safety
/// This process has only one thread, and owns no descriptor but the standard streams.
pub unsafe fn detach(name: &CStr) -> io::Result<()> {
    for descriptor in Vec::from_iter(procfs::own_descriptors().filter(|&number| number > libc::STDERR_FILENO))
    {
        // SAFETY: it is inherited, by the caller's promise, or was the listing's own and is closed already.
        unsafe { libc::close(descriptor) };
    }
    [SIGHUP, SIGINT, SIGQUIT, SIGTERM].into_iter().for_each(|signal| signals::set_ignored(signal, true));
    rustix::thread::set_name(name)?;
    rustix::process::setsid()?;
    // SAFETY: the caller's promise.
    if unsafe { process::fork() }?.is_some() {
        process::exit_at_once(0);
    }
    Ok(())
}

/// Whether the process has detached under this name.
pub fn is_named(pid: u32, name: &CStr) -> bool {
    std::fs::read(format!("/proc/{pid}/comm")).is_ok_and(|text| text.trim_ascii_end() == name.to_bytes())
}
