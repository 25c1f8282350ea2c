//! What is worth telling the user first, in plain words.

use std::collections::{BTreeMap, BTreeSet};

use fastbox_engine::diag::profile::layout::TINY;

use super::instant::Cause;
use super::run::{Rank, Run};
use super::units::{self, percent};
use super::waits::{ByRank, Loss, Spot, Waits};

const MOST_FINDINGS: usize = 3;

/// A loss counts if it is this share of all ranks' time, or half of that and three times that of one rank's.
const NOTABLE: f64 = 0.1;
/// Nanoseconds for each rank, below which start-up and the scheduler's chances decide.
const SHORTEST_LOSS: f64 = 5e6;
const SHORTEST_FLOOD: f64 = 0.5e6;

/// Where ranks are short of CPUs they wait for each other anyway. A loss then counts only if it has left this share of
/// the cores idle, or the late rank has more work, by the clock and by its time on a CPU.
const IDLE_CORES: f64 = 0.2;
const MORE_TIME: f64 = 1.1;
const MUCH_MORE_TIME: f64 = 1.5;
const MORE_WORK: f64 = 1.3;

/// A rank works in turn with others if they wait for this share of its work.
const SERIAL: f64 = 0.65;

const LONG_QUEUE: u64 = 1000;

/// Ranks share a core if they lack one for this share of the time, and another is idle if it is for this share.
const DELAYED: f64 = 0.25;
const IDLE: f64 = 0.7;

pub struct Finding {
    pub cause: &'static str,
    /// Of all ranks' time.
    pub share: f64,
    pub site: Option<usize>,
    /// Those at fault, as ranks of the job.
    pub ranks: Vec<usize>,
    pub text: String,
}

struct Evidence<'a> {
    run: &'a Run,
    waits: &'a Waits,
    /// All ranks' instants.
    total: f64,
}

pub fn of(run: &Run, waits: &Waits) -> Vec<Finding> {
    let evidence =
        Evidence { run, waits, total: waits.ranks.iter().map(|rank| rank.all).sum::<f64>().max(1.0) };
    let mut findings = evidence.waits();
    findings.extend([evidence.flood(), evidence.shared_core(), evidence.long_queue()].into_iter().flatten());
    findings.sort_by(|a, b| b.share.total_cmp(&a.share));
    findings.truncate(MOST_FINDINGS);
    findings
}

fn sum(instants: &ByRank) -> f64 {
    instants.values().sum()
}

fn greatest(instants: &ByRank) -> Option<usize> {
    instants.iter().max_by(|a, b| a.1.total_cmp(b.1)).map(|(&rank, _)| rank)
}

/// Those with at least this part of the greatest's instants.
fn foremost(instants: &ByRank, part: f64) -> Vec<usize> {
    let most = instants.values().copied().fold(0.0, f64::max);
    instants.iter().filter(|&(_, &count)| count >= part * most).map(|(&rank, _)| rank).collect()
}

fn merge(into: &mut ByRank, from: &ByRank) {
    from.iter().for_each(|(&rank, count)| *into.entry(rank).or_default() += count);
}

