//! The queue behind both sides of matching: posted receives, and messages that came before theirs.
//!
//! Entries stay in order of arrival, and the oldest match wins. A search looks at the first few entries,
//! which is nearly always enough. Only when it is not does it bring a hash index up to date, so matching
//! takes constant amortised time at any depth, and shallow queues never hash.

use rustc_hash::FxHashMap;

use super::envelope::{Envelope, Wildcards};

/// Comparing this many envelopes costs about as much as keeping one in an index.
const SHORT_SEARCH: usize = 12;

/// An emptied queue keeps room for this many entries and frees the rest.
const KEPT_CAPACITY: usize = 1024;

const END: u32 = u32::MAX;

pub(super) struct Queue<T> {
    /// Removal leaves a hole, so that positions stay valid for the indexes.
    entries: Vec<Option<(Envelope, T)>>,
    /// The first entry that is not a hole.
    front: usize,
    live: usize,
    indexes: Option<Box<Indexes>>,
}

#[derive(Default)]
struct Indexes {
    /// One per kind of wildcard.
    by_envelope: [Index; 4],
    /// The newest position of each name among the first `named` entries.
    by_name: FxHashMap<u64, u32>,
    named: usize,
}

/// Chains of positions with equal keys, oldest first.
#[derive(Default)]
struct Index {
    ends: FxHashMap<Envelope, (u32, u32)>,
    next: Vec<u32>,
}

impl<T> Default for Queue<T> {
    fn default() -> Self {
        Self { entries: Vec::new(), front: 0, live: 0, indexes: None }
    }
}

impl<T> Queue<T> {
    pub fn len(&self) -> usize {
        self.live
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.live == 0
    }

    #[inline(always)]
    pub fn only_position(&self) -> Option<usize> {
        (self.live == 1).then_some(self.front)
    }

    pub fn iter(&self) -> impl Iterator<Item = &(Envelope, T)> {
        self.entries[self.front..].iter().flatten()
    }

    #[inline(always)]
    pub fn push(&mut self, envelope: Envelope, value: T) {
        if self.entries.len() > 2 * self.live + 4 * SHORT_SEARCH {
            self.close_holes();
        }
        self.entries.push(Some((envelope, value)));
        self.live += 1;
    }

    #[cold]
    fn close_holes(&mut self) {
        self.entries.retain(Option::is_some);
        self.entries.shrink_to(KEPT_CAPACITY.max(2 * self.live));
        (self.front, self.indexes) = (0, None);
    }

    #[inline(always)]
    pub fn get(&self, position: usize) -> &(Envelope, T) {
        self.entries[position].as_ref().expect("a position that a search gave")
    }

    #[inline(always)]
    pub fn remove(&mut self, position: usize) -> (Envelope, T) {
        let entry = self.entries[position].take().expect("a position that a search gave");
        self.live -= 1;
        if self.live == 0 {
            if self.indexes.is_some() || self.entries.len() > KEPT_CAPACITY {
                self.close_holes();
            }
            self.entries.clear();
            self.front = 0;
        } else {
            while self.entries[self.front].is_none() {
                self.front += 1;
            }
        }
        entry
    }

    /// Finds an entry to cancel. No two entries have the same name at once, and `name_of` never changes.
    pub fn find_named(&mut self, name: u64, name_of: impl Fn(&T) -> Option<u64>) -> Option<usize> {
        self.search_front(|(_, value)| name_of(value) == Some(name)).unwrap_or_else(|| {
            let Indexes { by_name, named, .. } = &mut **self.indexes.get_or_insert_default();
            for position in std::mem::replace(named, self.entries.len())..self.entries.len() {
                let name = self.entries[position].as_ref().and_then(|(_, value)| name_of(value));
                by_name.extend(name.map(|name| (name, position as u32)));
            }
            by_name.get(&name).map(|&at| at as usize).filter(|&at| self.entries[at].is_some())
        })
    }

    /// In a queue of patterns, the oldest that accepts `message`.
    #[inline(always)]
    pub fn find_pattern(&mut self, message: &Envelope) -> Option<usize> {
        self.search_front(|(pattern, _)| pattern.accepts(message)).unwrap_or_else(|| {
            let exact = Wildcards::ALL[0];
            Wildcards::ALL.into_iter().filter_map(|kind| self.look_up(exact, message.with(kind))).min()
        })
    }

