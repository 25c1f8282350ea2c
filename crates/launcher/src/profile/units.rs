//! Figures in words.

use fastbox_engine::diag::ranges;

/// A longer list of ranks is cut short.
const LONGEST_LIST: usize = 40;

pub fn seconds(nanoseconds: f64) -> f64 {
    nanoseconds.round() / 1e9
}

pub fn percent(share: f64) -> String {
    format!("{:.0}%", 100.0 * share)
}

/// `rank 3` or `ranks 0-2,5`, from ascending numbers.
pub fn ranks(ranks: &[usize]) -> String {
    let list = ranges(ranks);
    match list.get(..LONGEST_LIST).and_then(|start| start.rsplit_once(',')) {
        Some((start, _)) => format!("ranks {start},... ({} in all)", ranks.len()),
        None if ranks.len() == 1 => format!("rank {list}"),
        None => format!("ranks {list}"),
    }
}

/// With three digits or so: `512 B`, `1.5 KiB`.
pub fn bytes(bytes: u64) -> String {
    let power = (bytes.max(1).ilog2() / 10) as usize;
    let (value, unit) = (
        bytes as f64 / (1u64 << (10 * power)) as f64,
        ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"][power],
    );
    format!("{value:.*} {unit}", usize::from(value < 100.0 && value.fract() != 0.0))
}
