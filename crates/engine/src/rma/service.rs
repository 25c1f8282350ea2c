//! What a process's windows share: its request slot, its active messages, and the threads that serve them while the
//! program is outside MPI. A process with no window that needs them pays for none of these.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{Builder, JoinHandle};
use std::time::Duration;

use once_cell::unsync::OnceCell;

use super::active_message::ActiveMessages;
use super::batch::Batch;
use super::intranode::{self, SlotTable};
use super::locks::Latch;
use super::request_slot::RequestSlot;
use super::{Access, Window};
use crate::group::Process;
use crate::progress::{Engine, Service};
use crate::sys::{lock, settings, signals};
use crate::transport::{Attendance, Network};
use crate::{Error, Result, error};

/// The progress thread's pause after it has found work, and the most that this grows to when it finds none.
const SHORTEST_PAUSE: Duration = Duration::from_micros(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(1);

struct Worker {
    thread: JoinHandle<()>,
    stop: Arc<AtomicBool>,
}

impl Worker {
    fn start(name: &str, work: impl FnOnce(&AtomicBool) + Send + 'static) -> Result<Self> {
        let stop = Arc::new(AtomicBool::new(false));
        let seen = stop.clone();
        let thread = signals::blocked(|| Builder::new().name(name.into()).spawn(move || work(&seen)));
        Ok(Self { thread: thread.map_err(|cause| error!(Other, "cannot start a thread: {cause}"))?, stop })
    }

    /// Neither kind of thread ever waits for the global lock, so the caller may hold it.
    fn finish(self, wake: impl FnOnce(&std::thread::Thread)) {
        self.stop.store(true, Relaxed);
        wake(self.thread.thread());
        self.thread.join().expect("a panic ends the process");
    }
}

/// The accesses by request slots since the last call that completed any.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Series {
    None,
    /// The first goes at once, so a lone one pays nothing for batching.
    Begun,
    Batched,
}

pub struct RmaService {
    pub(super) engine: &'static Engine,
    /// Whether windows on one host use messages too.
    pub(super) only_messages: bool,
    slots: OnceCell<SlotTable>,
    /// The own request slot, while any window uses it.
    slot: Cell<Option<&'static RequestSlot>>,
    slot_users: Cell<usize>,
    batch: RefCell<Batch>,
    series: Cell<Series>,
    /// Of a batch, for the next call that completes accesses.
    failure: Cell<Option<Error>>,
    helper: RefCell<Option<Worker>>,
    pub(super) am: ActiveMessages,
    progress_thread: RefCell<Option<Worker>>,
    /// Whether the program has served active messages since the progress thread last looked.
    polled: Cell<bool>,
}

