//! The way into the library: take the lock, decode the arguments, run the body, route an error.

mod call;
#[rustfmt::skip]
pub mod generated;
mod pass;
mod raise;

use std::ffi::c_int;

use fastbox_engine::sys::call::Name;
use fastbox_engine::sys::lock::{self, Guard};

use super::prelude::*;
use super::state::Phase;
pub use call::{Call, Function};
pub use pass::Pass;
pub use raise::Target;

/// What the generated entry points use.
mod vocabulary {
    pub use std::ffi::{c_char, c_int, c_void};

    pub(super) use super::pass::{Early, Whole, early, get_unguarded};
    pub(super) use super::{
        Call, Function, Target, always_available, arg, checkable, object, optional, running, stateless, value,
    };
    pub use crate::abi::*;
    pub use crate::c;
    pub use crate::c::prelude::*;
}

/// Runs `body` on the state, and then releases the lock.
#[inline(always)]
fn holding<R>(_guard: Guard, body: impl FnOnce(&'static Mpi) -> R) -> R {
    // SAFETY: the guard holds the lock.
    body(unsafe { Mpi::global() })
}

/// Runs a function that needs MPI to be initialised.
#[inline(always)]
pub fn running(name: Name, target: Target, body: impl FnOnce(&'static Mpi) -> Result) -> c_int {
    run(lock::enter_call(name), name, target, body)
}

#[inline(always)]
fn run(guard: Guard, name: Name, target: Target, body: impl FnOnce(&'static Mpi) -> Result) -> c_int {
    holding(
        guard,
        #[inline(always)]
        |mpi| {
            let result = if mpi.phase.get() == Phase::Running { body(mpi) } else { Err(not_running(mpi)) };
            match result {
                Ok(()) => abi::MPI_SUCCESS,
                Err(failure) => raise::raise(mpi, name, target, failure),
            }
        },
    )
}

/// As [`running`], for a function that `FASTBOX_CHECK` follows. `call` is used only then.
#[inline(always)]
fn checkable(
    name: Name,
    target: Target,
    call: impl FnOnce() -> Call,
    body: impl FnOnce(&'static Mpi) -> Result,
) -> c_int {
    #[cold]
    #[inline(never)]
    fn observed(guard: Guard, name: Name, target: Target, call: &mut Call) -> c_int {
        run(guard, name, target, |mpi| super::diag::check::follow(mpi, call))
    }
    let guard = lock::enter_call(name);
    if guard.is_observed() {
        observed(guard, name, target, &mut call())
    } else {
        run(guard, name, target, body)
    }
}

/// As [`running`], for the part of an otherwise stateless function that needs the state.
#[inline(always)]
pub fn locked<R>(name: Name, part: impl FnOnce(&Mpi) -> Result<R>) -> Result<R> {
    holding(lock::enter_call(name), |mpi| {
        if mpi.phase.get() == Phase::Running { part(mpi) } else { Err(not_running(mpi)) }
    })
}

#[cold]
#[inline(never)]
fn not_running(mpi: &Mpi) -> Failure {
    mpi.prepare();
    match mpi.phase.get() {
        Phase::Finalized => failure!(Other, "called after MPI_Finalize"),
        _ => failure!(Other, "called before MPI_Init"),
    }
}

/// Runs a function that is legal at any time.
#[inline(always)]
pub fn always_available(name: Name, target: Target, body: impl FnOnce(&'static Mpi) -> Result) -> c_int {
    holding(lock::enter_call(name), |mpi| {
        mpi.prepare();
        body(mpi).map_or_else(|failure| raise::raise(mpi, name, target, failure), |()| abi::MPI_SUCCESS)
    })
}

/// Runs a function that takes the lock only to report an error.
#[inline(always)]
fn stateless(name: Name, target: Target, body: impl FnOnce() -> Result) -> c_int {
    body().map_or_else(|failure| report(name, target, failure), |()| abi::MPI_SUCCESS)
}

#[cold]
pub fn report(name: Name, target: Target, failure: Failure) -> c_int {
    always_available(name, target, |_| Err(failure))
}

/// Reaches the state from outside any function's body.
pub fn inspect<R>(look: impl FnOnce(&Mpi) -> R) -> R {
    holding(lock::enter(), look)
}

/// As [`inspect`], for code that may run in a signal handler. It does nothing while any call is under way.
pub fn try_inspect<R>(look: impl FnOnce(&Mpi) -> R) -> Option<R> {
    lock::try_enter().map(|guard| holding(guard, look))
}

/// # Safety
/// `raw` is the argument that a C caller passed for a parameter of kind `K`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub unsafe fn arg<K: FromC>(raw: impl Raw, param: &'static Param) -> Result<K> {
    // SAFETY: the caller's promise is the one that `from_c` needs.
    unsafe { K::from_c(raw.bits(), param) }
}

/// An argument of a function that cannot fail.
#[inline(always)]
pub fn value<K: ByValue>(raw: impl Raw, param: &'static Param) -> K {
    K::from_bits(raw.bits(), param)
}

/// Looks a handle up. The `Rc` keeps the object alive even if a callback frees the handle.
///
/// Unoptimised, all that is inlined keeps its own stack slots, so this and a few like it are inlined only in a release.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn object<T: RefCounted>(mpi: &Mpi, raw: impl Raw, param: &'static Param) -> Result<Rc<T>> {
    value::<Handle<T>>(raw, param).get(mpi)
}

#[inline(always)]
fn optional<T: RefCounted>(mpi: &Mpi, raw: impl Raw, param: &'static Param) -> Result<Option<Rc<T>>> {
    value::<Handle<T>>(raw, param).optional(mpi)
}
