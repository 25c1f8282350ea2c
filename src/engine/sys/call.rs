//! The MPI function that the holder of the global lock is in and, on request, the time spent in each.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

/// One pointer wide, so that noting it is one store.
pub type Name = &'static &'static str;

/// A name as it travels between ranks. The longest has 35 characters.
pub type PackedName = [u64; 5];

const NO_CALL: Name = &"";

static CURRENT: AtomicPtr<&'static str> = AtomicPtr::new(std::ptr::from_ref(NO_CALL).cast_mut());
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

#[inline(always)]
pub fn set(name: Name) {
    CURRENT.store(std::ptr::from_ref(name).cast_mut(), Relaxed);
}

#[inline(always)]
pub fn current() -> Name {
    // SAFETY: only `Name`s are ever stored.
    unsafe { &*CURRENT.load(Relaxed) }
}

pub fn pack(name: &str) -> PackedName {
    let byte = |at: usize| name.as_bytes().get(at).copied().unwrap_or(0);
    std::array::from_fn(|word| u64::from_le_bytes(std::array::from_fn(|at| byte(8 * word + at))))
}

pub fn unpack(words: &[u64]) -> String {
    words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0).map(char::from).collect()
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
    let name = *current();
    set(NO_CALL);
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