/// The service, as the progress thread holds it.
struct ProgressThread(&'static RmaService, Option<Attendance>);

// SAFETY: the thread follows the reference only while it holds the global lock.
unsafe impl Send for ProgressThread {}

impl RmaService {
    pub fn new(engine: &'static Engine) -> Result<Self> {
        Ok(Self {
            engine,
            only_messages: !settings::SHARED_WINDOWS.is_on()?,
            slots: OnceCell::new(),
            slot: Cell::new(None),
            slot_users: Cell::new(0),
            batch: RefCell::default(),
            series: Cell::new(Series::None),
            failure: Cell::new(None),
            helper: RefCell::new(None),
            am: ActiveMessages::new(engine),
            progress_thread: RefCell::new(None),
            polled: Cell::new(false),
        })
    }

    pub(super) fn slots(&self) -> &SlotTable {
        self.slots.get_or_init(|| SlotTable::new(self.engine.host))
    }

    /// Counts one more window that uses the request slot.
    pub(super) fn open_slot(&'static self) -> Result<&'static RequestSlot> {
        let slot = self.slots().own_slot()?;
        self.slot.set(Some(slot));
        self.slot_users.update(|users| users + 1);
        self.engine.set_service(Some(self));
        Ok(slot)
    }

    /// For a window that uses the request slot.
    pub(super) fn lock_own_latch(&self) -> &Latch {
        self.slot.get().expect("it is open").latch.lock(|| _ = self.serve_slot())
    }

    pub(super) fn close_slot(&self) {
        self.slot_users.update(|users| users - 1);
        if self.slot_users.get() == 0 {
            self.stop_helper();
            self.slot.set(None);
            self.retire_if_idle();
        }
    }

    /// Starts the thread that serves the request slot for origins that cannot copy for themselves.
    pub(super) fn start_helper(&self, slot: &'static RequestSlot) -> Result {
        let mut helper = self.helper.borrow_mut();
        if helper.is_none() {
            *helper = Some(Worker::start("fastbox-mailbox", move |stop| {
                slot.run_helper(|| {
                    intranode::serve(slot);
                    !stop.load(Relaxed)
                });
            })?);
        }
        Ok(())
    }

    fn stop_helper(&self) {
        if let (Some(helper), Some(slot)) = (self.helper.take(), self.slot.get()) {
            helper.finish(|_| slot.wake_helper());
        }
    }

    /// Begins to serve the messages for `window`.
    pub(super) fn register(&'static self, window: &Rc<Window>) -> Result {
        self.am.register(window);
        self.engine.set_service(Some(self));
        let mut progress_thread = self.progress_thread.borrow_mut();
        if progress_thread.is_none() {
            let thread = ProgressThread(self, self.engine.p2p().network().map(Network::attendance));
            *progress_thread = Some(Worker::start("fastbox-progress", move |stop| thread.run(stop))?);
        }
        Ok(())
    }

    pub(super) fn unregister(&self, window: &Window) {
        self.am.unregister(window);
        if self.am.is_idle() {
            self.stop_progress_thread();
            self.retire_if_idle();
        }
    }

    fn stop_progress_thread(&self) {
        if let Some(worker) = self.progress_thread.take() {
            worker.finish(std::thread::Thread::unpark);
        }
    }

    fn retire_if_idle(&self) {
        if self.slot.get().is_none() && self.am.is_idle() {
            self.engine.set_service(None);
        }
    }

    /// Stops the threads of windows that the program never freed.
    pub fn stop(&self) {
        self.stop_helper();
        self.stop_progress_thread();
    }

    /// Starts an access whose range has been checked, on the private memory of another process of this host.
    pub(super) fn access_by_slot(&self, access: &Access<'_>, process: Process) -> Result {
        if self.series.get() == Series::None {
            self.series.set(Series::Begun);
        } else if Batch::suits(access) {
            self.series.set(Series::Batched);
            while !self.batch.borrow_mut().add(access, process) {
                self.send_batch();
            }
            return Ok(());
        } else {
            self.send_batch();
        }
        self.slots().run(access, process)
    }

    #[inline(never)]
    fn send_batch(&self) {
        let mut batch = self.batch.borrow_mut();
        if let Err(failure) = self.slots().run_batch(&batch) {
            self.failure.set(Some(failure));
        }
        batch.clear();
    }

    /// Completes every access by a request slot.
    #[inline(always)]
    pub(super) fn end_series(&self) -> Result {
        if self.series.replace(Series::None) != Series::Batched {
            return Ok(());
        }
        self.send_batch();
        self.failure.take().map_or(Ok(()), Err)
    }

    /// Whether a flush has nothing to do here. If so, it has ended the series.
    #[inline(always)]
    pub(super) fn try_end_series(&self) -> bool {
        if self.series.get() == Series::Begun {
            self.series.set(Series::None);
        }
        self.series.get() == Series::None
    }

    #[inline(always)]
    pub(super) fn has_request(&self) -> bool {
        self.slot.get().is_some_and(RequestSlot::has_unclaimed)
    }

    #[inline(always)]
    pub(super) fn serve_slot(&self) -> bool {
        self.slot.get().is_some_and(intranode::serve)
    }
}

impl Service for RmaService {
    fn serve(&self) -> bool {
        self.polled.set(true);
        if self.series.get() == Series::Batched {
            self.send_batch();
        }
        self.serve_slot() | self.am.serve()
    }

    fn has_put_off_work(&self) -> bool {
        self.am.has_deferred_locks()
    }
}

impl ProgressThread {
    /// Serves active messages whenever the program does not. It runs no tasks, so the user's callbacks stay on
    /// the user's threads.
    fn run(self, stop: &AtomicBool) {
        let (Self(service, attendance), mut pause, mut was_away) = (self, LONGEST_PAUSE, false);
        while !stop.load(Relaxed) {
            let mut is_away = false;
            let worked = lock::try_enter().is_some_and(|_guard| {
                is_away = !service.polled.take();
                let worked = is_away && {
                    let polled = service.engine.p2p().poll();
                    polled | service.am.serve()
                };
                if worked {
                    service.engine.wake_sleepers();
                }
                worked
            });
            if std::mem::replace(&mut was_away, is_away) != is_away {
                attendance.inspect(|attendance| attendance.set_program_away(is_away));
            }
            if worked {
                pause = SHORTEST_PAUSE;
            } else {
                std::thread::park_timeout(pause);
                pause = LONGEST_PAUSE.min(2 * pause);
            }
        }
        attendance.inspect(|attendance| attendance.set_program_away(false));
    }
}
