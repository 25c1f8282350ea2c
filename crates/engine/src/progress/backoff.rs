//! How long a wait spins, then yields, before it sleeps.
//!
//! Spinning is quickest when the peer has a core of its own. Yielding is quickest when it shares ours.
//! Sleeping is quickest when a busy stranger shares ours, since a yield would hand it a whole time slice.

use std::cell::Cell;
use std::time::{Duration, Instant};

use super::placement::{self, Placement};
use crate::sys::{cores, lock, tap};
use crate::transport::Host;

/// About 15 µs: many message latencies, and little beside a time slice.
const SPINS: u32 = 400;

/// A poll of a network can be a system call, and 400 of those kept a core from its peer for 0.3 ms. So across hosts or jobs
/// the clock ends the spinning too, and is read once in this many spins.
const SPIN_FOR: Duration = Duration::from_micros(15);
const SPINS_PER_CLOCK: u32 = 8;

/// About 3 µs, for which a blocking receive may ignore other peers; up to three times that for a long message.
const DIRECT_LOOKS: u32 = 100;

/// A sleep costs the waker a system call and the sleeper some 50 µs. That is noise after this long.
const YIELD_FOR: Duration = Duration::from_millis(10);

/// A call that finds what it wants at once, or by direct looks, ignores all else. So one in this many makes
/// progress first.
pub(super) const QUICK_CALLS_PER_PROGRESS: u32 = 64;

/// The same for calls that are slow enough to hide a poll more often.
pub(super) const CALLS_PER_PROGRESS: u32 = 8;

/// A yield that takes longer has run another thread. One that has not takes 0.3 µs, and one that has at least 2.
const SWITCHED: Duration = Duration::from_nanos(1500);

/// On a shared core, a spin pays while the peer is running on another. So a wait tries it now and then: after a
/// yield or two at first, and at worst after this many.
const MOST_YIELDS_PER_TRIAL: u32 = 256;

/// So long a time without a switch means that spinning has paid.
const SPINNING_PAID: Duration = Duration::from_micros(100);

/// A fruitless poll leaves the lock to other threads for this many spins.
const SPINS_AFTER_POLL: u32 = 12;

/// A yield that takes longer has run a process that does not yield in return. Each rank that shares the core
/// adds to the limit: without that, 64 ranks on 2 cores take each other for hogs, and run at under half speed.
const HOGGED: Duration = Duration::from_millis(1);
const HOGGED_PER_RANK: Duration = Duration::from_micros(100);

/// An oversubscribed rank comes back to cold caches, where even the clock is slow. While all goes well, it times only
/// one in this many of the yields that begin a wait.
const TIMED_YIELDS: u32 = 8;

/// Oversubscribed ranks do best when neighbors run at once, on different cores: a ring of 8 ranks on 2 cores is a
/// seventh quicker. While no core is hogged, a rank returns to its place in that order once in this many yields.
const YIELDS_PER_DEAL: u32 = 256;

/// The most waits that go without yielding before one tries again.
const LONGEST_ABSTINENCE: u32 = 4096;

/// A sender that lets this many yields pass without answering is probably outside MPI.
const YIELDS_BEFORE_READING: u32 = 8;

pub(super) struct Backoff {
    host: &'static Host,
    hogged: Duration,
    /// Whether the last yield found another process waiting for this core.
    sharing: Cell<bool>,
    most_looks: Cell<u32>,
    last_switch: Cell<Instant>,
    /// The yields that have run another thread since spinning last paid.
    switches: Cell<u32>,
    placement: Placement,
    /// How many more waits go straight from spinning to sleep.
    abstain: Cell<u32>,
    /// What `abstain` becomes at the next hogged yield.
    backoff: Cell<u32>,
    yields: Cell<u32>,
    calls: Cell<u32>,
    /// Fruitless `MPI_Test`-like calls in a row.
    idle_polls: Cell<u32>,
}

/// How long one wait has seen nothing happen.
#[derive(Default)]
pub(super) struct IdleTime {
    spins: u32,
    yields: u32,
    since: Option<Instant>,
}

impl IdleTime {
    pub fn has_lasted(&self) -> bool {
        self.yields >= YIELDS_BEFORE_READING
    }

    #[inline(never)]
    fn end_long_spinning(&mut self) {
        let now = Instant::now();
        if now - *self.since.get_or_insert(now) > SPIN_FOR {
            self.spins = SPINS;
        }
    }

    #[inline(always)]
    pub fn count_spins(&mut self, spins: u32) {
        self.spins = self.spins.saturating_add(spins);
    }
}

impl Backoff {
    pub fn new(host: &'static Host) -> Self {
        let zero = || Cell::new(0);
        Self {
            host,
            hogged: HOGGED + HOGGED_PER_RANK * host.ranks_per_core as u32,
            sharing: Cell::new(host.oversubscribed),
            most_looks: Cell::new(DIRECT_LOOKS),
            last_switch: Cell::new(Instant::now()),
            switches: zero(),
            placement: Placement::default(),
            abstain: zero(),
            backoff: zero(),
            yields: zero(),
            calls: zero(),
            idle_polls: zero(),
        }
    }

