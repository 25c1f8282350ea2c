//! The time spent in each MPI function.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Instant;

use crate::sys::call::{Hook, Name};

pub const HOOK: Hook = Hook { enter, leave };

/// Each function's calls and nanoseconds.
static COSTS: Mutex<BTreeMap<&'static str, [u64; 2]>> = Mutex::new(BTreeMap::new());

thread_local! {
    /// The thread's outermost call, when it began, and how many calls are nested in it.
    static OPEN_CALL: Cell<Option<(Name, Instant, u32)>> = const { Cell::new(None) };
}

fn enter(name: Name) {
    OPEN_CALL.set(Some(match OPEN_CALL.get() {
        Some((outer, began, nested)) => (outer, began, nested + 1),
        None => (name, Instant::now(), 0),
    }));
}

fn leave() {
    match OPEN_CALL.take().expect("the hook has seen the call begin") {
        (name, began, 0) => {
            let (time, mut costs) = (began.elapsed(), COSTS.lock().expect("no holder panics"));
            let [calls, nanoseconds] = costs.entry(name).or_default();
            (*calls, *nanoseconds) = (*calls + 1, *nanoseconds + time.as_nanos() as u64);
        }
        (name, began, nested) => OPEN_CALL.set(Some((name, began, nested - 1))),
    }
}

pub fn take_costs() -> BTreeMap<&'static str, [u64; 2]> {
    std::mem::take(&mut COSTS.lock().expect("no holder panics"))
}
