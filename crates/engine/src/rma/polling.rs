//! Keeps all other communication going while a program polls through a window.
//!
//! Any call that fetches, flushes or ends an epoch may be the body of such a loop. Progress in each would show in
//! the time of a short access, so calls in quick succession share one round of it.
#![forbid(unsafe_code)]

use std::cell::Cell;

use super::Window;
use crate::sys::clock;

/// The most calls that share a round of progress. An oversubscribed rank also gives way once in this many.
const MOST_CALLS: u32 = 128;

#[derive(Default)]
pub(super) struct Polling {
    /// Always zero if the window uses messages.
    skips_left: Cell<u32>,
    /// The calls in the current batch. It doubles until the clock ticks, so a loop that pauses skips few.
    batch: Cell<u32>,
    tick: Cell<u32>,
    calls_since_giving_way: Cell<u32>,
}

impl Polling {
    /// Whether this call may leave other work alone. If so, it is counted.
    #[inline(always)]
    pub fn skip(&self) -> bool {
        self.skips_left.get().checked_sub(1).map(|left| self.skips_left.set(left)).is_some()
    }
}

impl Window {
    /// For calls that fetch or that end an active-target epoch.
    #[inline(always)]
    pub(super) fn count_poll(&self) {
        if !self.state.polling.skip() {
            self.make_progress(false);
        }
    }

    /// For flushes, syncs and unlocks.
    #[inline(always)]
    pub fn be_fair(&self) {
        self.service.serve_slot();
        if !self.skip_progress() {
            self.make_progress(self.uses_messages());
        }
    }

    #[inline(always)]
    pub(super) fn skip_progress(&self) -> bool {
        !self.service.has_request() && self.state.polling.skip()
    }

    #[inline(never)]
    fn make_progress(&self, gives_way: bool) {
        let Polling { skips_left, batch, tick, calls_since_giving_way } = &self.state.polling;
        let (calls, now) = (calls_since_giving_way.get() + batch.get(), clock::coarse_tick());
        let is_quick = tick.replace(now) == now && !self.uses_messages();
        batch.set(if is_quick { (2 * batch.get()).clamp(1, MOST_CALLS) } else { 1 });
        skips_left.set(batch.get() - 1);
        if gives_way || calls >= MOST_CALLS {
            calls_since_giving_way.set(0);
            self.engine().poll_for(|| None::<()>);
        } else {
            calls_since_giving_way.set(calls);
            self.engine().progress();
        }
    }
}
