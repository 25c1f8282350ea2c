//! Messages that the library sends on its own behalf: lists of 64-bit words.

use super::Engine;
use crate::datatype::Scratch;
use crate::group::Process;
use crate::p2p::{Envelope, Mode};

impl Engine {
    pub async fn send_words(&'static self, words: &[u64], peer: Process, envelope: Envelope) {
        self.send(&Scratch::of_words(words).all(), peer, envelope, Mode::Standard).await;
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
        let words = Scratch::new(message.status().bytes as usize);
        self.receive_message(words.all(), message).await;
        words.words().collect()
    }
}
