//! Who gets a contended window lock next.
//!
//! Waiters are served in turn, and a request that conflicts with the first one defers to it. Deferring for good
//! could deadlock: a shared holder may be waiting for a rank that wants a shared lock too. So a request defers
//! for a while, and then requests pass for a while. Both periods grow for as long as the same waiter is first:
//!
//! ```text
//!   defer (ms)   1   2   4   8   16    32    64  ...
//!   pass  (ms)     1   2   4   8    32   128   512
//! ```
//!
//! Some period of deferring outlasts the holders, so no waiter starves. The periods of passing grow faster, so
//! that a program which defers at many locks, one after another, in the end finds them all passing at once.
#![forbid(unsafe_code)]

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::LockKind;

/// Long enough for a sleeping waiter to wake and take the lock.
pub const FIRST_PERIOD: Duration = Duration::from_millis(1);

/// Beyond this, a period of passing grows with the square of the period of deferring.
const EVEN_UNTIL_MS: u128 = 8;

/// The periods of deferring and passing.
#[derive(Default)]
pub struct Deference(Option<Period>);

struct Period {
    turn: u32,
    passes: bool,
    end: Instant,
    len: Duration,
}

impl Deference {
    /// Whether a request may now pass the first waiter. `turn` changes when that is served. If this is the first
    /// question in a turn, requests pass for `grace` before they defer.
    pub fn may_pass(&mut self, turn: u32, grace: Duration, now: Instant) -> bool {
        self.0.take_if(|period| period.turn != turn);
        let period =
            self.0.get_or_insert(Period { turn, passes: true, end: now + grace, len: FIRST_PERIOD / 2 });
        if now >= period.end {
            period.passes = !period.passes;
            period.len *= if period.passes { 1 } else { 2 };
            let stretch = if period.passes { (period.len.as_millis() / EVEN_UNTIL_MS).max(1) } else { 1 };
            period.end = now + period.len * stretch as u32;
        }
        period.passes
    }
}

/// A lock that its owner grants by messages, and the requests that wait for it, oldest first.
pub struct LockServer<T> {
    shared_holders: usize,
    is_exclusive: bool,
    queue: VecDeque<(T, LockKind)>,
    shared_waiters: usize,
    turn: u32,
    deference: Deference,
}

impl<T> Default for LockServer<T> {
    fn default() -> Self {
        let (queue, deference) = Default::default();
        Self { shared_holders: 0, is_exclusive: false, queue, shared_waiters: 0, turn: 0, deference }
    }
}

impl<T: Copy> LockServer<T> {
    pub fn request(&mut self, from: T, kind: LockKind) {
        self.shared_waiters += usize::from(kind == LockKind::Shared);
        self.queue.push_back((from, kind));
    }

    pub fn unlock(&mut self, kind: LockKind) {
        match kind {
            LockKind::Shared => self.shared_holders -= 1,
            LockKind::Exclusive => self.is_exclusive = false,
        }
    }

    /// Grants what can be granted. Returns true if some request defers, so that this must be called again soon.
    pub fn grant(&mut self, now: impl FnOnce() -> Instant, mut send_control: impl FnMut(T)) -> bool {
        while let Some(&(first, kind)) = self.queue.front().filter(|_| !self.is_exclusive) {
            match kind {
                LockKind::Exclusive if self.shared_holders > 0 => break,
                LockKind::Exclusive => self.is_exclusive = true,
                LockKind::Shared => {
                    self.shared_holders += 1;
                    self.shared_waiters -= 1;
                }
            }
            self.queue.pop_front();
            self.turn = self.turn.wrapping_add(1);
            send_control(first);
        }
        if self.is_exclusive || self.shared_waiters == 0 {
            return false;
        }
        if !self.deference.may_pass(self.turn, Duration::ZERO, now()) {
            return true;
        }
        self.shared_holders += std::mem::take(&mut self.shared_waiters);
        self.queue.retain(|&(from, kind)| {
            if kind == LockKind::Shared {
                send_control(from);
            }
            kind == LockKind::Exclusive
        });
        false
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::LockKind::{Exclusive, Shared};
    use super::*;

    #[test]
    fn periods_double_until_the_turn_changes() {
        let (mut deference, start) = (Deference::default(), Instant::now());
        let mut at = |turn, ms| deference.may_pass(turn, Duration::ZERO, start + FIRST_PERIOD * ms);
        let passes: Vec<_> = (0..15).filter(|&ms| at(7, ms)).collect();
        assert_eq!(passes, [1, 4, 5, 10, 11, 12, 13]);
        assert_eq!([at(8, 15), at(8, 16)], [false, true]);
    }

    #[test]
    fn a_rank_that_defers_at_several_locks_in_a_row_gets_on() {
        let (mut locks, start, mut ms) = (<[Deference; 8]>::default(), Instant::now(), 0);
        for nth in 0..10_000 {
            while !locks[nth % 8].may_pass(0, Duration::ZERO, start + FIRST_PERIOD * ms) {
                ms += 1;
                assert!(ms < 10_000);
            }
        }
    }

    #[test]
    fn a_reader_defers_to_a_writer_but_not_for_good_also_as_the_turn_wraps() {
        let (mut server, start) = (LockServer { turn: u32::MAX - 4, ..Default::default() }, Instant::now());
        let granted = |server: &mut LockServer<char>, ms| {
            let mut names = String::new();
            server.grant(|| start + FIRST_PERIOD * ms, |name| names.push(name));
            names
        };
        for round in 0..4 {
            for (name, kind) in [('a', Shared), ('W', Exclusive), ('b', Shared)] {
                server.request(name, kind);
            }
            assert_eq!(granted(&mut server, 2 * round), "a");
            assert_eq!(granted(&mut server, 2 * round + 1), "b");
            (0..2).for_each(|_| server.unlock(Shared));
            server.request('c', Shared);
            assert_eq!(granted(&mut server, 2 * round + 1), "W");
            server.unlock(Exclusive);
            assert_eq!(granted(&mut server, 2 * round + 1), "c");
            server.unlock(Shared);
        }
    }
}
