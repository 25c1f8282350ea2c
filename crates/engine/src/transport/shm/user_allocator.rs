//! The process's one [`Chunks`], and its ties to `fork` and `malloc`.
//!
//! Both come from any thread and from outside MPI, so this has a lock of its own. Its holder may call `malloc` too, and
//! is then sent on to the usual allocator.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::user_chunks::Chunks;
use crate::sys::malloc::Hooks;
use crate::sys::{Address, pages, threads};

static CHUNKS: Mutex<Chunks> = Mutex::new(Chunks::new());
/// The thread that holds the lock. Each compares it only with itself.
static HOLDER: AtomicUsize = AtomicUsize::new(0);
/// [`Chunks::version`]. Whatever hands a block to another thread also orders that thread's load after the store.
static VERSION: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// The lock, while this thread forks. Other libraries' handlers run meanwhile, and may free blocks.
    static FORKING: ManuallyDrop<RefCell<Option<Guard>>> = const { ManuallyDrop::new(RefCell::new(None)) };
}

struct Guard(MutexGuard<'static, Chunks>);

impl Guard {
    /// `None` if this thread holds the lock already.
    fn take() -> Option<Self> {
        (HOLDER.load(Relaxed) != threads::own_address()).then(|| {
            let guard = Self(CHUNKS.lock().unwrap_or_else(PoisonError::into_inner));
            HOLDER.store(threads::own_address(), Relaxed);
            guard
        })
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        VERSION.store(self.0.version(), Relaxed);
        HOLDER.store(0, Relaxed);
    }
}

/// `None` if this thread is inside such a call already.
pub(super) fn with_chunks<R>(work: impl FnOnce(&mut Chunks) -> Option<R>) -> Option<R> {
    match Guard::take() {
        Some(mut guard) => work(&mut guard.0),
        None => FORKING.with(|held| work(&mut held.try_borrow_mut().ok()?.as_mut()?.0)),
    }
}

#[inline(always)]
pub(super) fn version() -> usize {
    VERSION.load(Relaxed)
}

/// Without the handlers, no block may be shared.
pub(super) fn handles_forks() -> bool {
    HANDLES_FORKS.load(Relaxed)
}

static HANDLES_FORKS: AtomicBool = AtomicBool::new(false);

/// Handlers that are registered first run nearest to the fork, so the program's own find their memory in place.
#[used]
#[unsafe(link_section = ".init_array")]
static AT_LOAD: extern "C" fn() = {
    extern "C" fn register() {
        HANDLES_FORKS.store(pages::on_fork(before_fork, in_parent, in_child), Relaxed);
    }
    register
};

extern "C" fn before_fork() {
    if let Some(mut guard) = Guard::take() {
        guard.0.before_fork();
        FORKING.with(|held| held.replace(Some(guard)));
    }
}

extern "C" fn in_parent() {
    after_fork(Chunks::after_fork_in_parent);
}

extern "C" fn in_child() {
    after_fork(Chunks::after_fork_in_child);
}

fn after_fork(finish: fn(&mut Chunks)) {
    if let Some(mut guard) = FORKING.with(|held| held.take()) {
        finish(&mut guard.0);
    }
}

pub(super) static MALLOC_HOOKS: Hooks = Hooks { allocate, usable_size, free };

extern "C" fn allocate(bytes: usize, alignment: usize, zeroed: bool) -> Address {
    let Some(block) = with_chunks(|chunks| chunks.allocate(bytes, alignment)) else { return Address::NULL };
    if zeroed && !block.is_zeroed {
        // SAFETY: the block has that many bytes, and nobody else has it yet.
        unsafe { block.start.pointer::<u8>().write_bytes(0, bytes) };
    }
    block.start
}

extern "C" fn usable_size(block: Address) -> usize {
    with_chunks(|chunks| chunks.usable_size(block)).unwrap_or(0)
}

extern "C" fn free(block: Address) -> bool {
    with_chunks(|chunks| chunks.free(block)).is_some()
}
