//! Who has a segment: one operation at a time, in the order in which they began.
//!
//! Blocking, nonblocking and each persistent operation are ordered apart from each other, so each has its own.
#![forbid(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::future::poll_fn;
use std::rc::Rc;
use std::task::{Poll, Waker};

use once_cell::unsync::OnceCell;

use super::segment::CollSegment;
use super::step::{Step, Stepped, Stop};
use crate::coll::{CollForm, CollOp};

/// A communicator that is made for a call or two does not pay for a segment.
const CALLS_BEFORE_SEGMENT: u32 = 3;
const CALLS_AFTER_REFUSAL: u32 = 1024;

/// A segment is replaced after this many steps, so that no stamp wraps. Tests get there soon.
const MOST_STEPS: u32 = if cfg!(debug_assertions) { 1 << 9 } else { 1 << 30 };

/// A segment that is set up once it is worth it, and the queue of operations for it.
#[derive(Default)]
pub struct LazySegment {
    /// Empty while an operation has it.
    segment: Cell<Option<Box<CollSegment>>>,
    /// Operations that have entered the queue, and that have left it.
    entered: Cell<u32>,
    left: Cell<u32>,
    waiting: RefCell<VecDeque<Waker>>,
    /// Operations that have gone without a segment since the last attempt, and whether that was refused.
    calls: Cell<u32>,
    refused: Cell<bool>,
    within_host: OnceCell<Rc<Self>>,
}

impl LazySegment {
    pub fn release(&self) {
        self.segment.take();
    }

    /// What stands in for it on this host, if its team spans several.
    pub fn within_host(&self) -> Rc<Self> {
        self.within_host.get_or_init(Rc::default).clone()
    }

    #[inline(always)]
    fn leave(&self) {
        #[cold]
        fn wake_next(this: &LazySegment) {
            this.waiting.borrow_mut().pop_front().into_iter().for_each(Waker::wake);
        }
        self.left.update(|left| left.wrapping_add(1));
        if self.left.get() != self.entered.get() {
            wake_next(self);
        }
    }

    fn is_due(&self) -> bool {
        self.calls.get() >= if self.refused.get() { CALLS_AFTER_REFUSAL } else { CALLS_BEFORE_SEGMENT }
    }
}

/// One operation's use of a segment.
pub struct Turn {
    segment: Option<Box<CollSegment>>,
    /// `None` once only messages are left to wait for.
    index: Option<usize>,
    /// The operation's, where the compiler can see it.
    form: CollForm,
}

impl CollOp {
    #[inline(always)]
    fn lazy_segment(&self, form: CollForm) -> &LazySegment {
        match form {
            CollForm::Blocking => &self.team.segment,
            _ => self.own_segment.as_deref().unwrap_or(&self.team.nonblocking_segment),
        }
    }

    /// As [`Self::take_turn`], if the segment is there and free.
    #[inline(always)]
    pub(in crate::coll) fn try_turn(&self, form: CollForm) -> Option<Turn> {
        let lazy = self.lazy_segment(form);
        let segment = lazy.segment.take()?;
        if lazy.entered.get() != lazy.left.get() || segment.step.get() >= MOST_STEPS {
            lazy.segment.set(Some(segment));
            return None;
        }
        lazy.entered.update(|entered| entered.wrapping_add(1));
        Some(Turn { segment: Some(segment), index: Some(0), form })
    }

    /// Waits for earlier operations, and sets the segment up if the time has come. All ranks get it, or none does.
    pub(in crate::coll) async fn take_turn(&self, may_set_up: bool) -> Option<Turn> {
        let lazy = self.lazy_segment(self.form);
        let (place, mut is_queued) = (lazy.entered.replace(lazy.entered.get().wrapping_add(1)), false);
        poll_fn(|context| {
            if lazy.left.get() == place {
                return Poll::Ready(());
            }
            if !std::mem::replace(&mut is_queued, true) {
                lazy.waiting.borrow_mut().push_back(context.waker().clone());
            }
            Poll::Pending
        })
        .await;
        let mut segment = lazy.segment.take().filter(|segment| segment.step.get() < MOST_STEPS);
        if segment.is_none() && may_set_up && lazy.is_due() {
            segment = Box::pin(CollSegment::set_up(&self.by_messages())).await;
            lazy.refused.set(segment.is_none());
            lazy.calls.update(|calls| if segment.is_some() { calls } else { 0 });
        }
        if segment.is_none() {
            lazy.calls.update(|calls| calls.saturating_add(1));
            lazy.leave();
        }
        segment.is_some().then_some(Turn { segment, index: Some(0), form: self.form })
    }
}

impl Turn {
    /// Takes steps, each of which says whether another follows, and says whether the operation has ended.
    #[inline(always)]
    pub fn advance(
        &mut self,
        coll: &CollOp,
        bytes: usize,
        looks: u32,
        take_step: impl Fn(&mut Step<'_>) -> Stepped<bool>,
    ) -> bool {
        let segment = self.segment.as_deref().expect("the operation has not ended");
        while let Some(index) = self.index {
            let (number, rank, ranks) = (segment.step.get() + 1, segment.rank, segment.ranks);
            let ((cells, published), looks) = (segment.row(number), Cell::new(looks));
            let more = match take_step(&mut Step {
                coll,
                rank,
                ranks,
                index,
                bytes,
                in_place: false,
                segment,
                cells,
                published,
                number,
                looks,
            }) {
                Ok(more) => more,
                Err(Stop::Failed) => false,
                Err(Stop::Blocked) => return false,
            };
            segment.finish_step(coll, number);
            self.index = more.then_some(index + 1);
        }
        if !segment.has_settled(coll) {
            return false;
        }
        let lazy = coll.lazy_segment(self.form);
        // The place is empty, so there is nothing to drop.
        std::mem::forget(lazy.segment.replace(self.segment.take()));
        lazy.leave();
        true
    }
}
