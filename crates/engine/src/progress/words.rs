//! Messages that the library sends on its own behalf: lists of 64-bit words.

use super::Engine;
use crate::datatype::Buffer;
use crate::group::Process;
use crate::p2p::{Envelope, Mode};
use crate::sys::Address;

impl Engine {
    pub async fn send_words(&'static self, words: &[u64], peer: Process, envelope: Envelope) {
        // SAFETY: a send only reads, and ends before the borrow does: no operation is dropped half-way.
        let buffer = unsafe { Buffer::bytes(Address::of(words.as_ptr()), size_of_val(words)) };
        self.send(&buffer, peer, envelope, Mode::Standard).await;
    }

    /// Receives a list of any length. Callers that share a pattern must not overlap.
    pub async fn receive_words(&'static self, pattern: Envelope) -> Vec<u64> {
        let mut message = None;
        self.until(|| {
            message = self.p2p().take_message(&pattern);
            message.is_some()
        })
        .await;
        let message = message.expect("just awaited");
        let mut words = vec![0; message.status().bytes as usize / size_of::<u64>()];
        self.receive_message(words_buffer(&mut words), message).await;
        words
    }
}

/// For transfers that end before the borrow of `words` does.
pub(crate) fn words_buffer(words: &mut [u64]) -> Buffer {
    // SAFETY: every caller awaits its transfers while it holds `words`, and no operation is dropped half-way.
    unsafe { Buffer::bytes(Address::of(words.as_mut_ptr()), size_of_val(words)) }
}
