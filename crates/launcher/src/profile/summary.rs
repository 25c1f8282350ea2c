//! All figures of a run, in seconds and bytes, for the text and the page alike.

use std::collections::BTreeMap;

use super::findings::{self, Finding};
use super::instant::Cause;
use super::run::Run;
use super::traffic::Traffic;
use super::units::{self, seconds};
use super::waits::Waits;

pub struct RankTimes {
    pub rank: usize,
    pub run: f64,
    pub computing: f64,
    /// The sum over threads.
    pub in_calls: f64,
    /// What is neither computing nor waiting.
    pub transfer: f64,
    pub waiting: [f64; Cause::ALL.len()],
}

#[derive(Clone, Default)]
pub struct SiteTimes {
    pub site: usize,
    pub calls: u64,
    pub bytes: u64,
    /// The ranks that have called it, over which the next three go.
    pub ranks: usize,
    pub least: f64,
    pub total: f64,
    pub greatest: f64,
    pub greatest_rank: usize,
    pub waiting: f64,
    /// Spent in other calls on the requests that were started here.
    pub completing: f64,
}

pub struct Waiting {
    pub cause: Cause,
    pub site: usize,
    pub seconds: f64,
    /// The rank that was late for longest, and for how long.
    pub late: Option<(usize, f64)>,
}

/// The POP metrics. The parallel efficiency is their product.
pub struct Efficiency {
    pub load_balance: f64,
    pub communication: f64,
}

pub struct Summary<'a> {
    pub run: &'a Run,
    pub findings: Vec<Finding>,
    pub ranks: Vec<RankTimes>,
    /// The costliest first, as are the waits.
    pub sites: Vec<SiteTimes>,
    pub waiting: Vec<Waiting>,
    pub efficiency: Efficiency,
    pub traffic: Traffic,
    /// What the reader must know to judge the figures.
    pub notes: Vec<String>,
}

impl<'a> Summary<'a> {
    pub fn of(run: &'a Run) -> Self {
        let waits = Waits::of(run);
        let mut sites =
            Vec::from_iter((0..run.sites.len()).map(|site| SiteTimes { site, ..SiteTimes::default() }));
        let mut lateness = BTreeMap::<(Cause, usize), BTreeMap<Option<usize>, f64>>::new();
        let mut ranks = Vec::new();
        for (rank, shares) in run.ranks.iter().zip(&waits.ranks) {
            let (in_calls, inside) =
                (rank.tallies.values().map(|tally| tally.time as f64).sum::<f64>(), rank.inside as f64);
            let mut waiting = [0.0; Cause::ALL.len()];
            for (&site, tally) in &rank.tallies {
                let time = seconds(tally.time as f64);
                sites[site].add(rank.rank, tally.calls, tally.bytes, time);
                // A site's time is measured, and the samples only divide it.
                let Some(visits) = shares.visits.get(&site) else { continue };
                for (&(cause, late), instants) in &visits.waiting {
                    let waited = time * instants / visits.all;
                    sites[site].waiting += waited;
                    // Threads' calls overlap.
                    waiting[cause as usize] += waited * (inside / in_calls.max(1.0)).min(1.0);
                    let late = late.map(|position| run.ranks[position].rank);
                    *lateness.entry((cause, site)).or_default().entry(late).or_default() += waited;
                }
                visits
                    .origins
                    .iter()
                    .for_each(|(&origin, instants)| sites[origin].completing += time * instants / visits.all);
            }
            ranks.push(RankTimes {
                rank: rank.rank,
                run: seconds(rank.run() as f64),
                computing: seconds(rank.useful() as f64),
                in_calls: seconds(in_calls),
                transfer: (seconds(inside) - waiting.iter().sum::<f64>()).max(0.0),
                waiting,
            });
        }
        sites.sort_by(|a, b| (b.total + b.completing).total_cmp(&(a.total + a.completing)));
        let mut waiting = Vec::from_iter(lateness.into_iter().map(|((cause, site), by_rank)| {
            let known = by_rank.iter().filter_map(|(&rank, &time)| Some((rank?, time)));
            Waiting {
                cause,
                site,
                seconds: by_rank.values().sum(),
                late: known.max_by(|a, b| a.1.total_cmp(&b.1)),
            }
        }));
        waiting.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        let (findings, efficiency) = (findings::of(run, &waits), Efficiency::of(&ranks));
        Self {
            run,
            findings,
            ranks,
            sites,
            waiting,
            efficiency,
            traffic: Traffic::of(run),
            notes: notes(run, &waits),
        }
    }

    /// All ranks' seconds.
    pub fn total(&self) -> f64 {
        self.ranks.iter().map(|rank| rank.run).sum::<f64>().max(f64::MIN_POSITIVE)
    }

    pub fn span(&self) -> &'static str {
        if self.run.is_complete {
            "from MPI_Init to MPI_Finalize"
        } else {
            "from MPI_Init until the job was cut short"
        }
    }
}

impl SiteTimes {
    fn add(&mut self, rank: usize, calls: u64, bytes: u64, time: f64) {
        self.least = if self.ranks == 0 { time } else { self.least.min(time) };
        if self.ranks == 0 || time > self.greatest {
            (self.greatest, self.greatest_rank) = (time, rank);
        }
        self.ranks += 1;
        self.calls += calls;
        self.bytes += bytes;
        self.total += time;
    }

    pub fn mean(&self) -> f64 {
        self.total / self.ranks.max(1) as f64
    }
}

impl Efficiency {
    fn of(ranks: &[RankTimes]) -> Self {
        let greatest = |of: fn(&RankTimes) -> f64| ranks.iter().map(of).fold(f64::MIN_POSITIVE, f64::max);
        let (mean, most) = (
            ranks.iter().map(|rank| rank.computing).sum::<f64>() / ranks.len() as f64,
            greatest(|rank| rank.computing),
        );
        Self { load_balance: mean / most, communication: most / greatest(|rank| rank.run) }
    }

    pub fn named(&self) -> [(&'static str, f64); 3] {
        let Self { load_balance, communication } = *self;
        [
            ("parallel efficiency", load_balance * communication),
            ("load balance", load_balance),
            ("communication efficiency", communication),
        ]
    }
}

fn notes(run: &Run, waits: &Waits) -> Vec<String> {
    let mut notes = Vec::new();
    let missing = Vec::from_iter((0..run.size).filter(|&rank| run.position(rank).is_none()));
    if !missing.is_empty() {
        notes.push(format!("No record has come from {}.", units::ranks(&missing)));
    }
    let mut hosts = BTreeMap::<u64, (u64, u64)>::new();
    run.ranks
        .iter()
        .for_each(|rank| hosts.entry(*rank.header().host()).or_insert((0, *rank.header().cores())).0 += 1);
    let (computing, working) =
        waits.ranks.iter().fold((0.0, 0.0), |sum, it| (sum.0 + it.computing, sum.1 + it.working));
    if let Some((ranks, cores)) = hosts.values().find(|(ranks, cores)| ranks > cores) {
        notes.push(format!("A host has {ranks} ranks for {cores} usable cores, so some of the waiting is only for a turn on a core."));
    } else if working < 0.8 * computing && computing >= 100.0 {
        let share = units::percent(1.0 - working / computing);
        notes.push(format!("For {share} of their computing time, ranks were ready to run but had no CPU."));
    }
    notes
}
