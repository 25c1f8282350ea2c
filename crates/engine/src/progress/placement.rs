//! Moves a thread off a core that it shares with a peer. It is never pinned: the kernel may move it again at once.
//!
//! The kernel puts a process that is woken through a pipe beside its waker, and leaves two that yield to each other
//! together for milliseconds, although another core is idle. Their messages then take 2 µs instead of 0.15.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::{Duration, Instant};

use crate::sys::sync::{AtomicU32, Relaxed};
use crate::sys::{cores, lock};
use crate::transport::{ForeignProcess, Host};

/// A rank looks for a peer on its core once in this many yields that ran another thread.
const SWITCHES_PER_SEARCH: u32 = 4;

/// After an attempt to move, this many times its duration passes before the next. So moves that do not help cost
/// little.
const REST_PER_ATTEMPT: u32 = 10;
const LONGEST_REST: Duration = Duration::from_millis(100);

#[derive(Default)]
pub(super) struct Placement {
    switches: Cell<u32>,
    next_attempt: Cell<Option<Instant>>,
}

/// One more than the CPU on which the rank last yielded, or zero.
fn shown_by(host: &Host, local_rank: usize) -> &AtomicU32 {
    &host.segment.rank_area(local_rank).info.cpu
}

fn cpu_in(shown: &AtomicU32) -> Option<usize> {
    (shown.load(Relaxed) as usize).checked_sub(1)
}

fn cpu_of(host: &Host, local_rank: usize) -> Option<usize> {
    cpu_in(shown_by(host, local_rank))
}

/// The CPUs of the connected jobs' processes, each with whether that one comes later.
fn foreign_cpus(host: &Host) -> Vec<(usize, bool)> {
    let shown =
        |peer: &Rc<ForeignProcess>| Some((cpu_in(&peer.near.as_ref()?.area().info.cpu)?, peer.is_later));
    host.foreign.all().iter().filter_map(shown).collect()
}

/// Every sender reads that line, so it is written only at a change.
pub(super) fn show_cpu(host: &Host, cpu: Option<usize>) {
    if cpu_of(host, host.own_local_rank) != cpu {
        shown_by(host, host.own_local_rank).store(cpu.map_or(0, |cpu| cpu as u32 + 1), Relaxed);
    }
}

impl Placement {
    /// Call after a yield that ran another thread. Says whether this one has moved.
    pub fn leave_peer(&self, host: &Host, now: Instant) -> bool {
        self.switches.update(|switches| switches.wrapping_add(1));
        if !self.switches.get().is_multiple_of(SWITCHES_PER_SEARCH) || self.next_attempt.get() > Some(now) {
            return false;
        }
        // Of two ranks, only the higher moves.
        let foreign = foreign_cpus(host);
        let is_beside_peer = |&cpu: &usize| {
            (0..host.own_local_rank).any(|peer| cpu_of(host, peer) == Some(cpu))
                || foreign.contains(&(cpu, false))
        };
        let Some(here) = cores::current().filter(is_beside_peer) else { return false };
        // Threads that outnumber the cores gain too, by running at the same time as their peers.
        let needs_idle_cpu = lock::is_unshared();
        let has_moved = lock::unlocked(|| {
            let allowed = cores::allowed();
            let taken = (0..host.processes.len()).filter_map(|local_rank| cpu_of(host, local_rank));
            let target = nearest_free(&allowed, here, taken.chain(foreign.iter().map(|&(cpu, _)| cpu)));
            let target = target.filter(|_| !needs_idle_cpu || cores::have_room());
            target.inspect(|&cpu| show_cpu(host, Some(cpu))).map(|cpu| cores::go_to(cpu, &allowed)).is_some()
        });
        let took = now.elapsed();
        self.next_attempt.set(Some(now + took + LONGEST_REST.min(REST_PER_ATTEMPT * took)));
        has_moved
    }
}

/// CPUs with close numbers usually share a cache, and are not threads of one core.
fn nearest_free(allowed: &[usize], here: usize, taken: impl Iterator<Item = usize>) -> Option<usize> {
    let taken = BTreeSet::from_iter(taken.chain([here]));
    allowed.iter().copied().filter(|cpu| !taken.contains(cpu)).min_by_key(|cpu| cpu.abs_diff(here))
}

#[test]
fn a_rank_moves_to_the_nearest_allowed_cpu_without_a_peer() {
    assert_eq!(nearest_free(&[0, 3, 4, 5, 7], 4, [3, 4, 5].into_iter()), Some(7));
    assert_eq!(nearest_free(&[3, 4], 4, [3].into_iter()), None);
}
