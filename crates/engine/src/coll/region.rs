//! Memory that all ranks of a team on one host map together.
#![forbid(unsafe_code)]

use std::ops::Deref;

use super::CollOp;
use crate::sys::mapping::Mapping;
use crate::sys::mutex::Mutex;
use crate::sys::sync::{AtomicU32, Relaxed};
use crate::transport::HeapOf;
use crate::{Result, error};

/// Room for the count of users and its lock, after the caller's bytes.
const TRAILER_BYTES: usize = 128;

/// Zero-filled at first and page-aligned. The last rank to drop it gives the memory back.
pub struct Region {
    mapping: Mapping,
    trailer: usize,
    heap: HeapOf,
    offset: u64,
}

impl Region {
    /// Changes the count of ranks that have the region, and returns the new count.
    fn count_users(&self, change: i32) -> u32 {
        let users: &AtomicU32 = self.mapping.at(self.trailer + size_of::<Mutex>());
        let change = || users.fetch_add(change as u32, Relaxed).wrapping_add_signed(change);
        self.mapping.at::<Mutex>(self.trailer).with(change)
    }
}

impl Deref for Region {
    type Target = Mapping;

    #[inline(always)]
    fn deref(&self) -> &Mapping {
        &self.mapping
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        if self.count_users(-1) == 0 {
            self.heap.free(self.offset, self.trailer + TRAILER_BYTES);
        }
    }
}

impl CollOp {
    /// Collective over a team on one host. Succeeds on every rank or on none, and only if all are `willing`.
    pub async fn share_memory(&self, bytes: usize, willing: bool) -> Result<Region> {
        let heap = self.team.engine.host.heap_of(self.team.group.process(0));
        let trailer = bytes.saturating_add(TRAILER_BYTES) / TRAILER_BYTES * TRAILER_BYTES;
        let bytes = trailer.saturating_add(TRAILER_BYTES);
        let block = (self.rank() == 0).then(|| heap.allocate(bytes));
        // No block is at offset 0.
        let mut offset = [if let Some(Ok((offset, _))) = block { offset } else { 0 }];
        self.bcast_words(&mut offset, 0).await;
        let mapping = match (block, offset) {
            (Some(block), _) => block.map(|(_, mapping)| mapping),
            (None, [0]) => Err(error!(NoMem, "rank 0 cannot map {bytes} bytes of shared memory")),
            (None, [offset]) => heap.map(offset, bytes),
        };
        let region = mapping.map(|mapping| Region { mapping, trailer, heap, offset: offset[0] });
        let region = region.inspect(|region| _ = region.count_users(1));
        let votes = self.allgather_words([u64::from(willing && region.is_ok())]).await;
        match votes.iter().position(|&[agreed]| agreed == 0) {
            None => region,
            Some(rank) => {
                region.and(Err(error!(NoMem, "rank {rank} cannot map {bytes} bytes of shared memory")))
            }
        }
    }
}
