//! What the shared-memory algorithms are made of: a team's collective segment, and the [`Step`]s taken on it.
//!
//! Data crosses between cores once, with no matching, and is combined where it lies.

mod cell;
mod combine;
mod counts;
mod direct;
mod hierarchy;
mod packed;
mod pair_buffers;
mod queue;
mod segment;
mod source;
mod staging;
mod step;

pub use counts::Totals;
pub use hierarchy::{FAN_IN, Level};
pub use packed::LONGEST_BLOCK;
pub use queue::{LazySegment, Turn};
pub use source::Source;
pub use staging::{Readers, STEP_BYTES};
pub use step::{Step, Stepped};

use crate::sys::cache::LINE;

/// A pair buffer must hold a line, and a flat step reads a cell of every rank.
pub const MOST_RANKS: usize = 1024;

/// One step's part of an operation's bytes.
#[derive(Clone, Copy)]
pub struct Piece {
    pub offset: usize,
    pub len: usize,
    /// Whether another follows.
    pub more: bool,
}

impl Piece {
    #[inline(always)]
    pub fn nth(index: usize, total: usize, longest: usize) -> Self {
        let offset = (index * longest).min(total);
        Self { offset, len: longest.min(total - offset), more: total - offset > longest }
    }

    /// Of a pipeline: short enough that its stages overlap, and long enough that a step costs little beside it.
    #[inline(always)]
    pub fn pipelined(index: usize, total: usize) -> Self {
        Self::nth(index, total, (total / 8).clamp(8 << 10, 64 << 10) / LINE * LINE)
    }
}