impl Evidence<'_> {
    fn job_ranks(&self, positions: &[usize]) -> Vec<usize> {
        positions.iter().map(|&position| self.run.ranks[position].rank).collect()
    }

    fn at(&self, site: usize) -> String {
        format!("at {} in {}", self.run.sites[site].source, self.run.sites[site].call)
    }

    fn spot(&self, spot: Spot) -> String {
        let started = spot.origin.map(|origin| format!(" (for the request started {})", self.at(origin)));
        self.at(spot.site) + &started.unwrap_or_default()
    }

    fn is_notable(&self, losers: &ByRank, shortest: f64) -> bool {
        let is_hit_hard = |(&rank, &lost): (&usize, &f64)| lost >= 3.0 * NOTABLE * self.waits.ranks[rank].all;
        let share = sum(losers) / self.total;
        sum(losers) * self.waits.step as f64 >= shortest * self.run.ranks.len() as f64
            && (share >= NOTABLE || share >= NOTABLE / 2.0 && losers.iter().any(is_hit_hard))
    }

    /// Whether `part` of a loss is enough to show that it is not the scheduler's doing.
    fn is_firm(&self, loss: &Loss, part: f64) -> bool {
        part >= IDLE_CORES * self.total || part >= 0.8 * sum(&loss.waiters)
    }

    /// How many times as long the chief roots compute as the other ranks that wait for them, if they clearly do.
    fn overload(&self, loss: &Loss) -> Option<f64> {
        let roots = foremost(&loss.roots, 0.5);
        let others =
            Vec::from_iter(loss.waiters.keys().copied().filter(|rank| roots.binary_search(rank).is_err()));
        let ratio = |of: &dyn Fn(usize) -> f64| {
            let mean = |ranks: &[usize]| ranks.iter().map(|&rank| of(rank)).sum::<f64>() / ranks.len() as f64;
            mean(&roots) / mean(&others)
        };
        let time = ratio(&|rank| self.run.ranks[rank].useful() as f64);
        (time >= MORE_TIME && ratio(&|rank| self.waits.ranks[rank].working) >= MORE_WORK).then_some(time)
    }

    /// Whether those who wait and those who are waited for work in turn.
    fn is_chain(&self, spot: Spot, loss: &Loss) -> bool {
        let ranks = &self.waits.ranks;
        let is_serial = |rank: usize| ranks[rank].awaited >= SERIAL * ranks[rank].computing;
        let Some((root, waiter)) = greatest(&loss.roots).zip(greatest(&loss.direct_waiters)) else {
            return false;
        };
        spot.cause < Cause::Polling
            && is_serial(root)
            && is_serial(waiter)
            && ranks[waiter].awaited >= 0.5 * ranks[root].awaited
    }

    fn waits(&self) -> Vec<Finding> {
        let (links, others): (Vec<_>, Vec<_>) =
            self.waits.losses.iter().partition(|(spot, loss)| self.is_chain(**spot, loss));
        let mut findings = Vec::from_iter(self.chain(&links));
        let rest = if findings.is_empty() { &links[..] } else { &[] };
        findings.extend(others.iter().chain(rest).filter_map(|&(&spot, loss)| self.wait(spot, loss)));
        findings
    }

    fn chain(&self, links: &[(&Spot, &Loss)]) -> Option<Finding> {
        let mut all = Loss::default();
        for (_, loss) in links {
            merge(&mut all.waiters, &loss.waiters);
            merge(&mut all.roots, &loss.roots);
            all.idle += loss.idle;
        }
        // A collective at the end of a chain of messages only shows the last link.
        let weight = |&&(spot, loss): &&(&Spot, &Loss)| {
            let weight = sum(&loss.waiters) * if spot.cause == Cause::LateArrival { 0.25 } else { 1.0 };
            // In a ring, the first rank waits longest, but for the chain as a whole.
            let is_onward = greatest(&loss.roots) < greatest(&loss.direct_waiters);
            weight * if is_onward { 1.5 } else { 1.0 }
        };
        let &(&spot, _) = links.iter().max_by(|a, b| weight(a).total_cmp(&weight(b)))?;
        let (share, ranks) = (sum(&all.waiters) / self.total, self.job_ranks(&foremost(&all.roots, 0.25)));
        let text = format!(
            "{} of the run is spent waiting in a serial chain {}: {} work one after another, each waiting for the one before.",
            percent(share),
            self.spot(spot),
            units::ranks(&ranks),
        );
        (ranks.len() > 1 && self.is_notable(&all.waiters, SHORTEST_LOSS) && self.is_firm(&all, all.idle))
            .then_some(Finding { cause: "serial chain", share, site: Some(spot.site), ranks, text })
    }

    fn wait(&self, spot: Spot, loss: &Loss) -> Option<Finding> {
        let overload = self.overload(loss);
        // A lock's holder keeps the others out whether it has a CPU or not.
        let is_firm = self.is_firm(loss, if spot.cause == Cause::WindowLock { loss.idle } else { loss.firm });
        // Among several late ranks, a small excess may be chance.
        let is_overloaded =
            overload.is_some_and(|times| times >= MUCH_MORE_TIME || foremost(&loss.roots, 0.5).len() == 1);
        if !self.is_notable(&loss.waiters, SHORTEST_LOSS) || !is_firm && !is_overloaded {
            return None;
        }
        let (share, ranks) = (sum(&loss.waiters) / self.total, self.job_ranks(&foremost(&loss.roots, 0.5)));
        let (who, is_one) = (units::ranks(&ranks), ranks.len() == 1);
        let computes = if is_one { "computes" } else { "compute" };
        let why = match overload {
            Some(..=100.0) => format!(", which {computes} {:.1} times as long as the others", overload?),
            Some(_) => format!(", which {computes} while the others do next to nothing"),
            None if is_one || ranks.is_empty() => String::new(),
            None => ", of which now one is late and now another".to_owned(),
        };
        let waiting = if ranks.is_empty() { "waiting".to_owned() } else { format!("waiting for {who}{why}") };
        let what = match spot.cause {
            Cause::LateArrival => format!("{waiting}: a late arrival at a collective"),
            Cause::LateSender | Cause::LateReceiver => format!("{waiting}: a {}", spot.cause.name()),
            Cause::Polling => {
                let polls = self
                    .run
                    .ranks
                    .iter()
                    .filter_map(|rank| rank.tallies.get(&spot.site))
                    .map(|it| it.vain_polls);
                format!("{waiting}: a polling loop, in which {} calls found nothing", polls.sum::<u64>())
            }
            Cause::WindowLock => {
                let target =
                    loss.lock.map(|lock| lock.target() as usize).filter(|&target| target < self.run.size);
                let target = target
                    .map_or("a window lock".into(), |target| format!("the window lock of rank {target}"));
                format!("waiting for {target}, held by {who}: a contended lock")
            }
        };
        let mut text = format!("{} of the run is spent {}, {what}.", percent(share), self.spot(spot));
        if loss.elsewhere >= NOTABLE * sum(&loss.waiters) {
            text += &format!(
                " That includes {} in other calls, which it holds up.",
                percent(loss.elsewhere / self.total)
            );
        }
        Some(Finding { cause: spot.cause.name(), share, site: Some(spot.site), ranks, text })
    }

    fn flood(&self) -> Option<Finding> {
        let mut senders = BTreeMap::<usize, ByRank>::new();
        for (position, rank) in self.run.ranks.iter().enumerate() {
            for (&site, tally) in rank.tallies.iter().filter(|(_, tally)| tally.tiny_sent > 0) {
                senders.entry(site).or_default().insert(position, tally.tiny_sent as f64);
            }
        }
        let (&site, senders) = senders.iter().max_by(|a, b| sum(a.1).total_cmp(&sum(b.1)))?;
        let (share, ranks) = (sum(&self.waits.flood) / self.total, self.job_ranks(&foremost(senders, 0.5)));
        let text = format!(
            "{} of the run is spent on many tiny messages: {} {} {} of at most {TINY} bytes {}. Fewer and longer ones would cost less.",
            percent(share),
            units::ranks(&ranks),
            if ranks.len() == 1 { "sends" } else { "send" },
            sum(senders),
            self.at(site),
        );
        self.is_notable(&self.waits.flood, SHORTEST_FLOOD).then_some(Finding {
            cause: "tiny messages",
            share,
            site: Some(site),
            ranks,
            text,
        })
    }

    /// Its cost is memory, so it follows all that costs time.
    fn long_queue(&self) -> Option<Finding> {
        let rank = self.run.ranks.iter().max_by_key(|rank| *rank.header().longest_queue())?;
        let (header, len) = (rank.header(), *rank.header().longest_queue());
        let site = rank.sites.get(header.queue_site()).copied();
        let sender = Some(*header.queue_sender()).filter(|&sender| sender < self.run.size as u64);
        let text = format!(
            "Rank {} has a long unexpected queue: {len} messages{} have come before their receives{}. Each is copied twice and \
             takes memory; post the receives earlier.",
            rank.rank,
            sender.map(|sender| format!(", the last from rank {sender},")).unwrap_or_default(),
            site.map(|site| format!(" while it is {}", self.at(site))).unwrap_or_default(),
        );
        (len >= LONG_QUEUE).then_some(Finding {
            cause: "unexpected queue",
            share: 0.0,
            site,
            ranks: vec![rank.rank],
            text,
        })
    }

    fn shared_core(&self) -> Option<Finding> {
        let is_idle = |rank: &&Rank| *rank.header().idle_share() as f64 >= 1000.0 * IDLE;
        let idle_cpus =
            self.run.ranks.iter().filter(is_idle).map(|it| (*it.header().host(), *it.header().idlest_cpu()));
        let idle_cpus = BTreeMap::from_iter(idle_cpus);
        let mut cores = BTreeMap::<(u64, usize), Vec<usize>>::new();
        for (position, (rank, shares)) in self.run.ranks.iter().zip(&self.waits.ranks).enumerate() {
            if let Some(cpu) = greatest(&shares.cpus).filter(|_| idle_cpus.contains_key(rank.header().host()))
            {
                cores.entry((*rank.header().host(), cpu)).or_default().push(position);
            }
        }
        let shares = |rank: &usize| &self.waits.ranks[*rank];
        let is_short_of_cpu = |rank: &usize| shares(rank).delayed >= DELAYED * shares(rank).all;
        // Its other threads have taken the time that the one in MPI has lacked.
        let has_threads = |rank: &usize| {
            *self.run.ranks[*rank].header().process_cpu() as f64
                >= (1.0 - DELAYED / 2.0) * self.run.ranks[*rank].run() as f64
        };
        cores.retain(|_, ranks| {
            // Ranks that only wait for a sleeping one lose nothing by taking turns.
            let works =
                ranks.iter().map(|rank| shares(rank).computing / shares(rank).all).sum::<f64>() >= 0.5;
            works && ranks.iter().any(is_short_of_cpu) && (ranks.len() > 1 || ranks.iter().any(has_threads))
        });
        let (&(host, cpu), first) = cores.iter().next()?;
        let positions = Vec::from_iter(BTreeSet::from_iter(cores.values().flatten().copied()));
        let lost = ByRank::from_iter(positions.iter().map(|rank| (*rank, shares(rank).delayed)));
        let (share, ranks) = (sum(&lost) / self.total, self.job_ranks(&positions));
        let text = format!(
            "{} of the run is lost on a shared core: {}{} share CPU {cpu} while CPU {} idles{}. Check the binding with --display-map.",
            percent(share),
            if first.len() == 1 { "the threads of " } else { "" },
            units::ranks(&self.job_ranks(first)),
            idle_cpus[&host],
            if cores.len() > 1 { format!(", and so on for {}", units::ranks(&ranks)) } else { String::new() },
        );
        self.is_notable(&lost, SHORTEST_LOSS).then_some(Finding {
            cause: "shared core",
            share,
            site: None,
            ranks,
            text,
        })
    }
}
