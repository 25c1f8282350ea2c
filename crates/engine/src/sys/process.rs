//! Starting, signalling, collecting and ending processes.

use std::ffi::{CStr, CString, OsString, c_int, c_void};
use std::fs::File;
use std::io::{self, ErrorKind};
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, BorrowedFd, IntoRawFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::os::unix::process::{CommandExt, ExitStatusExt, parent_id};
use std::path::Path;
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

/// Starts a program that has, of this process's descriptors, only those below `first_closed` and those that are
/// `passed` under new numbers. `Command` could close the rest only after a `fork`, which is slow in a large process and
/// breaks some network libraries.
fn start_with(
    words: &[&CStr],
    variables: &[CString],
    passed: &[(BorrowedFd<'_>, RawFd)],
    first_closed: RawFd,
) -> io::Result<u32> {
    let others = procfs::own_descriptors().filter(|&number| number >= first_closed);
    let arguments = Vec::from_iter(words.iter().map(|word| word.as_ptr()).chain([null()]));
    let environment = Vec::from_iter(variables.iter().map(|entry| entry.as_ptr()).chain([null()]));
    let (mut actions, mut pid) = (MaybeUninit::uninit(), 0);
    // SAFETY: the actions are initialised first, and both lists end with null.
    let status = unsafe {
        let actions = actions.as_mut_ptr();
        libc::posix_spawn_file_actions_init(actions);
        passed.iter().for_each(|(ours, theirs)| {
            _ = libc::posix_spawn_file_actions_adddup2(actions, ours.as_raw_fd(), *theirs)
        });
        others.for_each(|number| _ = libc::posix_spawn_file_actions_addclose(actions, number));
        let status = libc::posix_spawn(
            &mut pid,
            arguments[0],
            actions,
            null(),
            arguments.as_ptr().cast(),
            environment.as_ptr().cast(),
        );
        libc::posix_spawn_file_actions_destroy(actions);
        status
    };
    if status == 0 { Ok(pid as u32) } else { Err(io::Error::from_raw_os_error(status)) }
}

/// Starts a program with this process's environment and standard streams, and one more descriptor, whose new number
/// must follow theirs. Returns its pid.
pub fn start(program: &Path, arguments: &[OsString], passed: (BorrowedFd<'_>, RawFd)) -> io::Result<u32> {
    let words = [program.as_os_str()].into_iter().chain(arguments.iter().map(OsString::as_os_str));
    let words = words.map(|word| CString::new(word.as_bytes())).collect::<Result<Vec<_>, _>>()?;
    let entry =
        |(name, value): (OsString, OsString)| CString::new([name.as_bytes(), value.as_bytes()].join(&b'='));
    let variables = std::env::vars_os().map(entry).collect::<Result<Vec<_>, _>>()?;
    start_with(&Vec::from_iter(words.iter().map(CString::as_c_str)), &variables, &[passed], passed.1 + 1)
}

/// Runs a shell script to its end, with no environment and none of the program's descriptors.
pub fn run_script(script: &CStr, stdin: BorrowedFd<'_>, stdout: BorrowedFd<'_>) {
    let passed = [(stdin, libc::STDIN_FILENO), (stdout, libc::STDOUT_FILENO)];
    if let Ok(shell) = start_with(&[c"/bin/sh", c"-c", script], &[], &passed, libc::STDERR_FILENO) {
        // It fails only if the program has collected the child already.
        _ = rustix::io::retry_on_intr(|| raw::waitpid(pid_of(shell), WaitOptions::empty()));
    }
}

/// Collects this child if it has ended, and says whether it is gone.
pub fn reap_child(pid: u32) -> bool {
    !matches!(raw::waitpid(pid_of(pid), WaitOptions::NOHANG), Ok(None))
}

pub fn user() -> u32 {
    raw::geteuid().as_raw()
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
