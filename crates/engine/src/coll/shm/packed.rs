//! Blocks of any lengths, one for each rank, in one payload. Only a block's two ends need to know its length.
//!
//! ```text
//!   how many are not empty | an entry for each | the blocks
//! ```
#![forbid(unsafe_code)]

use super::{Readers, STEP_BYTES, Step, Stepped};
use crate::coll::Blocks;
use crate::datatype::Buffer;

/// In place of where a block starts.
const BY_MESSAGE: u32 = u32::MAX;

/// A rank, and where its block starts and ends.
type Entry = [u32; 3];
const WORD: usize = size_of::<u32>();

fn entry_at(index: usize) -> usize {
    WORD + index * size_of::<Entry>()
}

/// A longer block is better off as a message, whose two copies overlap. Oversubscribed ranks gain more by not
/// waiting for each other.
pub const LONGEST_BLOCK: usize = 8 << 10;
const LONGEST_OVERSUBSCRIBED: usize = 64 << 10;

impl Step<'_> {
    /// Whether a block with one reader goes through the segment.
    #[inline(always)]
    pub fn carries(&self, len: usize) -> bool {
        len <= LONGEST_BLOCK || len <= LONGEST_OVERSUBSCRIBED && self.coll.team.tuning.oversubscribed
    }

    #[inline(always)]
    pub fn send_blocks(&self, blocks: &Blocks) -> Stepped {
        let ranks = blocks.occupied().filter(|&rank| rank != self.rank);
        let (mut count, mut carried, mut readers) = (0, 0, Readers::All);
        for rank in ranks.clone() {
            readers = if count == 0 { Readers::One(rank as u32) } else { Readers::All };
            carried += Some(blocks.len(rank)).filter(|&len| self.carries(len)).unwrap_or(0);
            count += 1;
        }
        self.send(
            readers,
            (entry_at(count) + carried).min(STEP_BYTES),
            #[inline(always)]
            |to| {
                to.write(0, count as u32);
                let mut end = entry_at(count);
                for (index, rank) in ranks.enumerate() {
                    let (block, mut start) = (blocks.get(rank), BY_MESSAGE);
                    if self.carries(block.len()) && end + block.len() <= to.len() {
                        self.pack(&block, 0, to.part(end, block.len()));
                        (start, end) = (end as u32, end + block.len());
                    } else {
                        self.also_await(self.coll.send(&block, rank));
                    }
                    to.write::<Entry>(entry_at(index), [rank as u32, start, end as u32]);
                }
            },
        )
    }

    /// Takes this rank's block from one that has been waited for.
    #[inline(always)]
    pub fn receive_block(&self, sender: usize, into: &Buffer) {
        let count = self.payload(sender, 0, WORD).read::<u32>(0) as usize;
        // This rank's entry is no further on than if no block were empty, nor nearer than if all before it were.
        let dense = self.rank - usize::from(self.rank > sender);
        let (mut low, mut high) = ((dense + 1 + count).saturating_sub(self.ranks), count.min(dense + 1));
        while low < high {
            let middle = low.midpoint(high);
            match self.payload(sender, entry_at(middle), size_of::<Entry>()).read::<Entry>(0) {
                [rank, ..] if (rank as usize) < self.rank => low = middle + 1,
                [rank, ..] if rank as usize > self.rank => high = middle,
                [_, BY_MESSAGE, _] => return self.also_await(self.coll.start_receive(into, sender)),
                [_, start, end] => return self.unpack(sender, start as usize, (end - start) as usize, into),
            }
        }
    }

    /// Fills `into` with a whole block from a payload.
    #[inline(always)]
    pub fn unpack(&self, sender: usize, offset: usize, len: usize, into: &Buffer) {
        self.coll.note_lengths(sender, len as u64, into.len() as u64);
        into.unpack_from(0, self.payload(sender, offset, len));
    }
}
