//! Gather and Scatter across hosts: a binomial tree of one rank on each host, which relays for the others there.
//!
//! Each rank's block travels as an entry, and a packet is the entries of a subtree, one after another:
//!
//! ```text
//!   length (4) | the block        or, for a long one:        DIRECT (4)
//! ```
//!
//! A long block goes straight between its rank and the root. So only a block's two ends need to know its length.
#![forbid(unsafe_code)]

use std::ops::Range;

use super::alltoall::Requests;
use super::hosts::{Flow, Levels};
use super::order::binomial;
use super::{Blocks, CollOp, Gather, LEADER, Root, Scatter};
use crate::datatype::{Buffer, Scratch};

/// A longer block takes more time to pass on at each level of the tree than a message of its own does.
const LONGEST_RELAYED: usize = 4 << 10;

const HEADER: usize = size_of::<u32>();
const DIRECT: u32 = u32::MAX;
const LONGEST_ENTRY: usize = HEADER + LONGEST_RELAYED;

fn is_relayed(block: &Buffer) -> bool {
    block.len() <= LONGEST_RELAYED
}

fn entry_of(block: &Buffer) -> Buffer {
    let len = Some(block.len()).filter(|_| is_relayed(block));
    let entry = Scratch::new(HEADER + len.unwrap_or(0));
    entry.span().write(0, len.map_or(DIRECT, |len| len as u32));
    block.pack_into(0, entry.span().part(HEADER, len.unwrap_or(0)));
    entry.all()
}

/// The block in the entry that `packet` starts with, unless it goes directly.
fn block_in(packet: &Buffer) -> Option<Buffer> {
    let len = packet.span().expect("packets are contiguous").read::<u32>(0);
    (len != DIRECT).then(|| packet.part(HEADER, len as usize))
}

fn first_entry(packet: &Buffer) -> Buffer {
    packet.part(0, HEADER + block_in(packet).map_or(0, |block| block.len()))
}

fn entries(packet: &Buffer) -> impl Iterator<Item = Buffer> + use<> {
    let mut rest = packet.clone();
    std::iter::from_fn(move || {
        let entry = (!rest.is_empty()).then(|| first_entry(&rest))?;
        rest = rest.part(entry.len(), rest.len() - entry.len());
        Some(entry)
    })
}

fn joined(parts: &[Buffer]) -> Buffer {
    let (packet, mut end) = (Scratch::new(parts.iter().map(Buffer::len).sum()), 0);
    for part in parts {
        part.pack_into(0, packet.span().part(end, part.len()));
        end += part.len();
    }
    packet.all()
}

/// Hosts have places in the tree, counted from the root's. There the root itself is the relay, so it waits for no other.
struct Tree<'a> {
    coll: &'a CollOp,
    root: usize,
    /// `None` if each rank has a host to itself.
    levels: Option<Box<Levels<'a>>>,
    hosts: usize,
    home: usize,
    place: usize,
}

impl<'a> Tree<'a> {
    fn new(coll: &'a CollOp, root: usize, flow: Flow) -> Self {
        let levels = coll.has_levels().then(|| coll.levels(flow));
        let (hosts, home, host) = match &levels {
            Some(levels) => (levels.hosts.ranks.len(), levels.hosts.places[root].0, levels.host),
            None => (coll.size(), root, coll.rank()),
        };
        Self { coll, root, levels, hosts, home, place: (host + hosts - home) % hosts }
    }

    /// The ranks at these places, in the order of their entries.
    fn ranks(&self, places: Range<usize>) -> impl Iterator<Item = usize> {
        places.map(|place| (place + self.home) % self.hosts).flat_map(|host| {
            let listed = self.levels.as_ref().map(|levels| &levels.hosts.ranks[host]);
            (0..listed.map_or(1, Vec::len)).map(move |position| listed.map_or(host, |ranks| ranks[position]))
        })
    }

    fn relay(&self, place: usize) -> usize {
        if place == 0 { self.root } else { self.ranks(place..place + 1).next().expect("a host has a rank") }
    }

    fn neighbours(&self) -> impl Iterator<Item = usize> {
        self.ranks(self.place..self.place + 1)
    }

    /// A stage among the ranks of this host, if it has several, and the relay's position among them.
    fn within(&self) -> Option<(&CollOp, Root)> {
        let levels = self.levels.as_ref().filter(|levels| levels.within.size() > 1)?;
        let position = if self.place == 0 { levels.hosts.places[self.root].1 } else { LEADER };
        Some((&levels.within, Root::Rank(position)))
    }

    /// At the root, its host's part of the `blocks` of all ranks.
    fn at_home(&self, blocks: &Blocks) -> Blocks {
        if self.coll.is_me(self.root) {
            self.neighbours().map(|rank| blocks.get(rank)).collect()
        } else {
            Blocks::NONE
        }
    }
}

