//! The operations that the provider is working on, and the buffers of datagrams.
//!
//! An [`Operation`] is boxed, and belongs to the provider from its posting to its completion.

use std::collections::VecDeque;
use std::mem::MaybeUninit;
use std::sync::Weak;

use rustc_hash::FxHashMap;

use super::abi::{FI_READ, FI_RECV, FI_SEND, FI_WRITE, fi_context2};
use super::endpoint::{Action, Completion, Endpoint, Registered, Route};
use super::stream::Label;
use crate::Result;
use crate::group::Process;
use crate::sys::{Address, Span};
use crate::transport::{Chunk, Header, RemoteAccess, RemoteKey};

/// A message within the default eager limit is one datagram, and so one system call over TCP.
const LONGEST_PAYLOAD: usize = 64 << 10;

/// Half of them are always posted, or about to be. The others may hold records that wait to be consumed.
const RECEIVE_BUFFERS: usize = 16;
/// A shorter payload is copied out, so that its buffer can be posted again at once.
const SHORTEST_HELD: usize = 4 << 10;
/// Made on demand. A peer's window takes at most this many of the longest datagrams, several times over.
const MOST_SEND_BUFFERS: usize = 256;

/// Beyond this, injecting costs more in copying than it saves in completions.
const LONGEST_INJECTION: usize = 256;

/// A one-sided access of up to this length goes through a send buffer: a copy is cheaper than a registration, and
/// frees the operand at once.
pub const LONGEST_STAGED: usize = 4 << 10;

/// Bounds the memory that is pinned, and leaves room in the provider's queues for datagrams.
const MOST_CHUNKS_AWAITED: usize = 64;

/// Only ever copied, so it may hold the padding of a user's data.
pub type Bytes = Box<[MaybeUninit<u8>]>;

#[repr(C)]
pub struct Operation {
    /// First, so that the context's address is the operation's.
    context: fi_context2,
    purpose: Purpose,
    memory: Registered,
    /// What `memory` points into, unless that is the user's.
    buffer: Bytes,
}

#[derive(Default)]
enum Purpose {
    #[default]
    Listen,
    /// For no peer if it knocks at a port.
    Datagram(Option<Process>),
    SendChunk(Process, Option<Header>),
    ReceiveChunk(Process, Option<Header>),
    SendHead(Process),
    ReceiveHead(Process, u64),
    /// With the place that a staged read is for.
    Access {
        peer: Process,
        result: Option<(Address, usize)>,
        _token: Weak<()>,
    },
}

// SAFETY: `repr(C)`, and made of `u32`s alone.
unsafe impl crate::sys::Pod for Label {}

pub enum Payload {
    Copied(Bytes),
    /// This many bytes that are still in their receive buffer, which goes back by [`Operations::recycle`].
    Held(Box<Operation>, usize),
}

impl Default for Payload {
    fn default() -> Self {
        Self::Copied(Box::default())
    }
}

impl Payload {
    pub fn bytes(&self) -> &[MaybeUninit<u8>] {
        match self {
            Self::Copied(bytes) => bytes,
            Self::Held(operation, len) => &operation.buffer[size_of::<Label>()..][..*len],
        }
    }

    pub fn to_vec(&self) -> Vec<u8> {
        let mut copy = vec![0; self.bytes().len()];
        // SAFETY: the span is only read, while `self` is borrowed.
        Span::of(&mut copy)
            .copy_from(unsafe { Span::new(Address::of(self.bytes().as_ptr()), self.bytes().len()) });
        copy
    }
}

pub enum Event {
    Datagram(Label, Payload),
    /// A send buffer is free again.
    Sent,
    /// A chunk or an access is complete, of which the layer above may want this report.
    Done(Process, Option<Header>),
    HeadSent(Process),
    /// The head with this tag is in its place, or else in these bytes.
    HeadReceived(Process, u64, Bytes),
    Failed(Process, String),
    /// An injection or a receive has failed. Neither names a peer.
    Lost(String),
}

