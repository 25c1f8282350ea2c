//! A job's run: the ranks' records, with one numbering of call sites and groups, and times in nanoseconds.

use std::collections::{BTreeMap, HashMap};

use fastbox_engine::diag::profile::layout::*;
use fastbox_engine::diag::source::{self, Place, Source};

use super::record::{Record, members};

/// One MPI function at one source line.
pub struct CallSite {
    pub call: String,
    pub source: Source,
}

/// What one rank has done at one site.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub calls: u64,
    pub time: u64,
    pub bytes: u64,
    pub tiny_sent: u64,
    pub tiny_received: u64,
    pub vain_polls: u64,
}

/// A [`Sample`].
#[derive(Clone, Copy)]
pub struct Activity {
    pub start: u64,
    pub end: u64,
    pub state: State,
    pub site: Option<usize>,
    pub origin: Option<usize>,
    pub peer: Option<usize>,
    /// A group, and the number of the collective in it.
    pub collective: Option<(usize, u64)>,
    pub wanted_lock: LockName,
    pub held_lock: Option<LockName>,
    pub is_polling: bool,
    pub has_slept: bool,
    /// The job ended before it did.
    pub is_open: bool,
    /// From 0 to 1.
    pub off_cpu: f32,
    pub cpu: usize,
}

impl Activity {
    /// The part of the time for which the thread could have run, but had no CPU.
    pub fn delay(&self) -> f64 {
        if self.has_slept { 0.0 } else { self.off_cpu.into() }
    }
}

pub struct Rank {
    pub rank: usize,
    header: [u64; Header::WORDS],
    pub start: u64,
    pub end: u64,
    /// The time for which some thread was in MPI.
    pub inside: u64,
    pub tallies: BTreeMap<usize, Tally>,
    /// The sites' numbers, by their rows' names.
    pub sites: BTreeMap<u64, usize>,
    /// Each thread's, in order.
    pub activities: BTreeMap<u64, Vec<Activity>>,
    pub peers: Vec<[u64; Peer::WORDS]>,
    /// A group, and the bytes that this rank has given to each other member.
    pub to_groups: Vec<(usize, u64)>,
    pub sizes: Vec<u64>,
    /// With one more for each call that has not returned.
    pub events: Vec<[u64; Event::WORDS]>,
}

impl Rank {
    pub fn header(&self) -> Header<'_> {
        Header(&self.header)
    }

    pub fn run(&self) -> u64 {
        self.end - self.start
    }

    pub fn threads(&self) -> impl Iterator<Item = &[Activity]> {
        self.activities.values().map(Vec::as_slice)
    }

    /// The time outside MPI.
    pub fn useful(&self) -> u64 {
        self.run() - self.inside
    }

    fn nanoseconds_in(&self, counts: u64) -> u64 {
        let header = self.header();
        let (time, count) = (
            header.last_time().saturating_sub(self.start),
            header.last_count().saturating_sub(*header.first_count()),
        );
        (counts as f64 * (time as f64 / count.max(1) as f64)) as u64
    }

    pub fn time_of(&self, count: u64) -> u64 {
        self.start.saturating_add(self.nanoseconds_in(count.saturating_sub(*self.header().first_count())))
    }
}

pub struct Run {
    pub size: usize,
    /// Those whose records have arrived, in order.
    pub ranks: Vec<Rank>,
    pub sites: Vec<CallSite>,
    pub groups: Vec<Vec<usize>>,
    /// Every rank has left MPI in good order.
    pub is_complete: bool,
}

impl Run {
    pub fn of(words: Vec<Vec<u64>>) -> Option<Self> {
        let mut records = Vec::from_iter(words.iter().filter_map(|words| Record::parse(words)));
        records.sort_by_key(|record| *record.header.rank());
        records.dedup_by_key(|record| *record.header.rank());
        let size = *records.first()?.header.size() as usize;
        records.retain(|record| *record.header.size() == size as u64);

        let places = records.iter().flat_map(|record| record.sites.values().map(|site| (&site.2, ())));
        let places = Vec::from_iter(BTreeMap::from_iter(places).into_keys().cloned());
        let sources = HashMap::from_iter(places.iter().zip(source::resolve(&places)));
        // What follows the first rank's failure is only the job being ended.
        let has_failed = |header: &Header<'_>| *header.stop_time() == 0 && *header.has_left() == 0;
        let failure =
            records.iter().map(|record| record.header).filter(has_failed).map(|it| *it.exit_time()).min();
        let is_complete = failure.is_none() && records.len() == size;
        let run = Self { size, ranks: Vec::new(), sites: Vec::new(), groups: Vec::new(), is_complete };
        let mut builder = Builder { run, sources, failure, sites: HashMap::new(), groups: HashMap::new() };
        records.iter().for_each(|record| builder.add(record));
        Some(builder.run)
    }

    pub fn start(&self) -> u64 {
        self.ranks.iter().map(|rank| rank.start).min().unwrap_or(0)
    }

