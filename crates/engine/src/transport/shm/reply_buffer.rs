//! Blocks that travel to and fro with the records of two ranks that answer each other.
//!
//! A pool block must be fetched back from its last reader before it is filled again, so each line crosses between
//! the cores twice. Whoever has read a reply buffer keeps it, and fills it while it is still in that core's cache. That
//! makes an exchange of 32 KiB a quarter quicker within a chiplet. Between two, it is about as quick as a bypass.
//!
//! Only the holder touches a reply buffer, and it changes hands with a record, so the fastbox orders all accesses.
#![forbid(unsafe_code)]

use std::cell::Cell;

pub const REPLY_BUFFER_BYTES: usize = 8 << 10;

/// The reply buffers that a rank can put into service. It never takes one back.
pub const REPLY_BUFFERS: usize = 32;

/// What each rank of a pair contributes, at most.
const MOST_PER_PEER: u8 = 8;

/// Unused buffers go only to peers whose messages have been answered this often, and not to a program's set-up.
const ANSWERS_BEFORE_CONTRIBUTING: u8 = 16;

#[derive(Clone, Copy)]
pub struct ReplyBuffer {
    /// From the start of all pools.
    pub start: usize,
    /// How much of it this rank has just read.
    pub cached: usize,
}

/// The reply buffers that have never been used.
pub struct UnusedBuffers {
    next: usize,
    left: usize,
}

impl UnusedBuffers {
    pub fn new(start: usize) -> Self {
        Self { next: start, left: REPLY_BUFFERS }
    }

    fn take(&mut self) -> Option<ReplyBuffer> {
        self.left = self.left.checked_sub(1)?;
        let start = self.next;
        self.next = start + REPLY_BUFFER_BYTES;
        Some(ReplyBuffer { start, cached: 0 })
    }
}

/// The reply buffers that are at this end of one link.
#[derive(Default)]
pub struct HeldBuffers {
    held: Vec<ReplyBuffer>,
    contributed: u8,
    answers: u8,
    /// Whether a long payload has come in since the last answer was counted.
    has_turn: Cell<bool>,
    /// The reply buffer of the record that has been seen but not yet consumed.
    arriving: Cell<Option<ReplyBuffer>>,
}

impl HeldBuffers {
    /// For a link on which no reply buffer travels.
    pub fn none() -> Self {
        Self { contributed: MOST_PER_PEER, ..Self::default() }
    }

    /// Notes that the next record has a long payload, and the reply buffer that it may have come in.
    #[inline(always)]
    pub fn note_arrival(&self, reply_buffer: Option<ReplyBuffer>) {
        self.has_turn.set(true);
        self.arriving.set(reply_buffer);
    }

    /// Keeps the reply buffer of a record that has been read, if it came in one.
    #[inline(always)]
    pub fn keep_arrival(&mut self) {
        if let Some(reply_buffer) = self.arriving.get() {
            self.arriving.set(None);
            self.held.push(reply_buffer);
        }
    }

    /// The reply buffer that [`Self::take`] would give, unless that is a new one.
    #[inline]
    pub fn next(&self) -> Option<&ReplyBuffer> {
        self.held.last()
    }

    /// A reply buffer for a long payload that is about to leave.
    #[inline(always)]
    pub fn take(&mut self, unused: &mut UnusedBuffers) -> Option<ReplyBuffer> {
        self.held.pop().or_else(|| {
            if self.contributed == MOST_PER_PEER {
                return None;
            }
            self.answers = self.answers.saturating_add(self.has_turn.take().into());
            let new = (self.answers >= ANSWERS_BEFORE_CONTRIBUTING).then(|| unused.take())??;
            self.contributed += 1;
            Some(new)
        })
    }
}
