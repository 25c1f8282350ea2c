//! C's and Fortran's standard streams.

use std::io::IoSlice;
use std::ptr::null_mut;

use once_cell::sync::OnceCell;

use super::descriptor::is_of_kind;
use super::loader::global_symbol;

unsafe extern "C" {
    static stdin: *mut libc::FILE;
    static stdout: *mut libc::FILE;
}

/// Makes a stdout that is a pipe behave as a terminal would.
pub fn buffer_by_line() {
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
pub fn find_fortran() -> FortranFlush {
    static FLUSH: OnceCell<FortranFlush> = OnceCell::new();
    // SAFETY: that is the function's signature.
    *FLUSH.get_or_init(|| unsafe {
        let flush = global_symbol(c"_gfortran_flush_i4");
        std::mem::transmute::<*mut libc::c_void, FortranFlush>(flush)
    })
}

/// Like the other flushes, it blocks while another thread uses the stream.
pub fn flush_stdout() {
    // SAFETY: the C library keeps the stream valid.
    unsafe { libc::fflush(stdout) };
}

pub fn flush_fortran() {
    // A null unit means all units.
    find_fortran().inspect(|flush| flush(null_mut()));
}

pub fn flush_all() {
    // SAFETY: a null stream means all streams.
    unsafe { libc::fflush(null_mut()) };
}

/// Writes a line to stderr, with no lock or allocation. One write keeps it whole.
pub fn print_error(line: &str) {
    // If it fails, there is nowhere left to say so.
    _ = rustix::io::writev(rustix::stdio::stderr(), &[line, "\n"].map(|part| IoSlice::new(part.as_bytes())));
}

/// Whether stderr is a pipe that holds bytes which its reader has not taken yet.
pub fn has_unread_errors() -> bool {
    is_of_kind(libc::STDERR_FILENO, libc::S_IFIFO)
        && rustix::io::ioctl_fionread(rustix::stdio::stderr()).is_ok_and(|bytes| bytes > 0)
}
