//! Pseudo-terminals.

use std::ffi::{CStr, OsStr};
use std::fs::File;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;

pub use libc::SIGWINCH;

fn check(result: libc::c_int) -> io::Result<()> {
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// A new terminal that passes on what is written to it unchanged: the end to read, and the end to write to.
/// It is nobody's controlling terminal.
pub fn open() -> io::Result<(File, File)> {
    let open = |path: &OsStr| File::options().read(true).write(true).custom_flags(libc::O_NOCTTY).open(path);
    let (reader, mut name) = (open("/dev/ptmx".as_ref())?, [0u8; 64]);
    // SAFETY: the descriptor is open, and the name's room is as given.
    unsafe {
        check(libc::unlockpt(reader.as_raw_fd()))?;
        check(libc::ptsname_r(reader.as_raw_fd(), name.as_mut_ptr().cast(), name.len()))?;
    }
    let writer = open(OsStr::from_bytes(CStr::from_bytes_until_nul(&name).unwrap_or_default().to_bytes()))?;
    let mut modes = MaybeUninit::<libc::termios>::zeroed();
    // SAFETY: zeros are valid modes, and the calls only write and read them.
    unsafe {
        check(libc::tcgetattr(writer.as_raw_fd(), modes.as_mut_ptr()))?;
        modes.assume_init_mut().c_oflag &= !libc::OPOST;
        check(libc::tcsetattr(writer.as_raw_fd(), libc::TCSANOW, modes.as_ptr()))?;
    }
    Ok((reader, writer))
}

/// Gives one terminal the rows and columns of another.
pub fn copy_size(from: BorrowedFd<'_>, to: BorrowedFd<'_>) {
    let mut size = MaybeUninit::<libc::winsize>::zeroed();
    // SAFETY: both requests take this structure.
    unsafe {
        if libc::ioctl(from.as_raw_fd(), libc::TIOCGWINSZ, size.as_mut_ptr()) == 0 {
            libc::ioctl(to.as_raw_fd(), libc::TIOCSWINSZ, size.as_ptr());
        }
    }
}
