//! Tells when long messages arrive in such bulk that the program could not find them in the cache anyway.
//!
//! They are then stored past it, which spares reading the lines that they replace: a stream of 4 MiB messages
//! becomes up to a fifth quicker.

use crate::sys::cache;

/// No cache is so small that less than this matters, so most programs never ask for its size.
const SHORTEST_FLOOD: u64 = 1 << 20;

#[derive(Default)]
pub struct InboundVolume {
    /// What is still to come of all matched rendezvous messages.
    awaited: u64,
    /// What has been matched since nothing was awaited.
    burst: u64,
}

impl InboundVolume {
    pub fn expect(&mut self, bytes: u64) {
        self.burst = bytes + if self.awaited == 0 { 0 } else { self.burst };
        self.awaited += bytes;
    }

    pub fn arrive(&mut self, bytes: usize) {
        self.awaited -= bytes as u64;
    }

    #[inline(always)]
    pub fn is_awaited(&self) -> bool {
        self.awaited > 0
    }

    /// The senders' copies pass through the cache too, so half of it is the limit.
    pub fn floods_the_cache(&self) -> bool {
        self.burst > SHORTEST_FLOOD && cache::bytes_per_cpu().is_some_and(|share| self.burst > share / 2)
    }
}

#[test]
fn a_burst_lasts_until_all_of_it_has_arrived() {
    let mut inbound = InboundVolume::default();
    inbound.expect(100);
    inbound.arrive(60);
    inbound.expect(50);
    assert_eq!(inbound.burst, 150);
    inbound.arrive(90);
    inbound.expect(7);
    assert_eq!(inbound.burst, 7);
}
