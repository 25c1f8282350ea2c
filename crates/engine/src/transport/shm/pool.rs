//! A rank's blocks of shared memory, for payloads too long for a fastbox slot.
//!
//! The free lists are private. A block is lent with a record and is free again once that record is consumed,
//! so the fastbox's two orderings are all the synchronisation that the pool needs.
#![forbid(unsafe_code)]

use std::collections::VecDeque;

use super::reply_buffer::{REPLY_BUFFER_BYTES, REPLY_BUFFERS};

/// Block sizes. The largest is short enough that the receiver copies one block out while the sender fills the next, and
/// long enough that the record costs little beside the copy.
const CLASSES: [usize; 3] = [256, 2 << 10, 16 << 10];

/// How many blocks of each size a rank has. A block is quicker to fill once it has left its reader's second-level
/// cache: on Zen 5, a stream of 64 KiB messages takes 2.6 µs each through 512 KiB, and 1.6 through 1 MiB.
fn block_counts(ranks: usize) -> [usize; CLASSES.len()] {
    [128, 112, if ranks <= 64 { 80 } else { 48 }]
}

fn blocks_bytes(ranks: usize) -> usize {
    CLASSES.into_iter().zip(block_counts(ranks)).map(|(bytes, count)| bytes * count).sum()
}

/// The reply buffers follow the blocks.
pub fn pool_bytes(ranks: usize) -> usize {
    blocks_bytes(ranks) + REPLY_BUFFERS * REPLY_BUFFER_BYTES
}

pub const LONGEST_BLOCK: usize = CLASSES[CLASSES.len() - 1];

#[derive(Clone, Copy)]
pub struct Block {
    pub offset: u32,
    class: u32,
}

impl Block {
    #[inline]
    pub fn capacity(self) -> usize {
        CLASSES[self.class as usize]
    }
}

/// The blocks that one peer holds, oldest first, each with the number of the record that lent it.
#[derive(Default)]
pub struct Loans {
    blocks: VecDeque<(u32, Block)>,
    bytes: usize,
}

impl Loans {
    #[inline]
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    #[inline]
    pub fn add(&mut self, record: u32, block: Block) {
        self.bytes += block.capacity();
        self.blocks.push_back((record, block));
    }
}

#[inline]
fn fitting_class(bytes: usize) -> Option<usize> {
    CLASSES.iter().position(|&class| class >= bytes)
}

pub struct Pool {
    /// Oldest first: a block that has left its last reader's cache is a tenth quicker to fill.
    free: [VecDeque<u32>; CLASSES.len()],
    window_bytes: usize,
}

impl Pool {
    /// Sized for a host of this many ranks. Ranks that share cores do best with the smallest.
    pub fn new(ranks: usize) -> Self {
        let (counts, mut end) = (block_counts(ranks), 0);
        let free = std::array::from_fn(|class| {
            let (start, bytes) = (end, CLASSES[class]);
            end += bytes * counts[class];
            (0..counts[class]).map(|block| (start + block * bytes) as u32).collect()
        });
        Self { free, window_bytes: end / 2 }
    }

    /// The most that one peer may hold, so that a rank busy outside MPI cannot drain the pool. Blocks are taken back
    /// only when this is reached: writing to lines that their reader has only just read is a fifth slower.
    #[inline(always)]
    pub fn window_bytes(&self) -> usize {
        self.window_bytes
    }

    /// A block of the smallest size that holds `bytes`, which is at most [`LONGEST_BLOCK`].
    #[inline]
    pub fn take_fitting(&mut self, bytes: usize) -> Option<Block> {
        self.take_from(fitting_class(bytes)?)
    }

    /// The smallest free block that holds `bytes`.
    pub fn take_roomy(&mut self, bytes: usize) -> Option<Block> {
        (0..CLASSES.len()).filter(|&class| CLASSES[class] >= bytes).find_map(|class| self.take_from(class))
    }

    /// The offset of the block that [`Self::take_fitting`] would give.
    #[inline]
    pub fn next_fitting(&self, bytes: usize) -> Option<u32> {
        self.free[fitting_class(bytes)?].front().copied()
    }

    /// The block that follows `block` in memory, if it is the next of that size. Records of two of the largest
    /// blocks make a long message a twentieth quicker.
    pub fn take_sequel(&mut self, block: Block) -> Option<Block> {
        let (class, end) = (block.class as usize, block.offset + block.capacity() as u32);
        (self.free[class].front() == Some(&end)).then(|| self.take_from(class))?
    }

    pub fn take_largest(&mut self) -> Option<Block> {
        (0..CLASSES.len()).rev().find_map(|class| self.take_from(class))
    }

    #[inline]
    fn take_from(&mut self, class: usize) -> Option<Block> {
        self.free[class].pop_front().map(|offset| Block { offset, class: class as u32 })
    }

    /// Takes back the blocks of all records but those after `consumed`, up to `sent`. Numbers wrap around, and
    /// a loan may be of any age: at worst it passes for one of those few until they too are consumed.
    pub fn reclaim(&mut self, loans: &mut Loans, consumed: u32, sent: u32) {
        while let Some(&(record, block)) = loans.blocks.front()
            && sent.wrapping_sub(record) >= sent.wrapping_sub(consumed)
        {
            loans.blocks.pop_front();
            loans.bytes -= block.capacity();
            self.free[block.class as usize].push_back(block.offset);
        }
    }
}

#[test]
fn a_block_comes_back_once_consumed_however_many_records_have_passed() {
    for record in [1, (1 << 31) - 1, u32::MAX - 1, u32::MAX, 0] {
        for passed in [0, 1, (1 << 31) - 1, 1 << 31, (1 << 31) + 1, u32::MAX - 3, u32::MAX] {
            let (mut pool, mut loans) = (Pool::new(2), Loans::default());
            loans.add(record, pool.take_largest().unwrap());
            pool.reclaim(&mut loans, record.wrapping_sub(1), record.wrapping_add(2));
            assert_eq!(loans.bytes(), LONGEST_BLOCK, "its record is unread");

            let consumed = record.wrapping_add(passed);
            pool.reclaim(&mut loans, consumed, consumed);
            assert_eq!(loans.bytes(), 0, "record {record}, and {passed} more");
        }
    }
}
