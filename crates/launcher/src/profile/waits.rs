//! Adds up the instants: each site's waiting by cause, and the losses that findings are made from.
//!
//! A wait for a rank that itself waits is booked to the wait at the head of the queue, which is the one to mend.

use std::collections::{BTreeMap, HashMap};

use fastbox_engine::diag::profile::layout::{LockName, State};

use super::instant::{Cause, Instant, SHORTEST_WAIT, Wait};
use super::run::{Activity, Rank, Run};

/// Bounds the work; no rank has more samples.
const MOST_INSTANTS: u64 = 8192;

/// A site floods if it has this many tiny messages, in all and for each second that the rank has run on a CPU.
const FLOOD_MESSAGES: u64 = 2_000;
const FLOOD_RATE: f64 = 10_000.0;

/// Instants, by rank.
pub type ByRank = BTreeMap<usize, f64>;

/// Where ranks wait, and why.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Spot {
    pub cause: Cause,
    pub site: usize,
    /// Where the request was started.
    pub origin: Option<usize>,
}

/// The waits at a spot, and those that they cause in turn.
#[derive(Clone, Default)]
pub struct Loss {
    pub waiters: ByRank,
    /// Those who wait for the root itself, at the spot.
    pub direct_waiters: ByRank,
    pub roots: ByRank,
    /// The part of the waiting that is at other sites.
    pub elsewhere: f64,
    /// The part of the waiting for which a core stood idle.
    pub idle: f64,
    /// The part of that for which the root was not just short of a CPU.
    pub firm: f64,
    pub lock: Option<LockName>,
}

/// The instants that one rank has spent at one site.
#[derive(Clone, Default)]
pub struct Visits {
    pub all: f64,
    pub waiting: BTreeMap<(Cause, Option<usize>), f64>,
    /// By the site that has started the request.
    pub origins: BTreeMap<usize, f64>,
}

/// One rank's instants.
#[derive(Clone, Default)]
pub struct Shares {
    pub all: f64,
    pub computing: f64,
    /// Computing, less the time without a CPU.
    pub working: f64,
    /// Computing while others wait for it.
    pub awaited: f64,
    /// Ready to run, in MPI or outside, but without a CPU.
    pub delayed: f64,
    pub cpus: BTreeMap<usize, f64>,
    pub visits: BTreeMap<usize, Visits>,
}

/// Ranks here are positions in [`Run::ranks`].
pub struct Waits {
    /// Nanoseconds between instants.
    pub step: u64,
    pub ranks: Vec<Shares>,
    pub losses: BTreeMap<Spot, Loss>,
    /// The time that goes into tiny messages, and into waiting for ranks that are busy with them.
    pub flood: ByRank,
    /// Where ranks have last waited for each lock.
    lock_spots: HashMap<LockName, Spot>,
}

fn floods(rank: &Rank, site: Option<usize>) -> bool {
    let Some(tally) = site.and_then(|site| rank.tallies.get(&site)) else { return false };
    let tiny = tally.tiny_sent.max(tally.tiny_received);
    tiny >= FLOOD_MESSAGES
        && tiny as f64 >= FLOOD_RATE * rank.run().min(*rank.header().process_cpu()) as f64 / 1e9
        && tally.bytes / tiny < 1024
}

/// Whether the rank is busy with tiny messages: in their calls, or for a moment between two.
fn is_flooding(rank: &Rank, activity: &Activity) -> bool {
    let is_brief = activity.end - activity.start < SHORTEST_WAIT / 5;
    (floods(rank, activity.site) || floods(rank, activity.origin))
        && (activity.state != State::Computing || is_brief)
}

/// What stands for a rank among its threads' activities: work, or else a call, or else a thread at rest.
fn foremost<'a>(activities: impl Iterator<Item = &'a Activity>) -> Option<&'a Activity> {
    activities.min_by_key(|it| match it.state {
        State::Computing if !it.has_slept && !it.is_open => 0,
        State::Computing => 2,
        _ => 1,
    })
}

