//! Keeps apart the calls that any thread may make at any thread level, such as those on info objects.
//!
//! Below `MPI_THREAD_MULTIPLE` the global lock is skipped, so they take turns here instead.

use std::cell::Cell;
use std::sync::{Mutex, MutexGuard, PoisonError};

use fastbox_engine::sys::lock;

static TURNS: Mutex<()> = Mutex::new(());

thread_local! {
    /// An error handler may make such a call from within another.
    static HAS_TURN: Cell<bool> = const { Cell::new(false) };
}

pub struct Turn {
    _guard: MutexGuard<'static, ()>,
}

impl Turn {
    pub fn take() -> Option<Self> {
        let wanted = !lock::is_needed() && !HAS_TURN.replace(true);
        wanted.then(|| Self { _guard: TURNS.lock().unwrap_or_else(PoisonError::into_inner) })
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        HAS_TURN.set(false);
    }
}
