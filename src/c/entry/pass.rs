//! Runs a body's short cut ahead of all that [`super::running`] does, for calls that take only nanoseconds.
//!
//! Such a body is generic over its [`Pass`]. The early pass compiles to the short cut alone, with no mutex, no counted
//! reference and no error path, so it needs hardly any stack frame. If that declines, the whole pass follows.
//!
//! With it, `bench/race.c` timed an 8-byte `MPI_Accumulate` at 18 ns and `MPI_Fetch_and_op` at 20 ns, where the
//! quickest other MPI took 33 and 30 ns.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use fastbox_engine::sys::lock;

use super::value;
use crate::c::prelude::*;
use crate::c::state::Phase;

/// Set from an early pass whose short cut declined until the whole pass. It only saves a second try, so it does no
/// harm if another thread's call takes it.
static DECLINED: AtomicBool = AtomicBool::new(false);

pub trait Pass {
    type Outcome;

    /// While there is a profiler, no call takes the early pass.
    const MAY_BE_TAPPED: bool;

    /// Whether to try the short cut. The whole pass does if there was no early one: the call makes a request, or the
    /// lock is not biased towards this thread.
    fn tries_short_cut() -> bool;

    /// `done` says that the short cut has served the call. Otherwise it must have changed nothing. Either way, it
    /// does not wait, run the program's code or change a table. `rest` is the rest of the body.
    fn after_short_cut(done: bool, rest: impl FnOnce() -> Result) -> Self::Outcome;
}

pub struct Early;
pub struct Whole;

impl Pass for Early {
    type Outcome = Option<()>;
    const MAY_BE_TAPPED: bool = false;

    #[inline(always)]
    fn tries_short_cut() -> bool {
        true
    }

    #[inline(always)]
    fn after_short_cut(done: bool, _: impl FnOnce() -> Result) -> Option<()> {
        if !done {
            DECLINED.store(true, Relaxed);
        }
        done.then_some(())
    }
}

impl Pass for Whole {
    type Outcome = Result;
    const MAY_BE_TAPPED: bool = true;

    #[inline(always)]
    fn tries_short_cut() -> bool {
        let declined = DECLINED.load(Relaxed);
        DECLINED.store(false, Relaxed);
        !declined
    }

    #[inline(always)]
    fn after_short_cut(_: bool, rest: impl FnOnce() -> Result) -> Result {
        rest()
    }
}

/// Says whether the early pass has served the call. Unoptimised, its frame is large, and must be gone before the
/// whole pass.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn early(pass: impl FnOnce(&'static Mpi) -> Option<()>) -> bool {
    lock::if_biased(
        #[inline(always)]
        || {
            // SAFETY: the lock is held.
            let mpi = unsafe { Mpi::global() };
            mpi.phase.get() == Phase::Running && pass(mpi).is_some()
        },
    )
}

/// Looks a handle up without counting a reference.
///
/// # Safety
/// The result is used only in an early pass.
#[inline(always)]
pub unsafe fn get_unguarded<'a, T: RefCounted>(
    mpi: &'a Mpi,
    raw: impl Raw,
    param: &'static Param,
) -> Option<&'a T> {
    // SAFETY: an early pass changes no table.
    unsafe { T::table(mpi).get_unguarded(value::<Handle<T>>(raw, param).id()) }.map(Rc::as_ref)
}
