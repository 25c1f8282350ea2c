//! What the shared-memory algorithms are made of: a team's collective segment, and the [`Step`]s taken on it.
//!
//! Data crosses between cores once, with no matching, and is combined where it lies. One operation at a time has a
//! segment, in the order in which they began. Blocking, nonblocking and each persistent operation are ordered apart
//! from each other, so each have their own.

mod cell;
mod pair_buffers;
mod segment;
mod staging;
mod step;

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::future::poll_fn;
use std::task::{Poll, Waker};

use segment::CollSegment;
pub use staging::{Readers, STEP_BYTES};
use step::Step;

use super::operation::Fault;
use super::{CollForm, CollOp};
use crate::sys::cache::LINE;

/// A pair buffer must hold a line, and a flat step reads a cell of every rank.
pub const MOST_RANKS: usize = 1024;

/// A communicator that is made for a call or two does not pay for a segment.
const CALLS_BEFORE_SEGMENT: u32 = 3;
const CALLS_AFTER_REFUSAL: u32 = 1024;

/// A segment is replaced after this many steps, so that no stamp wraps. Tests get there soon.
const MOST_STEPS: u32 = if cfg!(debug_assertions) { 1 << 9 } else { 1 << 30 };

/// Whether the ranks that a step has heard from are in the same call.
pub type Agreed<T = ()> = Result<T, Fault>;

/// Cuts `0..len` into the (offset, length) of each step. There is always at least one.
#[inline(always)]
pub fn pieces(len: usize, longest: usize) -> impl Iterator<Item = (usize, usize)> {
    let mut next = Some(0);
    std::iter::from_fn(move || {
        let offset = next?;
        next = (len - offset > longest).then(|| offset + longest);
        Some((offset, longest.min(len - offset)))
    })
}

/// The piece of a pipeline: short enough that its stages overlap, and long enough that a step costs little beside it.
#[inline(always)]
pub fn pipeline_bytes(total: usize) -> usize {
    (total / 8).clamp(8 << 10, 32 << 10) / LINE * LINE
}

/// A segment that is set up once it is worth it, and the queue of operations for it.
pub struct LazySegment {
    segment: Cell<Option<Box<CollSegment>>>,
    calls_left: Cell<u32>,
    /// Operations that have entered the queue, and that have left it.
    entered: Cell<u32>,
    left: Cell<u32>,
    waiting: RefCell<VecDeque<Waker>>,
}

impl Default for LazySegment {
    fn default() -> Self {
        let (segment, calls_left) = (Cell::new(None), Cell::new(CALLS_BEFORE_SEGMENT));
        Self { segment, calls_left, entered: Cell::new(0), left: Cell::new(0), waiting: RefCell::default() }
    }
}

impl LazySegment {
    #[inline(always)]
    fn leave(&self) {
        self.left.update(|left| left.wrapping_add(1));
        if self.left.get() != self.entered.get() {
            self.waiting.borrow_mut().pop_front().into_iter().for_each(Waker::wake);
        }
    }

    /// Waits for the operations before `place` to leave, and sets the segment up if the time has come.
    async fn wait(&self, coll: &CollOp, place: u32, may_set_up: bool) -> Option<Box<CollSegment>> {
        let mut is_queued = false;
        poll_fn(|context| {
            if self.left.get() == place {
                return Poll::Ready(());
            }
            if !std::mem::replace(&mut is_queued, true) {
                self.waiting.borrow_mut().push_back(context.waker().clone());
            }
            Poll::Pending
        })
        .await;
        let mut segment = self.segment.take().filter(|segment| segment.step.get() < MOST_STEPS);
        if segment.is_none() && self.calls_left.get() == 0 && may_set_up {
            segment = CollSegment::set_up(&coll.by_messages()).await;
            self.calls_left.set(if segment.is_some() { 0 } else { CALLS_AFTER_REFUSAL });
        }
        if segment.is_none() {
            self.calls_left.update(|calls| calls.saturating_sub(1));
            self.leave();
        }
        segment
    }
}

/// One operation's use of a segment.
pub struct Shm<'a> {
    pub coll: &'a CollOp,
    home: &'a LazySegment,
    segment: Option<Box<CollSegment>>,
}

impl CollOp {
    /// All ranks get the segment, or none does.
    #[inline(always)]
    pub(super) async fn enter_segment(&self, may_set_up: bool) -> Option<Shm<'_>> {
        let home = match &self.own_segment {
            Some(own) => own,
            None if self.form == CollForm::Blocking => &self.team.segment,
            None => &self.team.nonblocking_segment,
        };
        let place = home.entered.replace(home.entered.get().wrapping_add(1));
        let segment = match home.segment.take() {
            Some(segment) if place == home.left.get() && segment.step.get() < MOST_STEPS => segment,
            None if place == home.left.get() && (home.calls_left.get() > 0 || !may_set_up) => {
                home.calls_left.update(|calls| calls.saturating_sub(1));
                home.leave();
                return None;
            }
            other => {
                home.segment.set(other);
                Box::pin(home.wait(self, place, may_set_up)).await?
            }
        };
        Some(Shm { coll: self, home, segment: Some(segment) })
    }
}

impl Shm<'_> {
    #[inline(always)]
    fn segment(&self) -> &CollSegment {
        self.segment.as_deref().expect("held until it is dropped")
    }

    /// Begins the next step, in which all ranks expect the operation to have `bytes`.
    #[inline(always)]
    pub fn step(&mut self, bytes: usize) -> Step<'_> {
        Step::begin(self.coll, self.segment(), bytes)
    }

    /// The most that a rank can have for each other in one step.
    #[inline(always)]
    pub fn pair_bytes(&self) -> usize {
        self.segment().pairs.bytes
    }
}

impl Drop for Shm<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        // The place is empty while an operation has the segment.
        std::mem::forget(self.home.segment.replace(self.segment.take()));
        self.home.leave();
    }
}
