//! Loom's stand-ins for the atomics, fences and futexes, and the check that models can fail.
//!
//! Every ordering stronger than `Relaxed` passes through [`ordering`], which knows its source line. The
//! test at the bottom reruns the models once per such line with that one ordering weakened.

use std::collections::BTreeSet;
use std::panic::Location;
use std::sync::atomic::Ordering::{self, Relaxed, SeqCst};
use std::time::Duration;

use once_cell::sync::Lazy;

pub type SharedCell<T> = loom::cell::UnsafeCell<T>;

const WEAKEN: &str = "LOOM_WEAKEN";
const SITE_PREFIX: &str = "ordering at ";
const PREEMPTIONS: usize = 3;

/// Explores every interleaving of `model`, up to a bound on preemptions.
pub fn check(model: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(PREEMPTIONS);
    builder.check(model);
}

#[track_caller]
fn ordering(written: Ordering) -> Ordering {
    static WEAKENED: Lazy<Option<String>> = Lazy::new(|| std::env::var(WEAKEN).ok());
    static SEEN: std::sync::Mutex<BTreeSet<&Location>> = std::sync::Mutex::new(BTreeSet::new());
    let Some(weakened) = WEAKENED.as_ref().filter(|_| written != Relaxed) else { return written };
    let site = Location::caller();
    if SEEN.lock().unwrap().insert(site) {
        println!("\n{SITE_PREFIX}{site}");
    }
    if *weakened == site.to_string() { Relaxed } else { written }
}

#[derive(Default)]
pub struct AtomicU32 {
    word: loom::sync::atomic::AtomicU32,
    kernel: loom::sync::Mutex<()>,
    sleepers: loom::sync::Condvar,
}

macro_rules! read_modify_write {
    ($($method:ident)*) => {$(
        #[track_caller]
        pub fn $method(&self, value: u32, order: Ordering) -> u32 {
            self.word.$method(value, ordering(order))
        }
    )*};
}

impl AtomicU32 {
    pub fn new(value: u32) -> Self {
        Self { word: loom::sync::atomic::AtomicU32::new(value), ..Self::default() }
    }

    #[track_caller]
    pub fn load(&self, order: Ordering) -> u32 {
        self.word.load(ordering(order))
    }

    /// A swap, because loom loses the order of a plain store against another thread's later write.
    #[track_caller]
    pub fn store(&self, value: u32, order: Ordering) {
        self.word.swap(value, ordering(order));
    }

    #[track_caller]
    pub fn compare_exchange(&self, old: u32, new: u32, won: Ordering, lost: Ordering) -> Result<u32, u32> {
        self.word.compare_exchange(old, new, ordering(won), ordering(lost))
    }

    read_modify_write!(swap fetch_add fetch_sub fetch_or fetch_and);
}

#[track_caller]
pub fn fence(order: Ordering) {
    match ordering(order) {
        Relaxed => {}
        order => loom::sync::atomic::fence(order),
    }
}

/// The kernel promises that the two asymmetric fences together act as two full ones.
#[track_caller]
pub fn fence_lightly() {
    fence(SeqCst);
}

#[track_caller]
pub fn fence_for_all() {
    fence(SeqCst);
}

/// Never times out, so a lost wake-up shows as a deadlock.
pub fn futex_wait(word: &AtomicU32, expected: u32, _limit: Option<Duration>) {
    let kernel = word.kernel.lock().unwrap();
    if word.word.fetch_add(0, Relaxed) == expected {
        drop(word.sleepers.wait(kernel).unwrap());
    }
}

pub fn futex_wake(word: &AtomicU32, count: i32) {
    let _kernel = word.kernel.lock().unwrap();
    if count == 1 { word.sleepers.notify_one() } else { word.sleepers.notify_all() }
}

#[test]
fn loom_notices_each_weakened_ordering() {
    let run_models = |weakened: &str| {
        let mut models = std::process::Command::new(std::env::current_exe().unwrap());
        models.args(["loom", "--skip", "each_weakened_ordering", "--nocapture"]);
        models.env(WEAKEN, weakened).env("RUST_BACKTRACE", "0").output().unwrap()
    };
    let intact = run_models("nothing");
    assert!(intact.status.success(), "the models fail as they stand");
    let listing = String::from_utf8_lossy(&intact.stdout);
    let sites: Vec<_> = listing.lines().filter_map(|line| line.strip_prefix(SITE_PREFIX)).collect();
    assert!(!sites.is_empty());
    println!("weakening {} orderings in turn", sites.len());
    let unnoticed: Vec<_> = sites.iter().filter(|site| run_models(site).status.success()).collect();
    assert!(unnoticed.is_empty(), "no model needs the orderings at {unnoticed:?}");
}
