//! The thread that moves the output of one batch of ranks.

use std::os::fd::AsRawFd;
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::Shared;
use super::stream::{CAPACITY, Stream};
use crate::{Failure, Result, os};

/// The most that a pipe can hold, unless root has raised it. Anything more was written after the job.
const LARGEST_PIPE: usize = 1 << 20;

const STACK_BYTES: usize = 256 << 10;

/// The limit on open files counts per table, so with `own_table` a batch's pipes stop counting for the rest.
pub(super) fn start(streams: Vec<Stream>, shared: Arc<Shared>, own_table: bool) -> Result<JoinHandle<()>> {
    let pipes: Vec<_> = streams.iter().filter_map(Stream::source).map(|pipe| pipe.as_raw_fd()).collect();
    let (tell, told) = mpsc::channel();
    let relay = thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
        let _ = tell.send(own_table && copy_file_table());
        run(streams, &shared);
    });
    let relay = relay.map_err(Failure::cannot("start a thread for the ranks' output"))?;
    if own_table && told.recv() == Ok(true) {
        for pipe in pipes {
            // SAFETY: the streams own the copies in the relay's table; nothing refers to these any more.
            unsafe { libc::close(pipe) };
        }
    }
    Ok(relay)
}

/// Gives this thread its own table of descriptors. Containers forbid `unshare`; old kernels lack the other.
fn copy_file_table() -> bool {
    // SAFETY: the range holds no descriptor, and every open one keeps its number in the copy.
    unsafe {
        libc::syscall(libc::SYS_close_range, u32::MAX, u32::MAX, libc::CLOSE_RANGE_UNSHARE) == 0
            || libc::unshare(libc::CLONE_FILES) == 0
    }
}

fn run(streams: Vec<Stream>, shared: &Shared) {
    // With each stream, how much more to read from it once the job is over.
    let mut streams: Vec<_> = streams.into_iter().map(|stream| (stream, LARGEST_PIPE)).collect();
    let mut scratch = vec![0; CAPACITY];
    let (mut is_finishing, mut limit) = (false, None);
    while !streams.is_empty() {
        let sources = streams.iter().filter_map(|(stream, _)| stream.source());
        let mut watches: Vec<_> = sources.map(|pipe| os::watch(pipe, libc::POLLIN)).collect();
        if !is_finishing {
            watches.push(shared.finish.watch());
        } else if !watches.is_empty() {
            limit = Some(Duration::ZERO);
        }
        os::poll(&mut watches, limit.take());
        let now = Instant::now();
        let mut ready = watches.iter().map(|watch| watch.revents != 0);
        for (stream, allowance) in streams.iter_mut().filter(|(stream, _)| stream.source().is_some()) {
            let count = if ready.next() == Some(true) { stream.fill(&mut scratch, now) } else { 0 };
            if is_finishing {
                // A process that has outlived the job may keep the pipe open.
                *allowance = allowance.saturating_sub(count);
                if count == 0 || *allowance == 0 {
                    stream.close();
                }
            }
        }
        is_finishing |= ready.next() == Some(true);
        for (stream, _) in &mut streams {
            let wait = stream.drain(&shared.sinks, now).unwrap_or_else(|cause| {
                shared.failure.get_or_init(|| cause);
                shared.failed.raise();
                Some(Duration::ZERO)
            });
            limit = limit.into_iter().chain(wait).min();
        }
        streams.retain(|(stream, _)| !stream.is_done());
    }
}
