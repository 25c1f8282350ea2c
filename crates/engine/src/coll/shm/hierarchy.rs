//! The trees of a large team, which keep traffic within a cache, a NUMA node and a socket.
//!
//! Barriers and broadcasts follow the hardware, wherever the ranks are. A reduction must keep the order of
//! [`Order`], so the hardware only decides where that tree is cut into levels, and so who computes each part.
#![forbid(unsafe_code)]

use std::collections::BTreeMap;

use crate::coll::order::Order;
use crate::sys::topology::Location;

/// A leader reads a line of each of its group, and the processor fetches about this many at once.
const FAN_IN_LOG2: u32 = 3;
pub const FAN_IN: usize = 1 << FAN_IN_LOG2;

pub struct Hierarchy {
    rank: usize,
    /// Rank 0 is the top, and its own parent.
    parents: Vec<u32>,
    pub children: Vec<usize>,
    order: Order,
    /// The heights at which the reduction's tree is cut, from zero to its top.
    heights: Vec<u32>,
}

impl Hierarchy {
    /// One level that holds all ranks.
    pub fn flat(rank: usize, ranks: usize) -> Self {
        Self::with(rank, vec![0; ranks], vec![0, ranks.ilog2()])
    }

    pub fn of(rank: usize, locations: &[Location]) -> Self {
        let (ranks, top) = (locations.len(), locations.len().ilog2());
        let (mut parents, mut leaders, mut heights) = (vec![0; ranks], Vec::from_iter(0..ranks), vec![0]);
        for depth in (0..=Location::LEVELS).rev() {
            let mut groups = BTreeMap::<_, Vec<usize>>::new();
            leaders
                .iter()
                .for_each(|&rank| groups.entry(locations[rank].outermost(depth)).or_default().push(rank));
            leaders = groups.into_values().map(|group| elect(group, &mut parents)).collect();
            leaders.sort_unstable();

            let near = locations
                .iter()
                .take_while(|it| it.outermost(depth) == locations[0].outermost(depth))
                .count();
            let (low, high) = (heights[heights.len() - 1], (near * (1 << top) / ranks).max(1).ilog2());
            let levels = high.saturating_sub(low).div_ceil(FAN_IN_LOG2);
            heights.extend((1..=levels).map(|level| low + ((high - low) * level).div_ceil(levels)));
        }
        Self::with(rank, parents, heights)
    }

    fn with(rank: usize, parents: Vec<u32>, heights: Vec<u32>) -> Self {
        let children = (1..parents.len()).filter(|&child| parents[child] as usize == rank).collect();
        Self { rank, order: Order::of(parents.len()), parents, children, heights }
    }

    #[inline]
    pub fn parent(&self) -> Option<usize> {
        (self.rank > 0).then(|| self.parents[self.rank] as usize)
    }

    pub fn neighbors(&self) -> impl Iterator<Item = usize> {
        self.parent().into_iter().chain(self.children.iter().copied())
    }

    /// This rank's neighbor on the way to `root`, unless it is the root.
    pub fn toward(&self, root: usize) -> Option<usize> {
        let mut path =
            std::iter::successors(Some(root), |&rank| (rank > 0).then(|| self.parents[rank] as usize));
        let child = path.find(|&rank| rank > 0 && self.parents[rank] as usize == self.rank);
        (root != self.rank).then(|| child.or(self.parent()))?
    }

    /// The groups that this rank's input passes through in a reduction, from the bottom.
    #[inline(always)]
    pub fn levels(&self) -> impl DoubleEndedIterator<Item = Level> + ExactSizeIterator + Clone {
        let (order, player) = (self.order, self.order.player(self.rank));
        self.heights.windows(2).map(move |pair| Level { whole: order, player, low: pair[0], high: pair[1] })
    }

    pub fn level(&self, depth: usize) -> Level {
        self.levels().nth(depth).expect("below the height")
    }
}

/// Makes a tree of a group, and returns its top.
fn elect(mut group: Vec<usize>, parents: &mut [u32]) -> usize {
    while group.len() > 1 {
        let lead = |part: &[usize]| {
            part[1..].iter().for_each(|&rank| parents[rank] = part[0] as u32);
            part[0]
        };
        group = group.chunks(FAN_IN).map(lead).collect();
    }
    group[0]
}

