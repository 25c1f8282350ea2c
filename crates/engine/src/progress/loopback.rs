//! A send and a receive in one call, of a process with itself, as at a periodic boundary with one rank across.

use super::Engine;
use crate::datatype::Buffer;
use crate::p2p::{Envelope, Status};

impl Engine {
    /// Copies `data` straight to `room`, unless either has another match. Other threads may run meanwhile.
    #[inline(never)]
    pub fn exchange_with_self(
        &self,
        data: &Buffer,
        envelope: &Envelope,
        room: &Buffer,
        pattern: &Envelope,
    ) -> Option<Status> {
        if !self.p2p().would_loop_back(envelope, pattern) {
            return None;
        }
        self.keep_up();
        self.copy_unlocked(data.len(), || room.copy_from(data));
        Some(Status::of(envelope, data.len() as u64, room.len() as u64))
    }
}
