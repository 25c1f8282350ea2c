//! A handler that has a crashed thread's frames printed, and then lets the signal take its course.
//!
//! The heap may be what is broken, so the handler allocates nothing. Another program turns the frames into words.

use std::ffi::{CString, c_char, c_int, c_void};
use std::io::{Cursor, Write};
use std::ops::ControlFlow::{Break, Continue};
use std::ptr::{null, null_mut};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicUsize};

use once_cell::sync::OnceCell;

use super::{backtrace, loader, signals, stdio, threads};

pub const SIGNALS: [c_int; 5] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGABRT];

const MOST_FRAMES: usize = 48;
/// For the signal's number and the frames, as text.
const TEXT_BYTES: usize = 12 << 10;
/// The handler needs a stack of its own if the crash is an overflow.
const STACK_BYTES: usize = 128 << 10;

static COMMAND: OnceCell<Vec<CString>> = OnceCell::new();

/// The first thread to crash. Only it uses the next four.
static CRASHED: AtomicI32 = AtomicI32::new(0);
static SIGNAL: AtomicI32 = AtomicI32::new(0);
static FRAMES: [AtomicUsize; MOST_FRAMES] = [const { AtomicUsize::new(0) }; MOST_FRAMES];
static DEPTH: AtomicUsize = AtomicUsize::new(0);
static IS_REPORTING: AtomicBool = AtomicBool::new(false);

/// Has a crash run `command`, of at most 6 words, with one more: the signal's number, and for each frame a line with
/// a hexadecimal offset and its object's name. A signal that the program handles or ignores is left to it.
pub fn report_through(command: Vec<CString>) {
    if COMMAND.set(command).is_err() {
        return;
    }
    // The first unwind may allocate.
    backtrace::unwind(|_| Break(()));
    // SAFETY: zeros are valid for both structures, the stack is never freed, and the handler is in a library that is
    // never unloaded.
    unsafe {
        let (mut stack, mut action): (libc::stack_t, libc::sigaction) = std::mem::zeroed();
        if libc::sigaltstack(null(), &mut stack) == 0 && stack.ss_flags & libc::SS_DISABLE != 0 {
            let room: &mut [u8] = vec![0; STACK_BYTES].leak();
            (stack.ss_sp, stack.ss_size, stack.ss_flags) =
                (room.as_mut_ptr().cast::<c_void>(), room.len(), 0);
            libc::sigaltstack(&stack, null_mut());
        }
        action.sa_sigaction = handle as extern "C" fn(c_int) as usize;
        action.sa_flags = libc::SA_ONSTACK | libc::SA_NODEFER;
        for signal in SIGNALS.into_iter().filter(|&signal| signals::is_default(signal)) {
            libc::sigaction(signal, &action, null_mut());
        }
    }
}

/// It runs again if the unwinder crashes, as after a jump to nowhere, and then goes on with the frames so far.
extern "C" fn handle(signal: c_int) {
    match CRASHED.compare_exchange(0, threads::own_id(), Relaxed, Relaxed) {
        Ok(_) => {
            SIGNAL.store(signal, Relaxed);
            backtrace::unwind(|frame| {
                let depth = DEPTH.fetch_add(1, Relaxed);
                FRAMES[depth].store(frame.code, Relaxed);
                if depth + 1 == MOST_FRAMES { Break(()) } else { Continue(()) }
            });
        }
        Err(first) if first == threads::own_id() => {}
        // The first will end the process. If this is a fork of it, nobody will.
        Err(_) => std::thread::sleep(std::time::Duration::from_secs(10)),
    }
    if !IS_REPORTING.swap(true, Relaxed) {
        report();
    }
    let signal = SIGNAL.load(Relaxed);
    signals::set_ignored(signal, false);
    // SAFETY: the call takes only a number.
    unsafe { libc::raise(signal) };
}

fn report() {
    let mut bytes = [0; TEXT_BYTES];
    // The last byte stays zero, and what does not fit is cut off.
    let mut text = Cursor::new(&mut bytes[..TEXT_BYTES - 1]);
    _ = write!(text, "{}", SIGNAL.load(Relaxed));
    for code in FRAMES[..DEPTH.load(Relaxed)].iter().map(|frame| frame.load(Relaxed)) {
        let known = loader::with_name_at(code, |name, bias| {
            _ = write!(text, "\n{:x} ", code.wrapping_sub(bias))
                .and_then(|()| text.write_all(name.to_bytes()));
        });
        if known.is_none() {
            _ = write!(text, "\n{code:x} ?");
        }
    }
    let mut words = [null::<c_char>(); 8];
    let command = COMMAND.get().into_iter().flatten().take(6).map(|word| word.as_ptr());
    words.iter_mut().zip(command.chain([bytes.as_ptr().cast()])).for_each(|(place, word)| *place = word);
    let mut child = 0;
    // SAFETY: both lists are of terminated strings, and end with null. With no actions, the call does not allocate.
    unsafe {
        match libc::posix_spawn(
            &mut child,
            words[0],
            null(),
            null(),
            words.as_ptr().cast(),
            words[7..].as_ptr().cast(),
        ) {
            0 => while libc::waitpid(child, null_mut(), 0) < 0 && *libc::__errno_location() == libc::EINTR {},
            _ => {
                stdio::print_error("Fastbox MPI: a rank has crashed, but mpiexec cannot be run to show where")
            }
        }
    }
}
