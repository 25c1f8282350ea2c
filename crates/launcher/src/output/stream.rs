//! One pipe from a rank, and what has been read from it but not yet passed on.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;
use std::time::{Duration, Instant};

use fastbox_engine::diag::exception::HEADING;
use fastbox_engine::sys::calendar;

use super::route::Route;
use super::sink::Piece;

/// How long part of a line waits for its end before it is shown as it is.
const PROMPT_DELAY: Duration = Duration::from_millis(50);

/// How often a stream asks again for a sink that another holds.
const RETRY: Duration = Duration::from_millis(2);

/// How long a traceback is kept back while its rank lives on, as in a debugger.
const TRACEBACK_DELAY: Duration = Duration::from_secs(3);

/// Past this many bytes, the pipe is left to fill up and the rank to wait.
pub(super) const CAPACITY: usize = 64 << 10;

pub(super) struct Stream {
    id: usize,
    /// `None` at its end.
    pipe: Option<Arc<File>>,
    route: Route,
    held: Vec<u8>,
    /// When the first byte of the held, unfinished line was read.
    line_started: Instant,
    /// The start of that line has been passed on already.
    is_mid_line: bool,
    /// All that has come since the heading of an uncaught exception, and when that came.
    traceback: Option<(Vec<u8>, Instant)>,
}

impl Stream {
    pub fn new(id: usize, pipe: Arc<File>, route: Route) -> Self {
        let line_started = Instant::now();
        Self {
            id,
            pipe: Some(pipe),
            route,
            held: Vec::new(),
            line_started,
            is_mid_line: false,
            traceback: None,
        }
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

    pub fn has_traceback(&self) -> bool {
        self.traceback.is_some()
    }

    /// Reads once from a pipe that is ready. Returns the number of bytes.
    pub fn fill(&mut self, scratch: &mut [u8], now: Instant) -> usize {
        match self.pipe.as_deref().map(|mut pipe| pipe.read(scratch)) {
            Some(Ok(count @ 1..)) => {
                self.take(&scratch[..count], now);
                return count;
            }
            Some(Err(cause)) if cause.kind() == ErrorKind::Interrupted => {}
            // A terminal's end is an error.
            _ => self.close(),
        }
        0
    }

    fn take(&mut self, bytes: &[u8], now: Instant) {
        if let Some((traceback, _)) = &mut self.traceback {
            return traceback.extend_from_slice(bytes);
        }
        if self.held.is_empty() || bytes.contains(&b'\n') {
            self.line_started = now;
        }
        // The heading may lie across two reads.
        let unseen = self.held.len().saturating_sub(HEADING.len());
        self.held.extend_from_slice(bytes);
        let mut start = unseen;
        for text in self.held[unseen..].utf8_chunks() {
            if let Some(at) = text.valid().find(HEADING) {
                self.traceback = Some((self.held.split_off(start + at), now));
                return;
            }
            start += text.valid().len() + text.invalid().len();
        }
    }

    /// Passes on what is due. Returns how soon to try again, if something is left.
    pub fn drain(&mut self, now: Instant) -> io::Result<Option<Duration>> {
        let is_last = self.pipe.is_none();
        let is_overdue = |(text, since): &mut (Vec<u8>, Instant)| {
            text.len() >= CAPACITY || now >= *since + TRACEBACK_DELAY
        };
        self.held
            .extend(self.traceback.take_if(|it| !is_last && is_overdue(it)).unwrap_or((Vec::new(), now)).0);
        let lines = self.held.iter().rposition(|&byte| byte == b'\n').map(|last| last + 1);
        let is_due =
            self.is_mid_line || self.held.len() >= CAPACITY || now >= self.line_started + PROMPT_DELAY;
        let length =
            lines.filter(|_| !is_last).unwrap_or(if is_due || is_last { self.held.len() } else { 0 });
        if length > 0 || is_last {
            if !self.pass_on(&self.held[..length], is_last, now)? {
                return Ok(Some(RETRY));
            }
            self.is_mid_line = lines.is_none() && !is_last;
            self.held.drain(..length);
        }
        let prompt = (!self.held.is_empty()).then_some(self.line_started + PROMPT_DELAY);
        let traceback =
            self.traceback.as_ref().filter(|_| !is_last).map(|(_, since)| *since + TRACEBACK_DELAY);
        Ok(prompt.or(traceback).map(|due| due.saturating_duration_since(now)))
    }

    /// False if another stream holds the sink.
    fn pass_on(&self, bytes: &[u8], is_last: bool, now: Instant) -> io::Result<bool> {
        let Route { sink, copy, tag, has_timestamps, .. } = &self.route;
        let stamped = has_timestamps.then(|| calendar::now() + tag);
        let piece = Piece { stream: self.id, tag: stamped.as_ref().unwrap_or(tag), bytes, is_last };
        let is_taken = sink.offer(&piece, now)?;
        copy.as_deref().filter(|_| is_taken).map_or(Ok(()), |copy| copy.force(&piece))?;
        Ok(is_taken)
    }

    /// For when all other streams have ended.
    pub fn show_traceback(self) {
        if let Some((text, _)) = &self.traceback {
            self.route.sink.end_line();
            // The job has failed already, and there is nowhere left to say more.
            let _ = self.pass_on(text, true, Instant::now());
        }
    }
}
