//! Messages from a process to itself.

use super::{Envelope, P2p};

impl P2p {
    /// Whether a message that this process sent itself now would match a receive that it posted now, and no other.
    #[inline]
    pub fn would_loop_back(&mut self, message: &Envelope, pattern: &Envelope) -> bool {
        let me = self.own_process();
        pattern.accepts(message)
            && !crate::sys::tap::is_on()
            && self.is_clear(me)
            && !self.transport.has_record(me)
            && self.unexpected.find(pattern).is_none()
            && self.posted.find_pattern(message).is_none()
    }
}
