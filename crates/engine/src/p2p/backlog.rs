//! What waits at a sender because the stream to one peer is full.
//!
//! A peer on this host can read the ordered part by itself (`overflow.rs`), so each item there has an [`Entry`].

use std::collections::VecDeque;
use std::ops::{Index, IndexMut};

use rustc_hash::FxHashMap;

use super::overflow::Entry;
use super::wire::Packet;
use crate::group::Process;
use crate::sys::Address;
use crate::transport::{Claim, Front, Overflow};

#[derive(Clone, Copy)]
pub(super) enum Item {
    Eager(u32),
    Rts(u32),
    Control(Packet),
    /// Keeps the places of the items behind it.
    Cancelled,
}

/// A matched rendezvous message that goes through the stream. Its receiver may take the rest over by the claim.
#[derive(Clone, Copy)]
pub(super) struct Stream {
    pub send: u32,
    pub receive: u32,
    pub claim: Option<Claim>,
}

#[derive(Default)]
pub(super) struct Backlog {
    /// Nothing overtakes anything here, which keeps messages in order.
    ordered: VecDeque<Item>,
    /// The place of the first of them. Places count up, and wrap around.
    front: u32,
    overflow: Option<&'static Overflow>,
    /// With `overflow`: one for each item, and a blank one that the last links to. Boxes keep them in place.
    entries: VecDeque<Box<Entry>>,
    /// They go last, so that a long one holds nothing else up.
    pub streams: VecDeque<Stream>,
    pub offers: super::offers::Offers,
    pub listed: bool,
}

impl Backlog {
    pub fn new(overflow: Option<&'static Overflow>) -> Self {
        let mut backlog = Self { overflow, ..Self::default() };
        if let Some(overflow) = overflow {
            backlog.entries.push_back(Box::default());
            overflow.begin_at(backlog.first_address());
        }
        backlog
    }

    fn first_address(&self) -> Address {
        Address::of(&raw const *self.entries[0])
    }

    fn end(&self) -> u32 {
        self.front.wrapping_add(self.ordered.len() as u32)
    }

    #[inline(always)]
    pub fn first(&self) -> Option<&Item> {
        self.ordered.front()
    }

    /// Returns the item's place.
    pub fn push(&mut self, item: Item, describe: impl FnOnce(&mut Entry)) -> u32 {
        let place = self.end();
        self.ordered.push_back(item);
        if let Some((overflow, entry)) = self.overflow.zip(self.entries.back_mut()) {
            let next = Box::<Entry>::default();
            describe(entry);
            entry.link_to(&next);
            self.entries.push_back(next);
            overflow.set_end(self.end());
        }
        place
    }

    /// How many of the first items the peer has read by itself.
    pub fn read_by_peer(&self) -> u32 {
        self.overflow.map_or(0, |overflow| overflow.removed_since(self.front))
    }

    /// Keeps the peer from reading more until [`Self::release`], unless it is reading now.
    pub fn hold(&self) -> bool {
        self.overflow.is_none_or(|overflow| overflow.hold().is_some())
    }

    /// The first item may have left in part, so it is described again.
    pub fn release(&mut self, describe: impl FnOnce(Item, &mut Entry)) {
        if let Some(overflow) = self.overflow {
            self.ordered.front().inspect(|&&item| describe(item, &mut self.entries[0]));
            overflow.release(Front { number: self.front, address: self.first_address() });
        }
    }

    /// For an item that the peer has read, or while the backlog is held.
    pub fn pop(&mut self) -> Option<Item> {
        self.entries.pop_front();
        self.front = self.front.wrapping_add(1);
        self.ordered.pop_front()
    }

    /// While the backlog is held.
    pub fn cancel(&mut self, place: u32) {
        let position = place.wrapping_sub(self.front) as usize;
        self.ordered[position] = Item::Cancelled;
        self.entries.get_mut(position).into_iter().for_each(|entry| entry.skip());
        while matches!(self.ordered.back(), Some(Item::Cancelled)) {
            self.ordered.pop_back();
            self.entries.pop_back();
        }
        self.overflow.inspect(|overflow| overflow.set_end(self.end()));
    }
}

/// By process; `None` until a stream first fills.
pub(super) struct Backlogs {
    of_job: Vec<Option<Box<Backlog>>>,
    pub foreign: FxHashMap<Process, Option<Box<Backlog>>>,
}

impl Backlogs {
    pub fn new(processes: usize) -> Self {
        Self {
            of_job: std::iter::repeat_with(|| None).take(processes).collect(),
            foreign: FxHashMap::default(),
        }
    }
}

impl Index<Process> for Backlogs {
    type Output = Option<Box<Backlog>>;

    #[inline]
    fn index(&self, peer: Process) -> &Self::Output {
        self.of_job.get(peer.index()).or_else(|| self.foreign.get(&peer)).unwrap_or(&None)
    }
}

impl IndexMut<Process> for Backlogs {
    #[inline]
    fn index_mut(&mut self, peer: Process) -> &mut Self::Output {
        self.of_job.get_mut(peer.index()).unwrap_or_else(|| self.foreign.entry(peer).or_default())
    }
}

#[test]
fn places_name_their_items_across_the_wrap() {
    let mut backlog = Backlog { front: u32::MAX - 2, ..Backlog::default() };
    let places = Vec::from_iter((0..6).map(|id| backlog.push(Item::Eager(id), |_| {})));
    backlog.pop();
    [2, 5, 4].into_iter().for_each(|id| backlog.cancel(places[id]));
    assert!(matches!(backlog.ordered.make_contiguous(), [Item::Eager(1), Item::Cancelled, Item::Eager(3)]));
}
