//! Safe forms of the system calls that the standard library lacks.

use std::fs::File;
use std::io::{self, Read, Write};
use std::net::IpAddr;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::ptr::null_mut;
use std::time::Duration;

use libc::c_int;

pub fn check(result: c_int) -> io::Result<c_int> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// The addresses of this host's network interfaces.
pub fn own_addresses() -> Vec<IpAddr> {
    let mut list = null_mut();
    // SAFETY: on success the list is ours until it is freed, and an address's family tells its type.
    unsafe {
        if libc::getifaddrs(&mut list) != 0 {
            return Vec::new();
        }
        let interfaces = std::iter::successors(list.as_ref(), |interface| interface.ifa_next.as_ref());
        let read = |address: *mut libc::sockaddr| match c_int::from(address.as_ref()?.sa_family) {
            libc::AF_INET => {
                Some((*address.cast::<libc::sockaddr_in>()).sin_addr.s_addr.to_ne_bytes().into())
            }
            libc::AF_INET6 => Some((*address.cast::<libc::sockaddr_in6>()).sin6_addr.s6_addr.into()),
            _ => None,
        };
        let addresses = interfaces.filter_map(|interface| read(interface.ifa_addr)).collect();
        libc::freeifaddrs(list);
        addresses
    }
}

pub fn watch(descriptor: BorrowedFd<'_>, events: libc::c_short) -> libc::pollfd {
    libc::pollfd { fd: descriptor.as_raw_fd(), events, revents: 0 }
}

/// Waits for an event or the time limit. It may also return early, with no event.
pub fn poll(watches: &mut [libc::pollfd], limit: Option<Duration>) {
    let milliseconds =
        limit.map_or(-1, |limit| limit.as_micros().div_ceil(1000).try_into().unwrap_or(c_int::MAX));
    watches.iter_mut().for_each(|watch| watch.revents = 0);
    // SAFETY: the pointer and the length are the slice's own.
    unsafe { libc::poll(watches.as_mut_ptr(), watches.len() as libc::nfds_t, milliseconds) };
}

/// A flag that `poll` can wait for. Once raised, it stays so.
pub struct Event(File);

impl Event {
    pub fn new() -> io::Result<Self> {
        // SAFETY: the call takes only numbers, and the descriptor is new, so nothing else owns it.
        unsafe { Ok(Self(File::from_raw_fd(check(libc::eventfd(0, libc::EFD_CLOEXEC))?))) }
    }

    pub fn raise(&self) {
        // Only a counter at its maximum refuses the write, and that is raised already.
        let _ = (&self.0).write(&1u64.to_ne_bytes());
    }

    pub fn watch(&self) -> libc::pollfd {
        watch(self.0.as_fd(), libc::POLLIN)
    }
}

/// Lets the programs that this process starts inherit the descriptor.
pub fn bequeath(descriptor: BorrowedFd<'_>) -> io::Result<()> {
    // SAFETY: the call takes only numbers.
    check(unsafe { libc::fcntl(descriptor.as_raw_fd(), libc::F_SETFD, 0) }).map(drop)
}

/// Raises the limit on open files as far as allowed. Returns the old limits and the new one.
pub fn raise_file_limit() -> (libc::rlimit, usize) {
    let mut old = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: both pointers are to live `rlimit`s.
    let raised = unsafe {
        libc::getrlimit(libc::RLIMIT_NOFILE, &mut old);
        libc::setrlimit(libc::RLIMIT_NOFILE, &libc::rlimit { rlim_cur: old.rlim_max, ..old }) == 0
    };
    (old, usize::try_from(if raised { old.rlim_max } else { old.rlim_cur }).unwrap_or(usize::MAX))
}

pub fn send(pid: u32, signal: c_int) {
    // Zero and negative numbers would mean whole groups.
    if let Ok(pid @ 1..) = libc::pid_t::try_from(pid) {
        // SAFETY: the call takes only numbers.
        unsafe { libc::kill(pid, signal) };
    }
}

/// Makes this process the parent of any of its descendants that loses its own.
pub fn adopt_orphans() {
    // SAFETY: the call takes only numbers.
    unsafe { libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1 as libc::c_ulong) };
}

/// Asks for `signal` when the parent ends. Returns whether `parent` was still the parent at that point.
pub fn signal_on_death_of(parent: u32, signal: c_int) -> bool {
    // SAFETY: the call takes only numbers.
    unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, signal as libc::c_ulong) };
    std::os::unix::process::parent_id() == parent
}

