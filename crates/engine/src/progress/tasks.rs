//! The executor for operations that outlive the call that began them.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

use crossbeam_queue::SegQueue;

use super::Engine;
use crate::sys::slab::Slab;

/// Tasks that wait on a condition take turns, so that a round's cost does not grow with their number.
const CONDITIONS_PER_ROUND: usize = 32;

struct Running {
    future: Pin<Box<dyn Future<Output = ()>>>,
    waker: Waker,
}

enum Polled {
    Task(Waker),
    /// Says whether it has ended.
    Operation(Box<dyn FnMut() -> bool>),
}

#[derive(Default)]
pub(super) struct Tasks {
    /// `None` while the task is being polled: it may run user code, which may come back here.
    running: RefCell<Slab<Option<Running>>>,
    count: Cell<usize>,
    woken: Arc<SegQueue<u32>>,
    /// Tasks that wait on a condition, and so must be polled.
    polling: RefCell<VecDeque<Polled>>,
    /// Set when something happened that may fulfil a condition already looked at.
    advanced: Cell<bool>,
}

impl Tasks {
    #[inline(always)]
    pub fn any(&self) -> bool {
        self.count.get() > 0
    }
}

struct TaskWaker {
    id: u32,
    woken: Arc<SegQueue<u32>>,
}

impl Wake for TaskWaker {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.woken.push(self.id);
    }
}

/// The outcome of a spawned operation. Dropping it lets the operation finish unobserved.
pub struct Task<T>(Rc<RefCell<Option<T>>>);

impl<T> Task<T> {
    pub fn is_done(&self) -> bool {
        self.0.borrow().is_some()
    }

    pub fn outcome(&self) -> Option<T>
    where
        T: Clone,
    {
        self.0.borrow().clone()
    }
}

/// Never inlined, so that the copies of a large future are off the stack by the time that it runs.
#[inline(never)]
fn boxed<T: 'static>(
    operation: impl Future<Output = T> + 'static,
    outcome: Rc<RefCell<Option<T>>>,
) -> Pin<Box<dyn Future<Output = ()>>> {
    Box::pin(async move {
        let value = operation.await;
        outcome.replace(Some(value));
    })
}

impl Engine {
    /// Runs `operation` as far as it goes now, and leaves the rest to the progress loop.
    pub fn spawn<T: 'static>(&self, operation: impl Future<Output = T> + 'static) -> Task<T> {
        let outcome = Rc::new(RefCell::new(None));
        let task = Task(outcome.clone());
        self.begin_task(boxed(operation, outcome));
        task
    }

    /// As [`Self::spawn`], for an operation that `look` moves on, as a condition of [`Self::until`] does. It needs no
    /// waker, which makes a short nonblocking collective twice as quick.
    #[inline(always)]
    pub fn spawn_polled<T: 'static>(&self, mut look: impl FnMut() -> Option<T> + 'static) -> Task<T> {
        let outcome = Rc::new(RefCell::new(None));
        let task = Task(outcome.clone());
        let look = move || look().map(|value| outcome.replace(Some(value))).is_some();
        self.tasks.polling.borrow_mut().push_back(Polled::Operation(Box::new(look)));
        self.tasks.count.update(|count| count + 1);
        self.wake_sleepers();
        task
    }

    fn begin_task(&self, future: Pin<Box<dyn Future<Output = ()>>>) {
        let id = self.tasks.running.borrow_mut().insert(None);
        self.tasks.count.update(|count| count + 1);
        let waker = Arc::new(TaskWaker { id, woken: self.tasks.woken.clone() }).into();
        self.poll_task(id, Running { future, waker });
        self.wake_sleepers();
    }

    /// Runs `operation` to its end, making progress on everything else meanwhile.
    #[inline]
    pub fn block_on<T>(&self, operation: impl Future<Output = T>) -> T {
        let mut operation = pin!(operation);
        self.wait_for(|| match operation.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(value) => Some(value),
            Poll::Pending => None,
        })
    }

    /// Awaits a condition that progress brings about, or that [`Engine::watch`] looks at. Where many may wait at
    /// once, a [`super::Event`] ends each wait sooner.
    pub async fn until(&self, mut holds: impl FnMut() -> bool) {
        std::future::poll_fn(|context| {
            if holds() {
                self.tasks.advanced.set(true);
                return Poll::Ready(());
            }
            if !context.waker().will_wake(Waker::noop()) && self.tasks.any() {
                self.tasks.polling.borrow_mut().push_back(Polled::Task(context.waker().clone()));
            }
            Poll::Pending
        })
        .await;
    }

    #[inline(never)]
    pub(super) fn run_tasks(&self) -> bool {
        let tasks = &self.tasks;
        let news = !tasks.woken.is_empty();
        let waiting = tasks.polling.borrow().len();
        // The last look before a sleep must miss nothing.
        let due = if self.about_to_sleep.get() { waiting } else { waiting.min(CONDITIONS_PER_ROUND) };
        for polled in std::iter::from_fn(|| tasks.polling.borrow_mut().pop_front()).take(due) {
            match polled {
                Polled::Task(waker) => waker.wake(),
                Polled::Operation(mut look) => match look() {
                    true => self.end_task(),
                    false => tasks.polling.borrow_mut().push_back(Polled::Operation(look)),
                },
            }
        }
        while let Some(id) = tasks.woken.pop() {
            // A task that is being polled further up the stack looks at its transfers itself.
            let running = tasks.running.borrow_mut().get_mut(id).and_then(Option::take);
            if let Some(running) = running {
                self.poll_task(id, running);
            }
        }
        tasks.advanced.take() | news
    }

    fn poll_task(&self, id: u32, mut running: Running) {
        if running.future.as_mut().poll(&mut Context::from_waker(&running.waker)).is_pending() {
            self.tasks.running.borrow_mut()[id] = Some(running);
            return;
        }
        self.tasks.running.borrow_mut().remove(id);
        self.end_task();
    }

    #[inline]
    fn end_task(&self) {
        self.tasks.count.update(|count| count - 1);
        self.tasks.advanced.set(true);
        // The task may have let go of the lock, and another thread may have gone to sleep waiting for it.
        self.wake_sleepers();
    }
}
