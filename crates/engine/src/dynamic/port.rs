//! Ports. On its own host a port is an abstract Unix socket, which admits only the same user.
//!
//! ```text
//!   client                 server
//!   secret         --->
//!                  <---    greeting      once it is in MPI_Comm_accept
//!   greeting       --->                  so a client that has given up is passed over
//! ```

use std::cell::Cell;
use std::io::ErrorKind;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::time::{Duration, Instant};

use super::channel::{Channel, wait_for};
use super::{PortName, remote};
use crate::comm::{Bridge, Comm};
use crate::progress::Engine;
use crate::sys::{lock, network, poll, random, streams};
use crate::{Result, ensure, error};

/// Changes with what jobs say to each other when they meet.
pub(super) const GREETING: u64 = u64::from_le_bytes(*b"fastbox1");

/// How long a client that says nothing may keep others waiting.
const PATIENCE: Duration = Duration::from_secs(10);

pub struct Port {
    pub name: PortName,
    pub(super) engine: &'static Engine,
    listener: UnixListener,
    is_closed: Cell<bool>,
}

impl Port {
    pub fn open(engine: &'static Engine, on_network: bool) -> Result<Self> {
        let _reserved = streams::reserve();
        let secret = [random::word(), random::word()];
        let mut name = PortName {
            host: engine.host.job.host_key(),
            socket: random::word(),
            secret,
            address: Vec::new(),
        };
        let listener =
            network::listen(&name.socket_name()).and_then(|it| it.set_nonblocking(true).map(|()| it));
        let listener = listener.map_err(|cause| error!(Port, "cannot open a socket: {cause}"))?;
        if on_network {
            name.address = remote::listen(engine, name.network_secret())?;
        }
        Ok(Self { name, engine, listener, is_closed: Cell::new(false) })
    }

    /// Ends an accept in another thread too.
    pub fn close(&self) {
        if !self.is_closed.replace(true) && !self.name.address.is_empty() {
            remote::stop_listening(self.engine, self.name.network_secret());
        }
    }

    /// Waits for a client that knows the secret. It fails as soon as `trouble` has input.
    pub(super) fn next_client(
        &self,
        trouble: Option<BorrowedFd<'_>>,
        deadline: Option<Instant>,
    ) -> Result<Box<dyn Bridge>> {
        let sources = Vec::from_iter([self.listener.as_fd()].into_iter().chain(trouble));
        loop {
            let look = || match poll::readable(sources.iter().copied(), Some(Duration::ZERO))[..] {
                [true, ..] => Some(Ok(None)),
                [_, true] => Some(Err(error!(Port, "no client will come"))),
                _ if self.is_closed.get() => Some(Err(error!(Port, "the port was closed during the wait"))),
                _ => remote::next_knock(self).map(|knock| Ok(Some(knock))),
            };
            let arrival = wait_for(self.engine, &sources, deadline, look);
            let client = match arrival.ok_or_else(|| error!(Port, "no client came within the timeout"))?? {
                Some(knock) => remote::admit(self, &knock),
                None => self.admit()?,
            };
            if let Some(client) = client {
                return Ok(client);
            }
        }
    }

    fn admit(&self) -> Result<Option<Box<dyn Bridge>>> {
        let _reserved = streams::reserve();
        let socket = match self.listener.accept() {
            Ok((socket, _)) if network::is_same_user(&socket) => socket,
            Err(cause) if !matches!(cause.kind(), ErrorKind::WouldBlock | ErrorKind::ConnectionAborted) => {
                return Err(error!(Port, "cannot take a connection: {cause}"));
            }
            _ => return Ok(None),
        };
        let channel = Channel {
            engine: self.engine,
            socket,
            is_server: true,
            deadline: Some(Instant::now() + PATIENCE),
        };
        let is_client = channel.read(2).is_ok_and(|secret| secret == self.name.secret)
            && channel.write(&[GREETING]).is_ok()
            && channel.read(1).is_ok_and(|greeting| greeting == [GREETING]);
        Ok(is_client.then(|| Box::new(Channel { deadline: None, ..channel }) as _))
    }
}

impl Drop for Port {
    fn drop(&mut self) {
        self.close();
    }
}

pub(super) fn dial(
    engine: &'static Engine,
    name: &PortName,
    deadline: Option<Instant>,
) -> Result<Box<dyn Bridge>> {
    if name.host != engine.host.job.host_key() {
        ensure!(
            !name.address.is_empty(),
            Port,
            "the port is another host's, user's or container's, and does not listen on the network; open it with the \
             info key fastbox_network set to true"
        );
        return remote::dial(engine, name, deadline);
    }
    let refused = |cause: std::io::Error| match cause.kind() {
        ErrorKind::TimedOut => error!(Port, "the port's owner did not accept within the timeout"),
        _ => error!(Port, "the port is not open: it was closed, or its job has ended ({cause})"),
    };
    let connect = || -> std::io::Result<UnixStream> {
        let _reserved = streams::reserve();
        network::connect(&name.socket_name())
    };
    let socket = lock::unlocked(connect).map_err(refused)?;
    ensure!(network::is_same_user(&socket), Port, "the port belongs to another user");
    let channel = Channel { engine, socket, is_server: false, deadline };
    let greeting = channel.write(&name.secret).and_then(|()| channel.read(1)).map_err(refused)?;
    ensure!(greeting == [GREETING], Port, "the port's owner runs another version of Fastbox MPI");
    channel.write(&[GREETING]).map_err(refused)?;
    Ok(Box::new(Channel { deadline: None, ..channel }))
}

/// Collective over `comm`. Only `root` has a bridge, or the reason why it has none.
pub(super) fn meet(
    comm: &Comm,
    root: usize,
    mut bridge: Option<Result<Box<dyn Bridge + '_>>>,
) -> Result<Comm> {
    comm.meet(
        root,
        bridge.as_mut().map(|bridge| bridge.as_mut().map(|it| &mut **it as _).map_err(|it| it.clone())),
    )
}

fn deadline(timeout: Option<Duration>) -> Option<Instant> {
    Instant::now().checked_add(timeout?)
}

/// Collective over `comm`. Only `root` passes a port.
pub fn accept(
    comm: &Comm,
    root: usize,
    port: Option<Result<&Port>>,
    timeout: Option<Duration>,
) -> Result<Comm> {
    meet(comm, root, port.map(|port| port?.next_client(None, deadline(timeout))))
}

/// Collective over `comm`. Only `root` passes a name.
pub fn connect(
    comm: &Comm,
    root: usize,
    name: Option<Result<PortName>>,
    timeout: Option<Duration>,
) -> Result<Comm> {
    meet(comm, root, name.map(|name| dial(comm.engine(), &name?, deadline(timeout))))
}
