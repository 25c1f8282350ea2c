//! The one order in which reductions combine ranks, whichever algorithm runs.
//!
//! The first ranks are folded in pairs until a power of two of players remains. The players are the leaves
//! of a balanced tree, lower ranks on the left. For five ranks: `((0 1) 2) (3 4)`.
#![forbid(unsafe_code)]

use super::elements::{Elements, Reduction};

#[derive(Clone, Copy)]
pub(super) struct Order {
    pub players: usize,
    /// How many of the players stand for two ranks.
    pairs: usize,
}

impl Order {
    #[inline]
    pub fn of(ranks: usize) -> Self {
        let players = 1 << ranks.ilog2();
        Self { players, pairs: ranks - players }
    }

    #[inline]
    pub fn player(self, rank: usize) -> usize {
        if rank < 2 * self.pairs { rank / 2 } else { rank - self.pairs }
    }

    #[inline]
    pub fn first_rank(self, player: usize) -> usize {
        player + player.min(self.pairs)
    }

    /// The rank that `rank` is folded with.
    #[inline]
    pub fn mate(self, rank: usize) -> Option<usize> {
        (rank < 2 * self.pairs).then_some(rank ^ 1)
    }

    /// How many temporary arrays [`Self::reduce`] needs.
    pub fn temporaries(self) -> u64 {
        if self.players + self.pairs <= 2 { 0 } else { 2 * u64::from(self.players.ilog2()) }
    }

    /// Reduces two or more ranks' arrays in one process. `result` is written last, so it may be an input.
    #[inline]
    pub fn reduce(
        self,
        how: &Reduction,
        input: &impl Fn(usize) -> Elements,
        result: Elements,
        spare: Elements,
    ) {
        if self.temporaries() == 0 {
            how.merge(input(0), input(1), result);
        } else {
            self.subtree(how, input, 0..self.players, result, spare);
        }
    }

    /// Returns where the players' result is: in `result`, or for a lone rank in its input.
    fn subtree(
        self,
        how: &Reduction,
        input: &impl Fn(usize) -> Elements,
        players: std::ops::Range<usize>,
        result: Elements,
        spare: Elements,
    ) -> Elements {
        let (rank, count) = (self.first_rank(players.start), result.count);
        if players.len() > 1 {
            let (middle, deeper) =
                (players.start + players.len() / 2, how.part(spare, 2 * count..spare.count));
            let left = self.subtree(how, input, players.start..middle, how.part(spare, 0..count), deeper);
            let right =
                self.subtree(how, input, middle..players.end, how.part(spare, count..2 * count), deeper);
            how.merge(left, right, result);
        } else if let Some(mate) = self.mate(rank) {
            how.merge(input(rank), input(mate), result);
        } else {
            return input(rank);
        }
        result
    }
}
