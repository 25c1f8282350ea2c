//! Starting, signalling, collecting and ending processes.

use std::ffi::{CStr, c_int, c_void};
use std::fs::File;
use std::io::{self, ErrorKind};
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, BorrowedFd, IntoRawFd};
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::os::unix::process::{CommandExt, ExitStatusExt, parent_id};
use std::process::{Command, ExitStatus};
use std::ptr::null;

use rustix::process::{self as raw, PTracer, Pid, Resource, Rlimit, Signal, WaitOptions};

use super::{cores, procfs, signals};

/// `None` for zero and negative numbers, which would mean whole groups.
fn pid_of(pid: u32) -> Option<Pid> {
    Pid::from_raw(pid.try_into().ok()?)
}

/// Returns the child's pid, and `None` in the child.
///
/// # Safety
/// This process has only one thread.
pub unsafe fn fork() -> io::Result<Option<u32>> {
    // SAFETY: the caller's promise lets the child run any code.
    let pid = u32::try_from(unsafe { libc::fork() }).map_err(|_| io::Error::last_os_error())?;
    Ok((pid != 0).then_some(pid))
}

/// The limits on open files that this process started with.
#[derive(Clone, Copy)]
pub struct FileLimit(Rlimit);

/// Raises the limit on open files as far as allowed. Returns the old limits and the new one.
pub fn raise_file_limit() -> (FileLimit, usize) {
    let old = raw::getrlimit(Resource::Nofile);
    let raised = raw::setrlimit(Resource::Nofile, Rlimit { current: old.maximum, ..old }).is_ok();
    let limit = if raised { old.maximum } else { old.current };
    (FileLimit(old), limit.and_then(|limit| limit.try_into().ok()).unwrap_or(usize::MAX))
}

/// Starts a rank that is killed when this process ends, and that has no signal blocked. Returns its pid.
pub fn spawn_rank(mut command: Command, cpus: Option<&[usize]>, files: FileLimit) -> io::Result<u32> {
    let (parent, mask) = (std::process::id(), cpus.map(cores::mask_of));
    let prepare = move || {
        if !signal_on_death_of(parent, signals::SIGKILL) {
            return Err(ErrorKind::BrokenPipe.into());
        }
        // The terminal sends Ctrl-\ to the ranks too, but it only asks the launcher for a report.
        signals::set_ignored(signals::SIGQUIT, true);
        signals::unblock_all();
        _ = raw::setrlimit(Resource::Nofile, files.0);
        mask.as_ref().map_or(Ok(()), cores::set_affinity)
    };
    // SAFETY: `prepare` makes only system calls, and allocates nothing.
    unsafe { command.pre_exec(prepare) }.spawn().map(|child| child.id())
}

/// Runs a shell script to its end, with no environment and none of the program's descriptors. `Command` could close
/// those only after a `fork`, which is slow in a large process and breaks some network libraries.
pub fn run_script(script: &CStr, stdin: BorrowedFd<'_>, stdout: BorrowedFd<'_>) {
    let others = procfs::own_descriptors().filter(|&number| number > libc::STDOUT_FILENO);
    let words = [c"/bin/sh".as_ptr(), c"-c".as_ptr(), script.as_ptr(), null()];
    let (mut actions, mut shell) = (MaybeUninit::uninit(), 0);
    // SAFETY: the actions are initialised first, and both lists end with null.
    let started = unsafe {
        let actions = actions.as_mut_ptr();
        libc::posix_spawn_file_actions_init(actions);
        libc::posix_spawn_file_actions_adddup2(actions, stdin.as_raw_fd(), libc::STDIN_FILENO);
        libc::posix_spawn_file_actions_adddup2(actions, stdout.as_raw_fd(), libc::STDOUT_FILENO);
        others.for_each(|number| _ = libc::posix_spawn_file_actions_addclose(actions, number));
        let (arguments, environment) = (words.as_ptr().cast(), words[3..].as_ptr().cast());
        let status = libc::posix_spawn(&mut shell, words[0], actions, null(), arguments, environment);
        libc::posix_spawn_file_actions_destroy(actions);
        status == 0
    };
    if started {
        // It fails only if the program has collected the child already.
        _ = rustix::io::retry_on_intr(|| raw::waitpid(Pid::from_raw(shell), WaitOptions::empty()));
    }
}

pub fn kill(pid: u32, signal: c_int) {
    if let Some((pid, signal)) = pid_of(pid).zip(Signal::from_named_raw(signal)) {
        _ = raw::kill_process(pid, signal);
    }
}

/// Makes this process the parent of any of its descendants that loses its own.
pub fn become_subreaper() {
    _ = raw::set_child_subreaper(Some(raw::getpid()));
}

/// Asks for `signal` when the parent ends. Returns whether `parent` was still the parent at that point.
pub fn signal_on_death_of(parent: u32, signal: c_int) -> bool {
    _ = raw::set_parent_process_death_signal(Signal::from_named_raw(signal));
    parent_id() == parent
}

/// Has the kernel kill this process when the pipe at `path`, if it is one, loses its last writer.
pub fn die_with_writer_of(path: &str) {
    /// Missing from the libc crate for most targets; the same on all that we build for.
    const F_SETSIG: c_int = 10;
    let pipe = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path).ok();
    let pipe = pipe.filter(|pipe| pipe.metadata().is_ok_and(|status| status.file_type().is_fifo()));
    let Some(pipe) = pipe.map(File::into_raw_fd) else { return };
    // SAFETY: the calls take only numbers, and the descriptor is open.
    unsafe {
        libc::fcntl(pipe, libc::F_SETOWN, libc::getpid());
        libc::fcntl(pipe, F_SETSIG, libc::SIGKILL);
        libc::fcntl(pipe, libc::F_SETFL, libc::O_NONBLOCK | libc::O_ASYNC);
    }
}

/// Lets `ancestor` and its descendants, or else anyone, copy to and from this process where Yama would forbid it.
pub fn allow_copies_by(ancestor: Option<u32>) {
    // It fails, harmlessly, on a kernel with no Yama.
    let only = |pid| pid_of(pid).map_or(PTracer::None, PTracer::ProcessID);
    _ = raw::set_ptracer(ancestor.map_or(PTracer::Any, only));
}

/// Collects a child that has ended, without waiting for one. It fails if there are no children.
pub fn reap() -> io::Result<Option<(u32, ExitStatus)>> {
    let ended = raw::wait(WaitOptions::NOHANG)?;
    Ok(ended.map(|(pid, status)| (pid.as_raw_pid() as u32, ExitStatus::from_raw(status.as_raw()))))
}

/// Has `exit` call `handler` with the status, before the handlers that were registered earlier.
pub fn on_exit(handler: extern "C" fn(c_int, *mut c_void)) {
    unsafe extern "C" {
        fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
    }
    // SAFETY: the handler is a plain function, in a library that is never unloaded.
    unsafe { on_exit(handler, std::ptr::null_mut()) };
}

/// Unlike `exit`, it runs no handler that could call MPI again, and is safe in a signal handler.
pub fn exit_at_once(status: c_int) -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(status) }
}
