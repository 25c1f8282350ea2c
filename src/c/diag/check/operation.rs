//! An operation from its start to its completion, in any form, and the request that stands for it meanwhile.

use std::cell::{Cell, RefCell};

use fastbox_engine::diag::check::{Caller, Checker, Kind, Posted, Received, Region, Sent, Signature, UseId};
use fastbox_engine::group::Process;
use fastbox_engine::p2p::{Envelope, Status};

use super::Checked;
use crate::c::prelude::*;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SendMode {
    Standard,
    Ready,
    /// Synchronous or buffered: it says itself whether it waits.
    Explicit,
}

pub struct Send {
    pub to: Process,
    pub envelope: Envelope,
    pub signature: Signature,
    pub mode: SendMode,
}

/// What a call does, or each start of the persistent request that it makes.
pub struct Plan {
    pub caller: Caller,
    pub regions: Vec<Region>,
    pub send: Option<Send>,
    pub receive: Option<(Envelope, Received)>,
}

pub struct Operation {
    checker: &'static Checker,
    pub caller: Caller,
    pub uses: Vec<UseId>,
    sent: Option<(Sent, SendMode)>,
    pub posted: Option<(Posted, Received)>,
    was_cancelled: bool,
}

thread_local! {
    /// The thread's innermost call, and the standard sends that it has completed.
    static COMPLETIONS: RefCell<Option<(Caller, Vec<Sent>)>> = const { RefCell::new(None) };
}

/// Makes a call the one that completes requests, and restores the outer one after it.
pub struct Completions(Option<(Caller, Vec<Sent>)>);

impl Completions {
    /// A destructor of thread-local storage may call MPI, and then nothing is noted.
    pub fn begin(caller: Caller) -> Self {
        Self(COMPLETIONS.try_with(|it| it.replace(Some((caller, Vec::new())))).ok().flatten())
    }

    fn with<R>(change: impl FnOnce(&mut (Caller, Vec<Sent>)) -> R) -> Option<R> {
        COMPLETIONS.try_with(|it| it.borrow_mut().as_mut().map(change)).ok().flatten()
    }
}

impl Drop for Completions {
    fn drop(&mut self) {
        let _ = COMPLETIONS.try_with(|it| it.replace(self.0.take()));
    }
}

impl Plan {
    pub fn of(caller: Caller, regions: Vec<Region>) -> Self {
        Self { caller, regions, send: None, receive: None }
    }

    pub fn begin(&self, checker: &'static Checker, outlasts: bool) -> Operation {
        let caller = self.caller;
        let regions =
            self.regions.iter().filter(|it| checker.looks_for(Kind::Buffers) && !it.buffer.is_empty());
        let uses = regions.map(|it| checker.begin_use(Kind::Buffers, caller, it.clone(), outlasts)).collect();
        let posted = self
            .receive
            .as_ref()
            .map(|(pattern, received)| (checker.post(caller, *pattern), received.clone()));
        let sent = self.send.as_ref().map(|Send { to, envelope, signature, mode }| {
            (checker.label(caller, *to, *envelope, signature, *mode == SendMode::Ready), *mode)
        });
        Operation { checker, caller, uses, sent, posted, was_cancelled: false }
    }
}

impl Operation {
    /// `status` is its receive's, if that has matched.
    fn finish(self, status: Option<Status>) {
        let completer = Completions::with(|(caller, _)| *caller).unwrap_or(self.caller);
        self.uses.iter().for_each(|&id| self.checker.end_use(id, completer));
        if let Some((posted, received)) = self.posted {
            self.checker.complete(posted, received, status.unwrap_or(Status::CANCELLED));
        }
        if let Some((sent, SendMode::Standard)) = self.sent.filter(|_| !self.was_cancelled) {
            Completions::with(|(_, sends)| sends.push(sent));
        }
    }

    /// Its call has failed, perhaps before it did anything.
    fn fail(mut self, status: Option<Status>) {
        self.sent.take().inspect(|(sent, _)| self.checker.doubt(sent));
        self.uses.drain(..).for_each(|id| self.checker.forget_use(id));
        self.finish(status);
    }

    /// Lets the request in `place` stand for the operation.
    fn follow(self, place: &mut RequestObject) {
        self.uses.iter().for_each(|&id| self.checker.seal_if_read(id));
        let inner = std::mem::replace(place, RequestObject::Done);
        let (operation, hooks) = (RefCell::new(Some(self)), Cell::new(None));
        *place = RequestObject::Followed(Rc::new(Followed { inner, operation, hooks }));
    }
}

/// A request whose completion the checks want to see.
pub struct Followed {
    pub inner: RequestObject,
    /// Until a call first reports the completion.
    operation: RefCell<Option<Operation>>,
    /// Keeps the memory that the operation was given.
    hooks: Cell<Option<Rc<dyn RequestHooks>>>,
}

impl Followed {
    #[inline(never)]
    pub fn state(&self) -> RequestState {
        self.inner.state()
    }