#[expect(clippy::vec_box, reason = "the provider is given the boxes' addresses")]
pub struct Operations {
    pub endpoint: Endpoint,
    pub longest_payload: usize,
    idle_receives: Vec<Box<Operation>>,
    held_receives: usize,
    idle_sends: Vec<Box<Operation>>,
    send_buffers: usize,
    /// What the provider was too busy to take.
    deferred: VecDeque<(Process, Action, Box<Operation>)>,
    chunks_awaited: usize,
    /// The memory of windows, by key.
    exposed: FxHashMap<u64, Registered>,
    completions: Vec<Completion>,
}

impl Operations {
    pub fn new(endpoint: Endpoint) -> Result<Self> {
        let mut operations = Self {
            longest_payload: LONGEST_PAYLOAD.min(endpoint.longest_message - size_of::<Label>()),
            endpoint,
            idle_receives: Vec::new(),
            held_receives: 0,
            idle_sends: Vec::new(),
            send_buffers: 0,
            deferred: VecDeque::new(),
            chunks_awaited: 0,
            exposed: FxHashMap::default(),
            completions: Vec::new(),
        };
        let len = size_of::<Label>() + operations.longest_payload;
        operations.idle_receives =
            (0..RECEIVE_BUFFERS).map(|_| operations.with_buffer(len, FI_RECV)).collect::<Result<_>>()?;
        operations.listen()?;
        Ok(operations)
    }

    fn with_buffer(&mut self, len: usize, access: u64) -> Result<Box<Operation>> {
        let mut buffer = Box::new_uninit_slice(len);
        let memory = self.endpoint.prepare(Address::of(buffer.as_mut_ptr()), len, access)?;
        Ok(Operation::new(memory, buffer))
    }

    /// Fails if the provider cannot register the memory, as verbs cannot if it is read-only.
    pub fn in_place(&mut self, start: Address, len: usize, access: u64) -> Result<Box<Operation>> {
        Ok(Operation::new(self.endpoint.prepare(start, len, access)?, Box::default()))
    }

    fn send_buffer(&mut self) -> Result<Option<Box<Operation>>> {
        if !self.idle_sends.is_empty() || self.send_buffers == MOST_SEND_BUFFERS {
            return Ok(self.idle_sends.pop());
        }
        let access = FI_SEND | if self.endpoint.has_rma { FI_READ | FI_WRITE } else { 0 };
        let operation = self.with_buffer(size_of::<Label>() + self.longest_payload, access)?;
        self.send_buffers += 1;
        Ok(Some(operation))
    }

    /// Hands an operation to the provider, or returns it if the provider is busy.
    fn post(&mut self, action: Action, operation: Box<Operation>) -> Result<Option<Box<Operation>>> {
        let operation = Box::into_raw(operation);
        // SAFETY: once started, the box is not touched until `finish`. Its memory is its own buffer, or that of a
        // chunk or an access, whose maker has promised the same.
        unsafe {
            let started = self.endpoint.post(action, &(*operation).memory, operation.cast());
            let refused = (started != Ok(true)).then(|| Box::from_raw(operation));
            started.map(|_| refused)
        }
    }

    /// Posts an operation now, or else as soon as the provider takes it.
    fn start(
        &mut self,
        peer: Process,
        action: Action,
        mut operation: Box<Operation>,
        purpose: Purpose,
    ) -> Result {
        operation.purpose = purpose;
        let refused = self.post(action, operation)?;
        self.deferred.extend(refused.map(|operation| (peer, action, operation)));
        Ok(())
    }

    fn listen(&mut self) -> Result {
        while let Some(operation) = self.idle_receives.pop() {
            if let Some(refused) = self.post(Action::Receive, operation)? {
                self.idle_receives.push(refused);
                break;
            }
        }
        Ok(())
    }

    pub fn recycle(&mut self, payload: Payload) {
        if let Payload::Held(operation, _) = payload {
            self.held_receives -= 1;
            self.idle_receives.push(operation);
        }
    }

