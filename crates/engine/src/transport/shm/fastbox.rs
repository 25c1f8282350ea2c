//! The fastbox: a ring of one-line records from one rank to another.
//!
//! ```text
//!   sender                                   receiver
//!   write header and body
//!   stamp = (number, len)   --Release/Acquire-->   stamp has the expected number?
//!                                                  read header and body
//!   slot is free again      <--Acquire/Release--   consumed = number
//! ```
//!
//! A record is published by one 32-bit store, so it cannot be seen torn. Only stamps are ever stored where
//! a stamp is looked for, so old payload never passes for a new record.

use std::mem::MaybeUninit;

use crate::sys::sync::{Acquire, AtomicU32, Hint, Relaxed, Release, Shareable, SharedCell};
use crate::sys::{Address, Span, cache};
use crate::transport::Header;

/// The payload that shares a cache line with its header.
pub const BODY_BYTES: usize = crate::transport::UNCUT_BYTES;

/// A sender fetches the slot this far ahead, so that a burst does not wait for each line in turn. Any
/// nearer, and the receiver's own prefetching would take the line back.
const LOOKAHEAD: u32 = 6;

#[repr(C)]
struct Contents {
    header: Header,
    body: MaybeUninit<[u8; BODY_BYTES]>,
}

impl Default for Contents {
    fn default() -> Self {
        Self { header: Header::default(), body: MaybeUninit::zeroed() }
    }
}

#[derive(Default)]
#[repr(C, align(64))]
pub struct Slot {
    /// The record's number in the high half, and its payload's length in the low half.
    stamp: AtomicU32,
    contents: SharedCell<Contents>,
}

// SAFETY: an atomic and a cell of plain integers; a zero stamp matches no record of the first lap.
unsafe impl Shareable for Slot {}

#[cfg(not(loom))]
const _: () = assert!(size_of::<Slot>() == 64);

/// The shared part of a fastbox. The number of slots is a power of two below 2^16.
#[derive(Clone, Copy)]
pub struct Fastbox<'a> {
    pub slots: &'a [Slot],
    pub consumed: &'a AtomicU32,
}

impl<'a> Fastbox<'a> {
    #[inline(always)]
    fn slot_after(&self, records: u32) -> &'a Slot {
        &self.slots[records as usize & (self.slots.len() - 1)]
    }
}

pub struct Sender<'a> {
    fastbox: Fastbox<'a>,
    sent: u32,
    /// A stale copy of `consumed`, so that the receiver's line is read only when the ring looks full.
    known_consumed: u32,
}

impl<'a> Sender<'a> {
    /// # Safety
    /// The fastbox is unused, and gets no other sender.
    pub unsafe fn new(fastbox: Fastbox<'a>) -> Self {
        Self { fastbox, sent: 0, known_consumed: 0 }
    }

    #[inline(always)]
    pub fn sent(&self) -> u32 {
        self.sent
    }

    /// How many records the receiver has finished with, payloads outside the ring included.
    #[inline]
    pub fn consumed(&mut self) -> u32 {
        // Acquire: pairs with `Receiver::consume`.
        self.known_consumed = self.fastbox.consumed.load(Acquire);
        self.known_consumed
    }

    #[inline(always)]
    pub fn has_room(&mut self) -> bool {
        let (sent, capacity) = (self.sent, self.fastbox.slots.len() as u32);
        sent.wrapping_sub(self.known_consumed) < capacity || sent.wrapping_sub(self.consumed()) < capacity
    }

    /// Publishes a record whose body `fill` writes, or says that the ring is full.
    #[inline(always)]
    pub fn push(&mut self, header: Header, len: u16, fill: impl FnOnce(Span<'_>)) -> bool {
        if !self.has_room() {
            return false;
        }
        let slot = self.fastbox.slot_after(self.sent);
        // SAFETY: the receiver has consumed this slot's last record, and reads no more until the stamp changes.
        slot.contents.with_mut(
            #[inline(always)]
            |contents| unsafe {
                fill(Span::new(Address::of(&raw const (*contents).body), BODY_BYTES));
                (*contents).header = header;
            },
        );
        self.sent = self.sent.wrapping_add(1);
        cache::prefetch_for_writing(Address::of(self.fastbox.slot_after(self.sent.wrapping_add(LOOKAHEAD))));
        // Release: pairs with `Receiver::peek`.
        slot.stamp.store(self.sent << 16 | u32::from(len), Release);
        true
    }
}

pub struct Receiver<'a> {
    fastbox: Fastbox<'a>,
    received: u32,
}

impl<'a> Receiver<'a> {
    /// # Safety
    /// The fastbox gets no other receiver.
    pub unsafe fn new(fastbox: Fastbox<'a>) -> Self {
        Self { fastbox, received: 0 }
    }

    pub fn has_begun(&self) -> bool {
        self.received != 0
    }

    /// The next record's header, length and body.
    #[inline(always)]
    pub fn peek(&self) -> Option<(Header, u16, Span<'_>)> {
        self.peek_beyond(0)
    }

    /// As [`Self::peek`], for the record that many further on.
    #[inline(always)]
    pub fn peek_beyond(&self, records: u32) -> Option<(Header, u16, Span<'_>)> {
        let before = self.received.wrapping_add(records);
        let slot = self.fastbox.slot_after(before);
        // Acquire: pairs with `Sender::push`.
        let stamp = slot.stamp.load(Acquire);
        if (stamp >> 16) as u16 != before.wrapping_add(1) as u16 {
            return None;
        }
        // SAFETY: the stamp shows a whole record, which the sender leaves alone until it is consumed.
        Some(slot.contents.with(|contents| unsafe {
            (
                (*contents).header,
                stamp as u16,
                Span::new(Address::of(&raw const (*contents).body), BODY_BYTES),
            )
        }))
    }

    /// Changes when the next record comes. `None` if it has.
    pub fn hint(&self) -> Option<Hint<'a>> {
        let word = &self.fastbox.slot_after(self.received).stamp;
        Some(Hint { word, seen: word.load(Relaxed) }).filter(|_| self.peek().is_none())
    }

    /// Starts fetching the record that many beyond the next.
    #[inline(always)]
    pub fn prefetch_beyond(&self, records: u32) {
        cache::prefetch(Address::of(self.fastbox.slot_after(self.received.wrapping_add(records))));
    }

    /// Hands the record that `peek` gave back to the sender.
    #[inline(always)]
    pub fn consume(&mut self) {
        self.received = self.received.wrapping_add(1);
        // Release: pairs with `Sender::consumed`.
        self.fastbox.consumed.store(self.received, Release);
    }
}

#[cfg(not(loom))]
#[test]
fn records_keep_their_order_as_stamps_and_counts_wrap() {
    const SLOTS: u32 = 4;
    for start in [u32::from(u16::MAX) - 5, (1 << 31) - 6, u32::MAX - 5] {
        let (slots, consumed) = (<[Slot; SLOTS as usize]>::default(), AtomicU32::new(start - SLOTS));
        let fastbox = Fastbox { slots: &slots, consumed: &consumed };
        let mut sender = Sender { fastbox, sent: start - SLOTS, known_consumed: start - SLOTS };
        let mut receiver = Receiver { fastbox, received: start - SLOTS };
        for lap in 0..5 {
            (0..SLOTS).for_each(|n| assert!(sender.push(Header([lap, n, 0, 0, 0]), 0, |_| {})));
            assert!(!sender.has_room());
            for n in 0..SLOTS {
                assert_eq!(receiver.peek().unwrap().0.0, [lap, n, 0, 0, 0]);
                receiver.consume();
            }
            assert!(receiver.peek().is_none());
        }
    }
}
