//! What the layers tell the profiler. While there is none, telling costs one load.
//!
//! Ranks here are those of the job, and a request is named by its slot in the table of handles.

use once_cell::sync::OnceCell;

use super::call::Name;
use super::untimed_polls::{Stage, UntimedPolls};
use super::{call_site, python};

/// Stands for any rank, or for all.
pub const ANY: u32 = u32::MAX;

/// A point-to-point message, as one of its ends sees it.
#[derive(Clone, Copy)]
pub struct Message {
    pub peer: u32,
    pub context: u64,
    pub tag: u32,
    pub bytes: u64,
}

/// The lock of `MPI_Win_lock`. A window is named by its context.
#[derive(Clone, Copy)]
pub struct Lock {
    pub window: u64,
    pub target: u32,
    pub is_exclusive: bool,
}

/// What a call needs before it can return.
#[derive(Clone, Copy)]
pub enum Awaited {
    Sender(u32),
    Receiver(u32),
    /// The rest of a message that has been matched.
    Data,
    Lock(Lock),
}

/// Where the data of a collective call goes, as the standard describes it.
pub enum Outflow<'a> {
    /// The same bytes to every other rank of a group.
    Each { group: u32, bytes: u64 },
    /// Ranks, each with its bytes.
    Blocks(&'a mut dyn Iterator<Item = (u32, u64)>),
    /// This rank only receives them.
    Inward { bytes: u64 },
}

/// All but the first method run under the global lock.
pub trait Tap {
    /// Finds the program's call under Python, which [`Self::enter`] is then given. Otherwise it gets the call's address.
    fn site_finder(&self) -> fn() -> u64;
    /// Calls nest when a callback makes one.
    fn enter(&self, name: Name, site: u64);
    /// Returns how many repeats of a poll in vain may go untimed.
    fn leave(&self) -> u32;
    /// So many have. If `is_in_another`, the one after them is under way, and counts as entered.
    fn repeated(&self, polls: u32, is_in_another: bool);

    fn sent(&self, message: Message);
    /// `request` is what the program has given to wait for, if anything.
    fn awaits(&self, request: Option<usize>, awaited: Option<Awaited>);
    /// A long message has met its receive.
    fn matched(&self, sender: u32);
    fn started(&self, request: usize);
    fn completed(&self, request: Option<usize>, received: Option<Message>);
    fn probed(&self, sender: u32);
    /// A test or probe has found nothing.
    fn polled_in_vain(&self);
    /// A message has joined the unexpected queue, and made it this long.
    fn queued(&self, len: usize, sender: u32);

    /// A number for these ranks, which is never 0.
    fn group(&self, members: &mut dyn Iterator<Item = u32>) -> u32;
    /// `source` is the rank that has the data, if only one does.
    fn collective(&self, group: u32, source: u32);
    fn outflow(&self, outflow: Outflow<'_>);

    fn holds(&self, lock: Option<Lock>);
    fn accessed(&self, target: u32, bytes: u64, is_get: bool);
    fn accessed_file(&self, bytes: u64, is_write: bool);
    /// The level of `MPI_Pcontrol`.
    fn phase(&self, level: i32);
}

struct Installed {
    tap: &'static dyn Tap,
    find_site: fn() -> u64,
    polls: UntimedPolls,
}

impl Installed {
    /// The tap, once it has heard of all untimed polls.
    #[inline(always)]
    fn informed(&self) -> &'static dyn Tap {
        #[cold]
        #[inline(never)]
        fn inform(Installed { tap, polls, .. }: &Installed) {
            let (made, stage) = polls.end();
            tap.repeated(made, stage != Stage::BetweenCalls);
            if stage == Stage::InVain {
                tap.polled_in_vain();
            }
        }
        if self.polls.stage() != Stage::Timed {
            inform(self);
        }
        self.tap
    }
}

// SAFETY: the tap is used only under the global lock, as all of the engine's state is.
unsafe impl Sync for Installed {}
// SAFETY: as above.
unsafe impl Send for Installed {}

static TAP: OnceCell<Installed> = OnceCell::new();

/// Call it before [`super::lock::favour_this_thread`]: from then on every call takes the slow way into the lock.
pub fn install(tap: &'static dyn Tap) {
    TAP.get_or_init(|| Installed { tap, find_site: tap.site_finder(), polls: UntimedPolls::default() });
}

#[inline(always)]
pub fn is_on() -> bool {
    TAP.get().is_some()
}

/// Needs no lock. `None` if there is no tap.
#[inline(always)]
pub(super) fn find_site() -> Option<u64> {
    // Each frame more on the way costs the search 4 ns.
    let installed = TAP.get()?;
    Some(if python::is_present() { (installed.find_site)() } else { call_site::find() as u64 })
}

/// Needs no lock.
#[inline(always)]
pub fn permits_untimed_polls() -> bool {
    TAP.get().is_some_and(|installed| installed.polls.are_permitted())
}

/// Stands in for [`enter`], or does nothing. `frame` is where on the stack the call takes the lock.
#[inline(always)]
pub(super) fn enter_untimed(name: Name, frame: usize) -> bool {
    TAP.get().is_some_and(|installed| installed.polls.enter(name, frame))
}

#[inline(always)]
pub(super) fn enter(name: Name, site: u64, frame: usize) {
    if let Some(installed) = TAP.get() {
        installed.informed().enter(name, site);
        installed.polls.note_timed(name, frame);
    }
}

/// Only the owner of the lock's bias can make untimed polls.
#[inline(always)]
pub(super) fn leave(is_biased: bool) {
    if let Some(installed) = TAP.get()
        && !installed.polls.leave()
        && let permitted @ 1.. = installed.informed().leave()
        && is_biased
    {
        installed.polls.permit(permitted);
    }
}

/// Comes before work that may take long, and of which the tap would not hear.
#[inline(always)]
pub fn time_this_call() {
    with(|_| ());
}

#[inline(always)]
pub fn polled_in_vain() {
    if TAP.get().is_some_and(|installed| !installed.polls.find_nothing()) {
        with(|tap| tap.polled_in_vain());
    }
}

/// As [`with`], for what an untimed poll shares with the last timed one.
#[inline(always)]
pub fn with_unless_repeated(tell: impl FnOnce(&dyn Tap)) {
    if TAP.get().is_some_and(|installed| installed.polls.stage() != Stage::InCall) {
        with(tell);
    }
}

/// Runs `tell` if there is a tap. The caller holds the global lock. A `move` closure keeps its values in registers.
#[inline(always)]
pub fn with(tell: impl FnOnce(&dyn Tap)) {
    #[cold]
    #[inline(never)]
    fn outlined(installed: &Installed, tell: impl FnOnce(&dyn Tap)) {
        tell(installed.informed());
    }
    if let Some(installed) = TAP.get() {
        outlined(installed, tell);
    }
}
