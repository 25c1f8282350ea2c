//! The objects behind `MPI_Request` and `MPI_Message`. Their tables hold them inline.

use std::cell::{Cell, RefCell};

use fastbox_engine::comm::{PartitionedReceive, PartitionedSend};
use fastbox_engine::p2p::{self, Envelope, Status};
use fastbox_engine::progress::{self, Task};
use once_cell::unsync::OnceCell;

use crate::c::diag::check::Followed;
use crate::c::diag::tapped;
use crate::c::failure::BoundErrhandler;
use crate::c::prelude::*;
use crate::c::request::Generalized;

pub enum RequestObject {
    /// Complete from the start, with an empty status.
    Done,
    /// A send or receive, and its communicator.
    Transfer(progress::Request, Id),
    Task(Rc<Spawned>),
    Persistent(Rc<Persistent>),
    Generalized(Rc<Generalized>),
    /// One of the first three, under `FASTBOX_CHECK`.
    Followed(Rc<Followed>),
}

pub struct Spawned {
    task: Task<fastbox_engine::Result<Status>>,
    errhandler: BoundErrhandler,
    hooks: Cell<Option<Rc<dyn RequestHooks>>>,
}

/// Owns memory that an operation uses, and acts around each of its rounds.
pub trait RequestHooks {
    fn before_start(&self);
    /// Called once, when a call first reports the completion.
    fn after_completion(&self);
}

impl Drop for Spawned {
    fn drop(&mut self) {
        // The program freed the request early, and the operation goes on with the hooks' memory.
        if !self.task.is_done() {
            std::mem::forget(self.hooks.take());
        }
    }
}

type Begin = dyn Fn(&Mpi) -> Result<RequestObject>;

pub struct Persistent {
    begin: Box<Begin>,
    /// The current round, from its start until a call reports its completion.
    pub round: RefCell<Option<RequestObject>>,
    pub errhandler: BoundErrhandler,
    pub partitions: Option<Partitions>,
    hooks: OnceCell<Rc<dyn RequestHooks>>,
}

