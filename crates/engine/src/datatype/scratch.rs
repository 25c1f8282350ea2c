//! Temporary memory of the library's own. Each buffer cut from it keeps it alive.

use std::cell::RefCell;
use std::mem::MaybeUninit;
use std::rc::Rc;

use smallvec::SmallVec;

use super::Buffer;
use crate::sys::{Address, Span};

#[derive(Debug)]
#[repr(align(16))]
struct Aligned(#[expect(dead_code, reason = "gives the type its size")] [u8; Scratch::ALIGNMENT]);

#[derive(Debug)]
struct Memory {
    /// Reached only through its address. Short data needs no second allocation.
    bytes: RefCell<SmallVec<[MaybeUninit<Aligned>; 4]>>,
    len: usize,
}

/// Uninitialised bytes, aligned for any element type. Clones share them.
#[derive(Clone, Debug)]
pub struct Scratch(Rc<Memory>);

impl Scratch {
    pub const ALIGNMENT: usize = 16;

    pub fn new(len: usize) -> Self {
        Self(Rc::new(Memory { bytes: SmallVec::with_capacity(len.div_ceil(Self::ALIGNMENT)).into(), len }))
    }

    /// `None` if there is not that much memory.
    pub fn try_new(len: usize) -> Option<Self> {
        let mut bytes = SmallVec::new();
        bytes.try_reserve_exact(len.div_ceil(Self::ALIGNMENT)).ok()?;
        Some(Self(Rc::new(Memory { bytes: bytes.into(), len })))
    }

    /// A packed copy of `data`.
    pub fn holding(data: &Buffer) -> Self {
        let scratch = Self::new(data.len());
        data.pack_into(0, scratch.span());
        scratch
    }

    pub fn of_words(words: &[u64]) -> Self {
        let scratch = Self::new(size_of_val(words));
        let span = scratch.span();
        words.iter().enumerate().for_each(|(index, &word)| span.write(index * size_of::<u64>(), word));
        scratch
    }

    pub fn words(&self) -> impl ExactSizeIterator<Item = u64> {
        let span = self.span();
        (0..span.len() / size_of::<u64>()).map(move |index| span.read(index * size_of::<u64>()))
    }

    #[inline]
    pub fn start(&self) -> Address {
        Address::of(self.0.bytes.borrow_mut().as_mut_ptr())
    }

    #[inline]
    pub fn span(&self) -> Span<'_> {
        // SAFETY: the vector has that capacity, and never moves or grows.
        unsafe { Span::new(self.start(), self.0.len) }
    }

    pub fn part(&self, offset: usize, len: usize) -> Buffer {
        self.all().part(offset, len)
    }

    pub fn all(&self) -> Buffer {
        // SAFETY: the buffer keeps the memory.
        unsafe { Buffer::bytes(self.start(), self.0.len) }.keeping(Some(self.clone()))
    }
}
