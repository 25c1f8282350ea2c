//! Records between hosts, over one of libfabric's reliable-datagram endpoints.
//!
//! Only a job that spans hosts or connects to another host gets here, or loads libfabric. Nothing is inlined into the
//! callers, whose paths within a host stay short.

mod abi;
mod card;
mod endpoint;
mod guests;
mod heads;
mod interface;
mod library;
mod liveness;
mod notes;
mod operations;
mod progress_thread;
mod stream;
mod traffic;

use std::sync::Weak;
use std::sync::mpsc::Sender;

use endpoint::Endpoint;
pub use guests::Knock;
use library::{Libfabric, Offers};
pub use notes::{Note, Notes, Tree};
pub use progress_thread::Attendance;
use progress_thread::Shared;
use stream::Credentials;
use traffic::Traffic;

use super::{Chunk, Header, Host, Record};
use crate::boot::{self, Job};
use crate::group::Process;
use crate::sys::{Address, Span, settings, signals, streams};
use crate::{Error, Result};

/// Long enough that the round trip between two chunks is noise, and short enough that a ping gets
/// through between them on a slow link.
const LONGEST_CHUNK: usize = 16 << 20;

/// Over sockets the target's processor does the work in any case, and a shorter access is quicker as a message: the
/// end of its epoch can follow it without waiting.
const SHORTEST_ACCESS_OVER_SOCKETS: usize = 8 << 10;

/// Under this key the first ranks of the first two hosts publish their interfaces.
const INTERFACES: &str = "interfaces";

/// What a peer needs to reach a byte of exposed memory.
#[derive(Clone, Copy)]
pub struct RemoteKey {
    pub address: u64,
    pub key: u64,
}

/// A put or get that the provider carries out. Whoever makes one keeps the memory valid while the provider holds the
/// token, which it drops once the bytes are in their place.
pub struct RemoteAccess {
    pub is_write: bool,
    pub start: Address,
    pub len: usize,
    pub at: RemoteKey,
    pub token: Weak<()>,
}

impl RemoteAccess {
    /// Whether the caller's memory is done with as soon as the access has started.
    pub fn is_buffered(&self) -> bool {
        self.is_write && self.len <= operations::LONGEST_STAGED
    }
}

pub struct Network {
    shared: &'static Shared,
    /// The peers that had records waiting when this round of polling began.
    pub ready: Vec<Process>,
    /// These two are zero if the user wants none.
    pub longest_chunk: usize,
    pub longest_head: usize,
    pub shortest_access: usize,
}

/// Some providers install handlers as they load, and some start threads.
fn guarded<T>(start: impl FnOnce() -> T) -> T {
    streams::starting_library(|| signals::blocked(|| signals::keeping_handlers(start)))
}

/// The provider and the interfaces that this host would choose, if it knew nothing of the others.
pub fn describe_choice() -> Result<String> {
    let offers = guarded(|| Libfabric::load()?.offers())?;
    let interfaces = offers.interfaces();
    let best =
        Vec::from_iter(interface::best(&interfaces, "").into_iter().map(|it| interfaces[it].to_string()));
    Ok(format!("the {} provider on {}", offers.provider(), best.join(" and ")))
}

/// Collective over the job. What another host has published of its interfaces.
fn exchange_interfaces(job: &Job, offers: &Offers) -> Result<String> {
    let here = job.host_of(job.rank);
    if here < 2 && job.neighbours[0] == job.rank {
        job.put(INTERFACES, interface::publish(&offers.interfaces()).as_bytes())?;
    }
    job.fence()?;
    // All hosts compare themselves with the same one, so that they tend to the same network.
    let other = (0..job.size() as u32).map(Process).find(|&process| job.host_of(process) != here);
    Ok(String::from_utf8_lossy(&job.get(other.expect("the job spans hosts"), INTERFACES)?).into_owned())
}

fn open_traffic(job: &'static Job, local_rank: usize) -> Result<Traffic> {
    let spans_hosts = job.host_count() > 1;
    if spans_hosts {
        // Providers size their tables by it, and read it as they load.
        boot::set_default("FI_UNIVERSE_SIZE", &job.size().to_string());
    }
    let offers = guarded(|| Libfabric::load()?.offers())?;
    let other = if spans_hosts { exchange_interfaces(job, &offers)? } else { String::new() };
    let interfaces = offers.interfaces();
    let best = interface::best(&interfaces, &other);
    let position = best[local_rank % best.len()];
    let opened = guarded(|| Endpoint::open(&offers, position, if spans_hosts { job.size() } else { 0 }));
    let mut traffic = opened.and_then(|endpoint| Traffic::new(job, endpoint)).map_err(|cause| {
        let (provider, interface) = (offers.provider(), &interfaces[position]);
        Error::new(cause.class(), format_args!("{cause}, with the {provider} provider on {interface}"))
    })?;
    if spans_hosts {
        traffic.meet_job()?;
    }
    Ok(traffic)
}

