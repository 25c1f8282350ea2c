//! The thread that tends the network while the program does not.
//!
//! Providers make progress only when called. So while the program computes or sleeps, the progress thread accepts
//! connections, moves data and keeps the heartbeat going, and it rings the doorbell of a rank that waits for news.
//! While the program polls, the progress thread only wakes to advance the clock.

use std::ffi::{c_int, c_void};
use std::io::{Read, Write};
use std::os::fd::{AsFd, BorrowedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::sync::{Mutex, MutexGuard};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use once_cell::sync::OnceCell;

use super::liveness::TICK;
use super::traffic::Traffic;
use crate::sys::{poll, process, signals};
use crate::transport::Doorbell;
use crate::{Result, boot, error};

/// How soon the progress thread looks again at work that no descriptor announces.
const RETRY: Duration = Duration::from_millis(1);

/// A provider with no descriptor may need this many reads of its queue to take one message in.
const READS_PER_LOOK: usize = 8;

/// Over sockets, a peer's one-sided access is work for this thread, of which a sleeping rank sees nothing. So after
/// one, the thread stays on that rank's idle core for this long, and the next needs no waking.
const LINGER: Duration = Duration::from_millis(2);

/// Lets the exit handler find the progress thread.
static SHARED: OnceCell<Shared> = OnceCell::new();

/// What the program's threads and the progress thread share.
pub struct Shared {
    state: Mutex<State>,
    /// A byte written to the first ends the progress thread's wait on the second.
    alarm: (UnixStream, UnixStream),
    pid: u32,
}

pub struct State {
    pub traffic: Traffic,
    doorbell: &'static Doorbell,
    local_rank: usize,
    /// Whether a thread may be asleep until the next news.
    awaited: bool,
    /// Whether the program has polled since the progress thread last looked.
    attended: bool,
    /// Whether those polls are only the rare ones of a window's thread.
    is_program_away: bool,
    progress_thread: Option<JoinHandle<()>>,
}

/// Lets a thread that polls now and then say that the program does not. The peers' one-sided accesses need more.
#[derive(Clone, Copy)]
pub struct Attendance(pub(super) &'static Shared);

impl Attendance {
    pub fn set_program_away(self, is_away: bool) {
        self.0.lock().is_program_away = is_away;
        self.0.alert();
    }
}

impl State {
    pub fn poll(&mut self) {
        self.attended = true;
        let news = self.traffic.advance();
        self.announce(news);
    }

    pub fn announce(&mut self, news: bool) {
        if news && std::mem::take(&mut self.awaited) {
            self.doorbell.ring(self.local_rank);
        }
    }
}

impl Shared {
    /// For a process's only transport, whose rank has this doorbell and local rank.
    pub fn start(traffic: Traffic, doorbell: &'static Doorbell, local_rank: usize) -> Result<&'static Self> {
        let alarm = UnixStream::pair()
            .and_then(|pair| pair.0.set_nonblocking(true).map(|()| pair))
            .map_err(|cause| error!(Other, "cannot make a socket pair: {cause}"))?;
        let state = Mutex::new(State {
            traffic,
            doorbell,
            local_rank,
            awaited: false,
            attended: true,
            is_program_away: false,
            progress_thread: None,
        });
        let shared = SHARED.get_or_init(|| Self { state, alarm, pid: std::process::id() });
        // It runs before libfabric's destructors, as it must.
        process::on_exit(dismiss_at_exit);
        shared.employ(&mut shared.lock());
        Ok(shared)
    }

    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("a panic ends the job")
    }

    /// Starts the progress thread, unless it is running.
    pub fn employ(&'static self, state: &mut State) {
        state.progress_thread.get_or_insert_with(|| {
            signals::blocked(|| thread::Builder::new().name("fastbox-network".into()).spawn(|| self.run()))
                .unwrap_or_else(|cause| {
                    boot::abort(1, &format!("Fastbox MPI: cannot start the network's thread: {cause}"))
                })
        });
    }

    pub fn dismiss(&self) {
        self.dismiss_with(self.lock());
    }

    fn dismiss_with(&self, mut state: MutexGuard<'_, State>) {
        let progress_thread = state.progress_thread.take();
        drop(state);
        if let Some(progress_thread) = progress_thread {
            self.alert();
            progress_thread.join().expect("a panic ends the job");
        }
    }

    /// Has the doorbell rung at the next news, whichever thread finds it.
    pub fn await_news(&'static self) {
        let mut state = self.lock();
        state.awaited = true;
        self.employ(&mut state);
        drop(state);
        self.alert();
    }

    pub fn alert(&self) {
        // A full socket means that the progress thread will wake anyway.
        let _ = (&self.alarm.0).write(&[0]);
    }

    fn run(&self) {
        // The clock counts only ticks that this thread sees, so suspending a whole job loses no peer.
        let mut next_tick = Instant::now() + TICK;
        let (mut retry_due, mut had_work) = (false, false);
        loop {
            let mut state = self.lock();
            if state
                .progress_thread
                .as_ref()
                .is_none_or(|progress_thread| progress_thread.thread().id() != thread::current().id())
            {
                return;
            }
            let reads = if state.traffic.endpoint().descriptor.is_some() { 1 } else { READS_PER_LOOK };
            let mut news = (0..reads).any(|_| state.traffic.advance());
            news |= retry_due && state.traffic.take_stall();
            let now = Instant::now();
            if now >= next_tick {
                next_tick = now + TICK;
                news |= state.traffic.tick();
            }
            state.announce(news);

            let on_duty = !std::mem::take(&mut state.attended) || state.awaited || state.is_program_away;
            let descriptor = state.traffic.endpoint().descriptor.filter(|_| on_duty);
            let limit = if !on_duty {
                TICK
            } else if news || !state.traffic.endpoint().may_block() {
                Duration::ZERO
            } else if descriptor.is_none() || state.traffic.is_retrying() {
                RETRY
            } else {
                TICK
            };
            retry_due = limit == RETRY;
            let lingers =
                had_work && limit == TICK && state.awaited && state.traffic.operations.exposes_memory();
            drop(state);
            had_work = lingers
                .then(|| self.linger(descriptor))
                .flatten()
                .unwrap_or_else(|| self.wait(descriptor, limit).unwrap_or(false));
        }
    }

    /// As [`Self::wait`] for [`LINGER`], without sleeping.
    fn linger(&self, descriptor: Option<RawFd>) -> Option<bool> {
        let deadline = Instant::now() + LINGER;
        loop {
            let outcome = self.wait(descriptor, Duration::ZERO);
            if outcome.is_some() || Instant::now() > deadline {
                return outcome;
            }
            thread::yield_now();
        }
    }

    /// Says whether the provider has work, or returns `None` if nothing has happened within `limit`.
    fn wait(&self, descriptor: Option<RawFd>, limit: Duration) -> Option<bool> {
        // SAFETY: it is the completion queue's, which is closed only after this thread has ended.
        let queue =
            descriptor.filter(|&number| number >= 0).map(|number| unsafe { BorrowedFd::borrow_raw(number) });
        let readable = poll::readable([self.alarm.1.as_fd()].into_iter().chain(queue), Some(limit));
        if readable[0] {
            let _ = (&self.alarm.1).read(&mut [0; 64]);
        }
        readable.contains(&true).then(|| readable.get(1) == Some(&true))
    }
}

extern "C" fn dismiss_at_exit(_status: c_int, _: *mut c_void) {
    // A forked child has no progress thread.
    let Some(shared) = SHARED.get().filter(|shared| shared.pid == std::process::id()) else { return };
    // A signal handler may exit while its own thread has the lock, which then holds the progress thread off anyway.
    let deadline = Instant::now() + TICK;
    while Instant::now() < deadline {
        match shared.state.try_lock() {
            Ok(state) => return shared.dismiss_with(state),
            Err(_) => thread::sleep(RETRY),
        }
    }
}
