//! Whether a buffer is what its count and datatype say: long enough, not freed, and of that type.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::Range;

use rustc_hash::FxHashSet;

use super::{Caller, Checker, Kind, Region, Signature, declared};
use crate::datatype::{Constructor, Datatype, Primitive, Unit};
use crate::diag::variables::{self, Type};
use crate::sys::{Address, blocks};

/// Of a buffer whose parts may lie in different objects.
const MOST_RUNS: usize = 32;
const MOST_REMEMBERED: usize = 1 << 16;

#[derive(Default)]
pub(super) struct Memory {
    /// The sizes of what `MPI_Alloc_mem` has given out.
    allocations: BTreeMap<usize, usize>,
    /// The buffers outside the heap that have passed, since looking at those is slow.
    passed: FxHashSet<(Caller, Range<u64>, Option<Primitive>)>,
}

/// Whether all its data must lie in one array. Displacements in bytes may be the distances between objects.
fn stays_in_one_array(mut datatype: &Datatype) -> bool {
    loop {
        match &datatype.constructor {
            Constructor::Struct(_) | Constructor::Resized { .. } => return false,
            Constructor::Vector { unit: Unit::Bytes, .. }
            | Constructor::Indexed { unit: Unit::Bytes, .. } => {
                return false;
            }
            constructor => match constructor.old_types().next() {
                Some(old) => datatype = old,
                None => return true,
            },
        }
    }
}

impl Checker {
    pub fn note_allocated(&self, start: Address, len: usize) {
        self.memory.borrow_mut().allocations.insert(start.value(), len);
    }

    /// The block, if `MPI_Alloc_mem` gave it.
    pub fn note_released(&self, start: Address) -> Option<Range<usize>> {
        self.memory
            .borrow_mut()
            .allocations
            .remove(&start.value())
            .map(|len| start.value()..start.value() + len)
    }

    fn heap_block(&self, address: usize) -> Option<blocks::Block> {
        let memory = self.memory.borrow();
        let allocated =
            memory.allocations.range(..=address).next_back().filter(|(start, len)| address < *start + *len);
        allocated
            .map(|(&start, &len)| blocks::Block { start, len, is_freed: false })
            .or_else(|| blocks::find(address))
    }

    pub fn inspect_memory(&self, caller: Caller, region: &Region) {
        if !self.looks_for(Kind::Buffers) {
            return;
        }
        if stays_in_one_array(&region.datatype) {
            self.inspect_range(caller, region, region.bounds(), true);
        } else {
            region.runs().take(MOST_RUNS).for_each(|run| self.inspect_range(caller, region, run, false));
        }
    }

    /// Unless `is_one_array`, the range may go on from one variable into the next.
    fn inspect_range(&self, caller: Caller, region: &Region, range: Range<u64>, is_one_array: bool) {
        let start = range.start as usize;
        match self.heap_block(start) {
            Some(block) if block.is_freed => self
                .report(Kind::Buffers, "a buffer has been freed before the call")
                .here(caller, format_args!("{}, in a freed block of {} bytes", passes(region), block.len))
                .cure("free the memory only after its last use"),
            Some(block) => {
                self.ensure_room(caller, region, &range, block.start + block.len, "its heap block");
                self.inspect_pointers(caller, region, &block);
            }
            None if self.is_new(caller, region, range.clone()) => {
                self.inspect_variable(caller, region, &range, is_one_array);
                if !blocks::is_mapped(start) || !blocks::is_mapped((range.end - 1) as usize) {
                    self.report(Kind::Buffers, "a buffer reaches outside the process's memory")
                        .here(caller, format_args!("{} at {start:#x}", passes(region)))
                        .cure("see that the pointer is set and not freed, and that the count and datatype fit it");
                }
            }
            None => {}
        }
    }

    fn ensure_room(
        &self,
        caller: Caller,
        region: &Region,
        range: &Range<u64>,
        end: usize,
        object: impl Display,
    ) {
        if range.end > end as u64 {
            let (needed, room) = (range.end - range.start, end as u64 - range.start);
            self.report(Kind::Buffers, "a buffer is too short for its count and datatype")
                .here(
                    caller,
                    format_args!(
                        "{}, which takes {needed} bytes, but {object} has {room} from there",
                        passes(region)
                    ),
                )
                .cure("make the buffer longer, or correct the count or the datatype");
        }
    }

    fn inspect_variable(&self, caller: Caller, region: &Region, range: &Range<u64>, is_one_array: bool) {
        let Some(variable) = variables::holding(range.start as usize) else { return };
        let object = format_args!("the variable `{} {}`", variable.of, variable.name);
        if is_one_array {
            self.ensure_room(caller, region, range, variable.end(), object);
        }
        if let Some(mismatch) = declared::mismatch(region, &variable) {
            self.report_type(caller, region, mismatch, object);
        }
    }

    /// A heap block has no declared type, and programs cast pointers to numbers freely. So this goes only by a pointer
    /// to a struct, for a datatype that describes one, at the start of a block that holds a whole number of them.
    fn inspect_pointers(&self, caller: Caller, region: &Region, block: &blocks::Block) {
        let is_struct = matches!(region.datatype.constructor, Constructor::Struct(_));
        if !is_struct || block.start != region.address.value() || !self.is_new(caller, region, 0..0) {
            return;
        }
        let pointers = variables::pointers_to(block.start);
        let mismatches = pointers.iter().map(|pointer| {
            let fits = matches!(*pointer.of, Type::Struct { bytes, .. } if block.len.is_multiple_of(bytes));
            Some((pointer, declared::mismatch(region, pointer).filter(|_| fits)?))
        });
        if let Some(&(pointer, mismatch)) = mismatches.collect::<Option<Vec<_>>>().unwrap_or_default().first()
        {
            self.report_type(
                caller,
                region,
                mismatch,
                format_args!("the target of `{} *{}`", pointer.of, pointer.name),
            );
        }
    }

    fn report_type(
        &self,
        caller: Caller,
        region: &Region,
        (passed, declared): (Primitive, &Type),
        object: impl Display,
    ) {
        self.report(
            Kind::Buffers,
            format_args!("a buffer is passed as {}, but holds {declared} there", passed.name()),
        )
        .here(caller, format_args!("{}, and it lies in {object}", passes(region)))
        .cure("use the datatype that matches the declaration, or MPI_BYTE for raw bytes");
    }

    /// Says whether this is the first look at the buffer, and remembers it.
    fn is_new(&self, caller: Caller, region: &Region, range: Range<u64>) -> bool {
        let passed = &mut self.memory.borrow_mut().passed;
        if passed.len() == MOST_REMEMBERED {
            passed.clear();
        }
        passed.insert((caller, range, region.datatype.uniform_primitive))
    }
}

fn passes(region: &Region) -> String {
    format!("passes {} as {}", region.name, Signature::of(region.count, &region.datatype))
}