impl Network {
    /// Collective over a job that spans hosts. In any other it is local, and may be called at any time, until it has
    /// succeeded once.
    pub fn open(job: &'static Job, host: &'static Host) -> Result<Self> {
        let mut traffic = open_traffic(job, host.own_local_rank).map_err(|cause| {
            let (hosts, here) = (job.host_count(), boot::this_host());
            let reason = if hosts > 1 { format!("the job spans {hosts} hosts, but ") } else { String::new() };
            Error::new(cause.class(), format_args!("{reason}on host {here} {cause}"))
        })?;
        let endpoint = traffic.endpoint();
        let longest = if settings::SINGLE_COPY.is_on()? { endpoint.longest_message } else { 0 };
        // On a fabric the round trip that a head saves is too short to pay for keeping an unexpected one.
        let (longest_head, shortest_access) = match endpoint.uses_sockets {
            true => (longest.min(heads::LONGEST_HEAD), SHORTEST_ACCESS_OVER_SOCKETS),
            false => (0, 1),
        };
        let shared = Shared::start(traffic, host.own_doorbell(), host.own_local_rank)?;
        Ok(Self {
            shared,
            ready: Vec::new(),
            longest_chunk: longest.min(LONGEST_CHUNK),
            longest_head,
            shortest_access,
        })
    }

    /// For an action after which peers may need this rank's progress thread.
    fn with_traffic<T>(&self, action: impl FnOnce(&mut Traffic) -> T) -> T {
        let mut state = self.shared.lock();
        self.shared.employ(&mut state);
        action(&mut state.traffic)
    }

    #[cold]
    #[inline(never)]
    pub fn send(
        &self,
        peer: Process,
        header: Header,
        len: usize,
        fill: impl FnOnce(Span<'_>),
    ) -> Option<usize> {
        self.with_traffic(|traffic| traffic.send(peer, header, len, fill))
    }

    #[cold]
    #[inline(never)]
    pub fn peek(&self, peer: Process) -> Option<Record<'_>> {
        let state = self.shared.lock();
        let arrival = state.traffic.peek(peer)?;
        let bytes = arrival.payload.bytes();
        // SAFETY: the payload is on the heap, where it stays until `consume`, which ends this borrow.
        let payload = unsafe { Span::new(Address::of(bytes.as_ptr()), bytes.len()) };
        Some(Record { header: arrival.header, payload })
    }

    #[cold]
    #[inline(never)]
    pub fn consume(&mut self, peer: Process) {
        self.shared.lock().traffic.consume(peer);
    }

    #[cold]
    #[inline(never)]
    pub fn begin_poll(&mut self) -> usize {
        let mut state = self.shared.lock();
        state.poll();
        state.traffic.list_ready(&mut self.ready);
        self.ready.len()
    }

    #[cold]
    #[inline(never)]
    pub fn is_throttled(&self, peer: Process) -> bool {
        self.shared.lock().traffic.is_throttled(peer)
    }

    pub fn set_throttled(&self, throttled: bool) {
        self.shared.lock().traffic.set_state(stream::THROTTLED, throttled);
    }

    /// Starts sending a chunk, which `peer` is known to await.
    pub fn send_chunk(&self, peer: Process, chunk: Chunk) {
        self.shared.lock().traffic.send_chunk(peer, chunk);
    }

    /// Starts to await a chunk, or returns false if its bytes have to come as records.
    pub fn receive_chunk(&self, peer: Process, chunk: Chunk) -> bool {
        self.shared.lock().traffic.receive_chunk(peer, chunk)
    }

