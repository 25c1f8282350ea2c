//! A collective's buffer, cut into one block for each rank.

use smallvec::SmallVec;

use crate::datatype::{Buffer, Scratch};
use crate::sys::Span;

#[derive(Clone)]
pub struct Blocks(Cut);

#[derive(Clone)]
enum Cut {
    /// Takes no memory or time for each rank.
    Equal { first: Buffer, stride: i64, count: usize },
    /// Only the blocks that are not empty, each with its rank, ascending.
    List { blocks: SmallVec<[(usize, Buffer); 2]>, count: usize },
}

impl Blocks {
    /// Stands for a buffer that does not matter at this rank.
    pub const NONE: Self = Self(Cut::Equal { first: Buffer::EMPTY, stride: 0, count: 0 });

    /// # Safety
    /// What holds for `first` holds at each of the `count` places, `stride` bytes apart.
    #[inline(always)]
    pub unsafe fn equal(first: Buffer, stride: i64, count: usize) -> Self {
        Self(Cut::Equal { first, stride, count })
    }

    #[inline(always)]
    pub fn repeated(first: Buffer, count: usize) -> Self {
        Self(Cut::Equal { first, stride: 0, count })
    }

    pub fn cut(whole: &Scratch, count: usize) -> Self {
        let len = whole.span().len() / count;
        Self(Cut::Equal { first: whole.part(0, len), stride: len as i64, count })
    }

    /// Takes the blocks that are not empty, in the order of their ranks.
    #[inline]
    pub fn sparse<E>(count: usize, block: impl Fn(usize) -> Result<Option<Buffer>, E>) -> Result<Self, E> {
        let mut blocks = SmallVec::new();
        for rank in 0..count {
            if let Some(block) = block(rank)?.filter(|block| !block.is_empty()) {
                if blocks.len() == blocks.inline_size() {
                    blocks.reserve(count - rank);
                }
                blocks.push((rank, block));
            }
        }
        Ok(Self(Cut::List { blocks, count }))
    }

    #[inline(always)]
    pub fn count(&self) -> usize {
        let (Cut::Equal { count, .. } | Cut::List { count, .. }) = self.0;
        count
    }

    #[inline(always)]
    pub fn get(&self, rank: usize) -> Buffer {
        assert!(rank < self.count());
        match &self.0 {
            // SAFETY: one of the places that the constructor was promised.
            Cut::Equal { first, stride, .. } => unsafe { first.moved_by(stride.wrapping_mul(rank as i64)) },
            Cut::List { blocks, .. } => find(blocks, rank).cloned().unwrap_or(Buffer::EMPTY),
        }
    }

    /// The bytes of a rank's block.
    #[inline(always)]
    pub fn len(&self, rank: usize) -> usize {
        match &self.0 {
            Cut::Equal { first, .. } => first.len(),
            Cut::List { blocks, .. } => find(blocks, rank).map_or(0, Buffer::len),
        }
    }

    /// The ranks whose blocks are not empty, ascending. An empty block costs nothing.
    #[inline(always)]
    pub fn occupied(&self) -> impl DoubleEndedIterator<Item = usize> + Clone {
        let (listed, count) = match &self.0 {
            Cut::Equal { first, count, .. } => (&[][..], if first.is_empty() { 0 } else { *count }),
            Cut::List { blocks, .. } => (&blocks[..], blocks.len()),
        };
        (0..count).map(move |index| listed.get(index).map_or(index, |&(rank, _)| rank))
    }

    /// All blocks as one run of bytes, if they lie that way.
    #[inline(always)]
    pub fn span(&self) -> Option<Span<'_>> {
        let Cut::Equal { first, stride, count } = &self.0 else { return None };
        let start = first.contiguous().filter(|_| *stride == first.len() as i64)?;
        // SAFETY: the places that the constructor was promised, with no gap between them.
        Some(unsafe { Span::new(start, first.len() * count) })
    }

    /// The bytes of each block, if the arguments make them equal.
    #[inline(always)]
    pub fn uniform_len(&self) -> Option<usize> {
        matches!(self.0, Cut::Equal { .. }).then(|| self.len(0))
    }

    #[inline(always)]
    pub fn lens(&self) -> impl Iterator<Item = usize> {
        (0..self.count()).map(|rank| self.len(rank))
    }
}

#[inline]
fn find(blocks: &[(usize, Buffer)], rank: usize) -> Option<&Buffer> {
    let search = || Some(&blocks[blocks.binary_search_by_key(&rank, |block| block.0).ok()?]);
    blocks.get(rank).filter(|block| block.0 == rank).or_else(search).map(|block| &block.1)
}

impl FromIterator<Buffer> for Blocks {
    fn from_iter<I: IntoIterator<Item = Buffer>>(all: I) -> Self {
        let mut count = 0;
        let blocks =
            all.into_iter().inspect(|_| count += 1).enumerate().filter(|block| !block.1.is_empty()).collect();
        Self(Cut::List { blocks, count })
    }
}
