//! Follows one thread's polling loop, and decides how many of its calls go untimed. Times are in the counter's units.
#![forbid(unsafe_code)]

/// A program that polls again within this time has done no work in between.
pub const POLLING_NANOSECONDS: u64 = 1000;

/// A shorter run of polls is timed call by call.
const SHORTEST_LOOP: u32 = 8;
const MOST_UNTIMED: u32 = 255;

/// Untimed polls may take this many times as long as those before them, and still count as nothing else.
const SLACK: u64 = 4;

#[derive(Default)]
pub struct PollingLoop {
    /// The polls in vain so far, with no work between them.
    length: u32,
    /// Those since the last timed one.
    pub untimed: u32,
    /// From one poll to the next, of late.
    period: u64,
    /// What the last timed one awaited.
    pub state: u64,
}

impl PollingLoop {
    pub fn permitted(&self) -> u32 {
        if self.length < SHORTEST_LOOP { 0 } else { (self.length / 2).min(MOST_UNTIMED) }
    }

    /// What the untimed polls have probably taken.
    pub fn untimed_counts(&self) -> u64 {
        u64::from(self.untimed) * self.period
    }

    /// Whether a call that comes `since_end` after the last timed poll, and `since_start` after that began, is one more.
    pub fn goes_on(&mut self, since_end: u64, since_start: u64, longest_gap: u64) -> bool {
        let goes_on = since_end < longest_gap + SLACK * self.untimed_counts();
        let polls = std::mem::take(&mut self.untimed) + 1;
        (self.length, self.period) = (self.length.saturating_add(polls), since_start / u64::from(polls));
        // Slow polls gain little from going untimed, and could not be told from work.
        if self.period >= longest_gap {
            self.end();
        }
        goes_on
    }

    #[inline(always)]
    pub fn end(&mut self) {
        self.length = 0;
    }
}

#[test]
fn slow_polls_are_all_timed() {
    let mut polling = PollingLoop::default();
    for _ in 0..100 {
        assert!(polling.goes_on(10, 10_000, 1000));
        assert_eq!(polling.permitted(), 0);
    }
}

#[test]
fn a_long_loop_is_seldom_timed_and_work_after_it_is_noticed() {
    let (mut polling, mut timed) = (PollingLoop::default(), 0);
    while polling.length < 100_000 {
        polling.untimed = polling.permitted();
        let untimed = 50 * u64::from(polling.untimed);
        assert!(polling.goes_on(untimed + 10, untimed + 50, 1000));
        timed += 1;
    }
    assert!(timed < 1000);
    polling.untimed = 10;
    assert!(!polling.goes_on(10 * 50 + 5000, 11 * 50 + 5000, 1000));
}
