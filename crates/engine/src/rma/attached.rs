//! The memory attached to a dynamic window.
//!
//! Each rank keeps a tree of its ranges in shared memory, under its latch, so that an origin can check an access
//! without the target's help. A range's tag is its offset in the shared heap, or 0. A table that fills up moves to a
//! larger block.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::control::HeapBlock;
use super::{Flavor, Window};
use crate::sys::Address;
use crate::sys::mapping::{GRANULE, Mapping};
use crate::sys::range_tree::{Header, Node, RangeTree};
use crate::{Result, ensure, error};

/// Where a rank's table is in the host's shared memory.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Directory {
    offset: u64,
    bytes: usize,
    header: Header,
}

#[derive(Default)]
pub(super) struct Attached {
    own: RefCell<Option<HeapBlock>>,
    /// How many ranges of no bytes are at each address. Only `detach` cares about them.
    empty: RefCell<FxHashMap<usize, usize>>,
    /// By rank, the table that was last mapped, and its length, which every move changes.
    seen: RefCell<FxHashMap<usize, (usize, Mapping)>>,
}

impl Window {
    /// Runs `look` on a rank's directory and table, with that rank's latch held.
    fn with_table<R>(
        &self,
        rank: usize,
        look: impl FnOnce(&mut Directory, &mut [Node]) -> Result<R>,
    ) -> Result<R> {
        let control = self.controls.with_directory_of(rank);
        let latch = control.latch.lock(|| {});
        let outcome = control.attached.with_mut(|directory| {
            // SAFETY: the latch is held.
            let directory = unsafe { &mut *directory };
            if directory.bytes == 0 {
                return look(directory, &mut []);
            }
            let mut seen = self.attached.seen.borrow_mut();
            if seen.get(&rank).is_none_or(|(bytes, _)| *bytes != directory.bytes) {
                let mapping = self.engine().host.segment.heap.map(directory.offset, directory.bytes)?;
                seen.insert(rank, (directory.bytes, mapping));
            }
            let (start, room) = (seen[&rank].1.start(), directory.bytes / size_of::<Node>());
            // SAFETY: the mapping has that many bytes, any bytes are a node, and the latch guards them.
            look(directory, unsafe { std::slice::from_raw_parts_mut(start.pointer(), room) })
        });
        latch.unlock();
        outcome
    }

    fn with_tree<R>(&self, rank: usize, look: impl FnOnce(RangeTree<'_>) -> Result<R>) -> Result<R> {
        self.with_table(rank, |directory, nodes| look(RangeTree { header: &mut directory.header, nodes }))
    }

    fn ensure_dynamic(&self) -> Result {
        ensure!(self.flavor == Flavor::Dynamic, RmaFlavor, "win was not made by MPI_Win_create_dynamic");
        Ok(())
    }

    pub fn attach(&self, base: Address, size: usize) -> Result {
        self.ensure_dynamic()?;
        if size == 0 {
            *self.attached.empty.borrow_mut().entry(base.value()).or_default() += 1;
            return Ok(());
        }
        let start = base.value();
        let end = start
            .checked_add(size)
            .ok_or_else(|| error!(Size, "size is {size}, which passes the end of memory"))?;
        let offset = self.engine().host.user_heap.locate_range(base, size).unwrap_or(0);
        self.make_room()?;
        self.with_tree(self.rank(), |mut tree| {
            if let Some(next) = tree.first_ending_after(start as u64).filter(|next| next.start < end as u64) {
                let (other, len) = (next.start, next.end - next.start);
                let cause = format_args!("overlap the {len} bytes attached at {other:#x}");
                return Err(error!(RmaAttach, "the {size} bytes at {start:#x} {cause}"));
            }
            tree.insert_tagged(start as u64..end as u64, offset);
            Ok(())
        })
    }

    fn make_room(&self) -> Result {
        self.with_table(self.rank(), |directory, table| {
            if (RangeTree { header: &mut directory.header, nodes: table }).is_full() {
                let bytes = GRANULE.max(2 * directory.bytes);
                let block = HeapBlock::new(self.engine().host, bytes)
                    .map_err(|cause| error!(RmaAttach, "{cause}"))?;
                // SAFETY: the new block is longer than the old table.
                unsafe { block.start().copy_from(Address::of(table.as_ptr()), size_of_val(table)) };
                (directory.offset, directory.bytes) = (block.offset, bytes);
                self.attached.own.replace(Some(block));
            }
            Ok(())
        })
    }

    pub fn detach(&self, base: Address) -> Result {
        self.ensure_dynamic()?;
        let start = base.value();
        if self.with_tree(self.rank(), |mut tree| Ok(tree.remove(start as u64)))?.is_none() {
            let mut empty = self.attached.empty.borrow_mut();
            let unknown = || error!(Base, "base is {start:#x}, where no attached memory starts");
            let count = empty.remove(&start).ok_or_else(unknown)?;
            empty.extend((count > 1).then_some((start, count - 1)));
        }
        Ok(())
    }

    /// Fails unless all the `runs` are attached at `rank`, which is this rank or one on this host. If one range of the
    /// shared heap holds them all, returns its start, its length and its offset.
    #[inline(never)]
    pub(super) fn check_attached(
        &self,
        rank: usize,
        runs: impl Iterator<Item = (Address, usize)>,
    ) -> Result<Option<(Address, usize, u64)>> {
        self.with_tree(rank, |tree| {
            let (mut range, mut offset, mut searches) = (0..0, 0, 0usize);
            for (start, len) in runs {
                let (mut reached, end) = (start.value() as u64, start.value().saturating_add(len) as u64);
                while reached < end {
                    if !range.contains(&reached) {
                        let found = tree.tagged_ending_after(reached).filter(|(it, _)| it.start <= reached);
                        (range, offset) = found.ok_or_else(|| unattached(rank, reached))?;
                        searches += 1;
                    }
                    reached = range.end;
                }
            }
            let (start, len) = (Address::new(range.start as usize), (range.end - range.start) as usize);
            Ok((searches == 1 && offset != 0).then_some((start, len, offset)))
        })
    }

    /// What to add to an owner's addresses to get those of this process's view, if it can have one.
    pub(super) fn shift_to_view(&self, start: Address, len: usize, offset: u64) -> Option<i64> {
        let view = self.engine().host.user_heap.view(offset, len)?;
        Some(view.start().value().wrapping_sub(start.value()) as i64)
    }
}

fn unattached(rank: usize, address: u64) -> crate::Error {
    error!(RmaRange, "the access covers address {address:#x}, which rank {rank} has not attached")
}