pub enum Partitions {
    Send(Rc<PartitionedSend>),
    Receive(Rc<PartitionedReceive>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RequestState {
    /// Null, or persistent and not started.
    Inactive,
    Pending,
    Complete,
}

impl RequestObject {
    /// Leaves `operation` to the progress loop. Its error, if any, goes to `errhandler`.
    pub fn spawn(
        mpi: &Mpi,
        errhandler: BoundErrhandler,
        operation: impl Future<Output = fastbox_engine::Result<Status>> + 'static,
    ) -> Self {
        Self::of_task(mpi.engine().spawn(operation), errhandler)
    }

    /// `None` is an operation that was complete at once.
    #[inline(always)]
    pub fn of_started(
        task: Option<Task<fastbox_engine::Result<Status>>>,
        errhandler: BoundErrhandler,
    ) -> Self {
        task.map_or(Self::Done, |task| Self::of_task(task, errhandler))
    }

    fn of_task(task: Task<fastbox_engine::Result<Status>>, errhandler: BoundErrhandler) -> Self {
        Self::Task(Rc::new(Spawned { task, errhandler, hooks: Cell::new(None) }))
    }

    /// A request for which each `MPI_Start` calls `begin`.
    pub fn persistent(
        comm: &CommObject,
        partitions: Option<Partitions>,
        begin: impl Fn(&Mpi) -> Result<Self> + 'static,
    ) -> Self {
        let (begin, round) = (Box::new(begin), RefCell::new(None));
        Self::Persistent(Rc::new(Persistent {
            begin,
            round,
            errhandler: BoundErrhandler::of(comm),
            partitions,
            hooks: OnceCell::new(),
        }))
    }

    /// Gives hooks to the request that a collective has just made.
    pub fn set_hooks(&self, hooks: Rc<dyn RequestHooks>) {
        match self {
            Self::Task(spawned) => spawned.hooks.set(Some(hooks)),
            Self::Persistent(persistent) => _ = persistent.hooks.set(hooks),
            Self::Followed(followed) => followed.set_hooks(hooks),
            Self::Done => hooks.after_completion(),
            Self::Transfer(..) | Self::Generalized(_) => unreachable!("no collective makes such a request"),
        }
    }

    #[inline(always)]
    pub fn state(&self) -> RequestState {
        let complete = match self {
            Self::Done => true,
            Self::Transfer(transfer, _) => transfer.is_done(),
            Self::Task(spawned) => spawned.task.is_done(),
            Self::Persistent(persistent) => return persistent.state(),
            Self::Generalized(generalized) => generalized.is_complete(),
            Self::Followed(followed) => return followed.state(),
        };
        if complete { RequestState::Complete } else { RequestState::Pending }
    }

    /// Reports how a complete request ended. This may run user code, so the table must not be borrowed.
    #[inline(always)]
    pub fn report(&self, mpi: &Mpi, status: OutStatus) -> Result {
        match self {
            Self::Done => status.report(Status::EMPTY),
            Self::Transfer(transfer, comm) => status
                .report(transfer.status().expect("it is complete"))
                .map_err(|failure| failure.on_comm(mpi, *comm)),
            _ => self.report_rarer(mpi, status),
        }
    }

    #[inline(never)]
    fn report_rarer(&self, mpi: &Mpi, status: OutStatus) -> Result {
        match self {
            Self::Task(spawned) => {
                spawned.hooks.take().inspect(|hooks| hooks.after_completion());
                let outcome = spawned.task.outcome().expect("it is complete").map_err(Failure::from);
                outcome
                    .and_then(|done| status.report(done))
                    .map_err(|failure| failure.through(spawned.errhandler.clone()))
            }
            Self::Persistent(persistent) => {
                persistent.round.borrow().as_ref().unwrap_or(&Self::Done).report(mpi, status)
            }
            Self::Generalized(generalized) => generalized.query(mpi, status),
            Self::Followed(followed) => followed.report(mpi, status),
            Self::Done | Self::Transfer(..) => self.report(mpi, status),
        }
    }

    /// The status of a transfer or task that has ended well.
    pub fn ending(&self) -> Option<Status> {
        match self {
            Self::Transfer(transfer, _) => transfer.status(),
            Self::Task(spawned) => spawned.task.outcome()?.ok(),
            _ => None,
        }
    }

    pub fn as_persistent(&self) -> Option<Rc<Persistent>> {
        if let Self::Persistent(persistent) = self { Some(persistent.clone()) } else { None }
    }

    /// Cancels what can be cancelled; the rest completes as usual.
    pub fn cancel(&self) {
        match self {
            Self::Transfer(transfer, _) => transfer.cancel(),
            Self::Persistent(persistent) => persistent.round.borrow().iter().for_each(Self::cancel),
            Self::Followed(followed) => followed.cancel(),
            Self::Done | Self::Task(_) | Self::Generalized(_) => {}
        }
    }
}

impl Persistent {
    #[inline(never)]
    pub fn state(&self) -> RequestState {
        self.round.borrow().as_ref().map_or(RequestState::Inactive, RequestObject::state)
    }

    pub fn start(&self, mpi: &Mpi) -> Result {
        let round = match self.state() {
            RequestState::Inactive => {
                let hooks = self.hooks.get().inspect(|hooks| hooks.before_start());
                (self.begin)(mpi).inspect(|round| hooks.into_iter().for_each(|c| round.set_hooks(c.clone())))
            }
            _ => Err(failure!(Request, "the request is still active; complete it before starting it again")),
        };
        self.round.replace(Some(round.map_err(|failure| failure.through(self.errhandler.clone()))?));
        Ok(())
    }
}

impl Ptr<RequestObject> {
    #[inline(always)]
    pub fn give(self, mpi: &Mpi, request: RequestObject) -> Result {
        self.give_with(mpi, || request)
    }

    #[inline(always)]
    pub fn give_with(self, mpi: &Mpi, make: impl FnOnce() -> RequestObject) -> Result {
        let id = mpi.requests.insert_with(make)?;
        self.set(id);
        tapped::started(id);
        Ok(())
    }
}

impl Failure {
    /// Raises it on a communicator, if the program has not freed that.
    #[cold]
    #[inline(never)]
    pub fn on_comm(self, mpi: &Mpi, comm: Id) -> Self {
        match mpi.comms.get(comm) {
            Some(comm) => self.on(&*comm),
            None => self,
        }
    }
}

impl OutStatus {
    /// Fills the status, and fails if the message was truncated.
    #[inline(always)]
    pub fn report(self, status: Status) -> Result {
        if !self.is_ignored() {
            let source = match status.source {
                Envelope::ANY | Status::NEVER_MATCHED => abi::MPI_ANY_SOURCE,
                Status::NO_PROCESS => abi::MPI_PROC_NULL,
                rank => rank as i32,
            };
            let tag = if status.tag == Envelope::ANY { abi::MPI_ANY_TAG } else { status.tag as i32 };
            self.set(source, tag, status.bytes, status.is_cancelled());
        }
        Ok(status.check_whole()?)
    }
}

/// A matched message, and its communicator.
pub struct MessageObject(pub p2p::Message, pub Id);
