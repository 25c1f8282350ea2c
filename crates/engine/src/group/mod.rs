//! Ordered sets of processes.
//!
//! A group is immutable. An arithmetic progression, such as the world, takes constant memory.
#![forbid(unsafe_code)]

mod algebra;
#[cfg(test)]
mod tests;

use once_cell::unsync::OnceCell;

pub use algebra::{RankRange, Similarity};

/// A process of the job, named by its rank in `MPI_COMM_WORLD`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Process(pub u32);

impl Process {
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Debug)]
pub struct Group(Members);

#[derive(Clone, Debug)]
enum Members {
    Progression {
        start: u32,
        step: u32,
        len: u32,
    },
    List {
        processes: Box<[Process]>,
        /// The ranks in order of their processes, sorted on the first look-up.
        by_process: OnceCell<Box<[u32]>>,
    },
}

impl Group {
    pub const fn empty() -> Self {
        Self::range(0, 0)
    }

    /// The `len` consecutive processes from `start`.
    pub const fn range(start: u32, len: u32) -> Self {
        Self(Members::Progression { start, step: 1, len })
    }

    /// The given distinct processes, in that order.
    pub fn of(processes: Vec<Process>) -> Self {
        let step = match processes[..] {
            [] => return Self::empty(),
            [only] => return Self::range(only.0, 1),
            [first, second, ..] => second.0.saturating_sub(first.0),
        };
        if step > 0 && processes.windows(2).all(|pair| pair[1].0.checked_sub(pair[0].0) == Some(step)) {
            return Self(Members::Progression { start: processes[0].0, step, len: processes.len() as u32 });
        }
        Self(Members::List { processes: processes.into(), by_process: OnceCell::new() })
    }

    #[inline]
    pub fn size(&self) -> usize {
        match &self.0 {
            Members::Progression { len, .. } => *len as usize,
            Members::List { processes, .. } => processes.len(),
        }
    }

    /// The member with this rank, which must be below `size()`.
    #[inline]
    pub fn process(&self, rank: usize) -> Process {
        debug_assert!(rank < self.size());
        match &self.0 {
            Members::Progression { start, step, .. } => Process(start + step * rank as u32),
            Members::List { processes, .. } => processes[rank],
        }
    }

    pub fn rank_of(&self, process: Process) -> Option<usize> {
        match &self.0 {
            &Members::Progression { start, step, len } => {
                let distance = process.0.checked_sub(start)?;
                (distance % step == 0 && distance / step < len).then_some((distance / step) as usize)
            }
            Members::List { processes, by_process } => {
                let ranks = by_process.get_or_init(|| {
                    let mut ranks: Box<[u32]> = (0..processes.len() as u32).collect();
                    ranks.sort_unstable_by_key(|&rank| processes[rank as usize]);
                    ranks
                });
                let found = ranks.binary_search_by_key(&process, |&rank| processes[rank as usize]).ok()?;
                Some(ranks[found] as usize)
            }
        }
    }

    pub fn contains(&self, process: Process) -> bool {
        self.rank_of(process).is_some()
    }

    /// The members in rank order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Process> + DoubleEndedIterator + Clone + '_ {
        (0..self.size()).map(|rank| self.process(rank))
    }
}

impl FromIterator<Process> for Group {
    fn from_iter<I: IntoIterator<Item = Process>>(processes: I) -> Self {
        Self::of(processes.into_iter().collect())
    }
}

impl PartialEq for Group {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other) || (self.size() == other.size() && self.iter().eq(other.iter()))
    }
}

impl Eq for Group {}
