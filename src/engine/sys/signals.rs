//! Leaving the program's signals to the program.

use std::mem::MaybeUninit;
use std::ptr::{null, null_mut};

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
    let handler = |signal| {
        let mut handler = MaybeUninit::<libc::sigaction>::zeroed();
        // SAFETY: the call only writes `handler`, for which zeros are valid too.
        unsafe {
            libc::sigaction(signal, null(), handler.as_mut_ptr());
            handler.assume_init()
        }
    };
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
