//! What a process's windows share: its mailbox, its dispatcher, and the threads that serve them while the
//! program is outside MPI. A process with no window that needs them pays for none of these.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{Builder, JoinHandle};
use std::time::Duration;

use once_cell::unsync::OnceCell;

use super::Window;
use super::active_message::Dispatcher;
use super::intranode::{self, RequestSlots};
use super::request_slot::Mailbox;
use crate::progress::{Engine, Service};
use crate::sys::{lock, settings, signals};
use crate::{Result, error};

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

pub struct Hub {
    pub(super) engine: &'static Engine,
    /// Whether windows on one host use messages too.
    pub(super) only_messages: bool,
    slots: OnceCell<RequestSlots>,
    /// The own mailbox, while any window uses it.
    mailbox: Cell<Option<&'static Mailbox>>,
    mailbox_users: Cell<usize>,
    helper: RefCell<Option<Worker>>,
    pub(super) dispatcher: Dispatcher,
    progress_thread: RefCell<Option<Worker>>,
    /// Whether the program has served the dispatcher since the progress thread last looked.
    attended: Cell<bool>,
}

/// A hub in the hands of the progress thread.
struct Lent(&'static Hub);

// SAFETY: the thread follows the reference only while it holds the global lock.
unsafe impl Send for Lent {}

impl Hub {
    pub fn new(engine: &'static Engine) -> Result<Self> {
        Ok(Self {
            engine,
            only_messages: !settings::SHARED_WINDOWS.is_on()?,
            slots: OnceCell::new(),
            mailbox: Cell::new(None),
            mailbox_users: Cell::new(0),
            helper: RefCell::new(None),
            dispatcher: Dispatcher::new(engine),
            progress_thread: RefCell::new(None),
            attended: Cell::new(false),
        })
    }

    pub(super) fn slots(&self) -> &RequestSlots {
        self.slots.get_or_init(|| RequestSlots::new(self.engine.host))
    }

    /// Counts one more window that uses the mailbox.
    pub(super) fn open_mailbox(&'static self) -> Result<&'static Mailbox> {
        let mailbox = self.slots().own_mailbox()?;
        self.mailbox.set(Some(mailbox));
        self.mailbox_users.update(|users| users + 1);
        self.engine.set_service(Some(self));
        Ok(mailbox)
    }

    pub(super) fn close_mailbox(&self) {
        self.mailbox_users.update(|users| users - 1);
        if self.mailbox_users.get() == 0 {
            self.stop_helper();
            self.mailbox.set(None);
            self.retire_if_idle();
        }
    }

    /// Starts the thread that serves the mailbox for origins that cannot copy for themselves.
    pub(super) fn start_helper(&self, mailbox: &'static Mailbox) -> Result {
        let mut helper = self.helper.borrow_mut();
        if helper.is_none() {
            *helper = Some(Worker::start("fastbox-mailbox", move |stop| {
                mailbox.attend(|| {
                    intranode::serve(mailbox);
                    !stop.load(Relaxed)
                });
            })?);
        }
        Ok(())
    }

    fn stop_helper(&self) {
        if let (Some(helper), Some(mailbox)) = (self.helper.take(), self.mailbox.get()) {
            helper.finish(|_| mailbox.summon());
        }
    }

    /// Begins to serve the messages for `window`.
    pub(super) fn enrol(&'static self, window: &Rc<Window>) -> Result {
        self.dispatcher.enrol(window);
        self.engine.set_service(Some(self));
        let mut progress_thread = self.progress_thread.borrow_mut();
        if progress_thread.is_none() {
            let lent = Lent(self);
            *progress_thread = Some(Worker::start("fastbox-progress", move |stop| lent.stand_in(stop))?);
        }
        Ok(())
    }

    pub(super) fn withdraw(&self, window: &Window) {
        self.dispatcher.withdraw(window);
        if self.dispatcher.is_idle() {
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
        if self.mailbox.get().is_none() && self.dispatcher.is_idle() {
            self.engine.set_service(None);
        }
    }

    /// Stops the threads of windows that the program never freed.
    pub fn stop(&self) {
        self.stop_helper();
        self.stop_progress_thread();
    }

    #[inline(always)]
    pub(super) fn has_mail(&self) -> bool {
        self.mailbox.get().is_some_and(Mailbox::has_unclaimed)
    }

    #[inline(always)]
    pub(super) fn serve_mailbox(&self) -> bool {
        self.mailbox.get().is_some_and(intranode::serve)
    }
}

impl Service for Hub {
    fn serve(&self) -> bool {
        self.attended.set(true);
        self.serve_mailbox() | self.dispatcher.serve()
    }

    fn has_put_off_work(&self) -> bool {
        self.dispatcher.has_deferred_locks()
    }
}

impl Lent {
    /// Serves the dispatcher whenever the program does not. It runs no tasks, so the user's callbacks stay on
    /// the user's threads.
    fn stand_in(self, stop: &AtomicBool) {
        let (Self(hub), mut pause) = (self, LONGEST_PAUSE);
        while !stop.load(Relaxed) {
            let worked = lock::try_enter().is_some_and(|_guard| {
                let worked = !hub.attended.take() && {
                    let polled = hub.engine.p2p().poll();
                    polled | hub.dispatcher.serve()
                };
                if worked {
                    hub.engine.wake_sleepers();
                }
                worked
            });
            if worked {
                pause = SHORTEST_PAUSE;
            } else {
                std::thread::park_timeout(pause);
                pause = LONGEST_PAUSE.min(2 * pause);
            }
        }
    }
}
