//! Ends the job when a Python script dies of an exception. Its rank would otherwise wait in `MPI_Finalize`, which
//! mpi4py calls at exit, for ranks that wait for it.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use once_cell::sync::OnceCell;

use crate::boot::{self, Job};
use crate::sys::{lock, python, stdio};

/// Starts the line before the traceback. `mpiexec` shows that line, and what follows it, last.
pub const HEADING: &str = "Fastbox MPI: the job ends with an uncaught exception in rank ";

/// Python's own.
const STATUS: i32 = 1;

static RANK: OnceCell<u32> = OnceCell::new();
static IS_UNCAUGHT: AtomicBool = AtomicBool::new(false);

/// The caller holds the global lock, which under Python is released.
pub fn watch(job: &Job) {
    if job.size() > 1 && python::is_present() && RANK.set(job.rank.0).is_ok() {
        let notice = || {
            IS_UNCAUGHT.store(true, Relaxed);
            RANK.get().inspect(|rank| stdio::print_error(&format!("{HEADING}{rank}:")));
        };
        lock::unlocked(|| python::on_uncaught_exception(notice));
    }
}

/// Whether a traceback has said why this rank ends.
pub fn is_uncaught() -> bool {
    IS_UNCAUGHT.load(Relaxed)
}

/// For a rank that is about to finalize, or that has waited for long. Until then, Python cleans up as usual.
pub fn abort_if_uncaught() {
    if is_uncaught() {
        boot::abort(STATUS, "");
    }
}
