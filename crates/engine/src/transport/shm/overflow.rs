//! Lets a receiver go on past the end of a full stream, while its sender is outside MPI.
//!
//! The sender keeps the records that did not fit as a list in its private memory, and numbers them. These words say
//! where the list begins and ends. Either rank may remove records from the front while it holds the list: the sender to
//! put them in the fastbox, and the receiver, if the fastbox is empty, to read them through the kernel. The sender
//! appends without holding it. Nobody waits: a rank that finds the list held tries again later.
#![forbid(unsafe_code)]

use crate::sys::Address;
use crate::sys::sync::{Acquire, AtomicU32, Relaxed, Release, load_wide, store_wide};

const HELD: u32 = 1 << 31;

#[derive(Default)]
#[repr(C)]
pub struct Overflow {
    /// The number of the first record, and [`HELD`].
    front: AtomicU32,
    end: AtomicU32,
    /// Where the first record is, or will be.
    first: [AtomicU32; 2],
}

/// The start of a list. Numbers count modulo 2^31.
#[derive(Clone, Copy)]
pub struct Front {
    pub number: u32,
    pub address: Address,
}

impl Overflow {
    /// For the sender, once, before it appends anything.
    pub fn begin_at(&self, address: Address) {
        store_wide(&self.first, address.value() as u64);
    }

    /// For the sender, which may shorten the list only while it holds it.
    pub fn set_end(&self, end: u32) {
        // Release: pairs with `ends_at`.
        self.end.store(end & !HELD, Release);
    }

    /// For the sender: how many records have been removed, from the one with this number on.
    pub fn removed_since(&self, number: u32) -> u32 {
        // Acquire: pairs with `release`, after which the receiver reads no more of those records.
        self.front.load(Acquire).wrapping_sub(number) & !HELD
    }

    /// The number of the first record, if there is one.
    pub fn first_number(&self) -> Option<u32> {
        Some(self.front.load(Relaxed) & !HELD).filter(|&front| !self.ends_at(front))
    }

    fn ends_at(&self, number: u32) -> bool {
        // Acquire: pairs with `set_end`, for the records in the list and those in the fastbox before them.
        self.end.load(Acquire) == number
    }

    /// For the receiver: removes the first record, unless `read` fails or the fastbox has earlier ones.
    pub fn take<T>(
        &self,
        is_fastbox_empty: impl FnOnce() -> bool,
        read: impl FnOnce(Front) -> Option<(Address, T)>,
    ) -> Option<T> {
        let front = self.hold()?;
        let taken = (!self.ends_at(front.number) && is_fastbox_empty()).then(|| read(front)).flatten();
        self.release(
            taken.as_ref().map_or(front, |&(address, _)| Front { number: front.number + 1, address }),
        );
        taken.map(|(_, record)| record)
    }

    pub fn hold(&self) -> Option<Front> {
        // Acquire: pairs with `release`.
        let number = self.front.fetch_or(HELD, Acquire);
        (number & HELD == 0).then(|| Front { number, address: Address::new(load_wide(&self.first) as usize) })
    }

    pub fn release(&self, Front { number, address }: Front) {
        store_wide(&self.first, address.value() as u64);
        // Release: pairs with `hold` and `removed_since`.
        self.front.store(number & !HELD, Release);
    }
}
