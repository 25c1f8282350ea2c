//! One pipe from a rank, and what has been read from it but not yet passed on.

use std::fs::File;
use std::io::{self, ErrorKind, PipeReader, Read};
use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use super::sink::{Piece, Sink};

/// How long part of a line waits for its end before it is shown as it is.
const PROMPT_DELAY: Duration = Duration::from_millis(50);

/// How often a stream asks again for a sink that another holds.
const RETRY: Duration = Duration::from_millis(2);

/// Past this many bytes, the pipe is left to fill up and the rank to wait.
pub(super) const CAPACITY: usize = 64 << 10;

pub(super) struct Stream {
    id: usize,
    /// `None` at its end.
    pipe: Option<PipeReader>,
    sink: usize,
    tag: String,
    held: Vec<u8>,
    /// When the first byte of the held, unfinished line was read.
    line_started: Instant,
    /// The start of that line has been passed on already.
    is_mid_line: bool,
}

impl Stream {
    pub fn new(id: usize, pipe: PipeReader, sink: usize, tag: String) -> Self {
        let line_started = Instant::now();
        Self { id, pipe: Some(pipe), sink, tag, held: Vec::new(), line_started, is_mid_line: false }
    }

    /// The pipe, while it is open and there is room for more from it.
    pub fn source(&self) -> Option<BorrowedFd<'_>> {
        self.pipe.as_ref().filter(|_| self.held.len() < CAPACITY).map(AsFd::as_fd)
    }

    pub fn close(&mut self) {
        self.pipe = None;
    }

    pub fn is_done(&self) -> bool {
        self.pipe.is_none() && self.held.is_empty() && !self.is_mid_line
    }

    /// Reads once from a pipe that is ready. Returns the number of bytes.
    pub fn fill(&mut self, scratch: &mut [u8], now: Instant) -> usize {
        match self.pipe.as_mut().map(|pipe| pipe.read(scratch)) {
            Some(Ok(count @ 1..)) => {
                if self.held.is_empty() || scratch[..count].contains(&b'\n') {
                    self.line_started = now;
                }
                self.held.extend_from_slice(&scratch[..count]);
                return count;
            }
            Some(Err(cause)) if cause.kind() == ErrorKind::Interrupted => {}
            _ => self.close(),
        }
        0
    }

    /// Passes on what is due. Returns how soon to try again, if something is left.
    pub fn drain(&mut self, sinks: &[Sink<File>], now: Instant) -> io::Result<Option<Duration>> {
        let lines = self.held.iter().rposition(|&byte| byte == b'\n').map(|last| last + 1);
        let is_last = self.pipe.is_none();
        let is_due =
            self.is_mid_line || self.held.len() >= CAPACITY || now >= self.line_started + PROMPT_DELAY;
        let length =
            lines.filter(|_| !is_last).unwrap_or(if is_due || is_last { self.held.len() } else { 0 });
        if length > 0 || is_last {
            let piece = Piece { stream: self.id, tag: &self.tag, bytes: &self.held[..length], is_last };
            if !sinks[self.sink].offer(&piece, now)? {
                return Ok(Some(RETRY));
            }
            self.is_mid_line = lines.is_none() && !is_last;
            self.held.drain(..length);
        }
        Ok((!self.held.is_empty()).then(|| (self.line_started + PROMPT_DELAY).saturating_duration_since(now)))
    }
}
