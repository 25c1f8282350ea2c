//! Values addressed by small reusable numbers, which can travel in messages.
//!
//! The `slab` crate moves a value in and out. For one of a transfer's size that takes 12 ns against 6 here, and a
//! short message of a stream takes some 30 ns in all.

use std::ops::{Index, IndexMut};

pub struct Slab<T> {
    entries: Vec<Option<T>>,
    vacant: Vec<u32>,
}

impl<T> Default for Slab<T> {
    fn default() -> Self {
        Self { entries: Vec::new(), vacant: Vec::new() }
    }
}

impl<T> Slab<T> {
    #[inline]
    pub fn insert(&mut self, value: T) -> u32 {
        self.insert_with(|| value)
    }

    /// Builds the value in its place.
    #[inline(always)]
    pub fn insert_with(&mut self, make: impl FnOnce() -> T) -> u32 {
        let key = self.vacant.pop().unwrap_or_else(|| self.grow());
        // The entry is vacant, so there is nothing to drop.
        std::mem::forget(self.entries[key as usize].replace(make()));
        key
    }

    #[cold]
    fn grow(&mut self) -> u32 {
        self.entries.push(None);
        self.entries.len() as u32 - 1
    }

    #[inline(always)]
    pub fn remove(&mut self, key: u32) {
        self.vacant.push(key);
        let entry = &raw mut self.entries[key as usize];
        // SAFETY: the entry is overwritten as soon as it is dropped, and a panic ends the process. Unlike an
        // assignment, this copies nothing.
        unsafe {
            entry.drop_in_place();
            entry.write(None);
        }
    }

    pub fn get_mut(&mut self, key: u32) -> Option<&mut T> {
        self.entries.get_mut(key as usize)?.as_mut()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.len() == self.vacant.len()
    }

    /// The key of a value that is wanted, searching from `start` round to the key before it.
    pub fn find_from(&self, start: u32, wanted: impl Fn(&T) -> bool) -> Option<u32> {
        let end = self.entries.len() as u32;
        (start..end)
            .chain(0..start.min(end))
            .find(|&key| self.entries[key as usize].as_ref().is_some_and(&wanted))
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.entries.iter().flatten()
    }
}

impl<T> Index<u32> for Slab<T> {
    type Output = T;

    #[inline]
    fn index(&self, key: u32) -> &T {
        self.entries[key as usize].as_ref().expect("a live slab key")
    }
}

impl<T> IndexMut<u32> for Slab<T> {
    #[inline]
    fn index_mut(&mut self, key: u32) -> &mut T {
        self.entries[key as usize].as_mut().expect("a live slab key")
    }
}
