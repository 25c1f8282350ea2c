//! Keeps what each thread was doing at every multiple of an interval.
//!
//! No timer is needed: whenever a thread ends one activity, it looks whether a multiple has passed, and only then keeps
//! that activity. When the samples fill their room, the interval doubles, so a job of any length takes the same memory.

use super::layout::{Header, SLEPT, Sample};
use super::spool::{Spool, Word};
use crate::sys::clock::{self, Counter};
use crate::sys::cores;
use crate::sys::usage::{self, Usage};

/// A sample takes about a microsecond, so they begin 131 µs apart.
const FIRST_POWER: u64 = 17;

/// Long enough for a first estimate of the counter's rate, which every sample improves.
const CALIBRATION_NANOSECONDS: u64 = 20_000;

/// The CPU time of a process costs a look at each thread, so only one sample in this many reads it.
const SAMPLES_PER_PROCESS_LOOK: u32 = 16;

pub struct Sampler {
    pub counter: Counter,
    header: Header<'static, Word>,
    samples: &'static [Word],
    nanoseconds_per_count: f64,
    first_process_cpu: u64,
    taken: u32,
}

/// One thread's progress.
pub struct Schedule {
    pub next_count: u64,
    next_time: u64,
    usage: (u64, Usage),
}

impl Sampler {
    pub fn new(spool: &Spool, offset: u64) -> Self {
        let (header, counter) = (spool.header(), Counter::find());
        let (count, time) = counter.with_clock();
        header.offset().set(offset);
        header.interval_power().set(FIRST_POWER);
        header.first_count().set(count);
        header.first_time().set(time.wrapping_add(offset));
        while clock::nanoseconds() - time < CALIBRATION_NANOSECONDS {}
        let first_process_cpu = usage::process_cpu_nanoseconds();
        let mut sampler = Self {
            counter,
            header,
            samples: spool.samples,
            nanoseconds_per_count: 1.0,
            first_process_cpu,
            taken: 0,
        };
        sampler.calibrate();
        sampler
    }

    /// Returns the time.
    pub fn calibrate(&mut self) -> u64 {
        let (header, (count, time)) = (self.header, self.counter.with_clock());
        let time = time.wrapping_add(header.offset().get());
        header.last_count().set(count);
        header.last_time().set(time);
        self.nanoseconds_per_count = time.saturating_sub(header.first_time().get()).max(1) as f64
            / count.saturating_sub(header.first_count().get()).max(1) as f64;
        time
    }

    pub fn counts_in(&self, nanoseconds: u64) -> u64 {
        (nanoseconds as f64 / self.nanoseconds_per_count) as u64
    }

    fn time_of(&self, count: u64) -> u64 {
        let before = self.header.last_count().get().saturating_sub(count) as f64 * self.nanoseconds_per_count;
        self.header.last_time().get().saturating_sub(before as u64)
    }

    /// The first multiple of the interval from `time` on.
    fn instant_from(&self, time: u64) -> u64 {
        time.next_multiple_of(1 << self.header.interval_power().get())
    }

    pub fn schedule(&mut self) -> Schedule {
        let now = self.calibrate();
        Schedule { next_count: 0, next_time: self.instant_from(now), usage: (now, Usage::now()) }
    }

    pub fn note_process_cpu(&self) {
        self.header
            .process_cpu()
            .set(usage::process_cpu_nanoseconds().saturating_sub(self.first_process_cpu));
    }

    /// Keeps the calling thread's `activity`, which has lasted `until` this count, if an instant lies in it.
    #[cold]
    #[inline(never)]
    pub fn take(&mut self, schedule: &mut Schedule, activity: Sample<'_, Word>, until: u64) {
        let now = self.calibrate();
        let (start, end) = (self.time_of(activity.start().get()), self.time_of(until));
        if end > schedule.next_time {
            let usage = Usage::now();
            let (then, before) = std::mem::replace(&mut schedule.usage, (now, usage));
            let ran = 1000 * usage.cpu_nanoseconds.saturating_sub(before.cpu_nanoseconds);
            let sample = self.append();
            sample.0.iter().zip(activity.0).for_each(|(to, from)| to.set(from.get()));
            // The estimate of the instant's count may have been late.
            sample.start().set(start.min(schedule.next_time));
            sample.end().set(end);
            sample.off_cpu().set(1000_u64.saturating_sub(ran / now.saturating_sub(then).max(1)));
            sample.flags().update(|flags| flags | if usage.sleeps == before.sleeps { 0 } else { SLEPT });
            sample.cpu().set(cores::current().unwrap_or(0) as u64);
            self.header.sample_words().update(|used| used + Sample::WORDS as u64);
            schedule.next_time = self.instant_from(end);
            self.taken = self.taken.wrapping_add(1);
            if self.taken.is_multiple_of(SAMPLES_PER_PROCESS_LOOK) {
                self.note_process_cpu();
            }
        }
        schedule.next_count = until + self.counts_in(schedule.next_time - end);
    }

    /// The place after the last sample.
    fn append(&self) -> Sample<'static, Word> {
        let used = self.header.sample_words();
        while used.get() as usize == self.samples.len() {
            self.header.interval_power().update(|power| power + 1);
            let all = self.samples.as_chunks().0;
            let holds_instant = |it: &Sample<'_, Word>| self.instant_from(it.start().get()) < it.end().get();
            let mut kept = 0;
            for (sample, place) in all.iter().map(Sample).filter(holds_instant).zip(all) {
                place.iter().zip(sample.0).for_each(|(to, from)| to.set(from.get()));
                kept += Sample::WORDS as u64;
            }
            used.set(kept);
        }
        Sample::at(&self.samples[used.get() as usize..]).expect("there is room")
    }
}
