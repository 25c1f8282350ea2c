//! The operations that the provider is working on, and the buffers of datagrams.
//!
//! An [`Operation`] is boxed, and belongs to the provider from its posting to its completion.

use std::collections::VecDeque;

use super::abi::{FI_RECV, FI_SEND, fi_context2};
use super::endpoint::{Action, Completion, Endpoint, Registered, Route};
use super::stream::{Bytes, Label};
use crate::Result;
use crate::group::Process;
use crate::sys::{Address, Span};
use crate::transport::{Chunk, Header};

/// A message within the default eager limit is one datagram, and so one system call over TCP.
const LONGEST_PAYLOAD: usize = 64 << 10;

/// Each buffer is emptied and posted again as soon as its completion is read.
const RECEIVE_BUFFERS: usize = 32;
/// Made on demand. A peer's window takes at most this many of the longest datagrams, several times over.
const MOST_SEND_BUFFERS: usize = 256;

/// Beyond this, injecting costs more in copying than it saves in completions.
const LONGEST_INJECTION: usize = 256;

/// Bounds the memory that is pinned, and leaves room in the provider's queues for datagrams.
const MOST_CHUNKS_AWAITED: usize = 64;

#[repr(C)]
struct Operation {
    /// First, so that the context's address is the operation's.
    context: fi_context2,
    purpose: Purpose,
    memory: Registered,
    /// What `memory` points into, unless that is the user's.
    buffer: Bytes,
}

#[derive(Clone, Copy)]
enum Purpose {
    Listen,
    Datagram(Process),
    SendChunk(Process, Option<Header>),
    ReceiveChunk(Process, Option<Header>),
}

// SAFETY: `repr(C)`, and made of `u32`s alone.
unsafe impl crate::sys::Pod for Label {}

pub enum Event {
    Datagram(Label, Bytes),
    /// Something has left or arrived, of which the layer above may want this report.
    Done(Process, Option<Header>),
    Failed(Process, String),
}

#[expect(clippy::vec_box, reason = "the provider is given the boxes' addresses")]
pub struct Operations {
    pub endpoint: Endpoint,
    pub longest_payload: usize,
    idle_receives: Vec<Box<Operation>>,
    idle_sends: Vec<Box<Operation>>,
    send_buffers: usize,
    /// Chunks that the provider was too busy to take.
    deferred: VecDeque<(Process, Action, Box<Operation>)>,
    chunks_awaited: usize,
    completions: Vec<Completion>,
}

impl Operations {
    pub fn new(endpoint: Endpoint) -> Result<Self> {
        let mut operations = Self {
            longest_payload: LONGEST_PAYLOAD.min(endpoint.longest_message - size_of::<Label>()),
            endpoint,
            idle_receives: Vec::new(),
            idle_sends: Vec::new(),
            send_buffers: 0,
            deferred: VecDeque::new(),
            chunks_awaited: 0,
            completions: Vec::new(),
        };
        operations.idle_receives =
            (0..RECEIVE_BUFFERS).map(|_| operations.buffer(FI_RECV)).collect::<Result<_>>()?;
        operations.listen()?;
        Ok(operations)
    }

    fn buffer(&mut self, access: u64) -> Result<Box<Operation>> {
        let len = size_of::<Label>() + self.longest_payload;
        let mut buffer = Box::new_uninit_slice(len);
        let memory = self.endpoint.register(Address::of(buffer.as_mut_ptr()), len, access)?;
        Ok(Operation::new(Purpose::Listen, memory, buffer))
    }