impl Gather {
    pub(super) async fn relayed(&self, coll: &CollOp) {
        let tree = Tree::new(coll, self.root.rank(), Flow::Up);
        if tree.place == 0 {
            return self.collect(&tree).await;
        }
        let own = self.send.as_ref().expect("only the root gathers in place");
        let (mut parts, is_relay) = (vec![entry_of(own)], coll.is_me(tree.relay(tree.place)));
        // The root must find the packet before the block of a relay, as both have one envelope.
        let send_directly = || (!is_relayed(own)).then(|| coll.send(own, tree.root));
        let mut direct = (!is_relay).then(send_directly).flatten();
        if let Some((within, root)) = tree.within() {
            let slots = is_relay.then(|| Scratch::new(within.size() * LONGEST_ENTRY));
            let receive = slots.map_or(Blocks::NONE, |slots| Blocks::cut(&slots, within.size()));
            within.stage(Gather { send: parts.pop(), receive: receive.clone(), root, uniform: false }).await;
            parts.extend((0..receive.count()).map(|position| first_entry(&receive.get(position))));
        }
        if is_relay {
            let (parent, children) = binomial(tree.place, tree.hosts);
            for subtree in children {
                parts.push(coll.receive_whole(tree.relay(subtree.start)).await);
            }
            let packet = coll.send(&joined(&parts), tree.relay(parent));
            direct = send_directly();
            packet.await;
        }
        coll.finish(direct).await;
    }

    /// On the root's host.
    async fn collect(&self, tree: &Tree<'_>) {
        let coll = tree.coll;
        match tree.within() {
            Some((within, root)) => {
                let (send, receive) = (self.send.clone(), tree.at_home(&self.receive));
                within.stage(Gather { send, receive, root, uniform: false }).await;
            }
            None => self.send.iter().for_each(|own| coll.copy(own, &self.receive.get(tree.root))),
        }
        let mut direct = Requests::new();
        for subtree in binomial(0, tree.hosts).1.filter(|_| coll.is_me(tree.root)) {
            let packet = coll.receive_whole(tree.relay(subtree.start)).await;
            for (rank, entry) in tree.ranks(subtree).zip(entries(&packet)) {
                match block_in(&entry) {
                    Some(block) => coll.deliver(rank, &block, &self.receive.get(rank)),
                    None => direct.push(coll.start_receive(&self.receive.get(rank), rank)),
                }
            }
        }
        coll.finish(direct).await;
    }
}

impl Scatter {
    pub(super) async fn relayed(&self, coll: &CollOp) {
        let tree = Tree::new(coll, self.root.rank(), Flow::Down);
        if tree.place == 0 {
            return self.distribute(&tree).await;
        }
        let (mut all, mut sends) = (Vec::new(), Requests::new());
        if coll.is_me(tree.relay(tree.place)) {
            let (parent, children) = binomial(tree.place, tree.hosts);
            all.extend(entries(&coll.receive_whole(tree.relay(parent)).await));
            for subtree in children.rev() {
                let theirs = all.split_off(all.len() - tree.ranks(subtree.clone()).count());
                sends.push(coll.send(&joined(&theirs), tree.relay(subtree.start)));
            }
        }
        let entry = match tree.within() {
            Some((within, root)) => {
                let (send, slot) = (all.into_iter().collect(), Scratch::new(LONGEST_ENTRY).all());
                within.stage(Scatter { send, receive: Some(slot.clone()), root, uniform: false }).await;
                slot
            }
            None => all.swap_remove(0),
        };
        let own = self.receive.as_ref().expect("only the root scatters in place");
        match block_in(&entry) {
            Some(block) => coll.deliver(tree.root, &block, own),
            None => coll.receive(own, tree.root).await,
        }
        coll.finish(sends).await;
    }

    /// On the root's host.
    async fn distribute(&self, tree: &Tree<'_>) {
        let (coll, mut sends) = (tree.coll, Requests::new());
        if coll.is_me(tree.root) {
            for subtree in binomial(0, tree.hosts).1.rev() {
                let entries =
                    Vec::from_iter(tree.ranks(subtree.clone()).map(|rank| entry_of(&self.send.get(rank))));
                sends.push(coll.send(&joined(&entries), tree.relay(subtree.start)));
            }
            let long = tree.ranks(1..tree.hosts).filter(|&rank| !is_relayed(&self.send.get(rank)));
            sends.extend(long.map(|rank| coll.send(&self.send.get(rank), rank)));
        }
        match tree.within() {
            Some((within, root)) => {
                let (send, receive) = (tree.at_home(&self.send), self.receive.clone());
                within.stage(Scatter { send, receive, root, uniform: false }).await;
            }
            None => self.receive.iter().for_each(|own| coll.copy(&self.send.get(tree.root), own)),
        }
        coll.finish(sends).await;
    }
}
