//! `--stdin all`: every rank reads the whole of the launcher's stdin, at its own pace.

use std::io::{self, PipeReader, Read, Write};
use std::sync::Arc;

use fastbox_engine::sys::descriptor::uninterrupted;
use once_cell::sync::OnceCell;

use super::relay::STACK_BYTES;
use super::stream::CAPACITY;

/// A piece of the input. Whoever needs the next one first reads it, and it is freed when the slowest is past it.
#[derive(Default)]
pub struct Input {
    bytes: Vec<u8>,
    next: OnceCell<Option<Arc<Input>>>,
}

impl Input {
    /// A pipe that gives everything after this piece.
    pub fn subscribe(self: &Arc<Self>) -> io::Result<PipeReader> {
        let ((reader, mut writer), mut piece) = (io::pipe()?, self.clone());
        std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
            while let Some(next) = piece.next.get_or_init(Self::read).clone()
                && writer.write_all(&next.bytes).is_ok()
            {
                piece = next;
            }
        })?;
        Ok(reader)
    }

    fn read() -> Option<Arc<Self>> {
        let mut bytes = vec![0; CAPACITY];
        let count = uninterrupted(|| io::stdin().read(&mut bytes)).ok().filter(|&count| count > 0)?;
        Some(Arc::new(Self { bytes: bytes[..count].into(), next: OnceCell::new() }))
    }
}

impl Drop for Input {
    /// In a loop, since a rank that never reads leaves a list too long for recursion.
    fn drop(&mut self) {
        let mut next = self.next.take().flatten();
        while let Some(mut piece) = next.and_then(Arc::into_inner) {
            next = piece.next.take().flatten();
        }
    }
}
