//! Where a wait meets hang reports and deadlock detection, which live in `diag`.
//!
//! A thread finds out what it waits for by taking one more look, during which everything that it finds
//! unfinished is noted. So a wait that nobody asks about records nothing.
#![forbid(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::time::Duration;

use super::Engine;
use crate::boot::control::Control;
use crate::p2p::{Pending, RequestId};
use crate::transport::Sleep;

/// How often a thread that sleeps in MPI wakes although nobody rang, to see whether it is asked.
pub const WAKE_INTERVAL: Duration = Duration::from_millis(200);

/// `done` is the wait's condition. The methods that take it say whether it came true.
pub trait WaitHook {
    /// Whether this thread has answered `question`.
    fn has_answered(&self, question: u32) -> bool;

    /// Says what this thread waits for. `polling` means that the program runs the loop, as with `MPI_Test`.
    fn answer(&self, engine: &Engine, polling: bool, done: &mut dyn FnMut() -> bool) -> bool;

    /// Goes on with a sleep that has lasted for [`WAKE_INTERVAL`], until the doorbell rings.
    fn keep_sleeping(&self, engine: &Engine, sleep: Sleep, done: &mut dyn FnMut() -> bool) -> bool;
}

pub(super) struct Hooked {
    pub hook: &'static dyn WaitHook,
    control: &'static Control,
    is_noting: Cell<bool>,
    awaited: RefCell<Vec<Pending>>,
}

impl Hooked {
    pub fn new(control: &'static Control, hook: &'static dyn WaitHook) -> Self {
        Self { hook, control, is_noting: Cell::new(false), awaited: RefCell::default() }
    }
}

impl Engine {
    /// Whether this thread has yet to say what it waits for.
    #[inline(always)]
    pub(crate) fn is_asked(&self) -> bool {
        let question = self.diag.control.question();
        question != 0 && !self.diag.hook.has_answered(question)
    }

    /// Call on finding unfinished something that a wait may be for.
    #[inline(always)]
    pub fn note_awaited(&self, what: impl FnOnce() -> Option<Pending>) {
        #[cold]
        #[inline(never)]
        fn note(diag: &Hooked, what: impl FnOnce() -> Option<Pending>) {
            diag.awaited.borrow_mut().extend(what());
        }
        if self.diag.is_noting.get() {
            note(&self.diag, what);
        }
    }

    /// As [`Self::note_awaited`], for a transfer.
    #[inline(always)]
    pub(super) fn note_unfinished(&self, id: &RequestId) {
        self.note_awaited(|| self.p2p().pending_of(id));
        self.subscribe_waiter(id);
    }

    /// What `done` finds unfinished, or `None` if it has come true.
    pub(crate) fn awaited_by(&self, done: &mut dyn FnMut() -> bool) -> Option<Vec<Pending>> {
        self.diag.is_noting.set(true);
        let finished = done();
        self.diag.is_noting.set(false);
        Some(self.diag.awaited.take()).filter(|_| !finished)
    }

    /// Whether threads beside the caller's may be waiting in this rank.
    pub fn has_other_waiters(&self) -> bool {
        self.sleepers.get() > 1
    }

    pub(crate) fn has_put_off_work(&self) -> bool {
        self.service.get().is_some_and(|service| service.has_put_off_work())
    }
}
