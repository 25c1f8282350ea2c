//! Signals. The library leaves the program's to the program; only the launcher, an abort and `crash`, when asked, take any.

use std::fs::File;
use std::io::{self, Read};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, FromRawFd};
use std::ptr::{null, null_mut};
use std::time::Duration;

pub use libc::{
    SIGCHLD, SIGCONT, SIGHUP, SIGINT, SIGKILL, SIGPIPE, SIGQUIT, SIGSTOP, SIGTERM, SIGTSTP, SIGUSR1, SIGUSR2,
};
use libc::{c_int, c_long, c_void, sigset_t};

/// Only a running thread brings these about, and their handlers report a crash.
const FAULTS: [c_int; 9] = {
    use libc::*;
    [SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGSEGV, SIGXCPU, SIGXFSZ, SIGSYS]
};

/// The set of `signals`, or with `inverted` of all others.
fn set_of(signals: &[c_int], inverted: bool) -> sigset_t {
    let mut set = MaybeUninit::zeroed();
    // SAFETY: a set is plain bits, and these calls only change them.
    unsafe {
        (if inverted { libc::sigfillset } else { libc::sigemptyset })(set.as_mut_ptr());
        for &signal in signals {
            (if inverted { libc::sigdelset } else { libc::sigaddset })(set.as_mut_ptr(), signal);
        }
        set.assume_init()
    }
}

/// Returns this thread's mask as it was.
fn change_mask(how: c_int, set: sigset_t) -> sigset_t {
    let mut before = set;
    // SAFETY: both pointers are to live sets.
    unsafe { libc::pthread_sigmask(how, &set, &mut before) };
    before
}

pub fn unblock(signals: &[c_int]) {
    change_mask(libc::SIG_UNBLOCK, set_of(signals, false));
}

pub(super) fn unblock_all() {
    change_mask(libc::SIG_SETMASK, set_of(&[], false));
}

/// Runs `action` with all signals blocked, so that no thread that it starts ever receives one.
pub fn blocked<R>(action: impl FnOnce() -> R) -> R {
    let before = change_mask(libc::SIG_SETMASK, set_of(&[], true));
    let result = action();
    change_mask(libc::SIG_SETMASK, before);
    result
}

/// Runs `action`, then puts back any signal handler that it has replaced.
pub fn keeping_handlers<R>(action: impl FnOnce() -> R) -> R {
    let before = Vec::from_iter((1..=libc::SIGRTMAX()).map(|signal| (signal, handler(signal))));
    let result = action();
    for (signal, old) in
        before.iter().filter(|(signal, old)| handler(*signal).sa_sigaction != old.sa_sigaction)
    {
        // SAFETY: this is how the program had set the signal up.
        unsafe { libc::sigaction(*signal, old, null_mut()) };
    }
    result
}

fn handler(signal: c_int) -> libc::sigaction {
    let mut handler = MaybeUninit::<libc::sigaction>::zeroed();
    // SAFETY: the call only writes `handler`, for which zeros are valid too.
    unsafe {
        libc::sigaction(signal, null(), handler.as_mut_ptr());
        handler.assume_init()
    }
}

/// Whether a signal from outside would run a handler that could wake a thread, as by posting a semaphore.
pub fn may_wake_a_thread(main_thread_is_stuck: bool) -> bool {
    let function = |signal| handler(signal).sa_sigaction;
    (1..=libc::SIGRTMAX()).filter(|signal| !FAULTS.contains(signal)).any(|signal| match function(signal) {
        libc::SIG_DFL | libc::SIG_IGN => false,
        // gfortran's runtime treats it as one more crash.
        own if signal == libc::SIGQUIT && own == function(libc::SIGSEGV) => false,
        // Python's handler only leaves a note for the main thread.
        own => !(main_thread_is_stuck && is_in_python(own)),
    })
}

