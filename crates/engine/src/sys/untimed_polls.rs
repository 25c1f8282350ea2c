//! Counts the calls of a polling loop without telling the tap of each. Finding a call's site and timing it take as long
//! as a poll, which made HPCC 28% slower.
//!
//! The tap permits some calls to go untimed. The first that is anything but the same poll in vain ends that.

use std::cell::Cell;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::call::Name;
use super::call_site::ReturnSlot;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Stage {
    #[default]
    Timed,
    BetweenCalls,
    InCall,
    /// The call has found nothing.
    InVain,
}

/// All of it is under the global lock, but `permitted` may be read without.
#[derive(Default)]
pub(super) struct UntimedPolls {
    permitted: AtomicU32,
    made: Cell<u32>,
    stage: Cell<Stage>,
    /// The last timed call: its name, and where on the stack it took the lock.
    call: Cell<Option<(Name, usize)>>,
    return_slot: Cell<Option<ReturnSlot>>,
}

impl UntimedPolls {
    #[inline(always)]
    pub fn stage(&self) -> Stage {
        self.stage.get()
    }

    #[inline(always)]
    pub fn are_permitted(&self) -> bool {
        self.permitted.load(Relaxed) != 0
    }

    #[inline(always)]
    pub fn note_timed(&self, name: Name, frame: usize) {
        self.call.set(Some((name, frame)));
    }

    /// For repeats of the call that is now ending.
    #[cold]
    pub fn permit(&self, calls: u32) {
        self.return_slot.set(ReturnSlot::find());
        if self.return_slot.get().is_some() {
            self.permitted.store(calls, Relaxed);
            self.stage.set(Stage::BetweenCalls);
        }
    }

    /// Says whether this call goes untimed.
    #[inline(always)]
    pub fn enter(&self, name: Name, frame: usize) -> bool {
        let repeats = self.stage() == Stage::BetweenCalls
            && self.made.get() < self.permitted.load(Relaxed)
            && self.call.get().is_some_and(|last| std::ptr::eq(last.0, name) && last.1 == frame)
            // SAFETY: this frame is where the last one was, below the slot on the same stack.
            && self.return_slot.get().is_some_and(|slot| unsafe { slot.is_unchanged() });
        if repeats {
            self.stage.set(Stage::InCall);
        }
        repeats
    }

    /// Says whether the call is untimed.
    #[inline(always)]
    pub fn find_nothing(&self) -> bool {
        let is_untimed = self.stage() == Stage::InCall;
        if is_untimed {
            self.stage.set(Stage::InVain);
        }
        is_untimed
    }

    /// Says whether the call has stayed untimed to its end.
    #[inline(always)]
    pub fn leave(&self) -> bool {
        let is_untimed = self.stage() == Stage::InVain;
        if is_untimed {
            self.made.update(|made| made + 1);
            self.stage.set(Stage::BetweenCalls);
        }
        is_untimed
    }

    /// Returns how many calls have gone untimed, and how far the next has come.
    pub fn end(&self) -> (u32, Stage) {
        self.permitted.store(0, Relaxed);
        (self.made.take(), self.stage.take())
    }
}
