//! Appends the events of the timeline until their room is full.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::layout::{Event, EventKind, Header, KIND_BITS};
use super::spool::{Spool, Word};
use crate::sys::tap::Message;

pub struct Tracer {
    header: Header<'static, Word>,
    events: &'static [Word],
    /// A trace was asked for, and has room.
    pub is_on: bool,
    is_paused: bool,
    /// The messages so far in each direction with each peer, context and tag. These arrive in order, so a message's
    /// two ends give it the same number.
    ordinals: FxHashMap<(bool, u32, u64, u32), u64>,
}

impl Tracer {
    pub fn new(spool: &Spool) -> Self {
        let (header, events) = (spool.header(), spool.events);
        Self { header, events, is_on: !events.is_empty(), is_paused: false, ordinals: FxHashMap::default() }
    }

    #[inline(always)]
    fn append(&mut self, kind: EventKind, thread: u64, fields: [u64; 3], now: u64) {
        let used = self.header.event_words();
        let Some(event) = Event::at(&self.events[used.get() as usize..]) else {
            self.header.trace_full_count().set(now);
            self.is_on = false;
            return;
        };
        event.kind().set(thread << KIND_BITS | kind as u64);
        event.0[1..].iter().zip(fields).for_each(|(word, value)| word.set(value));
        used.set(used.get() + Event::WORDS as u64);
    }

    /// A call that `repeats` a poll in vain only lengthens that one's event.
    pub fn call(&mut self, thread: u64, site: u64, [start, end]: [u64; 2], repeats: bool) {
        if self.is_paused {
            return;
        }
        let last = self.events[..self.header.event_words().get() as usize].last_chunk().map(Event);
        match last.filter(|last| repeats && last.kind().get() == thread << KIND_BITS | EventKind::Call as u64)
        {
            Some(last) if last.subject().get() == site => last.second().set(end),
            _ => self.append(EventKind::Call, thread, [site, start, end], start),
        }
    }

    pub fn message(&mut self, kind: EventKind, thread: u64, message: Message, now: u64) {
        let Message { peer, context, tag, bytes } = message;
        let key = (kind == EventKind::Send, peer, context, tag);
        // A pause must not let a program with ever new tags fill the memory.
        if self.ordinals.len() >= self.events.len() && !self.ordinals.contains_key(&key) {
            return;
        }
        let ordinal = self.ordinals.entry(key).or_default();
        *ordinal += 1;
        let name = FxBuildHasher.hash_one((context, tag)) ^ ordinal.wrapping_mul(0x9E37_79B9_7F4A_7C15);
        if !self.is_paused {
            self.append(kind, thread, [peer.into(), name, bytes], now);
        }
    }

    pub fn phase(&mut self, level: i32, now: u64) {
        self.is_paused = level == 0;
        self.append(EventKind::Phase, 0, [i64::from(level) as u64, now, 0], now);
    }
}
