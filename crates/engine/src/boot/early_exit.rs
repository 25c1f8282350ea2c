//! The library's one exit handler.
//!
//! It ends the job when a rank exits with an error in the middle of it. Our launcher sees to that itself, but
//! Hydra and Slurm may leave the other ranks running.

use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU32};

use once_cell::sync::OnceCell;

use super::{abort_with, managed, this_host};
use crate::group::Process;
use crate::sys::process;

/// Tells the process that is in the job from a fork of it.
static PID: AtomicU32 = AtomicU32::new(0);
static CALLBACK: OnceCell<fn()> = OnceCell::new();
/// The rank and its host, known in advance, since a signal handler may call `exit` where nothing can be allocated.
static MEMBER: OnceCell<(u32, String)> = OnceCell::new();
static ACTIVE: AtomicBool = AtomicBool::new(false);
static EXIT_STATUS: AtomicI32 = AtomicI32::new(0);

/// Runs after the program's own exit handlers, one of which may yet call `MPI_Finalize`.
#[used]
#[unsafe(link_section = ".fini_array")]
static AT_EXIT: extern "C" fn() = run_at_exit;

/// Calls `callback` when this process, and not a fork of it, exits. That may be in a signal handler.
pub fn at_exit(callback: fn()) {
    PID.store(std::process::id(), Relaxed);
    CALLBACK.get_or_init(|| callback);
}

pub(super) fn watch(rank: Process) {
    extern "C" fn note_status(status: c_int, _: *mut c_void) {
        EXIT_STATUS.store(status, Relaxed);
    }
    PID.store(std::process::id(), Relaxed);
    MEMBER.get_or_init(|| (rank.0, this_host()));
    set_active(true);
    process::on_exit(note_status);
}

/// Says whether the world model or a session is active.
pub(super) fn set_active(active: bool) {
    ACTIVE.store(active, Relaxed);
}

extern "C" fn run_at_exit() {
    if PID.load(Relaxed) != std::process::id() {
        return;
    }
    CALLBACK.get().inspect(|callback| callback());
    let Some((rank, host)) = MEMBER.get() else { return };
    match (ACTIVE.load(Relaxed), EXIT_STATUS.load(Relaxed)) {
        (false, _) => managed::disconnect(),
        (true, 0) => {}
        (true, status) => abort_with(
            status,
            format_args!(
                "Fastbox MPI: rank {rank} on host {host} exited with status {status} before MPI_Finalize"
            ),
        ),
    }
}
