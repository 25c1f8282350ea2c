//! Moves scattered pieces of a file with few system calls.
//!
//! Short pieces that lie close together form a batch, which is read whole, holes included. Writing a
//! batch puts the holes back as they were read. So that this never undoes another rank's write,
//! *every* write holds a lock on its range, and no write is batched unless locks hold among all hosts.
#![forbid(unsafe_code)]

use std::io;
use std::ops::Range;

use smallvec::SmallVec;

use crate::datatype::{Buffer, Scratch};
use crate::sys::disk::Disk;

/// The most that is held in memory at once. It stays in the cache between the two copies.
const BATCH_BYTES: usize = 512 << 10;
/// Keeps the list of a batch's pieces no larger than its data.
const BATCH_PIECES: usize = BATCH_BYTES / size_of::<Piece>();
/// Copying this many bytes in and out costs about as much as one more system call with its lock.
const NEAR: usize = 16 << 10;

/// `len` bytes at `offset` in the file and at `position` in a buffer's stream.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    pub offset: u64,
    pub position: usize,
    pub len: usize,
}

impl Piece {
    fn end(self) -> u64 {
        self.offset + self.len as u64
    }
}

/// Pairs extents of the file with consecutive parts of a buffer.
pub(super) fn in_order(extents: impl Iterator<Item = Range<u64>>) -> impl Iterator<Item = Piece> {
    extents.scan(0, |next, extent| {
        let (position, len) = (*next, (extent.end - extent.start) as usize);
        *next += len;
        Some(Piece { offset: extent.start, position, len })
    })
}

/// Every piece given to a sieve lies inside `data`, at a later position than the piece before.
pub(super) struct Sieve<'a> {
    pub disk: &'a Disk,
    pub data: &'a Buffer,
    /// Whether to form batches. Writes lock only to protect themselves from batches.
    pub batches: bool,
    /// Whether the caller already holds a lock on all the pieces.
    pub locked: bool,
}

impl Sieve<'_> {
    /// Returns the bytes read, which stop at the first that lies beyond the end of the file.
    pub fn read(&self, pieces: impl Iterator<Item = Piece>) -> io::Result<usize> {
        let mut total = 0;
        self.each_batch(pieces, |batch| {
            let _lock = (!self.locked).then(|| self.disk.lock_if_needed(hull(batch), false));
            let read = if let [piece] = batch { self.read_piece(*piece)? } else { self.read_batch(batch)? };
            total += read;
            Ok(read == batch.iter().map(|piece| piece.len).sum())
        })?;
        Ok(total)
    }

    pub fn write(&self, pieces: impl Iterator<Item = Piece>) -> io::Result<()> {
        self.each_batch(pieces, |batch| {
            let locks = self.batches || self.disk.needs_locks();
            let lock = (locks && !self.locked).then(|| self.disk.lock(hull(batch), true).ok()).flatten();
            if batch.len() > 1 && self.disk.readable && (self.locked || lock.is_some()) {
                self.write_batch(batch)?;
            } else {
                batch.iter().try_for_each(|&piece| self.write_piece(piece))?;
            }
            Ok(true)
        })
    }

    /// Calls `transfer` until it returns false. The pieces of a batch ascend, and do not overlap.
    fn each_batch(
        &self,
        pieces: impl Iterator<Item = Piece>,
        mut transfer: impl FnMut(&[Piece]) -> io::Result<bool>,
    ) -> io::Result<()> {
        let mut batch = SmallVec::<[Piece; 4]>::new();
        for piece in pieces {
            assert!(piece.position + piece.len <= self.data.len());
            if let (Some(first), Some(last)) = (batch.first(), batch.last()) {
                let gap = piece.offset.checked_sub(last.end());
                let near = gap.is_some_and(|gap| gap <= NEAR as u64) && piece.len.max(last.len) <= NEAR;
                if !(self.batches
                    && near
                    && piece.end() - first.offset <= BATCH_BYTES as u64
                    && batch.len() < BATCH_PIECES)
                {
                    if !transfer(&batch)? {
                        return Ok(());
                    }
                    batch.clear();
                }
            }
            batch.push(piece);
        }
        if batch.is_empty() { Ok(()) } else { transfer(&batch).map(drop) }
    }

    fn read_piece(&self, Piece { offset, position, len }: Piece) -> io::Result<usize> {
        if let Some(data) = self.data.span() {
            return self.disk.read(offset, data.part(position, len));
        }
        let stage = Scratch::new(BATCH_BYTES.min(len));
        for done in (0..len).step_by(BATCH_BYTES) {
            let stage = stage.span().cut_to(len - done);
            let read = self.disk.read(offset + done as u64, stage)?;
            self.data.unpack_from(position + done, stage.cut_to(read));
            if read < stage.len() {
                return Ok(done + read);
            }
        }
        Ok(len)
    }

    fn write_piece(&self, Piece { offset, position, len }: Piece) -> io::Result<()> {
        if let Some(data) = self.data.span() {
            return self.disk.write(offset, data.part(position, len));
        }
        let stage = Scratch::new(BATCH_BYTES.min(len));
        (0..len).step_by(BATCH_BYTES).try_for_each(|done| {
            let stage = stage.span().cut_to(len - done);
            self.data.pack_into(position + done, stage);
            self.disk.write(offset + done as u64, stage)
        })
    }

    /// Reads a batch's hull. Returns where that starts, its image, and how much of it the file has.
    fn load(&self, batch: &[Piece]) -> io::Result<(u64, Scratch, usize)> {
        let Range { start, end } = hull(batch);
        let image = Scratch::new((end - start) as usize);
        self.disk.read(start, image.span()).map(|available| (start, image, available))
    }

    fn read_batch(&self, batch: &[Piece]) -> io::Result<usize> {
        let (start, image, available) = self.load(batch)?;
        let image = image.span();
        let copy = |piece: &Piece| {
            let at = (piece.offset - start) as usize;
            let len = piece.len.min(available.saturating_sub(at));
            self.data.unpack_from(piece.position, image.part(at, len));
            len
        };
        Ok(batch.iter().map(copy).sum())
    }

    fn write_batch(&self, batch: &[Piece]) -> io::Result<()> {
        let (start, image, available) = self.load(batch)?;
        let image = image.span();
        image.part(available, image.len() - available).zero();
        for piece in batch {
            self.data.pack_into(piece.position, image.part((piece.offset - start) as usize, piece.len));
        }
        self.disk.write(start, image)
    }
}

fn hull(batch: &[Piece]) -> Range<u64> {
    batch[0].offset..batch[batch.len() - 1].end()
}
