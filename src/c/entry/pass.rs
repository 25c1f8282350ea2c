//! Runs a body's short cut ahead of all that [`super::running`] does, for calls that take only nanoseconds.
//!
//! Such a body is generic over its [`Pass`]. The early pass compiles to the short cut alone, with no mutex, no counted
//! reference and no error path, so it needs hardly any stack frame. If that declines, the whole pass follows.

use fastbox_engine::sys::lock;

use super::value;
use crate::c::prelude::*;
use crate::c::state::Phase;

pub trait Pass {
    type Outcome;

    /// `done` says that the short cut has served the call. Otherwise it must have changed nothing. Either way, it
    /// does not wait, run the program's code or change a table. `rest` is the rest of the body.
    fn after_short_cut(done: bool, rest: impl FnOnce() -> Result) -> Self::Outcome;
}

pub struct Early;
pub struct Whole;

impl Pass for Early {
    type Outcome = Option<()>;

    #[inline(always)]
    fn after_short_cut(done: bool, _: impl FnOnce() -> Result) -> Option<()> {
        done.then_some(())
    }
}

impl Pass for Whole {
    type Outcome = Result;

    #[inline(always)]
    fn after_short_cut(_: bool, rest: impl FnOnce() -> Result) -> Result {
        rest()
    }
}

/// Says whether the early pass has served the call.
#[inline(always)]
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
pub unsafe fn glimpse<'a, T: Shared>(mpi: &'a Mpi, raw: impl Raw, param: &'static Param) -> Option<&'a T> {
    // SAFETY: an early pass changes no table.
    unsafe { T::table(mpi).glimpse(value::<Handle<T>>(raw, param).id()) }.map(Rc::as_ref)
}
