//! The progress loop: polls for messages, runs tasks, and waits.
//!
//! An operation of several steps is an `async fn`, so the compiler's state machine is its schedule.
//! [`Engine::block_on`] drives one on the caller's stack; [`Engine::spawn`] leaves it to the loop.
#![forbid(unsafe_code)]

mod backoff;
mod event;
mod hook;
mod links;
mod loopback;
mod placement;
mod request;
mod search;
mod tasks;
mod threads;
mod wait;
mod words;

use std::cell::{Cell, RefCell, RefMut};

use backoff::Backoff;
pub use event::Event;
use hook::Hooked;
pub use hook::{WAKE_INTERVAL, WaitHook};
pub use request::Request;
pub use tasks::Task;
use tasks::Tasks;
use threads::Waiters;

use crate::boot::control::Control;
use crate::p2p::P2p;
use crate::transport::Host;

/// Work that other ranks ask of this one unannounced.
pub trait Service {
    /// Does what has been asked, without waiting, and says whether there was anything.
    fn serve(&self) -> bool;

    /// Whether it has put off something that it will do unasked, so that the job is not deadlocked.
    fn has_put_off_work(&self) -> bool;
}

pub struct Engine {
    pub host: &'static Host,
    p2p: RefCell<P2p>,
    tasks: Tasks,
    service: Cell<Option<&'static dyn Service>>,
    backoff: Backoff,
    waiters: Waiters,
    diag: Hooked,
    /// Set during the last look before a sleep, when waiters must register their interests.
    about_to_sleep: Cell<bool>,
    /// How many threads of this process are asleep on its doorbell.
    sleepers: Cell<u32>,
    local_events: Cell<u64>,
    links_tended: Cell<Option<std::time::Instant>>,
}

impl Engine {
    pub fn new(
        host: &'static Host,
        p2p: P2p,
        control: &'static Control,
        hook: &'static dyn WaitHook,
    ) -> Self {
        Self {
            host,
            p2p: RefCell::new(p2p),
            tasks: Tasks::default(),
            service: Cell::new(None),
            backoff: Backoff::new(host),
            waiters: Waiters::default(),
            diag: Hooked::new(control, hook),
            about_to_sleep: Cell::new(false),
            sleepers: Cell::new(0),
            local_events: Cell::new(0),
            links_tended: Cell::new(None),
        }
    }

    /// Do not hold this across a wait.
    #[inline(always)]
    pub fn p2p(&self) -> RefMut<'_, P2p> {
        self.p2p.borrow_mut()
    }

    /// Moves every pending operation on as far as it can go now, and says whether any moved.
    #[inline]
    pub fn progress(&self) -> bool {
        let polled = self.p2p().poll();
        polled | self.progress_beside_messages()
    }

    #[inline(always)]
    fn progress_beside_messages(&self) -> bool {
        let served = self.service.get().is_some_and(Service::serve);
        if self.tasks.any() { self.run_tasks() | served } else { served }
    }

    pub fn set_service(&self, service: Option<&'static dyn Service>) {
        self.service.set(service);
    }

    /// Wakes this process's sleeping threads, after a change that no peer will ring for.
    #[inline(always)]
    pub fn wake_sleepers(&self) {
        self.local_events.update(|local_events| local_events + 1);
        if self.sleepers.get() > 0 {
            self.host.ring(self.host.own_local_rank);
        }
    }
}