/// A part of the reduction's tree, whose members are its subtrees of height `low`; at the bottom, single ranks.
#[derive(Clone, Copy)]
pub struct Level {
    whole: Order,
    player: usize,
    low: u32,
    high: u32,
}

impl Level {
    #[inline(always)]
    fn first_player(self) -> usize {
        self.player >> self.high << self.high
    }

    /// How its members are combined.
    #[inline(always)]
    pub fn order(self) -> Order {
        let players = 1 << (self.high - self.low);
        if self.low == 0 { self.whole.part(self.first_player(), players) } else { Order::of(players) }
    }

    #[inline(always)]
    pub fn holds(self, rank: usize) -> bool {
        self.whole.player(rank) >> self.high == self.player >> self.high
    }

    /// The rank that computes this part on the way to `root`.
    #[inline(always)]
    pub fn leader(self, root: usize) -> usize {
        if self.holds(root) { root } else { self.whole.first_rank(self.first_player()) }
    }

    /// The rank that has a member's result on the way to `root`.
    #[inline(always)]
    pub fn member(self, index: usize, root: usize) -> usize {
        match self.low {
            0 => self.whole.first_rank(self.first_player()) + index,
            low => Self { player: self.first_player() + (index << low), high: low, ..self }.leader(root),
        }
    }

    /// Where the data is split among a level's members, the rank with the same share as this one in each of them.
    pub fn counterpart(self, index: usize) -> usize {
        match self.low {
            0 => self.member(index, 0),
            low => self.whole.first_rank(self.first_player() + (index << low) + self.player % (1 << low)),
        }
    }

    pub fn counterparts(self) -> impl Iterator<Item = usize> {
        (0..self.order().ranks()).map(move |index| self.counterpart(index))
    }

    /// How many shares the data is split into. Below the top, every group must cut it alike, so a pair gets one.
    pub fn shares(self) -> usize {
        if self.is_only() { self.order().ranks() } else { self.order().players }
    }

    pub fn owner(self, share: usize) -> usize {
        self.counterpart(if self.is_only() { share } else { self.order().first_rank(share) })
    }

    fn is_only(self) -> bool {
        self.low == 0 && 1 << self.high == self.whole.players
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// What a reduction gives in brackets, as each rank's levels compute it.
    fn reduced(all: &[Hierarchy], rank: usize, levels: usize, root: usize) -> String {
        let Some(level) = levels.checked_sub(1).and_then(|top| all[rank].levels().nth(top)) else {
            return rank.to_string();
        };
        assert_eq!(level.leader(root), rank);
        let members =
            (0..level.order().ranks()).map(|index| reduced(all, level.member(index, root), levels - 1, root));
        level.order().in_brackets(members.collect())
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..ProptestConfig::default() })]

        #[test]
        fn any_layout_keeps_the_order_and_crosses_each_boundary_once(
            ranks in 2..300usize, per_cache in 1..20usize, caches in 1..9usize, dealt: bool, root: usize,
        ) {
            let (root, sockets) = (root % ranks, ranks.div_ceil(per_cache * caches));
            let locations = Vec::from_iter((0..ranks).map(|rank| {
                let core = if dealt { rank % sockets * per_cache * caches + rank / sockets } else { rank };
                Location([core / per_cache / caches, 0, core / per_cache].map(|id| id as u32))
            }));
            let all = Vec::from_iter((0..ranks).map(|rank| Hierarchy::of(rank, &locations)));
            let expected = Order::of(ranks).in_brackets((0..ranks).map(|rank| rank.to_string()).collect());
            prop_assert_eq!(reduced(&all, root, all[root].levels().len(), root), expected);

            let edges = Vec::from_iter((0..ranks).filter_map(|rank| Some((rank, all[rank].toward(root)?))));
            prop_assert_eq!(edges.len(), ranks - 1);
            prop_assert!(edges.iter().all(|&(rank, source)| all[source].neighbors().any(|it| it == rank)));
            let crossing = edges.iter().filter(|&&(a, b)| locations[a].outermost(1) != locations[b].outermost(1));
            prop_assert_eq!(crossing.count(), sockets - 1);
            for rank in 0..ranks {
                let path = std::iter::successors(Some(rank), |&rank| all[rank].toward(root));
                prop_assert_eq!(path.take(20).last(), Some(root));
            }
        }
    }
}
