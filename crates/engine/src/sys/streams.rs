//! Keeps the library's descriptors off 0, 1 and 2, and out of the programs that a rank starts.
//!
//! The kernel gives out the lowest free number. If the program runs with a standard stream closed, a file of ours
//! would take its place, and then be printed to, or be replaced when the program reopens the stream.

use std::os::fd::{AsRawFd, BorrowedFd, IntoRawFd, OwnedFd, RawFd};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustix::fs::{FileType, Mode, OFlags};
use rustix::io::FdFlags;

struct Placeholders {
    holders: usize,
    descriptors: Vec<OwnedFd>,
}

fn placeholders() -> MutexGuard<'static, Placeholders> {
    static ALL: Mutex<Placeholders> = Mutex::new(Placeholders { holders: 0, descriptors: Vec::new() });
    ALL.lock().unwrap_or_else(PoisonError::into_inner)
}

/// While one exists, the number of each closed stream is taken by a placeholder, on which reads and writes fail as
/// they did before. Hold one around whatever opens a descriptor.
#[must_use]
pub struct Reserved(());

pub fn reserve() -> Reserved {
    let mut all = placeholders();
    all.holders += 1;
    let open = || rustix::fs::open(c"/", OFlags::PATH | OFlags::CLOEXEC, Mode::empty()).ok();
    all.descriptors.extend(std::iter::from_fn(open).take_while(|new| new.as_raw_fd() <= libc::STDERR_FILENO));
    Reserved(())
}

impl Drop for Reserved {
    fn drop(&mut self) {
        let mut all = placeholders();
        all.holders -= 1;
        if all.holders == 0 {
            for descriptor in all.descriptors.drain(..) {
                if !rustix::fs::fcntl_getfl(&descriptor).is_ok_and(|flags| flags.contains(OFlags::PATH)) {
                    // Another thread has reopened the stream, so the number is the program's.
                    _ = descriptor.into_raw_fd();
                }
            }
        }
    }
}

/// Runs the start-up of another library, and makes the sockets and event queues that it opens close on exec.
/// Such a library goes on opening descriptors at times of its own, so the placeholders stay for good.
pub fn starting_library<R>(start: impl FnOnce() -> R) -> R {
    std::mem::forget(reserve());
    let before = sockets_and_queues();
    let result = start();
    for (number, _) in sockets_and_queues().into_iter().filter(|found| !before.contains(found)) {
        // SAFETY: if the number has been closed since, the call only fails.
        let descriptor = unsafe { BorrowedFd::borrow_raw(number) };
        _ = rustix::io::fcntl_setfd(descriptor, FdFlags::CLOEXEC);
    }
    result
}

/// Each one's number and inode.
fn sockets_and_queues() -> Vec<(RawFd, u64)> {
    let identify = |number| {
        let status = super::descriptor::status(number)?;
        let kind = FileType::from_raw_mode(status.st_mode);
        matches!(kind, FileType::Socket | FileType::Unknown).then_some((number, status.st_ino))
    };
    super::procfs::own_descriptors()
        .filter(|&number| number > libc::STDERR_FILENO)
        .filter_map(identify)
        .collect()
}

#[test]
fn a_socket_that_a_library_opens_closes_on_exec_and_an_older_one_does_not() {
    let inheritable = || {
        let socket = std::os::unix::net::UnixDatagram::unbound().unwrap();
        rustix::io::fcntl_setfd(&socket, FdFlags::empty()).unwrap();
        socket
    };
    let sockets = [inheritable(), starting_library(inheritable)];
    assert_eq!(sockets.map(|it| rustix::io::fcntl_getfd(it).unwrap()), [FdFlags::empty(), FdFlags::CLOEXEC]);
}
