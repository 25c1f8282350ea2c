//! The loops that move bytes between a layout in memory and the packed stream.
//!
//! Every function here has the same contract: the stream bytes that it is asked for exist at
//! `packed`, and the memory that the layout maps them to is valid; the side written is writable.

use super::layout::{Layout, Node};
use crate::sys::Address;
use std::mem::MaybeUninit;

/// An array of small elements is copied one member at a time, this many elements per pass: enough
/// to pay for choosing a loop, and few enough to stay in the first-level cache.
const TILE: usize = 64;

/// The largest element, in packed bytes, that is copied in tiles.
const SMALL_ELEMENT: u64 = 128;

/// An inner loop shorter than this is swapped with the one around it.
const SHORT_LOOP: u64 = 8;

/// A place in memory and its place in the stream. `PACK` says which way the bytes go.
#[derive(Clone, Copy)]
pub(super) struct Cursor<const PACK: bool> {
    pub memory: Address,
    pub packed: Address,
}

/// How far a cursor moves from one element to the next.
#[derive(Clone, Copy)]
struct Step {
    memory: i64,
    packed: usize,
}

/// Runs `$body` with `$copy` moving `$len` bytes, as a few instructions for the common lengths.
macro_rules! with_block_copy {
    ($len:expr, |$copy:ident| $body:expr) => {
        with_block_copy!($len, $copy, $body, 1 2 4 8 12 16 24 32 48 64)
    };
    ($len:expr, $copy:ident, $body:expr, $($fixed:literal)*) => {
        match $len {
            $($fixed => {
                let $copy = |at: Self| at.fixed::<$fixed>();
                $body
            })*
            len => {
                let $copy = |at: Self| at.bytes(len);
                $body
            }
        }
    };
}

impl<const PACK: bool> Cursor<PACK> {
    #[inline(always)]
    pub fn moved(self, memory: i64, packed: usize) -> Self {
        Self { memory: self.memory.offset(memory), packed: self.packed.plus(packed) }
    }

    #[inline(always)]
    fn stepped(self, step: Step, times: usize) -> Self {
        self.moved(step.memory.wrapping_mul(times as i64), step.packed.wrapping_mul(times))
    }

    #[inline(always)]
    fn target_and_source(self) -> (Address, Address) {
        if PACK { (self.packed, self.memory) } else { (self.memory, self.packed) }
    }

    #[inline(always)]
    pub unsafe fn bytes(self, len: usize) {
        let (target, source) = self.target_and_source();
        // SAFETY: the caller names a run of the layout.
        unsafe { target.copy_from(source, len) }
    }

    #[inline(always)]
    unsafe fn fixed<const N: usize>(self) {
        let (target, source) = self.target_and_source();
        // SAFETY: the caller names a run of the layout; the block needs no alignment or initialisation.
        unsafe {
            target.pointer::<MaybeUninit<[u8; N]>>().write(source.pointer::<MaybeUninit<[u8; N]>>().read())
        }
    }

    /// Copies `len` bytes of `layout`'s stream from position `start`.
    pub unsafe fn range(self, layout: &Layout, start: u64, len: usize) {
        let mut at = self.moved(layout.offset, 0);
        let Some(node) = layout.node.as_deref() else {
            // SAFETY: a run's stream is its memory.
            return unsafe { at.moved(start as i64, 0).bytes(len) };
        };
        let (mut index, mut within) = node.find(start);
        let mut left = len as u64;
        while left > 0 {
            let (shift, child) = node.child(index).expect("the range is inside the layout");
            let (children, bytes);
            // SAFETY: either arm copies the next `bytes <= left` bytes of the caller's range.
            unsafe {
                if within > 0 || left < child.size {
                    (children, bytes) = (1, left.min(child.size - within));
                    at.moved(shift, 0).range(child, within, bytes as usize);
                } else {
                    let stop = start + len as u64;
                    let (end, beyond) = if stop == layout.size { (node.len(), 0) } else { node.find(stop) };
                    (children, bytes) = (end - index, left - beyond);
                    at.children(node, index, children as usize);
                }
            }
            (at, index, within, left) = (at.moved(0, bytes as usize), index + children, 0, left - bytes);
        }
    }

