//! `FASTBOX_STATS`: each rank's time in MPI, the costliest calls, and who sent how much to whom.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::Write;
use std::rc::Rc;
use std::time::Instant;

use super::{packed_name, timing};
use crate::coll::Channel;
use crate::comm::Comm;
use crate::progress::Engine;
use crate::sys::call;

/// A longer table keeps its greatest rows.
const MOST_ROWS: usize = 32;
const MOST_CALLS: usize = 10;

/// A call's count and nanoseconds, and its name.
const CALL_WORDS: usize = 2 + packed_name::WORDS;

/// Messages and bytes, by destination.
type Traffic = BTreeMap<u32, [u64; 2]>;

pub struct Stats {
    began: Instant,
    traffic: Rc<RefCell<Traffic>>,
}

impl Stats {
    pub fn begin(engine: &Engine) -> Self {
        let traffic = Rc::<RefCell<Traffic>>::default();
        let tally = traffic.clone();
        engine.p2p().tap_sends(Box::new(move |peer, envelope, len| {
            if Channel::of(envelope.context) == Channel::PointToPoint {
                let mut tally = tally.borrow_mut();
                let [messages, bytes] = tally.entry(peer.0).or_default();
                (*messages, *bytes) = (*messages + 1, *bytes + len as u64);
            }
        }));
        call::HOOK.get_or_init(|| timing::HOOK);
        Self { began: Instant::now(), traffic }
    }

    /// Collective. Rank 0 prints.
    pub fn report(&self, everyone: &Comm) {
        let costs = timing::take_costs();
        let mut words = vec![self.began.elapsed().as_nanos() as u64, costs.len() as u64];
        for (name, cost) in costs {
            words.extend(cost.iter().chain(&packed_name::pack(name)));
        }
        words.extend(
            self.traffic.take().iter().flat_map(|(&to, &[messages, bytes])| [to.into(), messages, bytes]),
        );
        let mut lists = vec![Vec::new(); everyone.size()];
        lists[0] = words;
        let ranks = everyone.engine().block_on(everyone.final_coll_op().alltoall_lists(lists));
        if everyone.rank() == 0 {
            // A closed stderr is no reason to fail the job.
            let _ = std::io::stderr().write_all(summary(&ranks).as_bytes());
        }
    }
}

/// Lines, each with the weight by which it competes for room.
fn table(heading: &str, mut rows: Vec<(u64, String)>, most: usize) -> String {
    let left_out = rows.len().saturating_sub(most);
    if left_out > 0 {
        rows.sort_by_key(|&(weight, _)| Reverse(weight));
    }
    let rest = (left_out > 0).then(|| format!("  ... and {left_out} smaller"));
    let lines = rows.into_iter().take(most).map(|(_, line)| line).chain(rest);
    lines.fold(format!("\n{heading}\n"), |text, line| text + &line + "\n")
}

fn summary(ranks: &[Vec<u64>]) -> String {
    let seconds = |nanoseconds: u64| nanoseconds as f64 / 1e9;
    let percent = |part: u64, whole: u64| 100.0 * part as f64 / whole.max(1) as f64;
    let (mut times, mut pairs, mut calls) = (Vec::new(), Vec::new(), BTreeMap::<String, [u64; 2]>::new());
    for (rank, words) in ranks.iter().enumerate() {
        let (elapsed, (costs, traffic)) = (words[0], words[2..].split_at(words[1] as usize * CALL_WORDS));
        let mut inside = 0;
        for cost in costs.chunks(CALL_WORDS) {
            let [count, time] = calls.entry(packed_name::unpack(&cost[2..])).or_default();
            (*count, *time, inside) = (*count + cost[0], *time + cost[1], inside + cost[1]);
        }
        let (run, share) = (seconds(elapsed), percent(inside, elapsed));
        times.push((inside, format!("{rank:>6} {run:>12.6} {:>12.6} {share:>6.1}%", seconds(inside))));
        let pair =
            |sent: &[u64]| (sent[2], format!("{rank:>6} {:>6} {:>12} {:>16}", sent[0], sent[1], sent[2]));
        pairs.extend(traffic.chunks(3).map(pair));
    }
    let total = times.iter().map(|(inside, _)| inside).sum();
    let row = |(name, [count, time]): (String, [u64; 2])| {
        (time, format!("  {name:<32} {count:>12} {:>12.6} {:>6.1}%", seconds(time), percent(time, total)))
    };
    let mut calls = Vec::from_iter(calls.into_iter().map(row));
    calls.sort_by_key(|&(time, _)| Reverse(time));
    let heading = "Costliest calls, all ranks together\n  call                                    count     time (s)   share";
    "Fastbox MPI: statistics from MPI_Init to MPI_Finalize\n".to_owned()
        + &table("Time in MPI\n  rank      run (s)   in MPI (s)   share", times, MOST_ROWS)
        + &table(heading, calls, MOST_CALLS)
        + &table("Point-to-point messages\n  from     to     messages            bytes", pairs, MOST_ROWS)
}
