//! A sorted set of disjoint ranges that holds no pointers, so that it can lie in shared memory.
//!
//! It is a treap in an array of nodes. Every operation takes logarithmic time, and all zeros is the empty set.
#![forbid(unsafe_code)]

use std::ops::Range;

/// A node's position in the array, counted from 1.
type Link = u32;
const NONE: Link = 0;

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Node {
    start: u64,
    end: u64,
    /// A word that the user keeps with the range.
    tag: u64,
    /// The length of the longest range in this subtree.
    longest: u64,
    left: Link,
    right: Link,
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Header {
    root: Link,
    /// A list through `left` of the nodes that were removed.
    vacant: Link,
    /// How many nodes have ever been in use.
    used: u32,
}

/// The nodes may be copied to a longer array between operations.
pub struct RangeTree<'a> {
    pub header: &'a mut Header,
    pub nodes: &'a mut [Node],
}

/// SplitMix64's output function, which makes evenly spaced starts look random.
fn priority(node: &Node) -> u64 {
    let mixed = (node.start ^ node.start >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    (mixed ^ mixed >> 27).wrapping_mul(0x94D0_49BB_1331_11EB)
}

impl RangeTree<'_> {
    pub fn is_full(&self) -> bool {
        self.header.vacant == NONE && self.header.used as usize == self.nodes.len()
    }

    /// Adds a range that is not empty and overlaps no other. The tree must not be full.
    pub fn insert(&mut self, range: Range<u64>) {
        self.insert_tagged(range, 0);
    }

    pub fn insert_tagged(&mut self, Range { start, end }: Range<u64>, tag: u64) {
        let mut link = self.header.vacant;
        if let Some(vacant) = self.node(link) {
            self.header.vacant = vacant.left;
        } else {
            self.header.used += 1;
            link = self.header.used;
        }
        self.store(link, Node { start, end, tag, ..Node::default() });
        let (below, above) = self.split(self.header.root, start);
        let below = self.join(below, link);
        self.header.root = self.join(below, above);
    }

    /// Takes out the range that begins at `start`, if there is one.
    pub fn remove(&mut self, start: u64) -> Option<Range<u64>> {
        let range = self.first_ending_after(start).filter(|range| range.start == start)?;
        let (below, rest) = self.split(self.header.root, start);
        let (link, above) = self.split(rest, range.end);
        self.header.root = self.join(below, above);
        self.nodes[link as usize - 1].left = std::mem::replace(&mut self.header.vacant, link);
        Some(range)
    }

    /// The range that holds `point`, or else the next one.
    pub fn first_ending_after(&self, point: u64) -> Option<Range<u64>> {
        self.tagged_ending_after(point).map(|(range, _)| range)
    }

    pub fn tagged_ending_after(&self, point: u64) -> Option<(Range<u64>, u64)> {
        let (mut link, mut found) = (self.header.root, None);
        while let Some(node) = self.node(link) {
            (link, found) = if node.end > point {
                (node.left, Some((node.start..node.end, node.tag)))
            } else {
                (node.right, found)
            };
        }
        found
    }

    /// The lowest range of at least `len`, which is positive.
    pub fn first_fit(&self, len: u64) -> Option<Range<u64>> {
        let mut link = self.header.root;
        loop {
            let node = self.node(link).filter(|node| node.longest >= len)?;
            link = if self.longest(node.left) >= len {
                node.left
            } else if node.end - node.start >= len {
                return Some(node.start..node.end);
            } else {
                node.right
            };
        }
    }

    fn node(&self, link: Link) -> Option<Node> {
        link.checked_sub(1).map(|index| self.nodes[index as usize])
    }

    fn longest(&self, link: Link) -> u64 {
        self.node(link).map_or(0, |node| node.longest)
    }

    fn store(&mut self, link: Link, node: Node) -> Link {
        let longest = (node.end - node.start).max(self.longest(node.left)).max(self.longest(node.right));
        self.nodes[link as usize - 1] = Node { longest, ..node };
        link
    }

    /// Divides a subtree into the ranges that start before `point`, and the rest.
    fn split(&mut self, link: Link, point: u64) -> (Link, Link) {
        let Some(node) = self.node(link) else { return (NONE, NONE) };
        if node.start < point {
            let (right, above) = self.split(node.right, point);
            (self.store(link, Node { right, ..node }), above)
        } else {
            let (below, left) = self.split(node.left, point);
            (below, self.store(link, Node { left, ..node }))
        }
    }

    fn join(&mut self, below: Link, above: Link) -> Link {
        match (self.node(below), self.node(above)) {
            (None, _) => above,
            (_, None) => below,
            (Some(low), Some(high)) if priority(&low) > priority(&high) => {
                let right = self.join(low.right, above);
                self.store(below, Node { right, ..low })
            }
            (_, Some(high)) => {
                let left = self.join(below, high.left);
                self.store(above, Node { left, ..high })
            }
        }
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn agrees_with_a_plain_map() {
        let (mut header, mut nodes, mut map) = (Header::default(), [Node::default(); 64], BTreeMap::new());
        let mut tree = RangeTree { header: &mut header, nodes: &mut nodes };
        let mut state = 1u64;
        let mut below = |bound: u64| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1);
            (state >> 33) % bound
        };
        for _ in 0..20_000 {
            let (start, len, point) = (16 * below(64), 1 + below(16), below(1100));
            let removed = map.remove(&start);
            assert_eq!(tree.remove(start), removed.map(|end| start..end));
            if removed.is_none() {
                tree.insert(start..start + len);
                map.insert(start, start + len);
            }
            let ranges = || map.iter().map(|(&start, &end)| start..end);
            assert_eq!(tree.first_ending_after(point), ranges().find(|range| range.end > point));
            assert_eq!(tree.first_fit(len), ranges().find(|range| range.end - range.start >= len));
            assert_eq!(tree.is_full(), map.len() == 64);
        }
    }

    #[test]
    fn evenly_spaced_ranges_make_a_shallow_tree() {
        fn depth(tree: &RangeTree<'_>, link: Link) -> u32 {
            tree.node(link).map_or(0, |node| 1 + depth(tree, node.left).max(depth(tree, node.right)))
        }
        for step in [1, 48, 1 << 16] {
            let (mut header, mut nodes) = (Header::default(), vec![Node::default(); 1 << 14]);
            let mut tree = RangeTree { header: &mut header, nodes: &mut nodes };
            (0..1 << 14).for_each(|nth| tree.insert(nth * step..nth * step + 1));
            assert!(depth(&tree, tree.header.root) <= 4 * 14);
        }
    }
}
