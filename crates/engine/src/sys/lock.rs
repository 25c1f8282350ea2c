//! The global lock. Whoever holds it may touch all MPI state, which is why that state needs only `Cell`,
//! `RefCell` and `Rc`. Every call takes it, at every thread level; its bias makes that nearly free for one thread.

use super::biased::BiasedLock;
use super::call::{self, Name};
use super::threads::{own_address, own_id};
use super::{sync, tap};

#[cfg(not(loom))]
static LOCK: BiasedLock = BiasedLock::new();
#[cfg(loom)]
loom::lazy_static!(static ref LOCK: BiasedLock = BiasedLock::default(););

/// Copying this much takes about as long as passing the lock and its state to another core and back.
const SHORTEST_UNLOCKED_COPY: usize = 16 << 10;

thread_local! {
    static ID: u32 = own_id() as u32;
}

/// Proof of being the one thread inside the library.
#[must_use]
pub struct Guard(OnDrop);

#[derive(Clone, Copy, PartialEq, Eq)]
enum OnDrop {
    /// The thread held the lock already, as when a signal handler interrupts it. Waiting would never end.
    Keep,
    Unlock,
    EndTappedCall,
    EndCheckedCall,
}

/// What the slow paths call this thread. With a tap it is not the address that the fast paths try, so that these fail
/// without testing for one, and the thread can still have the bias. Addresses are even.
#[inline(always)]
fn identity() -> usize {
    own_address() | usize::from(tap::is_on())
}

/// Biases the lock towards its holder, and later towards any thread that has it to itself, if the kernel allows that.
pub fn favour_this_thread() {
    if sync::accept_thread_fences() {
        LOCK.allow_bias();
    }
}

/// Whether no other thread has wanted the lock of late. The caller holds it.
#[inline(always)]
pub fn is_unshared() -> bool {
    LOCK.is_unshared()
}

/// Takes the lock for the MPI function `name`.
#[inline(always)]
pub fn enter_call(name: Name) -> Guard {
    let guard = acquire(Some(name));
    call::set(name);
    guard
}

/// Takes the lock outside any MPI function's body.
#[inline(always)]
pub fn enter() -> Guard {
    acquire(None)
}

#[inline(always)]
fn acquire(call: Option<Name>) -> Guard {
    #[cold]
    #[inline(never)]
    fn slowly(call: Option<Name>) -> OnDrop {
        let frame = (&raw const call).addr();
        if let Some(name) = call
            && tap::permits_untimed_polls()
            && LOCK.try_lock_biased(identity())
        {
            if tap::enter_untimed(name, frame) {
                return OnDrop::EndTappedCall;
            }
            LOCK.unlock_biased();
        }
        let site = call.and_then(|_| tap::find_site());
        if !LOCK.try_lock_biased(identity()) {
            if LOCK.is_held_by(identity(), ID.with(|id| *id)) {
                return OnDrop::Keep;
            }
            lock();
        }
        let Some(name) = call else { return OnDrop::Unlock };
        site.inspect(|&site| tap::enter(name, site, frame));
        match site {
            _ if call::is_checked() => OnDrop::EndCheckedCall,
            Some(_) => OnDrop::EndTappedCall,
            None => OnDrop::Unlock,
        }
    }
    Guard(if LOCK.try_lock_biased(own_address()) { OnDrop::Unlock } else { slowly(call) })
}

/// Takes the lock unless some thread holds it, the caller included.
pub fn try_enter() -> Option<Guard> {
    LOCK.try_lock(identity(), ID.with(|id| *id)).then(|| Guard(OnDrop::Unlock))
}

/// Runs `brief` under the lock if that is biased towards the caller. It must not call [`unlocked`].
#[inline(always)]
pub fn if_biased(brief: impl FnOnce() -> bool) -> bool {
    LOCK.try_lock_biased(own_address()) && {
        let outcome = brief();
        LOCK.unlock_biased();
        outcome
    }
}

impl Guard {
    /// Whether the checks follow this call. On the biased path the compiler knows that they do not.
    #[inline(always)]
    pub fn is_observed(&self) -> bool {
        self.0 == OnDrop::EndCheckedCall
    }
}

impl Drop for Guard {
    #[inline(always)]
    fn drop(&mut self) {
        #[cold]
        #[inline(never)]
        fn slowly(on_drop: OnDrop) {
            match on_drop {
                OnDrop::Keep => return,
                OnDrop::Unlock => {}
                OnDrop::EndTappedCall => tap::leave(is_unshared()),
                OnDrop::EndCheckedCall => tap::leave(false),
            }
            if !LOCK.try_unlock_biased() {
                unlock();
            }
        }
        if self.0 != OnDrop::Unlock || !LOCK.try_unlock_biased() {
            slowly(self.0);
        }
    }
}

/// Takes the lock back also when a C++ exception passes through.
struct Retake(Name);

impl Retake {
    #[inline]
    fn after_unlocking() -> Self {
        let name = call::current();
        if !LOCK.try_unlock_biased() {
            unlock();
        }
        Self(name)
    }
}

impl Drop for Retake {
    #[inline]
    fn drop(&mut self) {
        if !LOCK.try_lock_biased(own_address()) {
            lock();
        }
        call::set(self.0);
    }
}

/// Runs `outside` without the lock. The caller must hold no `RefCell` borrow.
#[inline]
pub fn unlocked<R>(outside: impl FnOnce() -> R) -> R {
    let _retake = Retake::after_unlocking();
    outside()
}

/// As [`unlocked`] if `condition` holds. Otherwise `work` runs under the lock.
#[inline(always)]
pub fn unlocked_if<R>(condition: bool, work: impl FnOnce() -> R) -> R {
    let _retake = condition.then(Retake::after_unlocking);
    work()
}

/// Whether other threads may have a use for the lock while its holder copies or combines this much.
#[inline(always)]
pub fn is_worth_unlocking(bytes: usize) -> bool {
    bytes >= SHORTEST_UNLOCKED_COPY && !is_unshared()
}

#[cold]
#[inline(never)]
fn lock() {
    if !LOCK.try_lock_biased(identity()) {
        LOCK.lock(identity(), ID.with(|id| *id), !call::is_checked());
    }
}

#[cold]
#[inline(never)]
fn unlock() {
    LOCK.unlock(identity());
}
