//! Ending the whole job from one rank, at any time: also in a signal handler that has interrupted `malloc`.
//!
//! So nothing here allocates, starts a thread or waits for a lock. The steps that run other libraries' code may do
//! all that. If one of them hangs or crashes, a signal abandons it, and its handler goes on with the next.

use std::fmt::Arguments;
use std::io::{Cursor, Write};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicUsize};
use std::time::Duration;

use once_cell::sync::OnceCell;

use super::control::Control;
use super::rank_slot::State;
use super::{Origin, managed, own};
use crate::sys::signals::Watchdog;
use crate::sys::{process, stdio, threads};

/// How long buffered output may take to leave. The stream's lock may be held by a thread that never returns.
const FLUSH_LIMIT: Duration = Duration::from_millis(500);

/// How long another launcher may take to answer. It never does if its own links are cut.
const REPORT_LIMIT: Duration = Duration::from_secs(2);

/// Long enough to write a large trace.
const LAST_STEP_LIMIT: Duration = Duration::from_secs(20);

const STEPS: [(fn(), Option<Duration>); 6] = [
    (stdio::flush_stdout, Some(FLUSH_LIMIT)),
    (stdio::flush_fortran, Some(FLUSH_LIMIT)),
    (stdio::flush_all, Some(FLUSH_LIMIT)),
    (print_message, None),
    (run_last_step, Some(LAST_STEP_LIMIT)),
    (tell_launcher, Some(REPORT_LIMIT)),
];

static LAST_STEP: OnceCell<fn()> = OnceCell::new();
static JOINED: AtomicBool = AtomicBool::new(false);
static LOCAL_RANK: OnceCell<(Control, usize)> = OnceCell::new();

/// The first thread to abort. Only it uses the next two.
static ABORTER: AtomicI32 = AtomicI32::new(0);
static ENDING: OnceCell<Ending> = OnceCell::new();
static NEXT_STEP: AtomicUsize = AtomicUsize::new(0);

struct Ending {
    status: u8,
    message: &'static str,
    watchdog: Watchdog,
}

pub(super) fn note_joined() {
    stdio::find_fortran();
    JOINED.store(true, Release);
}

pub(super) fn report_to(control: Control, rank_slot: usize) {
    LOCAL_RANK.get_or_init(|| (control, rank_slot));
}

/// Prints `message`, unless it is empty, and ends every rank of the job with `code` as its exit status.
pub fn abort(code: i32, message: &str) -> ! {
    Watchdog::block_other_signals();
    if ABORTER.compare_exchange(0, threads::own_id(), Relaxed, Relaxed).is_ok() {
        // SAFETY: this function never returns or unwinds, so the text is never freed.
        let message = unsafe { &*std::ptr::from_ref(message.trim_end()) };
        ENDING.get_or_init(|| Ending { status: exit_status(code), message, watchdog: Watchdog::new(go_on) });
    }
    go_on(0)
}

/// As [`abort`], for a short message that is put together without allocating.
pub fn abort_with(code: i32, message: Arguments<'_>) -> ! {
    let mut line = Cursor::new([0; 400]);
    // What does not fit is cut off.
    let _ = line.write_fmt(message);
    let text = line.get_ref()[..line.position() as usize].utf8_chunks().next();
    abort(code, text.map_or("", |text| text.valid()))
}

/// Takes the steps that have not been begun. Any thread but the first to abort only waits for the end.
extern "C" fn go_on(_signal: std::ffi::c_int) -> ! {
    let Some(ending) = ENDING.get().filter(|_| ABORTER.load(Relaxed) == threads::own_id()) else {
        loop {
            std::thread::sleep(Duration::from_secs(1));
        }
    };
    while let Some((step, limit)) = STEPS.get(NEXT_STEP.fetch_add(1, Relaxed)) {
        ending.watchdog.set(*limit);
        step();
    }
    process::exit_at_once(ending.status.into())
}

/// A status has eight bits, and a failure must not turn into success by losing the others.
fn exit_status(code: i32) -> u8 {
    match code as u8 {
        0 if code != 0 => 1,
        status => status,
    }
}

fn print_message() {
    if let Some(ending) = ENDING.get().filter(|ending| !ending.message.is_empty()) {
        stdio::print_error(ending.message);
    }
}

/// Has an abort run `step` before it tells the launcher. That may be in a signal handler.
pub fn before_abort(step: fn()) {
    LAST_STEP.get_or_init(|| step);
}

fn run_last_step() {
    LAST_STEP.get().inspect(|step| step());
}

fn tell_launcher() {
    let Some(&Ending { status, .. }) = ENDING.get() else { return };
    if !JOINED.load(Acquire) {
        find_launcher();
    }
    match LOCAL_RANK.get() {
        Some((control, rank_slot)) => control.rank_slot(*rank_slot).enter(State::Aborted(status)),
        None => managed::abort(status),
    }
}

fn find_launcher() {
    match Origin::detect() {
        Ok(Origin::Own(job_address)) if LOCAL_RANK.get().is_none() => {
            if let Some(control) = own::control_before_join(&job_address) {
                report_to(control, job_address.rank as usize);
            }
        }
        // Without a connection, the exit status alone has to tell the launcher.
        Ok(Origin::Manager(protocol)) => drop(managed::connect(protocol)),
        _ => {}
    }
}
