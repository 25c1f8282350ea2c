//! Waiting and polling for any of very many operations, where one search costs as much as many polls.
//!
//! A poll ends only a few dozen transfers, so a search after each would take quadratic time in all.

use std::time::{Duration, Instant};

use super::Engine;
use super::backoff::IdleTime;
use crate::sys::lock;

/// A flood pauses while its sender searches too. This outlasts that, for each operation that is searched.
const PAUSE_PER_OPERATION: Duration = Duration::from_nanos(50);

/// A search through fewer costs little beside the transfers of one poll.
const FEWEST_TO_LINGER: usize = 2048;

/// So many polls in a row with work, or transfers ended, are a flood and not a conversation.
const FLOOD_POLLS: usize = 3;
const FLOOD_TRANSFERS: u64 = 16;

impl Engine {
    /// Makes progress while there is work, and sits out the short pauses of a flood. Both are bounded by the
    /// number of `operations` that the caller is about to search.
    pub fn progress_before_search(&self, operations: usize) {
        self.time_long_work();
        let before = self.changes();
        for polls in 0..=operations {
            if self.progress() {
                continue;
            }
            let is_flood = polls >= FLOOD_POLLS
                || self.changes() - before >= FLOOD_TRANSFERS
                || polls > 0 && self.p2p().has_backlog();
            if !(is_flood && operations >= FEWEST_TO_LINGER && self.finds_work_soon(operations)) {
                return;
            }
        }
    }

    fn finds_work_soon(&self, operations: usize) -> bool {
        if !self.p2p().has_unfinished() {
            return false;
        }
        let (mut idle, end) = (IdleTime::default(), Instant::now() + PAUSE_PER_OPERATION * operations as u32);
        while Instant::now() < end {
            if !self.backoff.spin(&mut idle) {
                lock::unlocked(std::thread::yield_now);
            }
            if self.progress() {
                return true;
            }
        }
        false
    }

    /// Makes `search` into a look for [`Self::wait_for`] or [`Self::poll_for`] that repeats it only when
    /// something may have ended.
    pub fn sparingly<T>(
        &self,
        operations: usize,
        mut search: impl FnMut() -> Option<T>,
    ) -> impl FnMut() -> Option<T> {
        let mut searched_at = None;
        move || {
            // The last look before a sleep must miss nothing, and a hang report needs one too.
            if searched_at.is_some() && !self.about_to_sleep.get() && !self.is_asked() {
                self.progress_before_search(operations);
                if searched_at == Some(self.changes()) {
                    return None;
                }
            }
            searched_at = Some(self.changes());
            search()
        }
    }

    /// Grows whenever an operation ends.
    fn changes(&self) -> u64 {
        self.p2p().counters.finished_transfers + self.local_events.get()
    }
}
