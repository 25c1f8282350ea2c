//! Where a rank writes what it waits for, when the launcher or another rank asks.
//!
//! Questions are numbered. The text is all atomics, so a reader that races with a later answer sees at
//! worst a garbled report.
#![forbid(unsafe_code)]

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicU32};

/// Room for about ten threads. No page of it is touched until there is a question.
const TEXT_BYTES: usize = (8 << 10) - 12;

#[repr(C)]
pub struct WaitRecord {
    question: AtomicU32,
    len: AtomicU32,
    /// Counts the starts and ends of the times in which some thread has slept for long, so it is odd during one.
    long_waits: AtomicU32,
    text: [AtomicU8; TEXT_BYTES],
}

impl WaitRecord {
    /// The last question that any thread has answered, or 0.
    pub fn last_answered(&self) -> u32 {
        self.question.load(Acquire)
    }

    /// Adds one thread's answer, if it fits. For the owner only, one thread at a time.
    pub fn answer(&self, question: u32, text: &str) {
        let start = if self.last_answered() == question { self.len.load(Relaxed) as usize } else { 0 };
        let room = self.text.get(start..start + text.len()).unwrap_or_default();
        room.iter().zip(text.bytes()).for_each(|(place, byte)| place.store(byte, Relaxed));
        self.len.store((start + room.len()) as u32, Release);
        self.question.store(question, Release);
    }

    /// For the owner only, one thread at a time.
    pub fn set_waiting_long(&self, is_waiting: bool) {
        let count = self.long_waits.load(Relaxed);
        self.long_waits.store(count.wrapping_add((count % 2) ^ u32::from(is_waiting)), Relaxed);
    }

    /// A number for the long wait that the rank is in, if it is in one.
    pub fn long_wait(&self) -> Option<u32> {
        Some(self.long_waits.load(Relaxed)).filter(|count| count % 2 == 1)
    }

    pub fn read(&self) -> String {
        let text = self.text.iter().take(self.len.load(Acquire) as usize);
        String::from_utf8_lossy(&Vec::from_iter(text.map(|byte| byte.load(Relaxed)))).into_owned()
    }
}