    #[inline(always)]
    pub fn direct_looks(&self) -> u32 {
        if self.sharing.get() { 1 } else { self.most_looks.get() }
    }

    pub fn allow_direct_looks(&self, allowed: bool) {
        self.most_looks.set(if allowed { DIRECT_LOOKS } else { 1 });
    }

    /// Counts a call, and is true for one in `period`, which is a power of two.
    #[inline(always)]
    pub fn is_progress_due(&self, period: u32) -> bool {
        advance(&self.calls, period)
    }

    pub fn is_core_shared(&self) -> bool {
        self.sharing.get()
    }

    #[inline(always)]
    pub fn spins_left(&self, idle: &IdleTime) -> u32 {
        if self.sharing.get() { 0 } else { SPINS.saturating_sub(idle.spins) }
    }

    /// Spins once, unless the time for that is over.
    #[inline(always)]
    pub fn spin(&self, idle: &mut IdleTime) -> bool {
        let spinning = self.spins_left(idle) > 0;
        if spinning {
            idle.count_spins(1);
            if idle.spins.is_multiple_of(SPINS_PER_CLOCK)
                && (self.host.job.host_count() > 1 || self.host.foreign.any())
            {
                idle.end_long_spinning();
            }
            lock::unlocked(std::hint::spin_loop);
        }
        spinning
    }

    /// Yields once, unless it is time to sleep.
    pub fn yield_once(&self, idle: &mut IdleTime) -> bool {
        if self.abstain.get() > 0 {
            self.abstain.update(|waits| waits - 1);
            self.sharing.set(self.host.shares_cores());
            return false;
        }
        idle.yields += 1;
        self.yields.update(|yields| yields.wrapping_add(1));
        if self.host.oversubscribed
            && self.backoff.get() == 0
            && self.yields.get().is_multiple_of(YIELDS_PER_DEAL)
        {
            cores::go_to_dealt_cpu(self.host.own_local_rank, self.host.processes.len());
        }
        if self.host.shares_cores()
            && idle.yields == 1
            && self.backoff.get() == 0
            && !self.yields.get().is_multiple_of(TIMED_YIELDS)
        {
            lock::unlocked(std::thread::yield_now);
            return true;
        }
        let before = Instant::now();
        if before - *idle.since.get_or_insert(before) > YIELD_FOR {
            return false;
        }
        if !self.host.shares_cores() {
            placement::show_cpu(self.host, cores::current());
        }
        let calls = self.calls.get();
        let after = lock::unlocked(|| {
            std::thread::yield_now();
            Instant::now()
        });
        let took = after - before;
        // A thread of this rank that was busy with MPI meanwhile is no stranger.
        let is_hogged = took > self.hogged && self.calls.get() == calls;
        let is_sharing = self.host.shares_cores() || took > SWITCHED && !self.should_try_spinning(after);
        self.sharing.set(is_sharing);
        if is_hogged {
            self.abstain.set(self.backoff.get());
            self.backoff.update(|waits| (4 * waits + 4).min(LONGEST_ABSTINENCE));
        } else {
            self.backoff.update(|waits| waits - waits.div_ceil(16));
        }
        true
    }

    /// Call after a yield that ran another thread.
    fn should_try_spinning(&self, now: Instant) -> bool {
        let has_paid = now - self.last_switch.replace(now) > SPINNING_PAID;
        let switches = if has_paid { 1 } else { self.switches.get().wrapping_add(1) };
        self.switches.set(switches);
        self.placement.leave_peer(self.host, now)
            || switches.is_power_of_two() && !lock::is_unshared()
            || switches.is_multiple_of(MOST_YIELDS_PER_TRIAL)
    }

    /// Paces a program's own polling loop, and says whether that has been fruitless for a while.
    #[inline]
    pub fn after_poll(&self, fruitful: bool) -> bool {
        let idle = if fruitful { 0 } else { self.idle_polls.get().wrapping_add(1) };
        self.idle_polls.set(idle);
        let patience = if self.host.shares_cores() { 1 } else { SPINS };
        if idle > 0 && idle.is_multiple_of(patience) {
            tap::time_this_call();
            lock::unlocked(std::thread::yield_now);
        } else if idle > 0 && !lock::is_unshared() {
            tap::time_this_call();
            lock::unlocked(|| (0..SPINS_AFTER_POLL).for_each(|_| std::hint::spin_loop()));
        }
        idle >= YIELDS_BEFORE_READING * if self.host.shares_cores() { 1 } else { YIELDS_BEFORE_READING }
    }
}

/// Each call adds its share of a round, so progress comes in any mixture of calls.
#[inline(always)]
fn advance(calls: &Cell<u32>, period: u32) -> bool {
    let (sum, is_round) = calls.get().overflowing_add(u32::MAX / period + 1);
    calls.set(sum);
    is_round
}

#[test]
fn progress_falls_due_in_any_mixture_of_calls() {
    for start in [0, 1, u32::MAX] {
        let calls = Cell::new(start);
        let rounds =
            |periods: &[u32]| periods.repeat(128).into_iter().filter(|&it| advance(&calls, it)).count();
        assert_eq!([rounds(&[64]), rounds(&[8]), rounds(&[8, 64])], [2, 16, 18]);
    }
}