    pub fn set_hooks(&self, hooks: Rc<dyn RequestHooks>) {
        self.hooks.set(Some(hooks.clone()));
        self.inner.set_hooks(hooks);
    }

    pub fn report(&self, mpi: &Mpi, status: OutStatus) -> Result {
        self.operation.take().into_iter().for_each(|operation| operation.finish(self.inner.ending()));
        self.inner.report(mpi, status)
    }

    pub fn cancel(&self) {
        if let Some(operation) = &mut *self.operation.borrow_mut() {
            operation.was_cancelled = true;
            operation.sent.inspect(|(sent, _)| operation.checker.doubt(sent));
        }
        self.inner.cancel();
    }

    /// The call that began the operation of this request, unless a call has reported its completion.
    pub(super) fn unfinished(request: &RequestObject, wanted: fn(&Operation) -> bool) -> Option<Caller> {
        match request {
            RequestObject::Followed(it) => {
                it.operation.borrow().as_ref().filter(|it| wanted(it)).map(|it| it.caller)
            }
            RequestObject::Persistent(it) => Self::unfinished(it.round.borrow().as_ref()?, wanted),
            _ => None,
        }
    }
}

impl Drop for Followed {
    fn drop(&mut self) {
        let Some(Operation { checker, uses, posted, .. }) = self.operation.take() else { return };
        uses.into_iter().for_each(|id| checker.forget_use(id));
        match (posted, self.inner.ending()) {
            (Some((posted, received)), Some(status)) => checker.complete(posted, received, status),
            (Some((posted, _)), None) => checker.abandon(posted),
            (None, _) => {}
        }
    }
}

impl Checked<'_> {
    pub(super) fn is_persistent(&self) -> bool {
        self.caller.name.trim_end_matches("_c").ends_with("_init")
    }

    /// Where the call returns a request, if it makes one.
    pub(super) fn new_request(&self) -> Option<Out<RequestObject>> {
        self.call.get("request").filter(|_| self.call.function.makes.is_some())
    }

    pub(super) fn execute(&mut self, plan: Plan) -> Result {
        let request = self.new_request();
        if let Some(request) = request.filter(|_| self.is_persistent()) {
            self.proceed()?;
            self.checks.plans.borrow_mut().insert(request.get(), Rc::new(plan));
            return Ok(());
        }
        self.carry_out(plan.begin(self.checker, request.is_some()))
    }

    pub(super) fn carry_out(&mut self, operation: Operation) -> Result {
        let (outcome, status) = match operation.posted {
            Some(_) => self.call.proceed_with_status(self.mpi),
            None => (self.proceed(), None),
        };
        match (&outcome, self.new_request()) {
            (Err(_), _) => operation.fail(status),
            (Ok(()), Some(request)) => _ = self.mpi.requests.update(request.get(), |it| operation.follow(it)),
            (Ok(()), None) => {
                operation.finish(status);
                self.hold_completed_sends();
            }
        }
        outcome
    }

    fn hold_completed_sends(&self) {
        let sends = Completions::with(|(_, sends)| std::mem::take(sends)).unwrap_or_default();
        self.checker.hold_sends(self.caller, &sends);
    }

    pub(super) fn wait(&mut self) -> Result {
        self.proceed().inspect(|()| self.hold_completed_sends())
    }

    pub(super) fn start(&mut self) -> Result {
        let listed = || {
            let count = self.call.get::<Int>("count")?.get().try_into().ok()?;
            Some(
                self.call
                    .get::<Array<RequestObject>>("array_of_requests")?
                    .first(count)
                    .ok()?
                    .iter()
                    .collect(),
            )
        };
        let requests = self.call.get("request").map(|only| vec![only]).or_else(listed);
        let Some(requests) = requests else { return self.proceed() };
        requests.into_iter().try_for_each(|request: InOut<RequestObject>| {
            let persistent = request.item().persistent(self.mpi)?;
            let plan = self.checks.plans.borrow().get(&request.get()).cloned();
            let plan = plan.filter(|_| persistent.state() == RequestState::Inactive);
            let Some(operation) = plan.map(|plan| plan.begin(self.checker, true)) else {
                return persistent.start(self.mpi);
            };
            let outcome = persistent.start(self.mpi);
            match persistent.round.borrow_mut().as_mut().filter(|_| outcome.is_ok()) {
                Some(round) => operation.follow(round),
                None => operation.fail(None),
            }
            outcome
        })
    }

    pub(super) fn free_request(&mut self) -> Result {
        if let Some(id) = self.call.get::<InOut<RequestObject>>("request").map(Ptr::get) {
            self.checks.plans.borrow_mut().remove(&id);
            let receives_data = |operation: &Operation| {
                !operation.was_cancelled && operation.posted.as_ref().is_some_and(|(_, it)| it.room.bytes > 0)
            };
            if let Some(Some(receive)) =
                self.mpi.requests.with(id, |it| Followed::unfinished(it, receives_data))
            {
                self.checks.unseen_receive.set(Some((receive, self.caller)));
            }
        }
        self.proceed()
    }
}
