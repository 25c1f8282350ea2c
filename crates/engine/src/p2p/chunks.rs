//! Long messages between hosts, which the network moves from one user buffer to the other.
//!
//! The receiver awaits a chunk before it asks for it, so none arrives unexpected. At any point it may ask
//! for the rest as records instead, as it does for scattered buffers and when the network is busy. Only the message's
//! head may be sent unasked.

use super::unexpected::{Contents, Message};
use super::wire::{Packet, Place, Rts};
use super::{P2p, Stage, Transfer};
use crate::sys::Span;
use crate::transport::Chunk;

/// Below this, copying costs less than registering memory.
const SHORTEST_CHUNK: usize = 16 << 10;

impl P2p {
    /// Sends an RTS that the message's first bytes follow at once, or does nothing.
    #[inline]
    pub(super) fn transmit_rts_with_head(&mut self, send: u32) -> bool {
        let Transfer { peer, envelope, ref buffer, .. } = self.transfers[send];
        let Some(network) = self.transport.network_to(peer) else { return false };
        let head = buffer.len().min(network.longest_head);
        let Some(start) = buffer.contiguous().filter(|_| head >= SHORTEST_CHUNK) else { return false };
        let place = Place { address: start.value() as u64, offset: 0 };
        let rts = Rts { len: buffer.len() as u64, place, send, head: head as u32 };
        let packet = Packet::Rts { envelope, rts, offer: None };
        let mut body = packet.body().expect("an RTS has one");
        let sent = network.send_with_head(peer, (packet.encode(), Span::of(&mut body)), start, head);
        if sent {
            self.transfers[send].moved = head;
            self.note_rts_sent(send);
        }
        sent
    }

    /// Takes the head, and asks for the rest while that is on its way.
    #[cold]
    pub(super) fn answer_with_head(&mut self, receive: u32, rts: Rts) {
        let Transfer { peer, status, ref buffer, .. } = self.transfers[receive];
        let (send, head) = (rts.send, u64::from(rts.head));
        let place = buffer.contiguous().filter(|_| status.bytes >= head);
        let report = match place {
            Some(_) => (status.bytes == head).then_some(Packet::ChunkDone { send, receive, len: 0 }),
            None => Some(Packet::Data { receive }),
        };
        let network = self.transport.network_to(peer).expect("only remote ranks send heads");
        network.take_head(peer, place, report.map(Packet::encode));
        self.inbound.expect(status.bytes.max(head));
        if place.is_some() {
            // The transport shows nothing more of this message until the head is there.
            self.transfers[receive].moved = head as usize;
            self.inbound.arrive(head as usize);
        }
        if status.bytes <= head {
            self.send_control(peer, Packet::Fin { send, whole: true });
        } else if place.is_none() || !self.request_chunk(send, receive) {
            self.send_control(peer, Packet::Cts { send, receive, len: status.bytes, claim: None });
        }
    }

    /// For a message that will never be received.
    pub(super) fn discard_head(&self, message: &Message) {
        if let Contents::Rts(sender, Rts { head: 1.., .. }) = message.contents {
            self.transport.network_to(sender).inspect(|network| network.take_head(sender, None, None));
        }
    }

    /// Asks a sender whose bytes lie in one run for the next chunk, or returns false.
    pub(super) fn request_chunk(&mut self, send: u32, receive: u32) -> bool {
        let Transfer { peer, status, moved, ref buffer, .. } = self.transfers[receive];
        let Some((network, start)) = self.transport.network_to(peer).zip(buffer.contiguous()) else {
            return false;
        };
        let missing = status.bytes as usize - moved;
        let len = missing.min(network.longest_chunk);
        let report = Some(Packet::ChunkDone { send, receive, len: len as u64 }.encode());
        let awaited = len >= SHORTEST_CHUNK
            && network.receive_chunk(peer, Chunk { start: start.plus(moved), len, name: receive, report });
        if awaited {
            self.send_control(
                peer,
                Packet::ChunkCts { send, receive, len: len as u64, last: len == missing },
            );
        }
        awaited
    }

    /// Only the last chunk is reported: the receiver has had the others by the time that it asks for it.
    pub(super) fn on_chunk_cts(&mut self, send: u32, receive: u32, len: usize, last: bool) {
        let Transfer { peer, moved, buffer, stage, .. } = &mut self.transfers[send];
        assert!(len <= buffer.len() - *moved, "a receiver asks for more than the RTS announced");
        let start = buffer.contiguous().expect("the RTS gave an address").plus(*moved);
        let report = last.then(|| Packet::Fin { send, whole: true }.encode());
        let network = self.transport.network_to(*peer).expect("only remote ranks ask for chunks");
        network.send_chunk(*peer, Chunk { start, len, name: receive, report });
        *moved += len;
        if last {
            *stage = Stage::Sending;
        }
    }

    pub(super) fn on_chunk_done(&mut self, send: u32, receive: u32, len: usize) {
        self.transfers[receive].moved += len;
        self.inbound.arrive(len);
        let Transfer { peer, status, moved, .. } = self.transfers[receive];
        if moved as u64 == status.bytes {
            self.finish(receive);
        } else if !self.request_chunk(send, receive) {
            self.send_control(peer, Packet::Cts { send, receive, len: status.bytes, claim: None });
        }
    }
}
