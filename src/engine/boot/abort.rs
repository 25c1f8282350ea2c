//! Ending the whole job from one rank, at any time.

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::time::Duration;

use once_cell::sync::OnceCell;

use super::control::Control;
use super::seat::State;
use super::{Origin, managed, own, streams};

/// How long buffered output may take to leave. The stream's lock may be held by a thread that never returns.
const FLUSH_LIMIT: Duration = Duration::from_millis(500);

/// How long another launcher may take to answer. It never does if its own links are cut.
const REPORT_LIMIT: Duration = Duration::from_secs(2);

static JOINED: AtomicBool = AtomicBool::new(false);
static SEAT: OnceCell<(Control, usize)> = OnceCell::new();

pub(super) fn note_joined() {
    JOINED.store(true, Ordering::Relaxed);
}

pub(super) fn report_to(control: Control, seat: usize) {
    SEAT.get_or_init(|| (control, seat));
}

/// Prints `message`, unless it is empty, and ends every rank of the job with `code` as its exit status.
pub fn abort(code: i32, message: &str) -> ! {
    let status = exit_status(code);
    within(FLUSH_LIMIT, streams::flush_all);
    if !message.is_empty() {
        // One write keeps the message whole. If it fails, there is nowhere left to say so.
        let _ = std::io::stderr().write_all(format!("{}\n", message.trim_end()).as_bytes());
    }
    if !JOINED.load(Ordering::Relaxed) {
        find_launcher();
    }
    match SEAT.get() {
        Some((control, seat)) => control.seat(*seat).enter(State::Aborted(status)),
        None => within(REPORT_LIMIT, move || managed::abort(status)),
    }
    // SAFETY: `_exit` has no preconditions. Unlike `exit`, it runs no handler that could call MPI again.
    unsafe { libc::_exit(status.into()) }
}

/// A status has eight bits, and a failure must not turn into success by losing the others.
fn exit_status(code: i32) -> u8 {
    match code as u8 {
        0 if code != 0 => 1,
        status => status,
    }
}

/// Does `work` on another thread, and waits for at most `limit`.
fn within(limit: Duration, work: impl FnOnce() + Send + 'static) {
    let (done, ended) = mpsc::channel::<()>();
    let worker = std::thread::Builder::new().spawn(move || {
        work();
        drop(done);
    });
    if worker.is_ok() {
        let _ = ended.recv_timeout(limit);
    }
}

fn find_launcher() {
    match Origin::detect() {
        Ok(Origin::Own(ticket)) if SEAT.get().is_none() => {
            if let Some(control) = own::control_before_join(&ticket) {
                report_to(control, ticket.rank as usize);
            }
        }
        // Without a connection, the exit status alone has to tell the launcher.
        Ok(Origin::Manager(protocol)) => drop(managed::connect(protocol)),
        _ => {}
    }
}
