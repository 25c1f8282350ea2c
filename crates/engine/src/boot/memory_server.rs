//! One rank serves the host's memory to the others, over an abstract Unix socket that leaves no file.
//!
//! Anyone can connect to such a socket, so each end checks that the other is the same user.
#![forbid(unsafe_code)]

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::AsFd;
use std::os::unix::net::UnixListener;
use std::time::Duration;

use super::cannot;
use crate::Result;
use crate::sys::network;

/// How often to look for a socket that is not there yet.
const RETRY: Duration = Duration::from_millis(2);

pub(super) struct MemoryServer(UnixListener);

impl MemoryServer {
    pub fn open(name: &str) -> Result<Self> {
        network::listen(name).map(Self).map_err(cannot("open a socket for the other ranks of this host"))
    }

    /// Returns when `clients` processes of this user have been sent the file.
    pub fn serve(self, memory: &File, clients: usize) -> Result {
        let failed = cannot("pass the shared memory to another rank of this host");
        let mut served = 0;
        while served < clients {
            let (client, _) = self.0.accept().map_err(&failed)?;
            if network::is_same_user(&client) {
                network::send_descriptor(&client, memory.as_fd()).map_err(&failed)?;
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
    let server = network::connect(name)?;
    if !network::is_same_user(&server) {
        return Err(ErrorKind::PermissionDenied.into());
    }
    network::receive_descriptor(&server).map(File::from)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::FileExt;

    use super::*;

    #[test]
    fn a_client_that_comes_early_gets_the_same_file() {
        let name = format!("fastbox-test-{}", std::process::id());
        let memory = crate::boot::control::create_memory(2).unwrap();
        std::thread::scope(|scope| {
            scope.spawn(|| fetch_when_offered(&name).unwrap().write_all_at(b"seen", 8).unwrap());
            MemoryServer::open(&name).unwrap().serve(&memory, 1).unwrap();
        });
        let mut found = [0; 4];
        memory.read_exact_at(&mut found, 8).unwrap();
        assert_eq!(&found, b"seen");
    }
}
