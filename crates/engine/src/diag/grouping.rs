//! Fits the descriptions of any number of ranks on a screen.

use std::fmt::Display;

/// Encloses a number, so that a description splits into words and numbers in turn.
const MARK: char = '\u{1}';

/// Ranks whose words are the same are shown together once their numbers come in more variants than this.
const MOST_VARIANTS: usize = 4;
const MOST_LINES: usize = 24;
const LONGEST_LIST: usize = 8;

/// Marks a value, such as a peer or a tag, that does not keep ranks from being grouped.
pub fn number(value: impl Display) -> String {
    format!("{MARK}{value}{MARK}")
}

/// Ascending numbers in the form `0-3,8`.
pub fn ranges(numbers: &[usize]) -> String {
    let run = |run: &[usize]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    numbers.chunk_by(|a, b| a + 1 == *b).map(run).collect::<Vec<_>>().join(",")
}

/// The groups of `ranks` that have equal keys, in the order of their first ranks.
fn group_by<K: PartialEq>(
    ranks: impl IntoIterator<Item = usize>,
    key: impl Fn(usize) -> K,
) -> Vec<Vec<usize>> {
    let mut groups: Vec<(K, Vec<usize>)> = Vec::new();
    for rank in ranks {
        let key = key(rank);
        match groups.iter_mut().find(|(known, _)| *known == key) {
            Some((_, members)) => members.push(rank),
            None => groups.push((key, vec![rank])),
        }
    }
    groups.into_iter().map(|(_, members)| members).collect()
}

pub(super) fn format(descriptions: &[String]) -> String {
    let parts: Vec<Vec<&str>> = descriptions.iter().map(|text| text.split(MARK).collect()).collect();
    let words = |rank: usize| (parts[rank].len(), Vec::from_iter(parts[rank].iter().step_by(2)));
    let groups = group_by(0..parts.len(), words).into_iter().flat_map(|alike| {
        let variants = group_by(alike.iter().copied(), |rank| &parts[rank]);
        if variants.len() <= MOST_VARIANTS { variants } else { vec![alike] }
    });
    let mut groups = Vec::from_iter(groups);
    groups.sort();

    let (mut report, mut left_out) = (String::new(), Vec::new());
    for ranks in groups {
        if report.lines().count() > MOST_LINES {
            left_out.extend(ranks);
            continue;
        }
        let merged = (0..parts[ranks[0]].len()).map(|at| merge(&ranks, parts.len(), |rank| parts[rank][at]));
        let text = merged.collect::<String>().trim().replace('\n', "\n      ");
        report += &format!("\n  {}: {text}", title(&ranks));
    }
    left_out.sort_unstable();
    let opening = |rank: usize| parts[rank][0].split(" at ").next().unwrap_or_default().trim();
    for ranks in group_by(left_out, opening) {
        report += &format!("\n  {}: {} ...", title(&ranks), opening(ranks[0]));
    }
    report
}

fn title(ranks: &[usize]) -> String {
    let all = ranges(ranks);
    match (ranks, all.match_indices(',').nth(LONGEST_LIST - 1)) {
        ([_], _) => format!("rank {all}"),
        (_, None) => format!("ranks {all}"),
        ([.., last], Some((cut, _))) => format!("ranks {},...,{last} ({} ranks)", &all[..cut], ranks.len()),
        ([], _) => unreachable!("no group is empty"),
    }
}

/// Shows one part for all of `ranks`: as it is, relative to the rank around a ring of `size`, or as a list.
fn merge<'a>(ranks: &[usize], size: usize, part: impl Fn(usize) -> &'a str) -> String {
    let first = ranks[0];
    if ranks.iter().all(|&rank| part(rank) == part(first)) {
        return part(first).to_owned();
    }
    let as_rank = |rank| part(rank).parse::<usize>().ok().filter(|&value| value < size);
    let ahead = |rank| as_rank(rank).map(|value| (value + size - rank) % size);
    match ahead(first).filter(|&steps| ranks.iter().all(|&rank| ahead(rank) == Some(steps))) {
        Some(0) => "[own rank]".to_owned(),
        Some(steps) if steps <= size / 2 => format!("[own rank + {steps}]"),
        Some(steps) => format!("[own rank - {}]", size - steps),
        None => {
            let listed = Vec::from_iter(ranks.iter().take(LONGEST_LIST).map(|&rank| part(rank)));
            format!("[{}{}]", listed.join(", "), if ranks.len() > LONGEST_LIST { ", ..." } else { "" })
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn formatted(size: usize, describe: impl Fn(usize) -> String) -> String {
        format(&Vec::from_iter((0..size).map(describe)))
    }

    #[test]
    fn a_few_ranks_keep_their_own_numbers() {
        let report = formatted(2, |rank| format!("waits for {}\nnote\n", number(1 - rank)));
        assert_eq!(report, "\n  rank 0: waits for 1\n      note\n  rank 1: waits for 0\n      note");
    }

    #[test]
    fn a_ring_takes_one_line_and_the_odd_rank_another() {
        let ring = |rank| format!("from {} tag {}", number((rank + 255) % 256), number(7));
        let report = formatted(256, |rank| if rank == 9 { "barrier".into() } else { ring(rank) });
        assert_eq!(report, "\n  ranks 0-8,10-255: from [own rank - 1] tag 7\n  rank 9: barrier");
    }

    #[test]
    fn irregular_numbers_and_ranks_are_cut_short() {
        let report = formatted(64, |rank| if rank % 2 == 0 { number(rank ^ 2) } else { "idle".into() });
        assert!(
            report.starts_with(
                "\n  ranks 0,2,4,6,8,10,12,14,...,62 (32 ranks): [2, 0, 6, 4, 10, 8, 14, 12, ...]"
            )
        );
    }

    #[test]
    fn ranks_that_all_differ_still_fit_and_are_all_named() {
        let report = formatted(256, |rank| format!("MPI_Recv at line{rank}"));
        assert!(report.lines().count() < 30 && report.ends_with("ranks 24-255: MPI_Recv ..."), "{report}");
    }
}
