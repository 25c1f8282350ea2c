//! A set of ranges that may overlap, and can be searched for those that meet another.

use std::collections::BTreeMap;
use std::ops::Range;

/// Ranges of about one length are kept together, so that a search knows how far back they can start.
pub(super) struct Ranges<T> {
    /// By the bits in their length, their start and their id; with their end.
    entries: BTreeMap<(u32, u64, u64), (u64, T)>,
    /// Has a bit for each class that may have an entry.
    classes: u64,
}

impl<T> Default for Ranges<T> {
    fn default() -> Self {
        Self { entries: BTreeMap::new(), classes: 0 }
    }
}

fn class(range: &Range<u64>) -> u32 {
    (range.end - range.start).max(1).ilog2()
}

impl<T> Ranges<T> {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn insert(&mut self, range: &Range<u64>, id: u64, value: T) {
        self.classes |= 1 << class(range);
        self.entries.insert((class(range), range.start, id), (range.end, value));
    }

    pub fn remove(&mut self, range: &Range<u64>, id: u64) {
        self.entries.remove(&(class(range), range.start, id));
        if self.entries.is_empty() {
            self.classes = 0;
        }
    }

    /// The values of the ranges that share a byte with `range`. In each class it looks at the `most` that start last,
    /// so that a search stays short among many equal ranges.
    pub fn meeting(&self, range: Range<u64>, most: usize) -> impl Iterator<Item = &T> {
        let lowest = |bits: &u64| Some(bits & (bits - 1)).filter(|&rest| rest != 0);
        let classes = std::iter::successors(Some(self.classes).filter(|&bits| bits != 0), lowest);
        classes.map(u64::trailing_zeros).flat_map(move |class| {
            let earliest = range.start.saturating_sub(u64::MAX >> (63 - class));
            let near = self.entries.range((class, earliest, 0)..(class, range.end, 0)).rev().take(most);
            near.filter(move |(_, (end, _))| *end > range.start).map(|(_, (_, value))| value)
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_search_finds_what_a_scan_does(
            all in prop::collection::vec((0..200u64, 1..70u64), 0..30),
            (start, len) in (0..270u64, 1..40u64),
        ) {
            let mut ranges = Ranges::default();
            all.iter().zip(0..).for_each(|(&(at, len), id)| ranges.insert(&(at..at + len), id, id));
            let mut found = Vec::from_iter(ranges.meeting(start..start + len, usize::MAX).copied());
            found.sort_unstable();
            let meets = |&id: &u64| all[id as usize].0 < start + len && all[id as usize].0 + all[id as usize].1 > start;
            prop_assert_eq!(found, Vec::from_iter((0..all.len() as u64).filter(meets)));
        }
    }
}
