//! `MPI_Comm_join`: the program's own socket is the bridge, and is left with nothing in it.

use std::os::fd::OwnedFd;

use super::channel::Channel;
use super::port::GREETING;
use crate::comm::Comm;
use crate::sys::random;
use crate::{Result, ensure, error};

/// `alone` holds only this process.
pub fn join(alone: &Comm, socket: OwnedFd) -> Result<Comm> {
    let (mut channel, own) =
        (Channel { engine: alone.engine(), socket, is_server: false, deadline: None }, random::word());
    let theirs = channel.write(&[GREETING, own]).and_then(|()| channel.read(2));
    let theirs =
        theirs.map_err(|cause| error!(Arg, "fd is no socket that leads to another MPI process: {cause}"))?;
    ensure!(
        theirs[0] == GREETING,
        Arg,
        "the other end of fd is not in MPI_Comm_join of this version of Fastbox MPI"
    );
    channel.is_server = own < theirs[1];
    alone.meet(0, Some(Ok(&mut channel)))
}
