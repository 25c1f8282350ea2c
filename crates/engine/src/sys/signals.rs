//! Leaving the program's signals to the program.

use std::mem::MaybeUninit;
use std::ptr::{null, null_mut};
use std::time::Duration;

use libc::{c_int, c_long, c_void};

/// Only a running thread brings these about, and their handlers report a crash.
const FAULTS: [c_int; 9] = {
    use libc::*;
    [SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGSEGV, SIGXCPU, SIGXFSZ, SIGSYS]
};

/// Runs `action` with all signals blocked, so that no thread that it starts ever receives one.
pub fn blocked<R>(action: impl FnOnce() -> R) -> R {
    let (mut all, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: each set is written before it is read.
    unsafe {
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), before.as_mut_ptr());
    }
    let result = action();
    // SAFETY: `before` was written above.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), null_mut()) };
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
    // SAFETY: the name is a C string.
    let python = unsafe { libc::dlsym(libc::RTLD_DEFAULT, c"PyErr_CheckSignals".as_ptr()) };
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
        let mut others = MaybeUninit::uninit();
        // SAFETY: the set is filled before it is read.
        unsafe {
            libc::sigfillset(others.as_mut_ptr());
            for signal in Self::SIGNALS {
                libc::sigdelset(others.as_mut_ptr(), signal);
            }
            libc::pthread_sigmask(libc::SIG_SETMASK, others.as_ptr(), null_mut());
        }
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