    pub fn end(&self) -> u64 {
        self.ranks.iter().map(|rank| rank.end).max().unwrap_or(0)
    }

    /// The position of a rank in [`Self::ranks`].
    pub fn position(&self, rank: usize) -> Option<usize> {
        let search = || self.ranks.binary_search_by_key(&rank, |it| it.rank).ok();
        if self.ranks.len() == self.size { Some(rank).filter(|&rank| rank < self.size) } else { search() }
    }
}

struct Builder<'a> {
    run: Run,
    sources: HashMap<&'a Place, Source>,
    failure: Option<u64>,
    sites: HashMap<(String, Source), usize>,
    groups: HashMap<&'a [[u64; 3]], usize>,
}

impl<'a> Builder<'a> {
    fn add(&mut self, record: &Record<'a>) {
        let (header, start) = (record.header, *record.header.first_time());
        let end = if *header.stop_time() != 0 {
            *header.stop_time()
        } else {
            self.failure.unwrap_or(*header.exit_time())
        };
        let mut rank = Rank {
            rank: *header.rank() as usize,
            header: *header.0,
            start,
            end: end.max(start),
            inside: 0,
            tallies: BTreeMap::new(),
            sites: BTreeMap::new(),
            activities: BTreeMap::new(),
            peers: record.peers.iter().map(|peer| *peer.0).collect(),
            to_groups: Vec::new(),
            sizes: record.sizes.to_vec(),
            events: record.events.to_vec(),
        };
        self.add_sites(record, &mut rank);
        let mut groups = HashMap::new();
        for (&name, &(group, runs)) in &record.groups {
            let number = *self.groups.entry(runs).or_insert_with(|| {
                self.run.groups.push(members(runs, self.run.size));
                self.run.groups.len() - 1
            });
            groups.insert(name, number);
            rank.to_groups.push((number, *group.bytes_to_each()));
        }
        for sample in record.samples.iter().map(Sample) {
            let activity = activity(sample, &rank.sites, &groups, self.run.size);
            rank.activities.entry(*sample.thread()).or_default().push(activity);
        }
        rank.end = record.threads.iter().map(|thread| rank.time_of(*thread.start())).fold(rank.end, u64::max);
        for &thread in &record.threads {
            let (start, end) = (rank.time_of(*thread.start()), rank.end);
            let open = Activity {
                start,
                end,
                is_open: true,
                ..activity(thread, &rank.sites, &groups, self.run.size)
            };
            rank.activities.entry(*thread.thread()).or_default().push(open);
            if let Some(site) = open.site.filter(|_| open.state != State::Computing) {
                rank.tallies.entry(site).or_default().time += end - start;
                let kind = thread.thread() << KIND_BITS | EventKind::Call as u64;
                rank.events.push([kind, *thread.site(), *thread.start(), u64::MAX]);
            }
        }
        let since = Some(*header.inside_since()).filter(|&count| count != 0);
        let still_inside = since.map_or(0, |count| rank.end.saturating_sub(rank.time_of(count)));
        rank.inside = rank.nanoseconds_in(*header.inside()).saturating_add(still_inside).min(rank.run());
        self.run.ranks.push(rank);
    }

    fn add_sites(&mut self, record: &Record<'a>, rank: &mut Rank) {
        for (&name, (site, call, place)) in record.sites.iter().filter(|(_, site)| *site.0.calls() > 0) {
            let source = &self.sources[place];
            let number = *self.sites.entry((call.clone(), source.clone())).or_insert_with(|| {
                self.run.sites.push(CallSite { call: call.clone(), source: source.clone() });
                self.run.sites.len() - 1
            });
            rank.sites.insert(name, number);
            let time = rank.nanoseconds_in(*site.counts());
            let tally = rank.tallies.entry(number).or_default();
            tally.calls += site.calls();
            tally.time += time;
            tally.bytes += site.bytes();
            tally.tiny_sent += site.tiny_sent();
            tally.tiny_received += site.tiny_received();
            tally.vain_polls += site.vain_polls();
        }
    }
}

fn activity(
    sample: Sample<'_>,
    sites: &BTreeMap<u64, usize>,
    groups: &HashMap<u64, usize>,
    size: usize,
) -> Activity {
    Activity {
        start: *sample.start(),
        end: *sample.end(),
        state: State::of(*sample.state()).unwrap_or(State::InCall),
        site: sites.get(sample.site()).copied(),
        origin: sites.get(sample.origin()).copied(),
        peer: (*sample.peer() < size as u64).then_some(*sample.peer() as usize),
        collective: groups.get(sample.group()).map(|&group| (group, *sample.sequence())),
        wanted_lock: LockName(*sample.wanted_lock()),
        held_lock: (*sample.held_lock() != 0).then_some(LockName(*sample.held_lock())),
        is_polling: sample.flags() & POLLING != 0,
        has_slept: sample.flags() & SLEPT != 0,
        is_open: false,
        off_cpu: *sample.off_cpu() as f32 / 1000.0,
        cpu: *sample.cpu() as usize,
    }
}
