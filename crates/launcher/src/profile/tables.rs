//! The tables that the text and the page share.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::summary::Summary;
use super::traffic::KINDS;
use super::units;

pub struct Table {
    pub title: &'static str,
    /// A name that starts with `<` is that of a column of words, not of figures.
    pub columns: &'static [&'static str],
    pub rows: Vec<Vec<String>>,
    /// The smaller rows that are not shown.
    pub left_out: usize,
}

/// The most rows in a table that is sorted by cost, and in one that is in the order of ranks.
#[derive(Clone, Copy)]
pub struct Room {
    pub costliest: usize,
    pub ranks: usize,
}

macro_rules! row {
    ($($cell:expr),* $(,)?) => { vec![$($cell.to_string()),*] };
}

fn time(seconds: f64) -> String {
    format!("{seconds:.6}")
}

fn share(part: f64, whole: f64) -> String {
    format!("{:.1}%", 100.0 * part / whole.max(f64::MIN_POSITIVE))
}

/// Keeps the order of `items`, unless there are over `most`: then it keeps the heaviest.
fn table<T>(
    (title, columns): (&'static str, &'static [&'static str]),
    items: impl IntoIterator<Item = T>,
    (most, weight): (usize, impl Fn(&T) -> u64),
    row: impl Fn(T) -> Vec<String>,
) -> Table {
    let mut items = Vec::from_iter(items);
    let left_out = items.len().saturating_sub(most);
    if left_out > 0 {
        items.sort_by_key(|item| Reverse(weight(item)));
    }
    Table { title, columns, rows: items.into_iter().take(most).map(row).collect(), left_out }
}

/// Those that have rows.
pub fn all(summary: &Summary<'_>, room: Room) -> Vec<Table> {
    let makers = [sites, waiting, efficiency, ranks, calls, messages, other_traffic, totals, sizes];
    makers.into_iter().map(|make| make(summary, room)).filter(|table| !table.rows.is_empty()).collect()
}

fn sites(summary: &Summary<'_>, room: Room) -> Table {
    let title = "Time by call site, in seconds for each rank that calls it";
    let columns = &[
        "<site",
        "<call",
        "calls",
        "bytes",
        "least",
        "mean",
        "greatest",
        "at rank",
        "waiting",
        "in later waits",
    ];
    table((title, columns), &summary.sites, (room.costliest, |_| 0), |it| {
        let site = &summary.run.sites[it.site];
        let later = if it.completing > 0.0 { time(it.completing / it.ranks as f64) } else { String::new() };
        let (least, mean, greatest) = (time(it.least), time(it.mean()), time(it.greatest));
        row![
            site.source,
            site.call,
            it.calls,
            it.bytes,
            least,
            mean,
            greatest,
            it.greatest_rank,
            share(it.waiting, it.total),
            later
        ]
    })
}

fn waiting(summary: &Summary<'_>, room: Room) -> Table {
    let columns = &["<cause", "<site", "<call", "time (s)", "of the run", "<late"];
    table(("Waiting, all ranks together", columns), &summary.waiting, (room.costliest, |_| 0), |it| {
        let site = &summary.run.sites[it.site];
        let late = it.late.map(|(rank, time)| {
            format!("rank {rank} ({})", units::percent(time / it.seconds.max(f64::MIN_POSITIVE)))
        });
        row![
            it.cause.name(),
            site.source,
            site.call,
            time(it.seconds),
            share(it.seconds, summary.total()),
            late.unwrap_or_default()
        ]
    })
}

fn efficiency(summary: &Summary<'_>, _: Room) -> Table {
    let sum = |of: fn(&super::summary::RankTimes) -> f64| {
        summary.ranks.iter().map(of).sum::<f64>() / summary.total()
    };
    let split =
        [("time waiting", sum(|it| it.waiting.iter().sum())), ("time in transfer", sum(|it| it.transfer))];
    let figures = summary.efficiency.named().into_iter().chain(split);
    table(("Efficiency", &["<metric", "value"]), figures, (usize::MAX, |_| 0), |(name, value)| {
        row![name, share(value, 1.0)]
    })
}

fn ranks(summary: &Summary<'_>, room: Room) -> Table {
    let heading = ("Time in MPI", &["rank", "run (s)", "in MPI (s)", "share"][..]);
    table(heading, &summary.ranks, (room.ranks, |it| (it.in_calls * 1e9) as u64), |it| {
        row![it.rank, time(it.run), time(it.in_calls), share(it.in_calls, it.run)]
    })
}

fn calls(summary: &Summary<'_>, room: Room) -> Table {
    let mut calls = BTreeMap::<&str, (u64, f64)>::new();
    for site in &summary.sites {
        let (count, time) = calls.entry(&summary.run.sites[site.site].call).or_default();
        (*count, *time) = (*count + site.calls, *time + site.total);
    }
    let (total, mut calls) = (calls.values().map(|call| call.1).sum(), Vec::from_iter(calls));
    calls.sort_by(|a, b| b.1.1.total_cmp(&a.1.1));
    let heading = ("Costliest calls, all ranks together", &["<call", "count", "time (s)", "share"][..]);
    table(heading, calls, (room.costliest, |_| 0), |(name, (count, spent))| {
        row![name, count, time(spent), share(spent, total)]
    })
}

fn messages(summary: &Summary<'_>, room: Room) -> Table {
    let heading = ("Point-to-point messages", &["from", "to", "messages", "bytes"][..]);
    table(heading, &summary.traffic.pairs, (room.ranks, |it| it.bytes), |it| {
        row![it.from, it.to, it.messages, it.bytes]
    })
}

fn other_traffic(summary: &Summary<'_>, room: Room) -> Table {
    let (traffic, [_, collective, one_sided]) = (&summary.traffic, &summary.traffic.matrices);
    let cells = (0..collective.len()).flat_map(|from| (0..collective.len()).map(move |to| (from, to)));
    let bytes = |&(from, to): &(usize, usize)| collective[from][to].saturating_add(one_sided[from][to]);
    let heading = ("Bytes in collective and one-sided calls", &["from", "to", "collective", "one-sided"][..]);
    let label = |cell| traffic.label(cell, summary.run.size);
    table(heading, cells.filter(|cell| bytes(cell) > 0), (room.costliest.max(12), bytes), |(from, to)| {
        row![label(from), label(to), collective[from][to], one_sided[from][to]]
    })
}

fn totals(summary: &Summary<'_>, _: Room) -> Table {
    let traffic = &summary.traffic;
    let between_ranks = traffic
        .matrices
        .iter()
        .map(|matrix| matrix.iter().flatten().fold(0, |sum, &bytes| bytes.saturating_add(sum)));
    let files =
        [("read from files", traffic.file_bytes_read), ("written to files", traffic.file_bytes_written)];
    let kinds = KINDS.into_iter().zip(between_ranks).chain(files).filter(|kind| kind.1 > 0);
    table(("Bytes in all", &["<kind", "bytes"]), kinds, (usize::MAX, |_| 0), |(kind, bytes)| {
        row![kind, bytes]
    })
}

fn sizes(summary: &Summary<'_>, _: Room) -> Table {
    let heading = ("Message sizes", &["from", "below", KINDS[0], KINDS[1], KINDS[2], KINDS[3]][..]);
    table(heading, &summary.traffic.sizes, (usize::MAX, |_| 0), |([least, most], counts)| {
        row![units::bytes(*least), units::bytes(most + 1), counts[0], counts[1], counts[2], counts[3]]
    })
}