    /// Hands an operation to the provider, or returns it if the provider is busy.
    fn post(&mut self, action: Action, operation: Box<Operation>) -> Result<Option<Box<Operation>>> {
        let operation = Box::into_raw(operation);
        // SAFETY: once started, the box is not touched until `finish`. Its memory is its own buffer, or a
        // chunk, whose maker has promised the same.
        unsafe {
            let started = self.endpoint.post(action, &(*operation).memory, operation.cast());
            let refused = (started != Ok(true)).then(|| Box::from_raw(operation));
            started.map(|_| refused)
        }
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

    /// Sends a datagram whose payload `fill` writes, or returns false if it has to be tried again.
    pub fn send_datagram(
        &mut self,
        (peer, to): (Process, Route),
        label: Label,
        payload: usize,
        fill: impl FnOnce(Span<'_>),
    ) -> Result<bool> {
        let mut operation = match self.idle_sends.pop() {
            Some(operation) => operation,
            None if self.send_buffers == MOST_SEND_BUFFERS => return Ok(false),
            None => self.buffer(FI_SEND).inspect(|_| self.send_buffers += 1)?,
        };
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
        let refused = self.post(Action::Send { to, len }, operation)?;
        let started = refused.is_none();
        self.idle_sends.extend(refused);
        Ok(started)
    }

    pub fn send_chunk(&mut self, (peer, to): (Process, Route), chunk: Chunk) -> Result {
        let memory = self.endpoint.register(chunk.start, chunk.len, FI_SEND)?;
        let operation = Operation::new(Purpose::SendChunk(peer, chunk.report), memory, Box::default());
        self.deferred.push_back((peer, Action::SendTagged { to, tag: chunk.name.into() }, operation));
        self.post_deferred().map_err(|(_, cause)| cause)
    }

    /// Returns false if the chunk cannot be received in place just now.
    pub fn receive_chunk(&mut self, peer: Process, chunk: Chunk) -> bool {
        if self.chunks_awaited == MOST_CHUNKS_AWAITED {
            return false;
        }
        let Ok(memory) = self.endpoint.register(chunk.start, chunk.len, FI_RECV) else { return false };
        let operation = Operation::new(Purpose::ReceiveChunk(peer, chunk.report), memory, Box::default());
        let started =
            matches!(self.post(Action::ReceiveTagged { tag: chunk.name.into() }, operation), Ok(None));
        self.chunks_awaited += usize::from(started);
        started
    }

    fn post_deferred(&mut self) -> Result<(), (Process, crate::Error)> {
        while let Some((peer, action, operation)) = self.deferred.pop_front() {
            if let Some(refused) = self.post(action, operation).map_err(|cause| (peer, cause))? {
                self.deferred.push_front((peer, action, refused));
                break;
            }
        }
        Ok(())
    }

    pub fn has_deferred(&self) -> bool {
        !self.deferred.is_empty()
    }

    /// Lets the provider work, and adds what has happened to `events`.
    pub fn advance(&mut self, events: &mut Vec<Event>) -> Result {
        // Posting buffers again waits until now, so that it delays no answer to what they held.
        self.listen()?;
        if let Err((peer, cause)) = self.post_deferred() {
            events.push(Event::Failed(peer, cause.to_string()));
        }
        let mut completions = std::mem::take(&mut self.completions);
        self.endpoint.collect(&mut completions)?;
        events.extend(completions.drain(..).filter_map(|completion| self.finish(completion)));
        self.completions = completions;
        Ok(())
    }

    /// A failed injection or receive names no peer. It leaves a gap in a stream, which then falls silent.
    fn finish(&mut self, Completion { context, outcome }: Completion) -> Option<Event> {
        // SAFETY: a context that is not null is an operation that `post` gave away, and it comes back once.
        let mut operation =
            (!context.is_null()).then(|| unsafe { Box::from_raw(context.cast::<Operation>()) })?;
        let (peer, report) = match operation.purpose {
            Purpose::Listen => {
                let datagram = outcome.ok().and_then(|len| operation.datagram(len));
                self.idle_receives.push(operation);
                return datagram;
            }
            Purpose::Datagram(peer) => {
                self.idle_sends.push(operation);
                (peer, None)
            }
            Purpose::SendChunk(peer, report) => (peer, report),
            Purpose::ReceiveChunk(peer, report) => {
                self.chunks_awaited -= 1;
                (peer, report)
            }
        };
        Some(outcome.map_or_else(|cause| Event::Failed(peer, cause), |_| Event::Done(peer, report)))
    }
}

impl Operation {
    fn new(purpose: Purpose, memory: Registered, buffer: Bytes) -> Box<Self> {
        Box::new(Self { context: fi_context2 { internal: [0; _] }, purpose, memory, buffer })
    }

    /// Copies out the `len` bytes that have been received.
    fn datagram(&mut self, len: usize) -> Option<Event> {
        let payload = self.buffer.get(size_of::<Label>()..len)?.into();
        Some(Event::Datagram(Span::of(&mut self.buffer).read(0), payload))
    }
}
