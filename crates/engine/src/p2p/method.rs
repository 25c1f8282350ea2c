//! Chooses how long messages cross a host, by timing each way.
//!
//! Which is quickest depends on the kernel, the size of pages, the distance between the cores, what is in their caches,
//! and whether they have other work. So a receiver now and then tries each method on a few *bursts*: runs of messages
//! from one peer that overlap in time. Trials fall on fixed counts, so that ranks that exchange messages try alike.

use std::time::Instant;

use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Method {
    /// Through the stream: two copies, one by each core.
    #[default]
    Pipeline,
    /// One copy, by the receiver.
    Read,
    /// One copy, half by each.
    Split,
    /// One copy, by the sender.
    Write,
}

/// In the order of a trial. Through the kernel, a write costs what a read does, and leaves the data in the wrong cache.
const TRIED: [Method; 3] = [Method::Pipeline, Method::Split, Method::Read];

/// Each method gets this many bursts in a trial, of which the first only warms the caches.
const TRIES: u32 = 4;
const TRIAL: u32 = TRIES * TRIED.len() as u32;

/// A trial may begin once in this many bursts. It does if their speed has changed by [`DRIFT`], and otherwise once in
/// [`ROUNDS_PER_TRIAL`], which costs under a hundredth where the other methods take 1.5 and 2.5 times as long.
const ROUND: u32 = 32;
const ROUNDS_PER_TRIAL: u32 = 32;
const DRIFT: f32 = 1.4;

/// The pipeline is given up for a method that takes less than this share of its time, unless the program slows.
const MARGIN: f32 = 0.85;

/// Or if the program takes less than this share of its time, and the transfer is not slower by as much.
const WIDE_MARGIN: f32 = 0.8;

/// A burst is cut off after this many messages.
const LONGEST_BURST: u32 = 64;

/// What a burst took, in seconds.
#[derive(Clone, Copy, Default)]
struct Sample {
    bytes: f32,
    /// From its first match to its last byte.
    transfer: f32,
    /// Until the next burst. It shows what a method costs the sender, ranks that share the core, and the data's reader.
    period: f32,
}

/// The history of one kind of burst.
#[derive(Default)]
struct Trials {
    /// A pipeline's transfer time then includes other ranks' work, and proves nothing. Its second copy and its
    /// turns on a core come out of theirs, so it is the pipeline that must win by a wide margin.
    is_oversubscribed: bool,
    chosen: Method,
    bursts: u32,
    is_settled: bool,
    /// By method and try.
    samples: [[Sample; TRIES as usize]; TRIED.len()],
    /// The transfer time for a byte: when the method was chosen, and the least in this round.
    expected: f32,
    least: f32,
    /// The rounds since the last trial, and how many must pass before a drift brings another. That grows while trials
    /// change nothing: on a noisy host, a trial in every round makes a relay of 512 KiB half as slow again.
    rounds: u32,
    patience: u32,
}

impl Trials {
    fn next(&self) -> Method {
        if self.is_settled { self.chosen } else { self.tried((self.bursts % ROUND / TRIES) as usize) }
    }

    /// A sender that waits for a core cannot take half of a copy, so a read is tried twice.
    fn tried(&self, index: usize) -> Method {
        if self.is_oversubscribed && index > 0 { Method::Read } else { TRIED[index] }
    }

    fn record(&mut self, sample: Sample) {
        let (position, cost) = (self.bursts % ROUND, sample.transfer / sample.bytes);
        self.bursts = self.bursts.wrapping_add(1);
        if !self.is_settled {
            self.samples[(position / TRIES) as usize][(position % TRIES) as usize] = sample;
            if position + 1 == TRIAL {
                self.choose();
            }
            return;
        }
        self.least = self.least.min(cost);
        if position + 1 == ROUND {
            let least = std::mem::replace(&mut self.least, f32::MAX);
            self.rounds += 1;
            let has_drifted = self.rounds > self.patience
                && (least > DRIFT * self.expected || self.expected > DRIFT * least);
            // The first trial may have met page faults, so a second follows soon.
            self.is_settled = !has_drifted && self.bursts / ROUND % ROUNDS_PER_TRIAL != 2;
        }
    }

    fn choose(&mut self) {
        let medians = |samples: [Sample; TRIES as usize]| {
            let median = |time: fn(Sample) -> f32| {
                let [_, mut costs @ ..] = samples.map(|sample| time(sample) / sample.bytes);
                costs.sort_by(f32::total_cmp);
                costs[costs.len() / 2]
            };
            (median(|it| it.transfer), median(|it| it.period))
        };
        let costs = self.samples.map(medians);
        let pays = |&index: &usize| {
            let (transfer, period) = (costs[index].0 / costs[0].0, costs[index].1 / costs[0].1);
            match self.is_oversubscribed {
                true => period * WIDE_MARGIN < 1.0,
                false => {
                    transfer < MARGIN && period < 1.0 || period < WIDE_MARGIN && transfer * WIDE_MARGIN < 1.0
                }
            }
        };
        let best =
            (1..TRIED.len()).filter(pays).min_by(|&a, &b| costs[a].1.total_cmp(&costs[b].1)).unwrap_or(0);
        let is_confirmed = self.chosen == self.tried(best);
        (self.rounds, self.patience) =
            (0, if is_confirmed { (4 * self.patience + 3).min(ROUNDS_PER_TRIAL) } else { 0 });
        (self.chosen, self.expected, self.least, self.is_settled) =
            (self.tried(best), costs[best].0, f32::MAX, true);
    }
}