fn is_in_python(function: usize) -> bool {
    let file_of = |address: *const c_void| {
        let mut place = MaybeUninit::<libc::Dl_info>::uninit();
        // SAFETY: the call accepts any address, and fills `place` if it succeeds.
        unsafe { (libc::dladdr(address, place.as_mut_ptr()) != 0).then(|| place.assume_init().dli_fbase) }
    };
    let python = super::loader::global_symbol(c"PyErr_CheckSignals");
    file_of(python).is_some_and(|file| Some(file) == file_of(function as *const c_void))
}

/// Takes a thread out of code that hangs or crashes. It takes over signals, so it is only for a process that is
/// about to end. All of it is safe in a signal handler, which the C library's timer functions need not be.
pub struct Watchdog {
    timer: c_int,
}

impl Watchdog {
    /// The timer's signal, which programs seldom use, and those of a crash.
    const SIGNALS: [c_int; 4] = [libc::SIGVTALRM, libc::SIGSEGV, libc::SIGBUS, libc::SIGABRT];

    /// Keeps the program's handlers from running on this thread again.
    pub fn block_other_signals() {
        change_mask(libc::SIG_SETMASK, set_of(&Self::SIGNALS, true));
    }

    /// `rescue` runs on the calling thread when its time is up, and on any thread that crashes.
    pub fn new(rescue: extern "C" fn(c_int) -> !) -> Self {
        let mut timer: c_int = -1;
        // SAFETY: zeros are valid for both structures, and every pointer outlives its call.
        unsafe {
            let (mut action, mut event): (libc::sigaction, libc::sigevent) = std::mem::zeroed();
            (action.sa_sigaction, action.sa_flags) = (rescue as usize, libc::SA_NODEFER);
            for signal in Self::SIGNALS {
                libc::sigaction(signal, &action, null_mut());
            }
            (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_THREAD_ID, Self::SIGNALS[0]);
            event.sigev_notify_thread_id = super::threads::own_id();
            libc::syscall(libc::SYS_timer_create, libc::CLOCK_MONOTONIC, &raw const event, &raw mut timer);
        }
        Self { timer }
    }

    /// Replaces the time limit.
    pub fn set(&self, limit: Option<Duration>) {
        let limit = limit.unwrap_or_default();
        // The period and the first expiry, each two longs whatever the width of `time_t`.
        let times = [0, 0, limit.as_secs() as c_long, limit.subsec_nanos() as c_long];
        // SAFETY: the kernel only reads `times`.
        unsafe {
            libc::syscall(libc::SYS_timer_settime, self.timer, 0, times.as_ptr(), null_mut::<c_void>())
        };
    }
}

/// Sets a signal to be ignored or to its default action.
pub fn set_ignored(signal: c_int, ignored: bool) {
    // SAFETY: neither choice is a handler that could run.
    unsafe { libc::signal(signal, if ignored { libc::SIG_IGN } else { libc::SIG_DFL }) };
}

pub(super) fn is_default(signal: c_int) -> bool {
    handler(signal).sa_sigaction == libc::SIG_DFL
}

pub fn is_ignored(signal: c_int) -> bool {
    handler(signal).sa_sigaction == libc::SIG_IGN
}

/// Has the kernel end this process after a while, whatever it is waiting for.
pub fn die_in(seconds: u32) {
    set_ignored(libc::SIGALRM, false);
    unblock(&[libc::SIGALRM]);
    // SAFETY: the call takes only a number.
    unsafe { libc::alarm(seconds) };
}

/// "signal 11 (SIGSEGV: Segmentation fault)".
pub fn describe(signal: c_int) -> String {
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
        let set = set_of(signals, false);
        change_mask(libc::SIG_BLOCK, set);
        let flags = libc::SFD_CLOEXEC | libc::SFD_NONBLOCK;
        // SAFETY: the set is initialised, and the descriptor is new, so nothing else owns it.
        unsafe {
            match libc::signalfd(-1, &set, flags) {
                -1 => Err(io::Error::last_os_error()),
                descriptor => Ok(Self(File::from_raw_fd(descriptor))),
            }
        }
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

impl AsFd for Signals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