    /// Copies `count` whole children of `node`, from the child `first`.
    unsafe fn children(self, node: &Node, first: u64, count: usize) {
        let mut at = self;
        // SAFETY: each child is copied whole, at its own offset and at the next place in the stream.
        unsafe {
            match node {
                Node::Strided { stride, child, .. } => {
                    let step = Step { memory: *stride, packed: child.size as usize };
                    at.moved(stride.wrapping_mul(first as i64), 0).array(child, step, count);
                }
                Node::Indexed { offsets, child } => {
                    let (offsets, size) = (&offsets[first as usize..][..count], child.size as usize);
                    if child.is_run() {
                        return at.moved(child.offset, 0).indexed_blocks(offsets, size);
                    }
                    for &offset in offsets {
                        at.moved(offset, 0).whole(child);
                        at = at.moved(0, size);
                    }
                }
                Node::Sequence { parts } => {
                    for (_, part) in &parts[first as usize..][..count] {
                        at.whole(part);
                        at = at.moved(0, part.size as usize);
                    }
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn whole(self, layout: &Layout) {
        let at = self.moved(layout.offset, 0);
        // SAFETY: the caller asks for all of the layout.
        unsafe {
            match layout.node.as_deref() {
                None => at.bytes(layout.size as usize),
                Some(node) => at.children(node, 0, node.len() as usize),
            }
        }
    }

    /// Copies `count` whole instances of `layout`, `step` apart.
    unsafe fn array(self, layout: &Layout, step: Step, count: usize) {
        let at = self.moved(layout.offset, 0);
        // SAFETY: every arm copies each run of each instance once; they differ only in the order.
        unsafe {
            match layout.node.as_deref() {
                None => at.strided_blocks(layout.size as usize, step, count),
                Some(node) if layout.size <= SMALL_ELEMENT && node.len() < SHORT_LOOP.min(count as u64) => {
                    for first in (0..count).step_by(TILE) {
                        let mut member = at.stepped(step, first);
                        for (shift, child) in (0..).map_while(|index| node.child(index)) {
                            member.moved(shift, 0).array(child, step, TILE.min(count - first));
                            member = member.moved(0, child.size as usize);
                        }
                    }
                }
                Some(node) => {
                    (0..count).for_each(|i| at.stepped(step, i).children(node, 0, node.len() as usize))
                }
            }
        }
    }

    /// Not inlined, so that the recursive functions keep small stack frames.
    #[inline(never)]
    unsafe fn strided_blocks(self, len: usize, step: Step, count: usize) {
        // SAFETY: the caller names `count` runs of `len` bytes.
        unsafe {
            let done = match len {
                4 if step.packed == 4 => self.strided_words::<u32>(step.memory, count),
                8 if step.packed == 8 => self.strided_words::<u64>(step.memory, count),
                _ => 0,
            };
            with_block_copy!(len, |copy| (done..count).for_each(|i| copy(self.stepped(step, i))))
        }
    }

    /// Copies words in batches, which the stream takes or gives as vectors, and returns how many it copied.
    #[inline(always)]
    unsafe fn strided_words<W: Copy>(self, stride: i64, count: usize) -> usize {
        const BATCH: usize = 4;
        let step = Step { memory: stride, packed: size_of::<W>() };
        for first in (0..count / BATCH).map(|batch| self.stepped(step, batch * BATCH)) {
            let word = |nth| first.stepped(step, nth).memory.pointer::<MaybeUninit<W>>();
            let batch = first.packed.pointer::<[MaybeUninit<W>; BATCH]>();
            // SAFETY: the caller names `count` words.
            unsafe {
                if PACK {
                    batch.write_unaligned(std::array::from_fn(|nth| word(nth).read_unaligned()));
                } else {
                    let values = batch.read_unaligned();
                    (0..BATCH).for_each(|nth| word(nth).write_unaligned(values[nth]));
                }
            }
        }
        count / BATCH * BATCH
    }

    #[inline(never)]
    unsafe fn indexed_blocks(self, offsets: &[i64], len: usize) {
        let blocks = offsets.iter().enumerate().map(|(i, &offset)| self.moved(offset, i.wrapping_mul(len)));
        // SAFETY: the caller names a run of `len` bytes at each offset.
        unsafe { with_block_copy!(len, |copy| blocks.for_each(copy)) }
    }
}