/// Bursts that are timed apart from others.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Kind {
    pub len_log2: u32,
    /// This rank is sending long messages too.
    pub is_sending: bool,
    pub is_in_shared_heap: bool,
}

struct Burst {
    kind: Kind,
    method: Method,
    began: Instant,
    messages: u32,
    sample: Sample,
}

/// The choice for messages from one peer.
#[derive(Default)]
pub(super) struct MethodChoice {
    trials: FxHashMap<Kind, Trials>,
    burst: Option<Burst>,
    under_way: u32,
}

impl MethodChoice {
    /// [`Self::end`] must follow when the message has arrived.
    pub fn begin(&mut self, len: usize, kind: Kind, is_oversubscribed: bool) -> Method {
        if self.under_way == 0 || self.burst.as_ref().is_some_and(|it| it.messages == LONGEST_BURST) {
            let now = Instant::now();
            if let Some(Burst { kind, began, mut sample, .. }) = self.burst.take() {
                sample.period = (now - began).as_secs_f32();
                if self.under_way > 0 {
                    sample.transfer = sample.period;
                }
                self.trials.entry(kind).or_default().record(sample);
            }
            let method = self
                .trials
                .entry(kind)
                .or_insert_with(|| Trials { is_oversubscribed, ..Trials::default() })
                .next();
            self.burst = Some(Burst { kind, method, began: now, messages: 0, sample: Sample::default() });
        }
        let burst = self.burst.as_mut().expect("one has begun");
        self.under_way += 1;
        burst.messages += 1;
        burst.sample.bytes += len as f32;
        burst.method
    }

    pub fn is_in_use(&self) -> bool {
        self.under_way > 0
    }

    pub fn end(&mut self) {
        self.under_way -= 1;
        if let (0, Some(burst)) = (self.under_way, &mut self.burst) {
            burst.sample.transfer = burst.began.elapsed().as_secs_f32();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs bursts whose (transfer, period) depends on the method, and counts those that take each.
    fn run(trials: &mut Trials, bursts: u32, times: [(f32, f32); 3]) -> [u32; 3] {
        let mut counts = [0; 3];
        for _ in 0..bursts {
            let index = TRIED.iter().position(|&method| method == trials.next()).unwrap();
            counts[index] += 1;
            trials.record(Sample { bytes: 1.0, transfer: times[index].0, period: times[index].1 });
        }
        counts
    }

    #[test]
    fn the_quickest_method_is_kept_until_speeds_change() {
        let mut trials = Trials::default();
        let counts = run(&mut trials, 1024, [(2.0, 4.0), (1.0, 2.0), (3.0, 6.0)]);
        assert_eq!(counts, [2 * TRIES, 1024 - 4 * TRIES, 2 * TRIES]);
        run(&mut trials, 2 * ROUND, [(2.0, 4.0), (4.0, 8.0), (3.0, 6.0)]);
        assert_eq!(trials.chosen, Method::Pipeline);
    }

    #[test]
    fn drifts_that_change_nothing_bring_few_trials() {
        let (mut trials, mut others) = (Trials::default(), 0);
        for round in 0..64 {
            let speed = if round % 3 == 0 { 1.0 } else { 2.0 };
            others += run(&mut trials, ROUND, [1.0, 2.0, 3.0].map(|time| (time * speed, time * speed)))[1];
        }
        assert!(others <= 4 * TRIES);
    }

    #[test]
    fn a_quick_transfer_that_slows_the_program_is_not_chosen() {
        let mut trials = Trials::default();
        run(&mut trials, TRIAL, [(2.0, 4.0), (2.0, 3.5), (1.0, 5.0)]);
        assert_eq!(trials.chosen, Method::Pipeline);
    }

    #[test]
    fn ranks_that_share_cores_read_unless_the_pipeline_is_far_quicker() {
        for (read, chosen) in [(4.4, Method::Read), (6.0, Method::Pipeline)] {
            let mut trials = Trials { is_oversubscribed: true, ..Trials::default() };
            assert_eq!(run(&mut trials, TRIAL, [(2.0, 4.0), (1.0, 1.0), (2.0, read)]), [TRIES, 0, 2 * TRIES]);
            assert_eq!(trials.chosen, chosen);
        }
    }

    #[test]
    fn an_equal_transfer_that_speeds_the_program_by_a_wide_margin_is_chosen() {
        let mut trials = Trials::default();
        run(&mut trials, TRIAL, [(2.0, 4.0), (2.0, 3.0), (1.0, 5.0)]);
        assert_eq!(trials.chosen, Method::Split);
    }
}