pub enum Children {
    Ended(u32, ExitStatus),
    Running,
    None,
}

/// Collects a child that has ended, without waiting for one.
pub fn reap() -> Children {
    let mut status = 0;
    // SAFETY: the pointer is to a live integer.
    match unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG) } {
        0 => Children::Running,
        ..0 => Children::None,
        pid => Children::Ended(pid as u32, ExitStatus::from_raw(status)),
    }
}

pub fn signal_set(signals: &[c_int]) -> libc::sigset_t {
    // SAFETY: a set is plain bits, which `sigemptyset` initialises.
    unsafe {
        let mut set = std::mem::zeroed();
        libc::sigemptyset(&mut set);
        for &signal in signals {
            libc::sigaddset(&mut set, signal);
        }
        set
    }
}

pub fn change_mask(how: c_int, signals: &[c_int]) {
    // SAFETY: the set is initialised, and the old mask is not asked for.
    unsafe { libc::pthread_sigmask(how, &signal_set(signals), null_mut()) };
}

/// Sets a signal to be ignored or to its default action.
pub fn set_ignored(signal: c_int, ignored: bool) {
    // SAFETY: neither choice is a handler that could run.
    unsafe { libc::signal(signal, if ignored { libc::SIG_IGN } else { libc::SIG_DFL }) };
}

pub fn is_ignored(signal: c_int) -> bool {
    // SAFETY: zeros are a valid `sigaction`, and with no new action given, the call only reads.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

/// Has the kernel end this process after a while, whatever it is waiting for.
pub fn die_in(seconds: u32) {
    set_ignored(libc::SIGALRM, false);
    change_mask(libc::SIG_UNBLOCK, &[libc::SIGALRM]);
    // SAFETY: the call takes only a number.
    unsafe { libc::alarm(seconds) };
}

/// "signal 11 (SIGSEGV: Segmentation fault)".
pub fn describe_signal(signal: c_int) -> String {
    macro_rules! named {
        ($($name:ident)*) => { [$((libc::$name, concat!(stringify!($name), ": "))),*] };
    }
    let names = named!(SIGHUP SIGINT SIGQUIT SIGILL SIGTRAP SIGABRT SIGBUS SIGFPE SIGKILL SIGUSR1 SIGSEGV
        SIGUSR2 SIGPIPE SIGALRM SIGTERM SIGXCPU SIGXFSZ SIGSYS);
    let name = names.iter().find(|(number, _)| *number == signal).map_or("", |(_, name)| name);
    // SAFETY: `strsignal` returns a string for any number, which is copied before this thread calls it again.
    let text = unsafe { std::ffi::CStr::from_ptr(libc::strsignal(signal)) }.to_string_lossy();
    format!("signal {signal} ({name}{text})")
}

#[derive(Clone, Copy)]
pub struct Signal {
    pub number: c_int,
    /// A key was pressed, so the terminal has sent it to the ranks as well.
    pub from_keyboard: bool,
}

/// Signals that are blocked and read from a descriptor. After a fork, each process reads its own.
pub struct Signals(File);

impl Signals {
    pub fn take(signals: &[c_int]) -> io::Result<Self> {
        change_mask(libc::SIG_BLOCK, signals);
        let flags = libc::SFD_CLOEXEC | libc::SFD_NONBLOCK;
        // SAFETY: the set is initialised, and the descriptor is new, so nothing else owns it.
        unsafe { Ok(Self(File::from_raw_fd(check(libc::signalfd(-1, &signal_set(signals), flags))?))) }
    }

    pub fn watch(&self) -> libc::pollfd {
        watch(self.0.as_fd(), libc::POLLIN)
    }

    pub fn pending(&self) -> Option<Signal> {
        let mut bytes = [0; size_of::<libc::signalfd_siginfo>()];
        (&self.0).read_exact(&mut bytes).ok()?;
        // SAFETY: the structure holds only numbers, so any bytes are valid.
        let info: libc::signalfd_siginfo = unsafe { std::mem::transmute(bytes) };
        let number = info.ssi_signo as c_int;
        let is_key = matches!(number, libc::SIGINT | libc::SIGQUIT | libc::SIGTSTP);
        Some(Signal { number, from_keyboard: is_key && info.ssi_code == libc::SI_KERNEL })
    }
}
