//! The thread that moves the output of one batch of ranks.

use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use fastbox_engine::sys::{descriptor, poll};

use super::Shared;
use super::stream::{CAPACITY, Stream};
use crate::{Failure, Result};

/// The most that a pipe can hold, unless root has raised it. Anything more was written after the job.
const LARGEST_PIPE: usize = 1 << 20;

pub(super) const STACK_BYTES: usize = 256 << 10;

/// The limit on open files counts per table, so with `own_table` a batch's pipes stop counting for the rest.
pub(super) fn start(streams: Vec<Stream>, shared: Arc<Shared>, own_table: bool) -> Result<JoinHandle<()>> {
    let pipes: Vec<_> = streams.iter().filter_map(Stream::source).map(|pipe| pipe.as_raw_fd()).collect();
    let (tell, told) = mpsc::channel();
    let relay = thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
        let _ = tell.send(own_table && descriptor::unshare_table());
        run(streams, &shared);
    });
    let relay = relay.map_err(Failure::cannot("start a thread for the ranks' output"))?;
    if own_table && told.recv() == Ok(true) {
        for pipe in pipes {
            // SAFETY: the streams own the copies in the relay's table; nothing refers to these any more.
            #[expect(unsafe_code)]
            drop(unsafe { OwnedFd::from_raw_fd(pipe) });
        }
    }
    Ok(relay)
}

fn run(streams: Vec<Stream>, shared: &Shared) {
    // With each stream, how much more to read from it once the job is over.
    let mut streams: Vec<_> = streams.into_iter().map(|stream| (stream, LARGEST_PIPE)).collect();
    let mut scratch = vec![0; CAPACITY];
    let (mut is_finishing, mut limit) = (false, None);
    while !streams.is_empty() {
        let mut sources: Vec<_> = streams.iter().filter_map(|(stream, _)| stream.source()).collect();
        if !is_finishing {
            sources.push(shared.finish.as_fd());
        } else if !sources.is_empty() {
            limit = Some(Duration::ZERO);
        }
        let mut ready = poll::readable(sources, limit.take()).into_iter();
        let now = Instant::now();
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
            let wait = stream.drain(now).unwrap_or_else(|cause| {
                shared.failure.get_or_init(|| cause);
                shared.failed.raise();
                Some(Duration::ZERO)
            });
            limit = limit.into_iter().chain(wait).min();
        }
        for (stream, _) in streams.extract_if(.., |(stream, _)| stream.is_done()) {
            if let Some(mut postponed) =
                stream.has_traceback().then(|| shared.postponed.lock().ok()).flatten()
            {
                postponed.push(stream);
            }
        }
    }
}
