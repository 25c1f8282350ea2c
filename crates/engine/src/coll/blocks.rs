//! A collective's buffer, cut into one block for each rank.

use crate::datatype::{Buffer, Scratch};

#[derive(Clone)]
pub struct Blocks(Cut);

#[derive(Clone)]
enum Cut {
    /// Takes no memory or time for each rank.
    Equal {
        first: Buffer,
        stride: i64,
        count: usize,
    },
    List(Vec<Buffer>),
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

    #[inline(always)]
    pub fn count(&self) -> usize {
        match &self.0 {
            Cut::Equal { count, .. } => *count,
            Cut::List(blocks) => blocks.len(),
        }
    }

    #[inline(always)]
    pub fn get(&self, rank: usize) -> Buffer {
        assert!(rank < self.count());
        match &self.0 {
            // SAFETY: one of the places that the constructor was promised.
            Cut::Equal { first, stride, .. } => unsafe { first.moved_by(stride.wrapping_mul(rank as i64)) },
            Cut::List(blocks) => blocks[rank].clone(),
        }
    }

    /// The bytes of a rank's block.
    #[inline(always)]
    pub fn len(&self, rank: usize) -> usize {
        match &self.0 {
            Cut::Equal { first, .. } => first.len(),
            Cut::List(blocks) => blocks[rank].len(),
        }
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

impl From<Vec<Buffer>> for Blocks {
    fn from(blocks: Vec<Buffer>) -> Self {
        Self(Cut::List(blocks))
    }
}

impl FromIterator<Buffer> for Blocks {
    fn from_iter<I: IntoIterator<Item = Buffer>>(blocks: I) -> Self {
        Vec::from_iter(blocks).into()
    }
}
