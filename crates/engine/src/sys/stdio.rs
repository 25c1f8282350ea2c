//! C's standard streams under our launcher.
//!
//! A rank's stdout is a pipe, which C would buffer fully and so lose in a crash. Making it line-buffered
//! as the library loads gives what a terminal would, and leaves the last word to the program.

use std::ptr::null_mut;

use once_cell::sync::OnceCell;

use super::job_address;
use crate::sys::descriptor::is_of_kind;

unsafe extern "C" {
    static stdin: *mut libc::FILE;
    static stdout: *mut libc::FILE;
}

#[used]
#[unsafe(link_section = ".init_array")]
static AT_LOAD: extern "C" fn() = buffer_by_line;

extern "C" fn buffer_by_line() {
    if std::env::var_os(job_address::VARIABLE).is_none() {
        return;
    }
    if is_of_kind(libc::STDOUT_FILENO, libc::S_IFIFO) {
        // SAFETY: the C library sets up its streams before any constructor runs, and with no buffer given, glibc
        // and musl only change a flag of a stream in use.
        unsafe {
            libc::fflush(stdout);
            libc::setvbuf(stdout, null_mut(), libc::_IOLBF, 0);
            // Only a read from a line-buffered stream flushes a prompt.
            libc::setvbuf(stdin, null_mut(), libc::_IOLBF, 0);
        }
    }
}

/// gfortran's FLUSH, if the program has it.
type FortranFlush = Option<extern "C" fn(unit: *mut i32)>;

/// The first call may allocate, so it is made in advance.
pub(super) fn find_fortran() -> FortranFlush {
    static FLUSH: OnceCell<FortranFlush> = OnceCell::new();
    // SAFETY: the name is a C string, and that is the function's signature.
    *FLUSH.get_or_init(|| unsafe {
        let flush = libc::dlsym(libc::RTLD_DEFAULT, c"_gfortran_flush_i4".as_ptr());
        std::mem::transmute::<*mut libc::c_void, FortranFlush>(flush)
    })
}

/// Like the other flushes, it blocks while another thread uses the stream.
pub(super) fn flush_stdout() {
    // SAFETY: the C library keeps the stream valid.
    unsafe { libc::fflush(stdout) };
}

pub(super) fn flush_fortran() {
    // A null unit means all units.
    find_fortran().inspect(|flush| flush(null_mut()));
}

pub(super) fn flush_all() {
    // SAFETY: a null stream means all streams.
    unsafe { libc::fflush(null_mut()) };
}
