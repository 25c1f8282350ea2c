//! The ranks' stdout and stderr, passed on so that lines stay whole and no byte is lost or changed.
//!
//! Ranks write to pipes, or to pseudo-terminals if the launcher writes to a terminal. A thread relays those of each
//! batch of ranks, so a reader that stalls never keeps the launcher from watching the job.

mod input;
mod relay;
mod route;
mod sink;
mod stream;

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::process::Stdio;
use std::sync::{Arc, Mutex, Weak};
use std::thread::JoinHandle;

use fastbox_engine::sys::poll::Event;
use fastbox_engine::sys::signals::SIGPIPE;
use fastbox_engine::sys::terminal;
use once_cell::sync::OnceCell;

use crate::command::streams::{Stdin, Streams};
use crate::{Failure, Result};
use input::Input;
use route::{Route, Router};
use stream::Stream;

/// The most ranks that one thread polls.
const LARGEST_BATCH: usize = 64;

/// Descriptors kept for the launcher's own use, and for those it has inherited.
const RESERVED_FILES: usize = 32;

/// A whole machine usually has 4,096 pseudo-terminals, so later ranks get pipes.
const RANKS_WITH_TERMINALS: usize = 256;

/// What the relays share with the rest of the launcher.
struct Shared {
    /// The ranks are gone: pass on what is left, and end.
    finish: Event,
    failed: Event,
    failure: OnceCell<io::Error>,
    /// The streams that have ended with a traceback, which is to be shown last.
    postponed: Mutex<Vec<Stream>>,
}

pub struct Output {
    shared: Arc<Shared>,
    router: Router,
    stdin: Stdin,
    /// The start of the input, until every rank has it.
    input: Arc<Input>,
    ranks: usize,
    /// How many ranks to connect between calls of [`Self::relay_batch`].
    pub batch_size: usize,
    /// The pipes of all ranks would be over the limit on open files.
    is_short_of_files: bool,
    batch: Vec<Stream>,
    relays: Vec<JoinHandle<()>>,
    /// Each pseudo-terminal, after the real terminal that it stands for.
    terminals: Vec<(Arc<File>, Weak<File>)>,
}

impl Output {
    pub fn new(wanted: &Streams, ranks: usize, file_limit: usize) -> io::Result<Self> {
        let (finish, failed) = (Event::new()?, Event::new()?);
        let shared = Shared { finish, failed, failure: OnceCell::new(), postponed: Mutex::default() };
        let router = Router::new(wanted, ranks)?;
        let descriptors = router.descriptors() + usize::from(wanted.stdin == Stdin::All);
        let room = (file_limit.saturating_sub(RESERVED_FILES) / descriptors).max(1);
        if ranks > room && wanted.stdin == Stdin::All {
            // A relay's own table of descriptors would keep the pipes from ever ending.
            return Err(io::Error::other("the limit on open files (ulimit -n) is too low for --stdin all"));
        }
        Ok(Self {
            shared: Arc::new(shared),
            router,
            stdin: wanted.stdin,
            input: Arc::default(),
            ranks,
            batch_size: room.min(LARGEST_BATCH),
            is_short_of_files: ranks > room,
            batch: Vec::new(),
            relays: Vec::new(),
            terminals: Vec::new(),
        })
    }

    /// A rank's stdin, stdout and stderr. Where the last two go the same way they share a pipe, which keeps their order.
    pub fn connect(&mut self, rank: usize) -> Result<[Stdio; 3]> {
        let (for_stdout, for_stderr) = (self.router.route(rank, 0)?, self.router.route(rank, 1)?);
        let connect = || {
            let is_shared = for_stdout == for_stderr;
            let stdout = self.add_stream(rank, 0, for_stdout)?;
            let stderr = if is_shared { stdout.try_clone()? } else { self.add_stream(rank, 1, for_stderr)? };
            io::Result::Ok([self.stdin_of(rank)?, stdout.into(), stderr.into()])
        };
        connect()
            .map_err(|cause| failure!(GENERAL, "cannot make pipes for rank {rank}: {cause}; see ulimit -n"))
    }

    fn stdin_of(&mut self, rank: usize) -> io::Result<Stdio> {
        Ok(match self.stdin {
            Stdin::Rank(reader) if reader as usize == rank => Stdio::inherit(),
            Stdin::All if rank + 1 < self.ranks => self.input.subscribe()?.into(),
            Stdin::All if rank + 1 == self.ranks => std::mem::take(&mut self.input).subscribe()?.into(),
            _ => Stdio::null(),
        })
    }

    fn add_stream(&mut self, rank: usize, stream: usize, route: Route) -> io::Result<File> {
        let real = route.terminal.clone().filter(|_| rank < RANKS_WITH_TERMINALS && !self.is_short_of_files);
        let (reader, writer) = match real.and_then(|real| Some((real, terminal::open().ok()?))) {
            Some((real, (reader, writer))) => {
                terminal::copy_size(real.as_fd(), reader.as_fd());
                let reader = Arc::new(reader);
                self.terminals.push((real, Arc::downgrade(&reader)));
                (reader, writer)
            }
            None => {
                let (reader, writer) = io::pipe()?;
                (Arc::new(OwnedFd::from(reader).into()), OwnedFd::from(writer).into())
            }
        };
        self.batch.push(Stream::new(2 * rank + stream, reader, route));
        Ok(writer)
    }

    /// Gives the ranks' terminals the size that the launcher's has now, and says whether there are any.
    pub fn resize(&mut self) -> bool {
        self.terminals.retain(|(real, pseudo)| {
            pseudo.upgrade().inspect(|pseudo| terminal::copy_size(real.as_fd(), pseudo.as_fd())).is_some()
        });
        !self.terminals.is_empty()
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

    /// Waits until all that the ranks have written so far has been passed on, tracebacks aside.
    pub fn finish(&mut self) {
        self.shared.finish.raise();
        for relay in self.relays.drain(..) {
            // A panic has printed its own message.
            let _ = relay.join();
        }
    }

    /// Ends an unfinished line on stderr, so that a message starts on its own.
    pub fn make_room_for_message(&self) {
        self.router.own[1].sink.end_line();
    }
}

impl Drop for Output {
    /// Shows the tracebacks, after whatever the launcher has had to say.
    fn drop(&mut self) {
        if let Ok(mut streams) = self.shared.postponed.lock() {
            streams.drain(..).for_each(Stream::show_traceback);
        }
    }
}
