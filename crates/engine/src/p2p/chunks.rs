//! Long messages between hosts, which the network moves from one user buffer to the other.
//!
//! The receiver awaits a chunk before it asks for it, so none arrives unexpected. At any point it may ask
//! for the rest as records instead, as it does for scattered buffers and when the network is busy.

use super::wire::Packet;
use super::{P2p, Stage, Transfer};
use crate::transport::Chunk;

/// Below this, copying costs less than registering memory.
const SHORTEST_CHUNK: usize = 16 << 10;

impl P2p {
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
