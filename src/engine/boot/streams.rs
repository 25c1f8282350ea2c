//! C's standard streams under our launcher.
//!
//! A rank's stdout is a pipe, which C would buffer fully and so lose in a crash. Making it line-buffered
//! as the library loads gives what a terminal would, and leaves the last word to the program.

use std::ptr::null_mut;

use super::ticket;
use crate::sys::descriptor::is_of_kind;

unsafe extern "C" {
    static stdin: *mut libc::FILE;
    static stdout: *mut libc::FILE;
}

#[used]
#[unsafe(link_section = ".init_array")]
static AT_LOAD: extern "C" fn() = buffer_by_line;

extern "C" fn buffer_by_line() {
    if std::env::var_os(ticket::VARIABLE).is_none() {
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

/// Writes out what C and gfortran hold in their buffers. It blocks while another thread uses a stream.
pub(super) fn flush_all() {
    // SAFETY: a null stream means all streams, and so does a null unit for gfortran's FLUSH, whose
    // signature this is.
    unsafe {
        libc::fflush(stdout);
        let flush = libc::dlsym(libc::RTLD_DEFAULT, c"_gfortran_flush_i4".as_ptr());
        if let Some(flush) = std::mem::transmute::<*mut libc::c_void, Option<extern "C" fn(*mut i32)>>(flush)
        {
            flush(null_mut());
        }
        libc::fflush(null_mut());
    }
}
