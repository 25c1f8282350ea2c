//! Waiting for descriptors.
#![forbid(unsafe_code)]

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::Duration;

use rustix::event::{EventfdFlags, PollFd, PollFlags, eventfd, poll};
use smallvec::SmallVec;

/// Waits up to `limit`, and says of each source whether it has input or has ended. It may return early, with none.
pub fn readable<'a>(
    sources: impl IntoIterator<Item = BorrowedFd<'a>>,
    limit: Option<Duration>,
) -> SmallVec<[bool; 16]> {
    let mut polled: SmallVec<[_; 4]> =
        sources.into_iter().map(|source| PollFd::from_borrowed_fd(source, PollFlags::IN)).collect();
    _ = poll(&mut polled, limit.and_then(|limit| limit.try_into().ok()).as_ref());
    polled.iter().map(|source| !source.revents().is_empty()).collect()
}

/// Waits for room to write. It may return early.
pub fn writable(target: BorrowedFd<'_>) {
    _ = poll(&mut [PollFd::from_borrowed_fd(target, PollFlags::OUT)], None);
}

/// A flag that is readable once raised, and stays so.
pub struct Event(OwnedFd);

impl Event {
    pub fn new() -> io::Result<Self> {
        Ok(Self(eventfd(0, EventfdFlags::CLOEXEC)?))
    }

    pub fn raise(&self) {
        // Only a counter at its maximum refuses the write, and that is raised already.
        _ = rustix::io::write(&self.0, &1u64.to_ne_bytes());
    }
}

impl AsFd for Event {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