    #[inline(always)]
    pub fn take_pattern(&mut self, message: &Envelope) -> Option<T> {
        self.find_pattern(message).map(|position| self.remove(position).1)
    }

    /// In a queue of messages, the oldest that `pattern` accepts.
    #[inline(always)]
    pub fn find_message(&mut self, pattern: &Envelope) -> Option<usize> {
        self.search_front(|(message, _)| pattern.accepts(message))
            .unwrap_or_else(|| self.look_up(pattern.wildcards(), *pattern))
    }

    /// `None` if the first few entries do not settle the matter.
    #[inline(always)]
    fn search_front(&self, matches: impl Fn(&(Envelope, T)) -> bool) -> Option<Option<usize>> {
        let end = self.entries.len().min(self.front + SHORT_SEARCH);
        let found = (self.front..end).find(|&at| self.entries[at].as_ref().is_some_and(&matches));
        (found.is_some() || end == self.entries.len()).then_some(found)
    }

    /// The oldest entry whose envelope, given these wildcards, equals `key`.
    #[inline(never)]
    fn look_up(&mut self, wildcards: Wildcards, key: Envelope) -> Option<usize> {
        let index = &mut self.indexes.get_or_insert_default().by_envelope[wildcards.0];
        for (position, entry) in self.entries.iter().enumerate().skip(index.next.len()) {
            index.next.push(END);
            if let Some((envelope, _)) = entry {
                index.append(envelope.with(wildcards), position as u32);
            }
        }
        let (first, _) = index.ends.get_mut(&key)?;
        while *first != END && self.entries[*first as usize].is_none() {
            *first = index.next[*first as usize];
        }
        (*first != END).then_some(*first as usize)
    }
}

impl Index {
    fn append(&mut self, key: Envelope, position: u32) {
        match self.ends.entry(key).or_insert((END, END)) {
            ends @ (END, _) => *ends = (position, position),
            (_, last) => self.next[std::mem::replace(last, position) as usize] = position,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::p2p::Context;

    fn envelopes() -> impl Strategy<Value = Envelope> {
        (0..2u64, 0..4u32, 0..6u32).prop_map(|(id, source, tag)| Envelope {
            context: Context(id),
            source,
            tag,
        })
    }

    #[test]
    fn cancelling_newest_first_takes_a_few_steps_each() {
        const COUNT: u64 = 5000;
        let (mut queue, steps) = (Queue::default(), std::cell::Cell::new(0));
        let name_of = |&name: &u64| {
            steps.update(|steps| steps + 1);
            Some(name)
        };
        (0..COUNT).for_each(|name| queue.push(Envelope::default(), name));
        // The second time, each name has been used before.
        for name in (0..COUNT).rev() {
            for again in [true, false] {
                let position = queue.find_named(name, name_of).unwrap();
                assert_eq!(queue.remove(position).1, name);
                assert_eq!(queue.find_named(name, name_of), None);
                if again {
                    queue.push(Envelope::default(), name);
                }
            }
        }
        assert!(queue.is_empty() && steps.get() < 100 * COUNT);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..ProptestConfig::default() })]

        #[test]
        fn the_oldest_match_wins_as_in_a_plain_list(
            holds_patterns: bool,
            steps in prop::collection::vec((any::<bool>(), envelopes(), 0..16usize), 0..1500),
        ) {
            let (mut queue, mut list) = (Queue::default(), Vec::<(Envelope, usize)>::new());
            for (serial, (push, message, kind)) in steps.into_iter().enumerate() {
                let pattern = message.with(Wildcards(if kind < 4 { kind } else { 0 }));
                if push {
                    let envelope = if holds_patterns { pattern } else { message };
                    queue.push(envelope, serial);
                    list.push((envelope, serial));
                    continue;
                }
                let (found, expected) = if holds_patterns {
                    (queue.find_pattern(&message), list.iter().position(|entry| entry.0.accepts(&message)))
                } else {
                    (queue.find_message(&pattern), list.iter().position(|entry| pattern.accepts(&entry.0)))
                };
                prop_assert_eq!(found.map(|at| queue.remove(at)), expected.map(|at| list.remove(at)));
            }
            prop_assert!(queue.iter().eq(list.iter()));
        }
    }
}
