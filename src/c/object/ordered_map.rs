//! A map that keeps the order in which its keys were first set, for info objects and attributes.
#![forbid(unsafe_code)]

use std::collections::BTreeMap;

#[derive(Clone)]
pub(super) struct OrderedMap<K, V> {
    /// Each with its place in `order`.
    values: BTreeMap<K, (u64, V)>,
    order: BTreeMap<u64, K>,
    next_place: u64,
    /// The place that `nth_key` found last, and how many keys come before it.
    cursor: (u64, usize),
}

impl<K: Ord + Clone, V> Default for OrderedMap<K, V> {
    fn default() -> Self {
        Self::new()
    }
}

impl<K: Ord + Clone, V> OrderedMap<K, V> {
    pub const fn new() -> Self {
        Self { values: BTreeMap::new(), order: BTreeMap::new(), next_place: 0, cursor: (0, 0) }
    }

    pub fn len(&self) -> usize {
        self.order.len()
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (&K, &V)> {
        self.order.values().map(|key| (key, &self.values[key].1))
    }

    pub fn get(&self, key: &K) -> Option<&V> {
        self.values.get(key).map(|(_, value)| value)
    }

    pub fn set(&mut self, key: K, value: V) {
        if let Some((_, known)) = self.values.get_mut(&key) {
            *known = value;
        } else {
            self.values.insert(key.clone(), (self.next_place, value));
            self.order.insert(self.next_place, key);
            self.next_place += 1;
        }
    }

    pub fn remove(&mut self, key: &K) -> bool {
        let Some((place, _)) = self.values.remove(key) else { return false };
        self.order.remove(&place);
        self.cursor.1 -= usize::from(place < self.cursor.0);
        true
    }

    /// Walks from the last one asked for, so that listing all keys takes linear time.
    pub fn nth_key(&mut self, index: usize) -> Option<&K> {
        let (start, before) = self.cursor;
        let (&place, key) = match index.checked_sub(before) {
            Some(ahead) => self.order.range(start..).nth(ahead),
            None => self.order.range(..start).nth_back(before - 1 - index),
        }?;
        self.cursor = (place, index);
        Some(key)
    }
}
