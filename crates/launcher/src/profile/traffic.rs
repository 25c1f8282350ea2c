//! The bytes between ranks, and the sizes that they have come in.

use fastbox_engine::diag::profile::layout::{Peer, SIZE_CLASSES};

use super::run::Run;

/// A larger job's ranks are taken in blocks.
pub const MOST_CELLS: usize = 256;

/// The names of `layout::Traffic`. The last has no peers.
pub const KINDS: [&str; 4] = ["point-to-point", "collective", "one-sided", "file"];

pub struct Pair {
    pub from: usize,
    pub to: usize,
    pub messages: u64,
    pub bytes: u64,
}

pub struct Traffic {
    pub ranks_per_cell: usize,
    /// Bytes by kind, source and destination.
    pub matrices: [Vec<Vec<u64>>; 3],
    /// Point-to-point only, in the order of ranks.
    pub pairs: Vec<Pair>,
    pub file_bytes_read: u64,
    pub file_bytes_written: u64,
    /// A range of sizes that is in use, and the count of each kind in it.
    pub sizes: Vec<([u64; 2], [u64; KINDS.len()])>,
}

impl Traffic {
    pub fn of(run: &Run) -> Self {
        let ranks_per_cell = run.size.div_ceil(MOST_CELLS);
        let cells = run.size.div_ceil(ranks_per_cell);
        let (mut matrices, mut pairs) = ([(); 3].map(|()| vec![vec![0_u64; cells]; cells]), Vec::new());
        let mut add = |kind: usize, from: usize, to: usize, bytes: u64| {
            let cell = &mut matrices[kind][from / ranks_per_cell][to / ranks_per_cell];
            *cell = cell.saturating_add(bytes);
        };
        for rank in &run.ranks {
            let from = rank.rank;
            for peer in rank.peers.iter().map(Peer).filter(|peer| *peer.rank() < run.size as u64) {
                let (to, messages, bytes) = (*peer.rank() as usize, *peer.messages(), *peer.message_bytes());
                pairs.extend((messages > 0).then_some(Pair { from, to, messages, bytes }));
                add(0, from, to, bytes);
                add(1, from, to, *peer.collective_bytes());
                add(2, from, to, *peer.put_bytes());
                add(2, to, from, *peer.got_bytes());
            }
            for &(group, bytes) in rank.to_groups.iter().filter(|(_, bytes)| *bytes > 0) {
                run.groups[group].iter().filter(|&&to| to != from).for_each(|&to| add(1, from, to, bytes));
            }
        }
        pairs.sort_by_key(|pair| (pair.from, pair.to));
        let class = |class: usize| {
            let count =
                |kind| run.ranks.iter().filter_map(|rank| rank.sizes.get(kind * SIZE_CLASSES + class)).sum();
            ([(1 << class) / 2, (1 << class) - 1], std::array::from_fn(count))
        };
        Self {
            ranks_per_cell,
            matrices,
            pairs,
            file_bytes_read: run.ranks.iter().map(|rank| rank.header().file_bytes_read()).sum(),
            file_bytes_written: run.ranks.iter().map(|rank| rank.header().file_bytes_written()).sum(),
            sizes: (0..SIZE_CLASSES).map(class).filter(|(_, counts)| *counts != [0; KINDS.len()]).collect(),
        }
    }

    /// The ranks of a row or column: `5`, or `8-11`.
    pub fn label(&self, cell: usize, size: usize) -> String {
        let first = cell * self.ranks_per_cell;
        fastbox_engine::diag::ranges(&Vec::from_iter(first..size.min(first + self.ranks_per_cell)))
    }
}
