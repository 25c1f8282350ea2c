//! The time spent in each MPI function, which is counted only on request.
#![forbid(unsafe_code)]

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::call;

static COSTS: Mutex<BTreeMap<&'static str, Cost>> = Mutex::new(BTreeMap::new());

thread_local! {
    /// How deep this thread is in calls, which callbacks can nest, and when the outermost began.
    static CLOCK: Cell<(u32, Option<Instant>)> = const { Cell::new((0, None)) };
}

#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub calls: u64,
    pub time: Duration,
}

pub(super) fn start_clock() {
    let (depth, began) = CLOCK.get();
    CLOCK.set((depth + 1, began.or_else(|| Some(Instant::now()))));
}

pub(super) fn stop_clock() {
    let (depth, began) = CLOCK.get();
    if depth > 1 {
        return CLOCK.set((depth - 1, began));
    }
    CLOCK.set((0, None));
    // The lock is also taken outside any call, and that must not count as the last call again.
    let name = *call::current();
    call::set(call::NO_CALL);
    if let Some(time) = began.filter(|_| !name.is_empty()).map(|began| began.elapsed()) {
        let mut costs = COSTS.lock().expect("no holder panics");
        let cost = costs.entry(name).or_default();
        *cost = Cost { calls: cost.calls + 1, time: cost.time + time };
    }
}

/// The totals since [`super::lock::set_timed`], which start again from zero.
pub fn take_costs() -> BTreeMap<&'static str, Cost> {
    std::mem::take(&mut COSTS.lock().expect("no holder panics"))
}
