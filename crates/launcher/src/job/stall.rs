//! Notices that all ranks have waited for long, where they cannot prove a deadlock themselves.

use std::time::{Duration, Instant};

use fastbox_engine::boot::control::Control;
use fastbox_engine::boot::rank_slot::State;

pub const LONG: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Stall {
    /// The sum of the ranks' counts of long waits, and since when it has been that.
    unchanged: Option<(u64, Instant)>,
    has_been_noticed: bool,
}

impl Stall {
    /// True once at most.
    pub fn is_new(&mut self, control: &Control, now: Instant) -> bool {
        let ranks = control.rank_slots().iter().zip(control.wait_records());
        let unfinished = ranks.filter(|(slot, _)| slot.progress().state != State::Finalised);
        let sum = unfinished.map(|(_, record)| record.long_wait().map(u64::from)).sum::<Option<u64>>();
        let sum = sum.filter(|&sum| sum > 0 && !self.has_been_noticed);
        self.unchanged = self.unchanged.filter(|&(last, _)| Some(last) == sum).or(sum.map(|sum| (sum, now)));
        let is_long = self.unchanged.is_some_and(|(_, since)| now >= since + LONG);
        self.has_been_noticed |= is_long;
        is_long
    }
}
