//! Reliable, ordered streams of records between processes. A full stream says so; nothing here blocks.

mod courier;
mod shm;

pub use courier::Courier;
pub use shm::{Bell, Claim, Fences, Host, Interest, Nap, Standing};

use crate::boot::Job;
use crate::group::Process;
use crate::sys::Address;
use crate::{Result, ensure};

/// A payload of up to this length is never cut.
pub const UNCUT_BYTES: usize = 40;

/// Five words that the transport carries for the layer above.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct Header(pub [u32; 5]);

/// A record that has arrived. Its payload is valid until the record is consumed.
#[derive(Clone, Copy)]
pub struct Record {
    pub header: Header,
    pub payload: Address,
    pub len: usize,
}

pub struct Transport {
    host: &'static Host,
    shm: shm::Endpoint,
}

impl Transport {
    /// # Safety
    /// A process opens only one transport.
    pub unsafe fn open(job: &Job, host: &'static Host) -> Result<Self> {
        let hosts = job.host_count();
        ensure!(hosts == 1, UnsupportedOperation, "the job spans {hosts} hosts, but must run on one");
        // SAFETY: the caller's promise.
        Ok(Self { host, shm: unsafe { shm::Endpoint::new(host) } })
    }

    #[inline(always)]
    fn seat(&self, peer: Process) -> usize {
        self.host.seat(peer).expect("every process is on this host")
    }

    /// Sends one record with up to `len` bytes of payload, and returns how many it took, or `None` if the
    /// stream is full. `fill` writes that many bytes.
    #[inline(always)]
    pub fn send(
        &mut self,
        peer: Process,
        header: Header,
        len: usize,
        fill: impl FnOnce(Address, usize),
    ) -> Option<usize> {
        self.shm.send(self.seat(peer), header, len, fill)
    }

    /// The next record from `peer`, which stays next until it is consumed.
    #[inline(always)]
    pub fn peek(&self, peer: Process) -> Option<Record> {
        self.shm.peek(self.seat(peer))
    }

    #[inline(always)]
    pub fn consume(&mut self, peer: Process) {
        self.shm.consume(self.seat(peer));
    }

    /// Starts a round of polling, and returns how many peers may have records waiting.
    #[inline(always)]
    pub fn begin_poll(&mut self) -> usize {
        self.shm.begin_poll()
    }

    /// One of the peers that [`Self::begin_poll`] counted.
    #[inline(always)]
    pub fn polled_peer(&self, position: usize) -> Process {
        self.host.processes[self.shm.watched(position)]
    }

    /// Arranges for this rank's bell to ring at any new record, and at room in the `blocked` streams.
    /// Look once more for work after this, then sleep.
    pub fn prepare_to_sleep(&mut self, blocked: &[Process]) {
        blocked.iter().for_each(|&peer| self.shm.ask_for_room(self.seat(peer)));
        self.shm.prepare_to_sleep();
    }

    /// Whether `peer` has asked not to be sent messages that it has not matched.
    #[inline(always)]
    pub fn is_overfull(&self, peer: Process) -> bool {
        self.shm.is_overfull(self.seat(peer))
    }

    pub fn set_overfull(&mut self, overfull: bool) {
        self.shm.set_overfull(overfull);
    }

    /// Lets `peer` compete to move a message that this rank sends, if it is near enough to read our memory.
    pub fn open_claim(&mut self, peer: Process) -> Option<Claim> {
        self.host.seat(peer).and_then(|_| self.shm.open_claim())
    }

    /// True for exactly one of the two sides.
    pub fn take_claim(&self, sender: Process, claim: Claim) -> bool {
        self.shm.take_claim(self.seat(sender), claim)
    }
}
