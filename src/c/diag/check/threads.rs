//! Calls from threads that the granted level forbids.

use fastbox_engine::diag::check::{Caller, Kind};
use fastbox_engine::sys::threads::own_address;

use super::Checks;
use crate::c::init::{granted_level, thread_level};
use crate::c::prelude::*;

/// The calling thread's stay in an outermost call, under `MPI_THREAD_SERIALIZED`.
pub struct Inside<'a>(&'a Checks);

impl Drop for Inside<'_> {
    fn drop(&mut self) {
        self.0.inside.set(None);
    }
}

pub fn enter<'a>(mpi: &Mpi, checks: &'a Checks, caller: Caller) -> Option<Inside<'a>> {
    let checker = checks.checker;
    // A session allows any number of threads.
    let granted =
        granted_level().filter(|&(level, _)| mpi.users.get() == 1 && level != abi::MPI_THREAD_MULTIPLE);
    let Some((level, is_main_thread)) = granted else {
        checker.give_up_phases();
        return None;
    };
    if !checker.looks_for(Kind::Order) {
        return None;
    }
    let name = thread_level(level).0;
    if level != abi::MPI_THREAD_SERIALIZED && !is_main_thread {
        checker
            .report(Kind::Order, format_args!("a thread other than the main one calls MPI under {name}"))
            .here(caller, "is called by that thread")
            .cure("ask MPI_Init_thread for MPI_THREAD_SERIALIZED or MPI_THREAD_MULTIPLE, or call from the main thread");
    }
    match checks.inside.get() {
        Some((thread, _)) if thread == own_address() => None,
        Some((_, other)) => checker
            .report(Kind::Order, format_args!("two threads are in MPI at once under {name}"))
            .here(other, "has not returned")
            .here(caller, "is called meanwhile by another thread")
            .cure("ask MPI_Init_thread for MPI_THREAD_MULTIPLE, or let the threads take turns"),
        None => {
            checks.inside.set(Some((own_address(), caller)));
            Some(Inside(checks))
        }
    }
}
