//! One of the launcher's outputs, which many streams take turns at.
//!
//! A stream that has written part of a line holds the sink until it ends the line, so a prompt shows at
//! once and the line is still whole. Others wait for it, but not for ever.

use std::io::{self, ErrorKind, Write};
use std::os::fd::AsFd;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use fastbox_engine::sys::poll;

/// How long other streams wait for an unfinished line: a prompt or a progress bar may never end.
const LONGEST_HOLD: Duration = Duration::from_secs(1);

/// A line that grows by this much is on its way, not stuck, and the wait for it starts again.
const BULK: usize = 4096;

pub(super) struct Sink<W>(Mutex<State<W>>);

struct State<W> {
    /// `None` once a write has failed.
    target: Option<W>,
    /// The stream whose line is unfinished.
    unfinished: Option<usize>,
    /// Whether that stream may still finish it.
    is_held: bool,
    /// Since when another stream has been waiting.
    wanted_since: Option<Instant>,
}

/// What a stream wants written.
pub(super) struct Piece<'a> {
    pub stream: usize,
    pub tag: &'a str,
    pub bytes: &'a [u8],
    /// The stream has nothing more to come.
    pub is_last: bool,
}

impl<W: Write + AsFd> Sink<W> {
    pub fn new(target: W) -> Self {
        Self(Mutex::new(State { target: Some(target), unfinished: None, is_held: false, wanted_since: None }))
    }

    fn state(&self) -> MutexGuard<'_, State<W>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Writes the piece and returns `true`, unless another stream holds the sink.
    pub fn offer(&self, piece: &Piece<'_>, now: Instant) -> io::Result<bool> {
        self.put(piece, Some(now))
    }

    /// Writes the piece, whoever holds the sink.
    pub fn force(&self, piece: &Piece<'_>) -> io::Result<()> {
        self.put(piece, None).map(drop)
    }

    fn put(&self, piece: &Piece<'_>, offered_at: Option<Instant>) -> io::Result<bool> {
        let mut state = self.state();
        let continues = state.unfinished == Some(piece.stream);
        if piece.bytes.is_empty() {
            state.is_held &= !(continues && piece.is_last);
            return Ok(true);
        }
        if state.is_held
            && !continues
            && offered_at.is_some_and(|now| now < *state.wanted_since.get_or_insert(now) + LONGEST_HOLD)
        {
            return Ok(false);
        }
        let interrupts = state.unfinished.is_some() && !continues;
        state.unfinished = (!piece.bytes.ends_with(b"\n")).then_some(piece.stream);
        state.is_held = state.unfinished.is_some() && !piece.is_last;
        state
            .wanted_since
            .take_if(|_| !continues || piece.bytes.len() >= BULK || piece.bytes.contains(&b'\n'));
        if piece.tag.is_empty() {
            return state.write(piece.bytes).map(|()| true);
        }
        let mut text = Vec::from_iter(interrupts.then_some(b'\n'));
        for (index, line) in piece.bytes.split_inclusive(|&byte| byte == b'\n').enumerate() {
            if index > 0 || !continues {
                text.extend_from_slice(piece.tag.as_bytes());
            }
            text.extend_from_slice(line);
        }
        state.write(&text).map(|()| true)
    }

    pub fn end_line(&self) {
        let mut state = self.state();
        if state.unfinished.take().is_some() {
            // The message that follows will be lost in the same way.
            let _ = state.write(b"\n");
        }
    }
}

impl<W: Write + AsFd> State<W> {
    fn write(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        while let Some(target) = self.target.as_mut().filter(|_| !bytes.is_empty()) {
            match target.write(bytes) {
                Ok(written) => bytes = &bytes[written..],
                Err(cause) if matches!(cause.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
                    poll::writable(target.as_fd());
                }
                Err(cause) => {
                    self.target = None;
                    return Err(cause);
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Offers pieces at the given milliseconds. Returns which were taken, and the output.
    fn play(script: &[(u64, usize, &str, &str)]) -> (Vec<bool>, String) {
        let (reader, writer) = io::pipe().unwrap();
        let (sink, start) = (Sink::new(writer), Instant::now());
        let offer = |&(time, stream, tag, text): &(u64, usize, &str, &str)| {
            let piece = Piece { stream, tag, bytes: text.as_bytes(), is_last: false };
            sink.offer(&piece, start + Duration::from_millis(time)).unwrap()
        };
        let taken = script.iter().map(offer).collect();
        drop(sink);
        (taken, io::read_to_string(reader).unwrap())
    }

    #[test]
    fn others_wait_for_an_unfinished_line() {
        let (taken, text) = play(&[(0, 0, "", "a"), (1, 1, "", "b\n"), (2, 0, "", "c\n"), (3, 1, "", "b\n")]);
        assert_eq!((taken, &*text), (vec![true, false, true, true], "ac\nb\n"));
    }

    #[test]
    fn a_progress_bar_does_not_hold_others_for_ever() {
        let script = [(0, 0, "0:", "."), (1, 1, "1:", "b\n"), (900, 0, "0:", "."), (1100, 1, "1:", "b\nc\n")];
        assert_eq!(play(&script), (vec![true, false, true, true], "0:..\n1:b\n1:c\n".into()));
    }
}