impl Waits {
    pub fn of(run: &Run) -> Self {
        let power = run.ranks.iter().map(|rank| *rank.header().interval_power()).max().unwrap_or(0);
        let step = (1 << power.min(62)).max(((run.end() - run.start()) / MOST_INSTANTS).next_power_of_two());
        let ranks = vec![Shares::default(); run.ranks.len()];
        let mut waits =
            Self { step, ranks, losses: BTreeMap::new(), flood: ByRank::new(), lock_spots: HashMap::new() };
        let lanes = |rank| Vec::from_iter(Rank::threads(rank));
        let mut lanes = Vec::from_iter(run.ranks.iter().map(lanes));
        for time in (run.start().div_ceil(step)..run.end().div_ceil(step)).map(|multiple| multiple * step) {
            let at_time = |lane: &mut &'_ [Activity]| {
                while lane.first().is_some_and(|first| first.end <= time || first.end < first.start) {
                    *lane = &lane[1..];
                }
            };
            lanes.iter_mut().flatten().for_each(at_time);
            let activities = lanes.iter().map(|lanes| {
                foremost(lanes.iter().filter_map(|lane| lane.first()).filter(|it| it.start <= time))
            });
            waits.add(run, &Vec::from_iter(activities));
        }
        waits
    }

    fn add(&mut self, run: &Run, activities: &[Option<&Activity>]) {
        let mut instant = Instant::new(run, activities);
        let waits = Vec::from_iter((0..activities.len()).map(|rank| instant.wait(rank)));
        let spot = |rank: usize| {
            let (activity, cause) = (activities[rank]?, waits[rank]?.cause);
            Some(Spot { cause, site: activity.site?, origin: activity.origin })
        };
        // For each root, the spot of the wait that explains the others for it.
        let mut heads = HashMap::<usize, Spot>::new();
        for (rank, wait) in waits.iter().enumerate() {
            if let (Some(Wait { late, root: Some(root), .. }), Some(spot)) = (*wait, spot(rank))
                && late == Some(root)
            {
                heads.entry(root).and_modify(|head| *head = spot.max(*head)).or_insert(spot);
            }
        }
        let idleness = idleness(run, activities, &waits);
        for (rank, activity) in activities.iter().enumerate() {
            let Some(activity) = activity else { continue };
            self.ranks[rank].add(activity, waits[rank], heads.contains_key(&rank));
            let Some((Wait { late, root, .. }, own)) = waits[rank].zip(spot(rank)) else {
                if is_flooding(&run.ranks[rank], activity) {
                    *self.flood.entry(rank).or_default() += 1.0;
                }
                continue;
            };
            let at_root = root.and_then(|root| activities[root]);
            if root.zip(at_root).is_some_and(|(root, activity)| is_flooding(&run.ranks[root], activity)) {
                *self.flood.entry(rank).or_default() += 1.0;
                continue;
            }
            // A rank that has not started, or that is only about to learn that its own wait is over, is not at fault.
            let is_at_fault =
                |it: &Activity| matches!(it.state, State::Computing | State::InCall | State::Moving);
            if own.cause < Cause::Polling && root.is_some() && !at_root.is_some_and(is_at_fault) {
                continue;
            }
            let held = at_root.and_then(|it| it.held_lock);
            if own.cause == Cause::WindowLock {
                self.lock_spots.extend(held.map(|lock| (lock, own)));
            }
            let head =
                root.and_then(|root| heads.get(&root)).filter(|head| late != root || head.cause > own.cause);
            let at_lock =
                held.and_then(|lock| self.lock_spots.get(&lock)).filter(|_| own.cause != Cause::WindowLock);
            let booked = *at_lock.or(head).unwrap_or(&own);
            let loss = self.losses.entry(booked).or_default();
            *loss.waiters.entry(rank).or_default() += 1.0;
            root.into_iter().for_each(|root| *loss.roots.entry(root).or_default() += 1.0);
            let idle = idleness[run.ranks[rank].header().host()];
            loss.idle += idle;
            loss.firm += idle * (1.0 - at_root.map_or(0.0, Activity::delay));
            if booked.site != own.site {
                loss.elsewhere += 1.0;
            } else if late == root {
                *loss.direct_waiters.entry(rank).or_default() += 1.0;
                loss.lock = (own.cause == Cause::WindowLock).then_some(activity.wanted_lock);
            }
        }
    }
}

/// For each host, how much of a wait is lost. With more ranks than cores, a wait costs nothing while others keep all
/// cores busy.
fn idleness(run: &Run, activities: &[Option<&Activity>], waits: &[Option<Wait>]) -> HashMap<u64, f64> {
    #[derive(Default)]
    struct Host {
        cores: f64,
        ranks: f64,
        busy: f64,
        waiting: f64,
    }
    let mut hosts = HashMap::<u64, Host>::new();
    for ((rank, activity), wait) in run.ranks.iter().zip(activities).zip(waits) {
        let host = hosts.entry(*rank.header().host()).or_default();
        // Even on one core, ranks that only ever work in turn are worth a finding.
        host.cores = (*rank.header().cores() as f64).max(2.0);
        host.ranks += 1.0;
        match (activity, wait) {
            (_, Some(_)) => host.waiting += 1.0,
            (Some(it), None) if it.has_slept && it.state == State::Computing => {
                host.busy += 1.0 - f64::from(it.off_cpu)
            }
            _ => host.busy += 1.0,
        }
    }
    let lost = |Host { cores, ranks, busy, waiting }| match ranks > cores {
        true => ((1.0 - busy / cores) * ranks / waiting.max(1.0)).clamp(0.0, 1.0),
        false => 1.0,
    };
    hosts.into_iter().map(|(number, host)| (number, lost(host))).collect()
}

impl Shares {
    fn add(&mut self, activity: &Activity, wait: Option<Wait>, is_awaited: bool) {
        self.all += 1.0;
        self.delayed += activity.delay();
        if !activity.is_open {
            *self.cpus.entry(activity.cpu).or_default() += 1.0;
        }
        if activity.state == State::Computing && !activity.is_polling {
            self.computing += 1.0;
            self.working += 1.0 - activity.delay();
            self.awaited += f64::from(u8::from(is_awaited));
        } else if let Some(site) = activity.site {
            let visits = self.visits.entry(site).or_default();
            visits.all += 1.0;
            wait.into_iter()
                .for_each(|wait| *visits.waiting.entry((wait.cause, wait.late)).or_default() += 1.0);
            activity.origin.into_iter().for_each(|origin| *visits.origins.entry(origin).or_default() += 1.0);
        }
    }
}
