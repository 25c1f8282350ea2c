//! Something that happens once, and that one task at a time can await without being polled meanwhile.

use std::cell::Cell;
use std::task::{Poll, Waker};

#[derive(Default)]
pub struct Event {
    has_happened: Cell<bool>,
    waiter: Cell<Option<Waker>>,
}

impl Event {
    /// Outside a task, [`super::Engine::wake_sleepers`] must follow.
    pub fn set(&self) {
        self.has_happened.set(true);
        if let Some(waiter) = self.waiter.take() {
            waiter.wake();
        }
    }

    pub async fn wait(&self) {
        std::future::poll_fn(|context| {
            if self.has_happened.get() {
                return Poll::Ready(());
            }
            self.waiter.set(Some(context.waker().clone()));
            Poll::Pending
        })
        .await;
    }
}
