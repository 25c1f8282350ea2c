//! Records between hosts, over one of libfabric's reliable-datagram endpoints.
//!
//! Only a job that spans hosts gets here, or loads libfabric. Nothing is inlined into the callers, whose
//! paths within a host stay short.

mod abi;
mod endpoint;
mod library;
mod operations;
mod progress_thread;
mod stream;
mod traffic;

use endpoint::Endpoint;
use progress_thread::Shared;
use traffic::Traffic;

use super::{Chunk, Header, Host, Record};
use crate::boot::Job;
use crate::group::Process;
use crate::sys::{Address, Span, settings, signals, streams};
use crate::{Error, Result};

/// Long enough that the round trip between two chunks is noise, and short enough that the heartbeat gets
/// through between them on a slow link.
const LONGEST_CHUNK: usize = 16 << 20;

pub struct Network {
    shared: &'static Shared,
    /// The peers that had records waiting when this round of polling began.
    pub ready: Vec<Process>,
    /// Zero if the user wants none.
    pub longest_chunk: usize,
}

impl Network {
    /// Collective over the job.
    pub fn open(job: &'static Job, host: &'static Host) -> Result<Self> {
        // Some providers install handlers as they load, and some start threads.
        let open = || signals::blocked(|| signals::keeping_handlers(|| Endpoint::open(job.size())));
        let opened = streams::starting_library(open).and_then(|endpoint| Traffic::new(job, endpoint));
        let mut traffic = opened.map_err(|cause| {
            let (hosts, here) = (job.host_count(), job.host_name(job.host_of(job.rank)));
            Error::new(cause.class(), format_args!("the job spans {hosts} hosts, but on host {here} {cause}"))
        })?;
        job.fence()?;
        let longest = if settings::SINGLE_COPY.is_on()? { traffic.endpoint().longest_message } else { 0 };
        let shared = Shared::start(traffic, host.own_doorbell(), host.own_local_rank)?;
        Ok(Self { shared, ready: Vec::new(), longest_chunk: longest.min(LONGEST_CHUNK) })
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
        let mut state = self.shared.lock();
        self.shared.employ(&mut state);
        state.traffic.send(peer, header, len, fill)
    }

    #[cold]
    #[inline(never)]
    pub fn peek(&self, peer: Process) -> Option<Record<'_>> {
        let state = self.shared.lock();
        let arrival = state.traffic.peek(peer)?;
        // SAFETY: the payload is on the heap, where it stays until `consume`, which ends this borrow.
        let payload = unsafe { Span::new(Address::of(arrival.payload.as_ptr()), arrival.payload.len()) };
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
        self.shared.lock().traffic.operations.receive_chunk(peer, chunk)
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
