//! Decides whether a collective transfer aggregates, and which rank serves which part of the file.
//!
//! Every rank computes the same plan from the same surveys. Rank 0's hints are the ones that count.
#![forbid(unsafe_code)]

use std::ops::Range;

use super::Direction;
use super::hints::{Hints, LARGEST_BUFFER, Policy};
use crate::coll::CollOp;
use crate::datatype::Series;
use crate::sys::lustre::Stripes;

/// With fewer runs than one in this many bytes of the file, a system call for each costs less than
/// an exchange.
const SPARSE: u64 = 64 << 10;
/// A smaller share is not worth another aggregator's messages and system call.
const SMALLEST_SHARE: u64 = 256 << 10;
/// Windows start at multiples of this, so that two aggregators never write the same page.
const PAGE: u64 = 4096;

/// What one rank's transfer looks like in the file.
#[derive(Clone, Default)]
pub(super) struct Survey {
    pub hull: Range<u64>,
    pub runs: u64,
    /// Only a transfer that never goes back in the file can be divided among aggregators.
    pub ascends: bool,
}

impl Survey {
    pub fn of(series: impl Iterator<Item = Series>) -> Self {
        let alone = |series: Series| {
            let (first, last) = (series.first, series.last());
            Self {
                hull: first.offset.min(last.offset) as u64..first.end().max(last.end()) as u64,
                runs: series.count,
                ascends: series.count == 1 || series.stride >= first.len as i64,
            }
        };
        let joined = series.map(alone).reduce(|before, next| Self {
            hull: before.hull.start.min(next.hull.start)..before.hull.end.max(next.hull.end),
            runs: before.runs + next.runs,
            ascends: before.ascends && next.ascends && next.hull.start >= before.hull.end,
        });
        joined.unwrap_or_default()
    }
}

pub(super) struct Plan {
    /// By rank; empty for a rank that takes no part.
    hulls: Vec<Range<u64>>,
    span: Range<u64>,
    aggregators: u64,
    window: u64,
}

/// A part of the file, and the rank that reads or writes it.
pub(super) struct Window {
    pub aggregator: usize,
    pub extent: Range<u64>,
}

impl Plan {
    /// Returns no plan if every rank is better off alone. Also says whether any rank has `more` to do.
    pub async fn agree(
        coll: &CollOp,
        survey: &Survey,
        hints: &Hints,
        direction: Direction,
        more: bool,
    ) -> (Option<Self>, bool) {
        let Survey { hull, runs, .. } = if survey.ascends { survey.clone() } else { Survey::default() };
        let policy = hints.aggregation(direction) as u64;
        let words = [hull.start, hull.end, runs, more.into(), policy, hints.aggregators, hints.buffer_size];
        let all = coll.allgather_words(words).await;
        let hulls: Vec<_> = all.iter().map(|&[start, end, ..]| start..end).collect();
        let runs = all.iter().map(|&[_, _, runs, ..]| runs).sum();
        let more = all.iter().any(|&[_, _, _, more, ..]| more != 0);
        let [.., policy, aggregators, buffer_size] = all[0];
        let wanted =
            policy == Policy::Enable as u64 || (policy == Policy::Automatic as u64 && interleave(&hulls));
        (wanted.then(|| Self::new(hulls, runs, aggregators, buffer_size, hints.stripes)).flatten(), more)
    }

    fn new(
        hulls: Vec<Range<u64>>,
        runs: u64,
        aggregators: u64,
        buffer_size: u64,
        stripes: Option<Stripes>,
    ) -> Option<Self> {
        let first = hulls.iter().filter(|hull| !hull.is_empty()).map(|hull| hull.start).min()?;
        let stripes = stripes.filter(|stripes| u64::from(stripes.size) <= LARGEST_BUFFER);
        let unit = stripes.map_or(PAGE, |stripes| stripes.size.into());
        let span = first - first % unit..hulls.iter().map(|hull| hull.end).max()?;
        let len = span.end - span.start;
        let mut aggregators = aggregators.min(len.div_ceil(SMALLEST_SHARE.min(buffer_size)));
        let mut window = len.div_ceil(aggregators).next_multiple_of(unit).min(buffer_size);
        if let Some(Stripes { count, .. }) = stripes {
            // Whole stripes, so that two aggregators never want the same server's lock on the same range. With one
            // stripe each and a multiple of the stripes' count, each also keeps to one server.
            window = unit.max(window - window % unit);
            if (1..=aggregators).contains(&count.into()) {
                aggregators -= aggregators % u64::from(count);
            }
        }
        ((span.end - first + first % PAGE) / runs <= SPARSE).then_some(Self {
            hulls,
            span,
            aggregators,
            window,
        })
    }

    /// Each round gives the next windows of the file to the aggregators, which are spread over the ranks.
    pub fn rounds(&self) -> impl Iterator<Item = Vec<Window>> + '_ {
        let stride = self.window * self.aggregators;
        (0..(self.span.end - self.span.start).div_ceil(stride)).map(move |round| {
            let window = |index: u64| {
                let start = self.span.start + round * stride + index * self.window;
                let aggregator = (index * self.hulls.len() as u64 / self.aggregators) as usize;
                Window { aggregator, extent: start..self.span.end.min(start + self.window) }
            };
            (0..self.aggregators).map(window).filter(|window| !window.extent.is_empty()).collect()
        })
    }

    /// Whether `rank` may have bytes in `window`, and so tells its aggregator which.
    pub fn involves(&self, rank: usize, window: &Window) -> bool {
        self.hulls[rank].start < window.extent.end && window.extent.start < self.hulls[rank].end
    }

    /// The ranks that a window involves. Each aggregator starts with itself, so they do not all wait for one.
    pub fn clients<'a>(&'a self, window: &'a Window) -> impl Iterator<Item = usize> + 'a {
        (window.aggregator..self.hulls.len())
            .chain(0..window.aggregator)
            .filter(|&rank| self.involves(rank, window))
    }
}

fn interleave(hulls: &[Range<u64>]) -> bool {
    let mut hulls: Vec<_> = hulls.iter().filter(|hull| !hull.is_empty()).collect();
    hulls.sort_unstable_by_key(|hull| hull.start);
    hulls.windows(2).any(|pair| pair[1].start < pair[0].end)
}
