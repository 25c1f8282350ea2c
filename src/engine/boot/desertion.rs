//! Ends the job when a rank exits with an error in the middle of it. Our launcher sees to that itself, but Hydra
//! and Slurm may leave the other ranks running.

use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI32, AtomicU32};

use super::{abort, this_host};
use crate::group::Process;

/// The process that is in the job, as opposed to a fork of it; zero while none is.
static MEMBER: AtomicU32 = AtomicU32::new(0);
static RANK: AtomicU32 = AtomicU32::new(0);
static EXIT_STATUS: AtomicI32 = AtomicI32::new(0);

unsafe extern "C" {
    fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
}

/// Runs after the program's own exit handlers, one of which may yet call `MPI_Finalize`.
#[used]
#[unsafe(link_section = ".fini_array")]
static AT_EXIT: extern "C" fn() = report;

pub(super) fn watch(rank: Process) {
    extern "C" fn note_status(status: c_int, _: *mut c_void) {
        EXIT_STATUS.store(status, Relaxed);
    }
    RANK.store(rank.0, Relaxed);
    MEMBER.store(std::process::id(), Relaxed);
    // SAFETY: the handler is a plain function, in a library that is never unloaded.
    unsafe { on_exit(note_status, std::ptr::null_mut()) };
}

pub(super) fn stop_watching() {
    MEMBER.store(0, Relaxed);
}

extern "C" fn report() {
    let (rank, status) = (RANK.load(Relaxed), EXIT_STATUS.load(Relaxed));
    if status != 0 && MEMBER.load(Relaxed) == std::process::id() {
        let host = this_host();
        abort(
            status,
            &format!(
                "Fastbox MPI: rank {rank} on host {host} exited with status {status} before MPI_Finalize"
            ),
        );
    }
}
