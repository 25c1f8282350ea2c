//! The ranks' stdout and stderr, passed on so that lines stay whole and no byte is lost or changed.
//!
//! Ranks write to pipes. A thread relays the pipes of each batch of ranks, so a reader that stalls never
//! keeps the launcher from watching the job.

mod relay;
mod sink;
mod stream;

use std::fs::File;
use std::io::{self, PipeWriter};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;
use std::thread::JoinHandle;

use fastbox_engine::sys::poll::Event;
use fastbox_engine::sys::signals::SIGPIPE;
use once_cell::sync::OnceCell;

use crate::command::Tags;
use crate::{Failure, Result};
use sink::Sink;
use stream::Stream;

/// The most ranks that one thread polls.
const LARGEST_BATCH: usize = 64;

/// Descriptors kept for the launcher's own use, and for those it has inherited.
const RESERVED_FILES: usize = 32;

/// What the relays share with the rest of the launcher.
struct Shared {
    /// Stdout's, then stderr's unless both are the same file.
    sinks: Vec<Sink<File>>,
    /// The ranks are gone: pass on what is left, and end.
    finish: Event,
    failed: Event,
    failure: OnceCell<io::Error>,
}

pub struct Output {
    shared: Arc<Shared>,
    tags: Option<Tags>,
    /// How many ranks to connect between calls of [`Self::relay_batch`].
    pub batch_size: usize,
    /// The pipes of all ranks would be over the limit on open files.
    is_short_of_files: bool,
    batch: Vec<Stream>,
    relays: Vec<JoinHandle<()>>,
}

impl Output {
    pub fn new(tags: Option<Tags>, ranks: usize, file_limit: usize) -> io::Result<Self> {
        let stdout = File::from(io::stdout().as_fd().try_clone_to_owned()?);
        let stderr = File::from(io::stderr().as_fd().try_clone_to_owned()?);
        let identity = |file: &File| file.metadata().map(|status| (status.dev(), status.ino()));
        let files =
            if identity(&stdout)? == identity(&stderr)? { vec![stdout] } else { vec![stdout, stderr] };
        let sinks = files.into_iter().map(Sink::new).collect();
        let shared = Shared { sinks, finish: Event::new()?, failed: Event::new()?, failure: OnceCell::new() };
        let room = (file_limit.saturating_sub(RESERVED_FILES) / 2).max(1);
        Ok(Self {
            shared: Arc::new(shared),
            tags,
            batch_size: room.min(LARGEST_BATCH),
            is_short_of_files: ranks > room,
            batch: Vec::new(),
            relays: Vec::new(),
        })
    }

    /// A rank's stdout and stderr. Where both end in one file they share a pipe, which keeps their order.
    pub fn connect(&mut self, rank: usize) -> io::Result<(PipeWriter, PipeWriter)> {
        let last_sink = self.shared.sinks.len() - 1;
        let stdout = self.add_stream(rank, "stdout", 0)?;
        let stderr = match last_sink == 0 && self.tags != Some(Tags::OpenMpi) {
            true => stdout.try_clone()?,
            false => self.add_stream(rank, "stderr", last_sink)?,
        };
        Ok((stdout, stderr))
    }

    fn add_stream(&mut self, rank: usize, name: &str, sink: usize) -> io::Result<PipeWriter> {
        let tag = match self.tags {
            None => String::new(),
            Some(Tags::OpenMpi) => format!("[1,{rank}]<{name}>:"),
            Some(Tags::Hydra) => format!("[{rank}] "),
        };
        let (reader, writer) = io::pipe()?;
        let id = 2 * rank + usize::from(name == "stderr");
        self.batch.push(Stream::new(id, reader, sink, tag));
        Ok(writer)
    }

    /// Starts to pass on the output of the ranks connected since the last call.
    pub fn relay_batch(&mut self) -> Result {
        let relay =
            relay::start(std::mem::take(&mut self.batch), self.shared.clone(), self.is_short_of_files);
        self.relays.push(relay?);
        Ok(())
    }

    /// Readable when [`Self::failure`] has something to tell.
    pub fn failure_event(&self) -> BorrowedFd<'_> {
        self.shared.failed.as_fd()
    }

    /// A reader that has left is no news, so that failure has a status but no message.
    pub fn failure(&self) -> Option<Failure> {
        self.shared.failure.get().map(|cause| match cause.kind() {
            io::ErrorKind::BrokenPipe => {
                Failure { status: Failure::status_for_signal(SIGPIPE), message: String::new() }
            }
            _ => failure!(GENERAL, "cannot write the job's output: {cause}"),
        })
    }

    /// Waits until all that the ranks have written so far has been passed on.
    pub fn finish(&mut self) {
        self.shared.finish.raise();
        for relay in self.relays.drain(..) {
            // A panic has printed its own message.
            let _ = relay.join();
        }
    }

    /// Ends an unfinished line on stderr, so that a message starts on its own.
    pub fn make_room_for_message(&self) {
        if let Some(sink) = self.shared.sinks.last() {
            sink.end_line();
        }
    }
}
