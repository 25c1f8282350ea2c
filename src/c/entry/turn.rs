//! Keeps apart the calls that any thread may make at any thread level, such as those on info objects.
//!
//! Below `MPI_THREAD_MULTIPLE` the global lock is skipped, so they take turns here instead, with each other
//! and with the moments in which other calls touch the same tables.

use std::cell::Cell;
use std::sync::{Mutex, MutexGuard, PoisonError};

use fastbox_engine::sys::lock;

use crate::abi::Kind;
use crate::c::init::has_started;

static TURNS: Mutex<()> = Mutex::new(());

thread_local! {
    /// An error handler may make such a call from within another.
    static HAS_TURN: Cell<bool> = const { Cell::new(false) };
}

pub struct Turn {
    _guard: MutexGuard<'static, ()>,
}

impl Turn {
    /// For a call that is about to enter. Until `MPI_Init` has returned, the lock may be turned off under it.
    pub(super) fn take() -> Option<Self> {
        if has_started() { Self::unless_locked() } else { Self::wait() }
    }

    /// For code inside the library.
    pub fn unless_locked() -> Option<Self> {
        if lock::is_needed() { None } else { Self::wait() }
    }

    /// For a look at the table of `kind`.
    #[inline(always)]
    pub fn for_kind(kind: Kind) -> Option<Self> {
        if matches!(kind, Kind::Info | Kind::Errhandler) { Self::unless_locked() } else { None }
    }

    fn wait() -> Option<Self> {
        (!HAS_TURN.replace(true))
            .then(|| Self { _guard: TURNS.lock().unwrap_or_else(PoisonError::into_inner) })
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        HAS_TURN.set(false);
    }
}
