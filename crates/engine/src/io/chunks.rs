//! A user's buffer as the bytes that the file holds: all at once, or converted a chunk at a time.
#![forbid(unsafe_code)]

use std::ops::Range;
use std::rc::Rc;

use super::{Direction, Representation};
use crate::datatype::{Buffer, Converter, Datatype, Scratch};

/// Bounds the memory that conversion takes, and is still several rounds of two-phase I/O.
const CHUNK_BYTES: u64 = 4 << 20;

/// Only making and dropping it touch reference counts, so the rest may run without the global lock.
pub(super) struct Chunks {
    direction: Direction,
    /// The part of the view's stream that is still to be moved.
    left: Range<u64>,
    /// The user's buffer, or the current chunk of the stage.
    current: Buffer,
    conversion: Option<(Converter, Scratch)>,
    native_bytes: usize,
}

impl Chunks {
    pub fn new(
        direction: Direction,
        representation: Representation,
        range: Range<u64>,
        data: Buffer,
        datatype: Rc<Datatype>,
    ) -> Self {
        let (current, conversion) = if representation == Representation::External32 {
            let stage = Scratch::new(CHUNK_BYTES.min(range.end - range.start) as usize);
            (Buffer::EMPTY, Some((Converter::new(data, datatype), stage)))
        } else {
            (data, None)
        };
        Self { direction, left: range, current, conversion, native_bytes: 0 }
    }

    /// The part of the stream that is still to be moved.
    pub fn left(&self) -> Range<u64> {
        self.left.clone()
    }

    /// Readies the next chunk, which is empty after the last, and returns its range of the stream.
    pub fn begin(&mut self) -> Range<u64> {
        let Some((converter, stage)) = &mut self.conversion else { return self.left() };
        let mut len = CHUNK_BYTES.min(self.left.end - self.left.start) as usize;
        if self.direction == Direction::Write {
            len = converter.encode(stage.span().part(0, len));
        }
        self.current = stage.part(0, len);
        self.left.start..self.left.start + len as u64
    }

    pub fn data(&self) -> &Buffer {
        &self.current
    }

    /// Records that `moved` bytes of the chunk were transferred. Fewer than all end the transfer.
    pub fn end(&mut self, chunk: &Range<u64>, moved: usize) {
        let mut consumed = moved;
        match &mut self.conversion {
            Some((converter, stage)) => {
                if self.direction == Direction::Read {
                    // An element that the chunk cuts in two is read again with the next.
                    consumed = converter.decode(stage.span().part(0, moved));
                }
                self.native_bytes = converter.position();
            }
            None => self.native_bytes += moved,
        }
        let short = (moved as u64) < chunk.end - chunk.start;
        self.left.start = if short { self.left.end } else { self.left.start + consumed as u64 };
    }

    /// How much of the user's buffer has been transferred.
    pub fn native_bytes(&self) -> u64 {
        self.native_bytes as u64
    }
}
