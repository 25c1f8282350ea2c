//! One rank hands the host's memory to the others, over an abstract Unix socket that leaves no file.
//!
//! Anyone can connect to such a socket, so each end checks that the other is the same user.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::{AsRawFd, FromRawFd, RawFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::time::Duration;

use super::cannot;
use crate::Result;
use crate::sys::descriptor::uninterrupted;

/// How often to look for a socket that is not there yet.
const RETRY: Duration = Duration::from_millis(2);

pub(super) struct Handout(UnixListener);

impl Handout {
    pub fn open(name: &str) -> Result<Self> {
        SocketAddr::from_abstract_name(name)
            .and_then(|address| UnixListener::bind_addr(&address))
            .map(Self)
            .map_err(cannot("open a socket for the other ranks of this host"))
    }

    /// Returns when `takers` processes of this user have been sent the file.
    pub fn serve(self, memory: &File, takers: usize) -> Result {
        let failed = cannot("pass the shared memory to another rank of this host");
        let mut served = 0;
        while served < takers {
            let (taker, _) = self.0.accept().map_err(&failed)?;
            if is_same_user(&taker) {
                send(&taker, memory).map_err(&failed)?;
                served += 1;
            }
        }
        Ok(())
    }
}

/// Gets the file from a socket that is known to be open.
pub(super) fn fetch(name: &str) -> Result<File> {
    try_fetch(name).map_err(cannot(
        "get the shared memory from this host's first rank (a host's ranks must share a user and a network \
         namespace)",
    ))
}

/// Gets the file from a socket that may not be open yet. The launcher ends the job if it never will be.
pub(super) fn fetch_when_offered(name: &str) -> Result<File> {
    loop {
        match try_fetch(name) {
            Err(cause) if cause.kind() == ErrorKind::ConnectionRefused => std::thread::sleep(RETRY),
            outcome => return outcome.map_err(cannot("get the shared memory from rank 0")),
        }
    }
}

fn try_fetch(name: &str) -> io::Result<File> {
    let address = SocketAddr::from_abstract_name(name)?;
    let giver = uninterrupted(|| UnixStream::connect_addr(&address))?;
    if !is_same_user(&giver) {
        return Err(ErrorKind::PermissionDenied.into());
    }
    uninterrupted(|| receive(&giver))
}

fn is_same_user(socket: &UnixStream) -> bool {
    let mut peer = libc::ucred { pid: 0, uid: 0, gid: 0 };
    let mut length = size_of_val(&peer) as libc::socklen_t;
    // SAFETY: the option's value is a `ucred`, and the length passed is its own.
    unsafe {
        let value = (&raw mut peer).cast();
        libc::getsockopt(socket.as_raw_fd(), libc::SOL_SOCKET, libc::SO_PEERCRED, value, &mut length) == 0
            && peer.uid == libc::geteuid()
    }
}

/// The ancillary data that carries one descriptor.
#[repr(C)]
struct Rights {
    header: libc::cmsghdr,
    descriptor: RawFd,
}

/// Runs `call` on a message of one byte and one descriptor. Returns the descriptor that it then holds.
fn with_message(descriptor: RawFd, call: impl FnOnce(&mut libc::msghdr) -> isize) -> io::Result<RawFd> {
    let mut byte = 0u8;
    let mut data = libc::iovec { iov_base: (&raw mut byte).cast(), iov_len: 1 };
    // SAFETY: both are C structures of numbers and pointers, for which zeros are valid.
    let (mut rights, mut message): (Rights, libc::msghdr) = unsafe { std::mem::zeroed() };
    rights.header.cmsg_len = (size_of::<libc::cmsghdr>() + size_of::<RawFd>()) as _;
    rights.header.cmsg_level = libc::SOL_SOCKET;
    rights.header.cmsg_type = libc::SCM_RIGHTS;
    rights.descriptor = descriptor;
    message.msg_iov = &raw mut data;
    message.msg_iovlen = 1;
    message.msg_control = (&raw mut rights).cast();
    message.msg_controllen = size_of::<Rights>() as _;
    match call(&mut message) {
        -1 => Err(io::Error::last_os_error()),
        _ if rights.descriptor < 0 => Err(io::Error::other("no descriptor arrived")),
        _ => Ok(rights.descriptor),
    }
}

fn send(socket: &UnixStream, file: &File) -> io::Result<()> {
    // SAFETY: the message points at buffers that outlive the call.
    let call = |message: &mut _| unsafe { libc::sendmsg(socket.as_raw_fd(), message, libc::MSG_NOSIGNAL) };
    with_message(file.as_raw_fd(), call).map(drop)
}

fn receive(socket: &UnixStream) -> io::Result<File> {
    // SAFETY: the message points at buffers that outlive the call.
    let call =
        |message: &mut _| unsafe { libc::recvmsg(socket.as_raw_fd(), message, libc::MSG_CMSG_CLOEXEC) };
    // SAFETY: the kernel has just made the descriptor, so nothing else owns it.
    with_message(-1, call).map(|descriptor| unsafe { File::from_raw_fd(descriptor) })
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::FileExt;

    use super::*;

    #[test]
    fn a_taker_that_comes_early_gets_the_same_file() {
        let name = format!("fastbox-test-{}", std::process::id());
        let memory = crate::boot::control::create_memory(2).unwrap();
        std::thread::scope(|scope| {
            scope.spawn(|| fetch_when_offered(&name).unwrap().write_all_at(b"seen", 8).unwrap());
            Handout::open(&name).unwrap().serve(&memory, 1).unwrap();
        });
        let mut found = [0; 4];
        memory.read_exact_at(&mut found, 8).unwrap();
        assert_eq!(&found, b"seen");
    }
}
