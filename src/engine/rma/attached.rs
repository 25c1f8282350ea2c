//! The memory attached to a dynamic window.
//!
//! Each rank keeps its ranges sorted in shared memory, under its latch, so that an origin can check an access
//! without the target's help. A table that fills up moves to a larger lot.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::control::Lot;
use super::{Flavor, Window};
use crate::sys::Address;
use crate::sys::mapping::{GRANULE, Mapping};
use crate::{Result, ensure, error};

/// A start and an end.
type Range = [usize; 2];

/// Where a rank's table is in the host's shared memory.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Directory {
    offset: u64,
    bytes: usize,
    count: usize,
}

#[derive(Default)]
pub(super) struct Attached {
    own: RefCell<Option<Lot>>,
    /// Ranges of no bytes, which only `detach` cares about.
    empty: RefCell<Vec<Address>>,
    /// By rank, the table that was last mapped, and its offset.
    seen: RefCell<FxHashMap<usize, (u64, Mapping)>>,
}

impl Window {
    /// Runs `look` on a rank's directory and table, with that rank's latch held.
    fn with_table<R>(
        &self,
        rank: usize,
        look: impl FnOnce(&mut Directory, &mut [Range]) -> Result<R>,
    ) -> Result<R> {
        let control = self.controls.of(rank);
        let latch = control.latch.lock(|| {});
        let outcome = control.attached.with_mut(|directory| {
            // SAFETY: the latch is held.
            let directory = unsafe { &mut *directory };
            if directory.bytes == 0 {
                return look(directory, &mut []);
            }
            let mut seen = self.attached.seen.borrow_mut();
            if seen.get(&rank).is_none_or(|(offset, _)| *offset != directory.offset) {
                let mapping = self.engine().host.segment.map(directory.offset, directory.bytes)?;
                seen.insert(rank, (directory.offset, mapping));
            }
            let (start, room) = (seen[&rank].1.start(), directory.bytes / size_of::<Range>());
            // SAFETY: the mapping has that many bytes, any bytes are a range, and the latch guards them.
            look(directory, unsafe { std::slice::from_raw_parts_mut(start.pointer(), room) })
        });
        latch.unlock();
        outcome
    }

    fn ensure_dynamic(&self) -> Result {
        ensure!(self.flavor == Flavor::Dynamic, RmaFlavor, "win was not made by MPI_Win_create_dynamic");
        Ok(())
    }

    pub fn attach(&self, base: Address, size: usize) -> Result {
        self.ensure_dynamic()?;
        if size == 0 {
            self.attached.empty.borrow_mut().push(base);
            return Ok(());
        }
        let start = base.value();
        let end = start
            .checked_add(size)
            .ok_or_else(|| error!(Size, "size is {size}, which passes the end of memory"))?;
        self.make_room()?;
        self.with_table(self.rank(), |directory, table| {
            let count = directory.count;
            let position = table[..count].partition_point(|&[_, its_end]| its_end <= start);
            if let Some([other, its_end]) = table[..count].get(position).filter(|[other, _]| *other < end) {
                let len = its_end - other;
                let cause = format_args!("overlap the {len} bytes attached at {other:#x}");
                return Err(error!(RmaAttach, "the {size} bytes at {start:#x} {cause}"));
            }
            table.copy_within(position..count, position + 1);
            table[position] = [start, end];
            directory.count += 1;
            Ok(())
        })
    }

    fn make_room(&self) -> Result {
        self.with_table(self.rank(), |directory, table| {
            if directory.count == table.len() {
                let bytes = GRANULE.max(2 * directory.bytes);
                let lot =
                    Lot::new(self.engine().host, bytes).map_err(|cause| error!(RmaAttach, "{cause}"))?;
                // SAFETY: the new lot is longer than the old table.
                unsafe { lot.start().copy_from(Address::of(table.as_ptr()), size_of_val(table)) };
                (directory.offset, directory.bytes) = (lot.offset, bytes);
                self.attached.own.replace(Some(lot));
            }
            Ok(())
        })
    }

    pub fn detach(&self, base: Address) -> Result {
        self.ensure_dynamic()?;
        self.with_table(self.rank(), |directory, table| {
            if let Ok(position) =
                table[..directory.count].binary_search_by_key(&base.value(), |range| range[0])
            {
                table.copy_within(position + 1..directory.count, position);
                directory.count -= 1;
                return Ok(());
            }
            let mut empty = self.attached.empty.borrow_mut();
            let position = empty.iter().position(|&start| start == base);
            let unknown = || error!(Base, "base is {:#x}, where no attached memory starts", base.value());
            empty.swap_remove(position.ok_or_else(unknown)?);
            Ok(())
        })
    }

    /// Fails unless all the `runs` are attached at `rank`, which is this rank or one on this host.
    #[inline(never)]
    pub(super) fn check_attached(&self, rank: usize, runs: impl Iterator<Item = (Address, usize)>) -> Result {
        self.with_table(rank, |directory, table| {
            let table = &table[..directory.count];
            for (start, len) in runs {
                let (mut reached, end) = (start.value(), start.value().saturating_add(len));
                let mut ranges = table[table.partition_point(|&[_, its_end]| its_end <= reached)..].iter();
                while reached < end {
                    let next = ranges.next().filter(|range| range[0] <= reached);
                    reached = next.ok_or_else(|| unattached(rank, reached))?[1];
                }
            }
            Ok(())
        })
    }
}

fn unattached(rank: usize, address: usize) -> crate::Error {
    error!(RmaRange, "the access covers address {address:#x}, which rank {rank} has not attached")
}