    /// Sends a datagram whose payload `fill` writes, or returns false if it has to be tried again.
    pub fn send_datagram(
        &mut self,
        (peer, to): (Option<Process>, Route),
        label: Label,
        payload: usize,
        fill: impl FnOnce(Span<'_>),
    ) -> Result<bool> {
        let Some(mut operation) = self.send_buffer()? else { return Ok(false) };
        let len = size_of::<Label>() + payload;
        let datagram = Span::of(&mut operation.buffer);
        datagram.write(0, label);
        fill(datagram.part(size_of::<Label>(), payload));
        if len <= LONGEST_INJECTION.min(self.endpoint.longest_injection) {
            let injected = self.endpoint.inject(to, &operation.memory, len);
            self.idle_sends.push(operation);
            return injected;
        }
        operation.purpose = Purpose::Datagram(peer);
        let refused =
            self.post(Action::Send { to, len }, operation).inspect_err(|_| self.send_buffers -= 1)?;
        let started = refused.is_none();
        self.idle_sends.extend(refused);
        Ok(started)
    }

    /// Sends a copy if the provider cannot use the chunk's own memory.
    pub fn send_chunk(&mut self, peer: Process, to: Route, chunk: Chunk) -> Result {
        let operation = self.in_place(chunk.start, chunk.len, FI_SEND).or_else(|_| {
            let mut operation = self.with_buffer(chunk.len, FI_SEND)?;
            // SAFETY: the maker of a chunk keeps its memory valid.
            Span::of(&mut operation.buffer).copy_from(unsafe { Span::new(chunk.start, chunk.len) });
            Result::Ok(operation)
        })?;
        let action = Action::SendTagged { to, tag: chunk_tag(chunk.name) };
        self.start(peer, action, operation, Purpose::SendChunk(peer, chunk.report))
    }

    /// Returns false if the chunk cannot be received in place just now.
    pub fn receive_chunk(&mut self, peer: Process, chunk: Chunk) -> bool {
        if self.chunks_awaited == MOST_CHUNKS_AWAITED {
            return false;
        }
        let Ok(mut operation) = self.in_place(chunk.start, chunk.len, FI_RECV) else { return false };
        operation.purpose = Purpose::ReceiveChunk(peer, chunk.report);
        let started =
            matches!(self.post(Action::ReceiveTagged { tag: chunk_tag(chunk.name) }, operation), Ok(None));
        self.chunks_awaited += usize::from(started);
        started
    }

    pub fn send_head(&mut self, peer: Process, to: Route, tag: u64, head: Box<Operation>) -> Result {
        self.start(peer, Action::SendTagged { to, tag }, head, Purpose::SendHead(peer))
    }

    /// Into a buffer of its own, unless there is a `place` that the provider can use.
    pub fn receive_head(&mut self, peer: Process, tag: u64, place: Option<Address>, len: usize) -> Result {
        let in_place = place.and_then(|start| self.in_place(start, len, FI_RECV).ok());
        let operation = in_place.map_or_else(|| self.with_buffer(len, FI_RECV), Ok)?;
        self.start(peer, Action::ReceiveTagged { tag }, operation, Purpose::ReceiveHead(peer, tag))
    }

    pub fn expose(&mut self, start: Address, len: usize) -> Option<RemoteKey> {
        let (memory, key) = self.endpoint.has_rma.then(|| self.endpoint.expose(start, len))?.ok()?;
        self.exposed.insert(key.key, memory);
        Some(key)
    }

    pub fn withdraw(&mut self, key: RemoteKey) {
        self.exposed.remove(&key.key);
    }

    pub fn exposes_memory(&self) -> bool {
        !self.exposed.is_empty()
    }

    /// Returns false if the provider cannot use the memory, or no buffer is free.
    pub fn access(&mut self, peer: Process, route: Route, access: RemoteAccess) -> Result<bool> {
        let RemoteAccess { is_write, start, len, at, token } = access;
        let is_staged = len <= LONGEST_STAGED;
        let operation = match is_staged {
            true => self.send_buffer().ok().flatten(),
            false => self.in_place(start, len, if is_write { FI_WRITE } else { FI_READ }).ok(),
        };
        let Some(mut operation) = operation else { return Ok(false) };
        if is_staged && is_write {
            // SAFETY: the maker of an access keeps its memory valid.
            Span::of(&mut operation.buffer).copy_from(unsafe { Span::new(start, len) });
        }
        let action = if is_write {
            Action::Write { to: route, at, len }
        } else {
            Action::Read { from: route, at, len }
        };
        let result = (is_staged && !is_write).then_some((start, len));
        self.start(peer, action, operation, Purpose::Access { peer, result, _token: token }).map(|()| true)
    }

    /// Tries each once, so that a peer that is slow to connect holds up no other.
    fn post_deferred(&mut self, events: &mut Vec<Event>) {
        for _ in 0..self.deferred.len() {
            let (peer, action, operation) = self.deferred.pop_front().expect("it was counted");
            match self.post(action, operation) {
                Ok(refused) => self.deferred.extend(refused.map(|operation| (peer, action, operation))),
                Err(cause) => events.push(Event::Failed(peer, cause.to_string())),
            }
        }
    }

    pub fn has_deferred(&self) -> bool {
        !self.deferred.is_empty()
    }

    /// Lets the provider work, and adds what has happened to `events`.
    pub fn advance(&mut self, events: &mut Vec<Event>) -> Result {
        // Posting buffers again waits until now, so that it delays no answer to what they held.
        self.listen()?;
        self.post_deferred(events);
        let mut completions = std::mem::take(&mut self.completions);
        self.endpoint.collect(&mut completions)?;
        events.extend(completions.drain(..).filter_map(|completion| self.finish(completion)));
        self.completions = completions;
        Ok(())
    }

    fn finish(&mut self, Completion { context, outcome }: Completion) -> Option<Event> {
        if context.is_null() {
            return outcome.err().map(|failure| Event::Lost(format!("a send failed: {}", failure.cause)));
        }
        // SAFETY: a context that is not null is an operation that `post` gave away, and it comes back once.
        let mut operation = unsafe { Box::from_raw(context.cast::<Operation>()) };
        let (peer, event) = match std::mem::take(&mut operation.purpose) {
            Purpose::Listen => match outcome {
                Ok(len) => return self.take_datagram(operation, len),
                Err(failure) => {
                    self.idle_receives.push(operation);
                    // No datagram of ours is too long, so that was a stranger's.
                    return (!failure.is_truncation)
                        .then(|| Event::Lost(format!("a receive failed: {}", failure.cause)));
                }
            },
            Purpose::Datagram(peer) => {
                self.idle_sends.push(operation);
                (peer?, Event::Sent)
            }
            Purpose::SendChunk(peer, report) => (peer, Event::Done(peer, report)),
            Purpose::ReceiveChunk(peer, report) => {
                self.chunks_awaited -= 1;
                (peer, Event::Done(peer, report))
            }
            Purpose::SendHead(peer) => (peer, Event::HeadSent(peer)),
            Purpose::ReceiveHead(peer, tag) => {
                (peer, Event::HeadReceived(peer, tag, std::mem::take(&mut operation.buffer)))
            }
            Purpose::Access { peer, result, _token } => {
                if outcome.is_err() {
                    // The origin must not go on as if it had succeeded, in the moment before the job ends.
                    std::mem::forget(_token);
                } else if let Some((start, len)) = result {
                    // SAFETY: the maker of an access keeps its memory valid while the token lives.
                    unsafe { Span::new(start, len) }.copy_from(Span::of(&mut operation.buffer).part(0, len));
                }
                self.idle_sends.extend(Some(operation).filter(|operation| !operation.buffer.is_empty()));
                (peer, Event::Done(peer, None))
            }
        };
        Some(outcome.map_or_else(|failure| Event::Failed(peer, failure.cause), |_| event))
    }

    fn take_datagram(&mut self, mut operation: Box<Operation>, len: usize) -> Option<Event> {
        let label = Span::of(&mut operation.buffer).read(0);
        let payload = len.checked_sub(size_of::<Label>());
        if let Some(len @ SHORTEST_HELD..) = payload.filter(|_| self.held_receives < RECEIVE_BUFFERS / 2) {
            self.held_receives += 1;
            return Some(Event::Datagram(label, Payload::Held(operation, len)));
        }
        let payload =
            operation.buffer.get(size_of::<Label>()..len).map(|bytes| Payload::Copied(bytes.into()));
        self.idle_receives.push(operation);
        Some(Event::Datagram(label, payload?))
    }
}

impl Operation {
    fn new(memory: Registered, buffer: Bytes) -> Box<Self> {
        Box::new(Self { context: fi_context2 { internal: [0; _] }, purpose: Purpose::Listen, memory, buffer })
    }
}

/// Even, since heads have the odd tags.
fn chunk_tag(name: u32) -> u64 {
    u64::from(name) << 1
}
