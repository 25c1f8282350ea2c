//! The standard's operations on groups, with their argument checks.

use super::Group;
use crate::{Result, ensure};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Similarity {
    /// The same members in the same order.
    Identical,
    /// The same members in another order.
    Similar,
    Unequal,
}

/// First rank, last rank and stride, as `MPI_Group_range_incl` takes them.
pub type RankRange = [i32; 3];

impl Group {
    pub fn compare(&self, other: &Self) -> Similarity {
        if self == other {
            Similarity::Identical
        } else if self.size() == other.size() && self.is_subset_of(other) {
            Similarity::Similar
        } else {
            Similarity::Unequal
        }
    }

    pub fn is_subset_of(&self, other: &Self) -> bool {
        self.iter().all(|process| other.contains(process))
    }

    pub fn union(&self, other: &Self) -> Self {
        self.iter().chain(other.iter().filter(|&process| !self.contains(process))).collect()
    }

    pub fn intersection(&self, other: &Self) -> Self {
        self.iter().filter(|&process| other.contains(process)).collect()
    }

    pub fn difference(&self, other: &Self) -> Self {
        self.iter().filter(|&process| !other.contains(process)).collect()
    }

    pub fn include(&self, ranks: &[i32]) -> Result<Self> {
        self.mark(ranks)?;
        Ok(ranks.iter().map(|&rank| self.process(rank as usize)).collect())
    }

    pub fn exclude(&self, ranks: &[i32]) -> Result<Self> {
        let listed = self.mark(ranks)?;
        Ok(self.iter().zip(listed).filter_map(|(process, listed)| (!listed).then_some(process)).collect())
    }

    pub fn include_ranges(&self, ranges: &[RankRange]) -> Result<Self> {
        self.include(&self.expand(ranges)?)
    }

    pub fn exclude_ranges(&self, ranges: &[RankRange]) -> Result<Self> {
        self.exclude(&self.expand(ranges)?)
    }

    /// The rank in `other` of this group's member `rank`.
    pub fn translate(&self, rank: i32, other: &Self) -> Result<Option<usize>> {
        Ok(other.rank_of(self.process(self.check_rank(rank.into())?)))
    }

    fn check_rank(&self, rank: i64) -> Result<usize> {
        let last = self.size() as i64 - 1;
        ensure!(last >= 0, Rank, "rank {rank} is listed, but the group is empty");
        ensure!(
            (0..=last).contains(&rank),
            Rank,
            "rank {rank} is listed, but the group has ranks 0 to {last}"
        );
        Ok(rank as usize)
    }

    /// Says for each rank whether it is listed, and checks that none is listed twice.
    fn mark(&self, ranks: &[i32]) -> Result<Vec<bool>> {
        let mut listed = vec![false; self.size()];
        for &rank in ranks {
            let repeated = std::mem::replace(&mut listed[self.check_rank(rank.into())?], true);
            ensure!(!repeated, Rank, "rank {rank} is listed twice");
        }
        Ok(listed)
    }

    fn expand(&self, ranges: &[RankRange]) -> Result<Vec<i32>> {
        let mut ranks = Vec::new();
        for (index, range) in ranges.iter().enumerate() {
            let [first, last, stride] = range.map(i64::from);
            ensure!(stride != 0, Arg, "ranges[{index}] has a stride of 0");
            self.check_rank(first)?;
            ensure!(
                (last - first) * stride.signum() >= 0,
                Arg,
                "ranges[{index}] cannot get from {first} to {last} with a stride of {stride}"
            );
            // `last` itself need not be a rank, as long as every rank reached is.
            let steps = (last - first) / stride;
            self.check_rank(first + steps * stride)?;
            ranks.extend((0..=steps).map(|step| (first + step * stride) as i32));
            ensure!(ranks.len() <= self.size(), Rank, "the ranges list a rank twice");
        }
        Ok(ranks)
    }
}
