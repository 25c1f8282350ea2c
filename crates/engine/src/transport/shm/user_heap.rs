//! The shared heap: the program's own memory, placed in the host's file so that peers reach it with loads and stores.
//!
//! ```text
//!   owner                                    peer
//!   locate(bytes) -> offset  ---offset--->   view(offset, len), or else read_into(offset, ...)
//! ```
//!
//! A view maps the file and not one block, so it never goes stale, and a peer need not hear of a block's end: freeing
//! punches a hole, which takes the pages out of every process. Offsets are used again, lowest first, so views grow with
//! the most that the host has held at once.

use std::cell::{Cell, RefCell};
use std::io;

use super::Heap;
use super::user_allocator::{self, with_chunks};
use super::user_chunks::Extent;
use crate::Result;
use crate::sys::mapping::{Mapping, address_space};
use crate::sys::{Address, Span, malloc, pages, sanitizer, settings};

/// Each further view is at least twice as long.
const FIRST_VIEW_BYTES: usize = 64 << 20;

pub struct UserHeap {
    heap: &'static Heap,
    /// A copy of the allocator's extents, so that a search takes no lock, and the version that it shows.
    extents: RefCell<Vec<Extent>>,
    version: Cell<usize>,
    /// All of the heap's first blocks. Older views stay, since spans of them may be in use.
    views: RefCell<Vec<Mapping>>,
    longest_view: Cell<Span<'static>>,
    /// No view of this length or more is to be had.
    refused_len: Cell<usize>,
}

impl UserHeap {
    pub(super) fn open(heap: &'static Heap, has_peers: bool) -> Result<Self> {
        let (wanted, for_malloc) = (settings::SHARED_HEAP.is_on()?, settings::SHARED_MALLOC.is_on()?);
        // Memory checkers know the bounds of the blocks that `malloc` gives, and of no others.
        let is_checked = sanitizer::is_present() || sanitizer::is_under_valgrind();
        if wanted && has_peers && !is_checked && user_allocator::handles_forks() {
            with_chunks(|chunks| {
                chunks.open(heap);
                Some(())
            });
            if for_malloc {
                malloc::install(&user_allocator::MALLOC_HOOKS);
            }
        }
        Ok(Self {
            heap,
            extents: RefCell::default(),
            version: Cell::new(0),
            views: RefCell::default(),
            longest_view: Cell::new(Span::EMPTY),
            refused_len: Cell::new(usize::MAX),
        })
    }

    /// `None` if the block must be private. `alignment` is a power of two.
    pub fn allocate(&self, bytes: usize, alignment: usize) -> Option<Address> {
        with_chunks(|chunks| chunks.allocate(bytes, alignment)).map(|block| block.start)
    }

    /// Returns whether the block was from here.
    pub fn free(&self, block: Address) -> bool {
        with_chunks(|chunks| chunks.free(block)).is_some()
    }

    /// Where this process's bytes lie in the host's file, if all of them do. That is never at offset 0.
    #[inline(always)]
    pub fn locate(&self, span: Span<'_>) -> Option<u64> {
        self.locate_range(span.start(), span.len())
    }

    /// As [`Self::locate`], for addresses that nobody vouches for.
    #[inline(always)]
    pub fn locate_range(&self, start: Address, len: usize) -> Option<u64> {
        match user_allocator::version() {
            0 => None,
            version => self.search(version, start.value(), len),
        }
    }

    #[inline(never)]
    fn search(&self, version: usize, start: usize, len: usize) -> Option<u64> {
        if version != self.version.get() {
            self.refresh()?;
        }
        let extents = self.extents.borrow();
        let Extent { addresses, offset } =
            extents.get(extents.partition_point(|it| it.addresses.end <= start))?;
        (addresses.start <= start && len <= addresses.end - start)
            .then(|| offset + (start - addresses.start) as u64)
    }

    #[cold]
    fn refresh(&self) -> Option<()> {
        with_chunks(|chunks| {
            let mut extents = self.extents.borrow_mut();
            extents.clear();
            extents.extend(chunks.extents());
            self.version.set(chunks.version());
            Some(())
        })
    }

    /// The bytes that a rank of this host has located, unless this process cannot map them. They may be read and
    /// written for as long as their owner keeps them.
    #[inline]
    pub fn view(&self, offset: u64, len: usize) -> Option<Span<'_>> {
        let start = usize::try_from(offset.checked_sub(self.heap.first_offset())?).ok()?;
        let end = start.checked_add(len)?;
        if end > self.longest_view.get().len() {
            self.add_view(end)?;
        }
        Some(self.longest_view.get().part(start, len))
    }

    /// All views together take less than an eighth of the address space, and none if that is rationed.
    #[cold]
    fn add_view(&self, least_len: usize) -> Option<()> {
        let len = least_len.max(FIRST_VIEW_BYTES).checked_next_power_of_two()?;
        if len >= self.refused_len.get() {
            return None;
        }
        let fits = len as u64 <= address_space().div_ceil(16) && !pages::are_rationed();
        let Some(view) = fits.then(|| self.heap.map_first(len).ok()).flatten() else {
            self.refused_len.set(len);
            return None;
        };
        // SAFETY: the mapping lives as long as `self`, and `view` hands out only what a peer has allocated.
        self.longest_view.set(unsafe { Span::new(view.start(), len) });
        self.views.borrow_mut().push(view);
        Some(())
    }

    /// Fills `target` with bytes that a rank of this host has located. It needs no mapping, and fails only if `target`
    /// is not writable.
    pub fn read_into(&self, offset: u64, target: Span<'_>) -> io::Result<()> {
        pages::read_at(self.heap.file(), offset, target)
    }
}
