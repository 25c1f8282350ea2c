//! An info object's keys and values, which can be found by key and by their order of first setting.
#![forbid(unsafe_code)]

use std::collections::BTreeMap;

#[derive(Clone, Default)]
pub(super) struct Entries {
    /// Each with its place in `order`.
    values: BTreeMap<Vec<u8>, (u64, Vec<u8>)>,
    order: BTreeMap<u64, Vec<u8>>,
    next_place: u64,
    /// The place that `nth_key` found last, and how many keys come before it.
    cursor: (u64, usize),
}

impl Entries {
    pub fn len(&self) -> usize {
        self.order.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&[u8], &[u8])> {
        self.order.values().map(|key| (&key[..], &self.values[key].1[..]))
    }

    pub fn get(&self, key: &[u8]) -> Option<&Vec<u8>> {
        self.values.get(key).map(|(_, value)| value)
    }

    pub fn set(&mut self, key: &[u8], value: Vec<u8>) {
        if let Some((_, known)) = self.values.get_mut(key) {
            *known = value;
        } else {
            self.values.insert(key.into(), (self.next_place, value));
            self.order.insert(self.next_place, key.into());
            self.next_place += 1;
        }
    }

    pub fn remove(&mut self, key: &[u8]) -> bool {
        let Some((place, _)) = self.values.remove(key) else { return false };
        self.order.remove(&place);
        self.cursor.1 -= usize::from(place < self.cursor.0);
        true
    }

    /// Walks from the last one asked for, so that listing all keys takes linear time.
    pub fn nth_key(&mut self, index: usize) -> Option<&[u8]> {
        let (start, before) = self.cursor;
        let (&place, key) = match index.checked_sub(before) {
            Some(ahead) => self.order.range(start..).nth(ahead),
            None => self.order.range(..start).nth_back(before - 1 - index),
        }?;
        self.cursor = (place, index);
        Some(key)
    }
}
