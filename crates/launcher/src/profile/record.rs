//! Splits a rank's words into their parts. A rank may have been killed at any instruction, so nothing is taken on trust.

use std::collections::BTreeMap;

use fastbox_engine::diag::profile::layout::*;
use fastbox_engine::diag::source::Place;

/// No launcher starts more.
const MOST_RANKS: u64 = 1 << 20;

pub struct Record<'a> {
    pub header: Header<'a>,
    /// By their rows' names.
    pub sites: BTreeMap<u64, (Site<'a>, String, Place)>,
    pub groups: BTreeMap<u64, (Group<'a>, &'a [[u64; 3]])>,
    pub peers: Vec<Peer<'a>>,
    pub threads: Vec<Sample<'a>>,
    pub sizes: &'a [u64],
    pub samples: &'a [[u64; Sample::WORDS]],
    pub events: &'a [[u64; Event::WORDS]],
}

impl<'a> Record<'a> {
    pub fn parse(words: &'a [u64]) -> Option<Self> {
        let header = Header::at(words).filter(|it| it.rank() < it.size() && *it.size() <= MOST_RANKS)?;
        let split = |words: &'a [u64], len: &u64| words.split_at_checked((*len).try_into().ok()?);
        let (rows, words) = split(&words[Header::WORDS..], header.row_words())?;
        let (samples, events) = split(words, header.sample_words())?;
        let mut record = Self {
            header,
            sites: BTreeMap::new(),
            groups: BTreeMap::new(),
            peers: Vec::new(),
            threads: Vec::new(),
            sizes: &[],
            samples: samples.as_chunks().0,
            events: events.as_chunks().0,
        };
        let mut rest = rows;
        while let Some((first, after)) = rest.split_first() {
            let (name, row);
            (name, (row, rest)) = ((rows.len() - after.len()) as u64, split(after, &(first >> KIND_BITS))?);
            match RowKind::of(*first)? {
                RowKind::Site => {
                    let site = Site::at(row)?;
                    let bytes = row[Site::WORDS..].iter().flat_map(|word| word.to_le_bytes());
                    let bytes = Vec::from_iter(bytes.take_while(|&byte| byte != 0));
                    let text = String::from_utf8_lossy(&bytes);
                    let (call, place) = text.split_once(' ')?;
                    record.sites.insert(name, (site, call.to_owned(), Place::decode(place)));
                }
                RowKind::Group => {
                    _ = record.groups.insert(name, (Group::at(row)?, row[Group::WORDS..].as_chunks().0))
                }
                RowKind::Peer => record.peers.push(Peer::at(row)?),
                RowKind::Thread => record.threads.push(Sample::at(row)?),
                RowKind::Sizes => record.sizes = row,
                RowKind::Spare => {}
            }
        }
        Some(record)
    }
}

/// The ranks of a group's runs that are in a job of `size`.
pub fn members(runs: &[[u64; 3]], size: usize) -> Vec<usize> {
    let run = |&[first, stride, len]: &[u64; 3]| {
        (0..len.min(MOST_RANKS)).map(move |at| first.wrapping_add(at.wrapping_mul(stride)))
    };
    runs.iter()
        .flat_map(run)
        .filter(|&rank| rank < size as u64)
        .map(|rank| rank as usize)
        .take(size)
        .collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn whole_rows_parse_and_any_others_are_refused(
            rows in prop::collection::vec((0..8u64, prop::collection::vec(any::<u64>(), 0..20)), 0..5),
            cut in 0..3usize,
        ) {
            let mut words = vec![0; Header::WORDS];
            for (kind, row) in &rows {
                words.extend([(row.len() as u64) << KIND_BITS | kind].iter().chain(row));
            }
            words[Header::position(|it| it.size())] = 1;
            words[Header::position(|it| it.row_words())] = (words.len() - Header::WORDS) as u64;
            let record = Record::parse(&words[..words.len() - cut]);
            let peers = rows.iter().filter(|row| row.0 == RowKind::Peer as u64);
            let is_broken = cut > 0
                || rows.iter().any(|row| RowKind::of(row.0).is_none())
                || peers.clone().any(|row| row.1.len() < Peer::WORDS);
            prop_assert!(!is_broken || record.is_none());
            prop_assert!(record.is_none_or(|record| record.peers.len() == peers.count()));
        }
    }
}
