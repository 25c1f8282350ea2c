//! Loom's stand-ins for the atomics, fences and futexes, and the check that models can fail.
//!
//! Every ordering stronger than `Relaxed` passes through [`ordering`], which knows its source line. The
//! test at the bottom reruns the models once per such line with that one ordering weakened.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::Location;
use std::sync::atomic::Ordering::{self, Relaxed, SeqCst};
use std::time::{Duration, Instant};

use once_cell::sync::Lazy;

pub use loom::sync::atomic::AtomicUsize;
pub use loom::thread::yield_now as pause;

#[derive(Default)]
pub struct SharedCell<T>(loom::cell::UnsafeCell<T>);

// SAFETY: as for the shipped cell; loom also checks every access.
unsafe impl<T: Send> Sync for SharedCell<T> {}

impl<T> std::ops::Deref for SharedCell<T> {
    type Target = loom::cell::UnsafeCell<T>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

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

#[track_caller]
pub fn fence_for_threads() {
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
    let run = |arguments: &[&str], weakened: &str| {
        let mut tests = std::process::Command::new(std::env::current_exe().unwrap());
        let output = tests.args(arguments).env(WEAKEN, weakened).env("RUST_BACKTRACE", "0").output().unwrap();
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
    };
    let run_model = |model: &str, weakened: &str| run(&[model, "--exact", "--nocapture"], weakened);
    let listing = run(&["loom", "--skip", "each_weakened_ordering", "--list"], "nothing").unwrap();

    // Only a model that reaches an ordering can miss it, and the quickest of those is tried first.
    let mut reached_by = BTreeMap::<String, BTreeSet<(Duration, &str)>>::new();
    for model in listing.lines().filter_map(|line| line.strip_suffix(": test")) {
        let began = Instant::now();
        let output = run_model(model, "nothing").unwrap_or_else(|| panic!("{model} fails as it stands"));
        for site in output.lines().filter_map(|line| line.strip_prefix(SITE_PREFIX)) {
            reached_by.entry(site.to_owned()).or_default().insert((began.elapsed(), model));
        }
    }
    assert!(!reached_by.is_empty());
    println!("weakening {} orderings in turn", reached_by.len());
    reached_by.retain(|site, models| models.iter().all(|(_, model)| run_model(model, site).is_some()));
    assert!(reached_by.is_empty(), "no model needs the orderings at {:?}", reached_by.keys());
}
