//! The one order in which reductions other than scans combine ranks, whichever algorithm runs.
//!
//! The first ranks are folded in pairs until a power of two of players remains. The players are the leaves
//! of a balanced tree, lower ranks on the left. For five ranks: `((0 1) 2) (3 4)`.
#![forbid(unsafe_code)]

use std::ops::Range;

/// A context has 24 bits for a process.
const MOST_LEVELS: usize = 25;

/// 1, 2, 4 and so on, below `limit`.
#[inline]
pub(super) fn doublings(limit: usize) -> impl DoubleEndedIterator<Item = usize> {
    (0..limit.next_power_of_two().ilog2()).map(|step| 1 << step)
}

/// In a binomial tree of `size` places: the parent of one (the first is its own), and its children's subtrees, nearest first.
pub(super) fn binomial(place: usize, size: usize) -> (usize, impl DoubleEndedIterator<Item = Range<usize>>) {
    let reach = if place == 0 { size } else { (size - place).min(1 << place.trailing_zeros()) };
    let subtree = move |distance| place + distance..size.min(place + 2 * distance);
    (place & place.saturating_sub(1), doublings(reach).map(subtree))
}

#[derive(Clone, Copy)]
pub struct Order {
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

    /// The subtree over these players, with its ranks counted from its first.
    #[inline]
    pub fn part(self, first: usize, players: usize) -> Self {
        Self { players, pairs: self.pairs.saturating_sub(first).min(players) }
    }

    #[inline]
    pub fn ranks(self) -> usize {
        self.players + self.pairs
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
    pub fn temporaries(self) -> usize {
        if self.players + self.pairs <= 2 { 0 } else { 2 * self.players.ilog2() as usize }
    }

    /// Reduces two or more ranks' arrays in one process, by `merge(left, right, result)`. `result` is
    /// written last, so it may be an input.
    #[inline(always)]
    pub fn reduce<A: Copy>(
        self,
        input: impl Fn(usize) -> A,
        temporary: impl Fn(usize) -> A,
        merge: impl Fn(A, A, A),
        result: A,
    ) {
        if self.temporaries() == 0 {
            return merge(input(0), input(1), result);
        }
        // The left subtrees that wait for their siblings, by height. Each height has two temporaries.
        let mut waiting = [result; MOST_LEVELS];
        let top = self.players.ilog2() as usize;
        let home = |height: usize, player: usize| {
            if height == top { result } else { temporary(2 * height + (player >> height & 1)) }
        };
        for player in 0..self.players {
            let rank = self.first_rank(player);
            let mut value = input(rank);
            if let Some(mate) = self.mate(rank) {
                merge(value, input(mate), home(0, player));
                value = home(0, player);
            }
            let height = player.trailing_ones() as usize;
            for (below, &left) in waiting[..height].iter().enumerate() {
                merge(left, value, home(below + 1, player));
                value = home(below + 1, player);
            }
            waiting[height] = value;
        }
    }
}

#[cfg(test)]
impl Order {
    pub fn in_brackets(self, mut texts: Vec<String>) -> String {
        let result = texts.len();
        texts.resize(result + 1 + self.temporaries(), String::new());
        let texts = std::cell::RefCell::new(texts);
        let merge = |left: usize, right: usize, result: usize| {
            let text = format!("({} {})", texts.borrow()[left], texts.borrow()[right]);
            texts.borrow_mut()[result] = text;
        };
        self.reduce(|rank| rank, |temporary| result + 1 + temporary, merge, result);
        texts.into_inner().swap_remove(result)
    }
}

#[test]
fn five_ranks_are_combined_as_the_module_shows() {
    assert_eq!(Order::of(5).in_brackets((0..5).map(|rank| rank.to_string()).collect()), "(((0 1) 2) (3 4))");
}
