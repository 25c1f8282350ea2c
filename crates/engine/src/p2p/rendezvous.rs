//! Moving a message that waited with its sender until a receive matched.
//!
//! Streaming through shared memory is the faster way while both ranks are in MPI: each core does one of
//! the two copies, and neither enters the kernel. If the sender does not answer, the receiver reads the
//! data straight from the sender's memory, so a receive never waits on a sender that is computing.

use super::wire::{Packet, Rts};
use super::{P2p, Stage, Transfer};
use crate::datatype::Scratch;
use crate::group::Process;
use crate::sys::Address;
use crate::sys::remote::RemoteMemory;
use crate::transport::Claim;

/// Scattered buffers are read through a staging area of this size, which stays in cache.
const STAGING_BYTES: usize = 128 << 10;

impl P2p {
    fn own_process(&self) -> Process {
        self.host.processes[self.host.own_local_rank]
    }

    pub(super) fn answer_rts(&mut self, receive: u32, rts: Rts) {
        let Transfer { peer, status, .. } = self.transfers[receive];
        if peer == self.own_process() {
            self.take_own_claim(rts.claim);
            self.transfers[receive].buffer.copy_from(&self.transfers[rts.send].buffer);
            self.finish(rts.send);
            return self.finish(receive);
        }
        self.inbound.expect(status.bytes);
        if rts.address == 0 || !self.request_chunk(rts.send, receive) {
            let settled = rts.claim.is_none() || status.bytes == 0;
            self.send_control(peer, Packet::Cts { send: rts.send, receive, len: status.bytes, settled });
            if status.bytes == 0 {
                self.finish(receive);
            } else if !settled {
                self.readable.insert(receive, rts);
            }
        }
    }

    /// Whether moving the message is up to us, its sender.
    pub(super) fn take_own_claim(&mut self, claim: Option<Claim>) -> bool {
        claim.is_none_or(|claim| self.transport.take_claim(self.own_process(), claim))
    }

    pub(super) fn on_cts(&mut self, send: u32, receive: u32, len: u64, settled: bool) {
        let Stage::RtsSent { claim } = self.transfers[send].stage else {
            unreachable!("a CTS answers an RTS")
        };
        if !self.take_own_claim(claim) && !settled {
            return;
        }
        let transfer = &mut self.transfers[send];
        (transfer.stage, transfer.status.bytes) = (Stage::Sending, len);
        if len == 0 { self.finish(send) } else { self.begin_stream(send, receive) }
    }

    pub(super) fn on_cancel(&mut self, sender: Process, send: u32) {
        if let Some(position) = self.unexpected.find_rts(sender, send) {
            self.unexpected.remove(position, &mut self.transport);
            self.send_control(sender, Packet::CancelAck { send });
        }
    }

    pub(super) fn on_cancel_ack(&mut self, send: u32) {
        if let Stage::RtsSent { claim } = self.transfers[send].stage {
            self.take_own_claim(claim);
        }
        self.finish_cancelled(send);
    }

    /// Reads one matched message whose sender has not begun to stream it, and says whether there was one.
    #[inline]
    pub fn read_from_absent_sender(&mut self) -> bool {
        while let Some((receive, rts)) = self.readable.pop_last() {
            let sender = self.transfers[receive].peer;
            if let Some(memory) = self.host.memory_of(sender)
                && rts.claim.is_some_and(|claim| self.transport.take_claim(sender, claim))
            {
                self.read_directly(memory, receive, rts);
                return true;
            }
        }
        false
    }

    #[inline(never)]
    fn read_directly(&mut self, memory: RemoteMemory<'_>, receive: u32, rts: Rts) {
        let transfer = &mut self.transfers[receive];
        let (sender, len) = (transfer.peer, transfer.status.bytes);
        if transfer.read(memory, Address::new(rts.address as usize)).is_ok() {
            self.counters.direct_reads += 1;
            self.inbound.arrive(len as usize);
            self.send_control(sender, Packet::Fin { send: rts.send });
            self.finish(receive);
        } else {
            // Some memory, such as a device's, cannot be read from outside.
            transfer.moved = 0;
            self.send_control(sender, Packet::Cts { send: rts.send, receive, len, settled: true });
        }
    }
}

impl Transfer {
    fn read(&mut self, memory: RemoteMemory<'_>, from: Address) -> std::io::Result<()> {
        let len = self.status.bytes as usize;
        if let Some(to) = self.buffer.span() {
            return memory.read_into(from, to.cut_to(len));
        }
        let staging = Scratch::new(STAGING_BYTES.min(len));
        while self.moved < len {
            let staged = staging.span().cut_to(len - self.moved);
            memory.read_into(from.plus(self.moved), staged)?;
            self.fill(staged, false);
        }
        Ok(())
    }
}
