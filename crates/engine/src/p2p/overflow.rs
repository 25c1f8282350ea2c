//! Reading a sender's backlog while it is outside MPI, so that any number of its sends arrive meanwhile.
//!
//! The sender describes each item as the record that it would have sent. A receiver that has nothing else to do reads
//! these through the kernel, and acts as if they had come through the stream. [`Overflow`] keeps the two in order.
//!
//! [`Overflow`]: crate::transport::Overflow

use super::backlog::Item;
use super::unexpected::{Bytes, Contents, Message};
use super::wire::{Body, Packet, eager_start};
use super::{P2p, Stage, Transfer};
use crate::group::Process;
use crate::sys::remote::RemoteMemory;
use crate::sys::slab::Slab;
use crate::sys::{Address, Span};
use crate::transport::{Header, Host};

/// The most records read in one go, so that the wait looks at its condition in between.
const BURST: usize = 16;

/// One item of a backlog, as its receiver sees it.
#[derive(Default)]
#[repr(C)]
pub(super) struct Entry {
    /// The addresses of the next entry and of the payload, and the payload's length.
    words: [u64; 3],
    /// The header, and what to do.
    record: [u32; 6],
    /// The payload of a record that carries no message data.
    body: Body,
}

const SKIP: u32 = 0;
const READ: u32 = 1;
/// Scattered data, which only its sender can pack.
const STOP: u32 = 2;

impl Entry {
    pub fn link_to(&mut self, next: &Entry) {
        self.words[0] = Address::of(next).value() as u64;
    }

    pub fn skip(&mut self) {
        self.record[5] = SKIP;
    }

    pub fn describe(&mut self, item: Item, transfers: &Slab<Transfer>, host: &Host) {
        let control = match item {
            Item::Cancelled => return self.skip(),
            Item::Control(packet) => packet,
            Item::Rts(id) => transfers[id].rts(id, host, None),
            Item::Eager(id) => {
                let Transfer { stage, envelope, moved, ref buffer, .. } = transfers[id];
                let packet = match stage {
                    Stage::Sending => Packet::More,
                    _ => Packet::Eager { envelope, len: buffer.len() as u32 },
                };
                return self.set(packet, buffer.contiguous().map(|at| at.plus(moved)), buffer.len() - moved);
            }
        };
        self.body = control.body().unwrap_or_default();
        self.set(control, Some(Address::of(&self.body)), control.body().map_or(0, |it| size_of_val(&it)));
    }

    fn set(&mut self, packet: Packet, payload: Option<Address>, len: usize) {
        self.record[..5].copy_from_slice(&packet.encode().0);
        self.record[5] = if payload.is_some() || len == 0 { READ } else { STOP };
        self.words = [self.words[0], payload.unwrap_or_default().value() as u64, len as u64];
    }
}

/// The address of the next entry, and this one's record unless it was cancelled.
fn read_entry(
    memory: RemoteMemory<'_>,
    at: Address,
    takes_messages: bool,
) -> Option<(Address, Option<(Header, Bytes)>)> {
    let mut bytes = [0u8; std::mem::offset_of!(Entry, body)];
    let entry = Span::of(&mut bytes);
    memory.read_into(at, entry).ok()?;
    let [next, payload, len] = entry.read::<[u64; 3]>(0).map(|word| word as usize);
    let [header @ .., action] = entry.read::<[u32; 6]>(std::mem::offset_of!(Entry, record));
    if action == SKIP {
        return Some((Address::new(next), None));
    }
    if action == STOP || !takes_messages && eager_start(Header(header)).is_some() {
        return None;
    }
    let mut bytes = Bytes::from_elem(0, len);
    memory.read_into(Address::new(payload), Span::of(&mut bytes)).ok()?;
    Some((Address::new(next), Some((Header(header), bytes))))
}

impl P2p {
    /// Reads a few records from the peers' backlogs, and says whether there were any.
    pub(super) fn read_overflow(&mut self) -> bool {
        let mut worked = false;
        for peer in self.transport.overflowing_peers() {
            for _ in 0..BURST {
                let (memory, takes_messages) = (self.host.memory_of(peer), !self.unexpected.is_throttled());
                let read = |at| read_entry(memory?, at, takes_messages);
                let Some(record) = self.transport.take_overflow(peer, read) else { break };
                worked = true;
                record.into_iter().for_each(|(header, payload)| self.on_overflow(peer, header, payload));
            }
        }
        worked
    }

    fn on_overflow(&mut self, peer: Process, header: Header, mut payload: Bytes) {
        match Packet::decode(header, Span::of(&mut payload)) {
            Packet::Eager { envelope, .. } => {
                self.counters.direct_reads += 1;
                self.on_message(Message { envelope, contents: Contents::Whole(payload) });
            }
            Packet::More => {
                let assembly = self.assemblies.get_mut(&peer).expect("a message to continue");
                assembly.add(Span::of(&mut payload), &mut self.transfers);
                self.on_assembled(peer);
            }
            packet => self.on_control(peer, packet),
        }
    }

    /// Takes note of the items that `peer` has read from our backlog, and says whether there were any.
    pub(super) fn collect_overflow(&mut self, peer: Process) -> bool {
        let read = self.backlogs[peer].as_ref().map_or(0, |backlog| backlog.read_by_peer());
        for _ in 0..read {
            match self.backlog(peer).pop() {
                Some(Item::Eager(id)) => self.finish(id),
                Some(Item::Rts(id)) => self.note_rts_sent(id),
                _ => {}
            }
        }
        read > 0
    }
}