    /// Sends a short record, and after it the `len` bytes at `start` as a head, or does nothing. The peer's answer
    /// shows only once those bytes are done with.
    pub fn send_with_head(
        &self,
        peer: Process,
        record: (Header, Span<'_>),
        start: Address,
        len: usize,
    ) -> bool {
        self.with_traffic(|traffic| traffic.send_with_head(peer, record, start, len))
    }

    /// Takes the head that came with one of the peer's records; each must be taken, before its record is answered.
    /// It goes to `place`, or else becomes the payload of `report`. No later record shows until it has arrived.
    pub fn take_head(&self, peer: Process, place: Option<Address>, report: Option<Header>) {
        self.shared.lock().traffic.take_head(peer, place, report);
    }

    /// Lets peers access memory until it is withdrawn, if the provider can.
    pub fn expose(&self, start: Address, len: usize) -> Option<RemoteKey> {
        (self.longest_chunk > 0)
            .then(|| self.with_traffic(|traffic| traffic.operations.expose(start, len)))?
    }

    pub fn withdraw(&self, key: RemoteKey) {
        self.shared.lock().traffic.operations.withdraw(key);
    }

    /// Starts an access of up to [`Self::longest_chunk`] bytes, or returns false if it has to go by messages.
    pub fn access(&self, target: Process, access: RemoteAccess) -> bool {
        self.with_traffic(|traffic| traffic.access(target, access))
    }

    /// Whether all that this rank has sent is known to have arrived, and only a rank of its job can send it more. It
    /// then sends nothing that matters before its doorbell has rung. If not, it asks the peers to confirm.
    pub fn is_quiet(&self) -> bool {
        let mut state = self.shared.lock();
        let (is_quiet, news) = (state.traffic.is_quiet(), state.traffic.send_owed_labels());
        state.announce(news);
        is_quiet
    }

    pub fn attendance(&self) -> Attendance {
        Attendance(self.shared)
    }

    /// The notes for this rank go to `reader` from now on.
    pub fn notes(&self, reader: Sender<Option<Note>>) -> Notes {
        Notes::new(self.shared, reader)
    }

    pub fn prepare_to_sleep(&self) {
        self.shared.await_news();
    }

    /// Gets every remote rank's address, for use after the launcher has been told goodbye.
    pub fn look_up_everyone(&self) -> Result {
        self.shared.lock().traffic.look_up_everyone()
    }

    /// Takes leave of the peers, and says whether all that was sent has reached them. Poll until it has.
    pub fn part(&self) -> bool {
        let parted = self.shared.lock().traffic.part();
        if parted {
            self.shared.dismiss();
        }
        parted
    }
}

/// Peers from other jobs. None of these waits, and news for any of them rings the doorbell.
impl Network {
    /// What another process passes to [`Self::knock`] and [`Self::add_peer`].
    pub fn address(&self) -> Result<Vec<u8>> {
        self.shared.lock().traffic.card()
    }

    /// Keeps the knocks that bear this secret, from anyone.
    pub fn open_port(&self, secret: u64) {
        self.with_traffic(|traffic| traffic.open_port(secret));
    }

    pub fn close_port(&self, secret: u64) {
        self.shared.lock().traffic.close_port(secret);
    }

    pub fn next_knock(&self, secret: u64) -> Option<Knock> {
        self.shared.lock().traffic.next_knock(secret)
    }

    /// Sends a short message to a port. False means to poll and try again, which may go on for ever if nobody is at
    /// that address. A port that has closed drops it in silence.
    pub fn knock(&self, address: &[u8], secret: u64, knock: &Knock) -> Result<bool> {
        self.with_traffic(|traffic| traffic.knock(address, secret, knock))
    }

    /// Reserves a number at or above the world's size. The peer must be told it, and the secret. Its records are kept
    /// from now on, and show once it has been added.
    pub fn expect_peer(&self, peer: Process, secret: u64) {
        self.with_traffic(|traffic| traffic.expect_guest(peer, secret));
    }

    /// Says whether this job may go on if the peer is lost.
    pub fn set_dispensable(&self, peer: Process, is_dispensable: bool) {
        self.shared.lock().traffic.peer(peer).is_dispensable = is_dispensable;
    }

    /// `number` and `secret` are those of the peer's own [`Self::expect_peer`]. From now on its loss ends this job.
    pub fn add_peer(&self, peer: Process, address: &[u8], number: Process, secret: u64) -> Result {
        self.with_traffic(|traffic| {
            traffic.add_guest(peer, address, Credentials { number: number.0, secret })
        })
    }

    /// As [`Self::part`], for one peer, which is forgotten when this returns true.
    pub fn part_from(&self, peer: Process) -> bool {
        self.with_traffic(|traffic| traffic.part_from_guest(peer))
    }

    /// Frees the number at once and tells nobody, as after a failed attempt to connect.
    pub fn forget_peer(&self, peer: Process) {
        self.shared.lock().traffic.forget_guest(peer);
    }
}
