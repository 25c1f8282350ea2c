//! Tells the [`Checker`] what each call is about to do, and how it has ended.
//!
//! Arguments are found by their names in the standard. A call whose arguments are not valid goes unchecked, and its
//! body reports it.

mod collectives;
mod ending;
mod messages;
mod operation;
mod threads;
mod windows;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

pub use ending::{after_finalize, before_finalize};
use fastbox_engine::coll::Team;
use fastbox_engine::diag::check::{Caller, Checker, Kind, Posted, Region, UseId};
use fastbox_engine::diag::source::{Place, Site};
use fastbox_engine::sys::{blocks, lock, python};
pub use operation::Followed;
use operation::Plan;

use crate::abi::HandleKind;
use crate::c::entry::{Call, try_inspect};
use crate::c::prelude::*;
use crate::c::state::Phase;

/// An object, and the call that made it.
type Made = (HandleKind, Id, Caller);

/// The checker, and what must be remembered about the program's handles.
pub struct Checks {
    checker: &'static Checker,
    /// What each start of a persistent request does.
    plans: RefCell<HashMap<Id, Rc<Plan>>>,
    /// The messages that a matched probe has taken, and that probe.
    probed: RefCell<HashMap<Id, (Posted, Caller)>>,
    /// The memory of each window, by its start. The null handle has the buffer of buffered sends.
    lent: RefCell<HashMap<Id, HashMap<Address, UseId>>>,
    /// The call that made the object in each slot of each table.
    made: RefCell<HashMap<(u8, usize), Made>>,
    /// A receive whose request was freed, and the call that freed it, until a later call could tell of its end.
    unseen_receive: Cell<Option<(Caller, Caller)>>,
    /// Under `MPI_THREAD_SERIALIZED`, the thread that is in a call.
    inside: Cell<Option<(usize, Caller)>>,
}

/// One call under way.
struct Checked<'a> {
    mpi: &'static Mpi,
    checks: &'static Checks,
    checker: &'static Checker,
    caller: Caller,
    call: &'a mut Call,
}

/// Does nothing unless `FASTBOX_CHECK` names a kind that needs the checker.
pub fn start(mpi: &Mpi) -> Result {
    if let Some(checker) = mpi.world().hangs.start_checker(mpi.engine())? {
        let (plans, probed, lent, made, unseen_receive, inside) = Default::default();
        mpi.checks.get_or_init(|| Checks { checker, plans, probed, lent, made, unseen_receive, inside });
        blocks::on_free(on_free);
    }
    Ok(())
}

/// The library's own calls of `free` hold the lock, and so are passed over.
extern "C" fn on_free(start: usize, len: usize, return_address: usize) {
    try_inspect(|mpi| {
        if let Some(checks) = mpi.checks.get().filter(|_| mpi.phase.get() == Phase::Running) {
            checks.checker.note_freed(start..start + len, "free", || Place::of_code(return_address - 1));
        }
    });
}

/// Comes before an error ends the job, so that the ranks that make the same mistake print it once.
pub fn await_turn_to_report(mpi: &Mpi) {
    mpi.checks.get().inspect(|checks| checks.checker.await_turn_to_report());
}

fn caller_of(name: &'static str) -> Caller {
    Caller { name, site: lock::unlocked_if(python::is_present(), Site::here) }
}

/// Another job's processes may have no checker to answer.
fn is_within_job(team: &Team) -> bool {
    !team.spans_jobs
}

/// Runs the call's body, between the checks if they are on.
pub fn follow(mpi: &'static Mpi, call: &mut Call) -> Result {
    let Some(checks) = mpi.checks.get() else { return call.proceed(mpi) };
    let mut checked =
        Checked { mpi, checks, checker: checks.checker, caller: caller_of(call.function.name), call };
    let _inside = threads::enter(mpi, checks, checked.caller);
    let _completions = operation::Completions::begin(checked.caller);
    checked.dispatch()?;
    checked.note_made();
    Ok(())
}

impl Checked<'_> {
    fn dispatch(&mut self) -> Result {
        let body = self.call.function.body;
        if body != "MPI_Request_free" && self.call.function.makes.is_none() {
            self.checks.unseen_receive.set(None);
        }
        if self.call.has("target_rank") {
            return self.access();
        }
        if !self.keeps_phase() {
            self.checker.forget_phase();
        }
        if self.call.has("tag") && self.call.has("buf") || self.call.has("sendtag") {
            return self.transfer();
        }
        match body {
            "MPI_Wait" | "MPI_Waitall" => self.wait(),
            "MPI_Start" | "MPI_Startall" => self.start(),
            "MPI_Request_free" => self.free_request(),
            "MPI_Mprobe" | "MPI_Improbe" => self.matched_probe(),
            "MPI_Mrecv" | "MPI_Imrecv" => self.matched_receive(),
            "MPI_Alloc_mem" | "MPI_Free_mem" | "MPI_Buffer_attach" | "MPI_Buffer_detach" => self.memory(),
            _ if body.starts_with("MPI_Win_") => self.window_call(),
            _ if body.starts_with("MPI_File_") => self.file_call(),
            _ => self.other_call(),
        }
    }

    fn proceed(&self) -> Result {
        self.call.proceed(self.mpi)
    }

    fn object<T: RefCounted>(&self, name: &str) -> Option<Rc<T>> {
        self.mpi_object(self.call.get::<Handle<T>>(name)?.id())
    }

    fn mpi_object<T: RefCounted>(&self, id: Id) -> Option<Rc<T>> {
        T::table(self.mpi).get(id)
    }

    /// The buffer argument with these names for its address, count and datatype.
    fn region(&self, [buffer, count, datatype]: [&str; 3], is_written: bool) -> Option<Region> {
        let count = self.call.get::<Count>(count)?.checked().ok()?;
        let datatype = match self.call.get::<TypeArg>(datatype)? {
            null if null.is_null() && count == 0 => Handle::of(abi::MPI_BYTE),
            datatype => datatype,
        };
        region(self.call.get(buffer)?, 0, count, &self.mpi.datatype(datatype).ok()?, is_written)
    }

    /// So many bytes at a buffer argument.
    fn bytes(&self, buffer: &str, len: i64) -> Option<Region> {
        let byte = self.mpi.datatype(Handle::of(abi::MPI_BYTE)).ok()?;
        region(self.call.get(buffer)?, 0, len.try_into().ok()?, &byte, true).filter(|_| len > 0)
    }

    fn lend(&self, owner: Id, region: Region) {
        let (start, id) = (region.address, self.checker.lend(self.caller, region));
        let replaced = self.checks.lent.borrow_mut().entry(owner).or_default().insert(start, id);
        replaced.into_iter().for_each(|id| self.checker.forget_use(id));
    }

    fn ensure_still_lent(&self, owner: Id) {
        let lent = self.checks.lent.borrow();
        let is_owners = |id| lent.get(&owner).is_some_and(|all| all.values().any(|&it| it == id));
        self.checker.ensure_not_freed(self.caller, is_owners);
    }

    fn take_back(&self, owner: Id) {
        let lent = self.checks.lent.borrow_mut().remove(&owner);
        lent.into_iter().flatten().for_each(|(_, id)| self.checker.end_use(id, self.caller));
    }

    fn memory(&mut self) -> Result {
        let (call, checker) = (&*self.call, self.checker);
        if !checker.looks_for(Kind::Buffers) {
            return self.proceed();
        }
        if let Some(block) = call.get::<Choice>("base").and_then(|base| checker.note_released(base.address()))
        {
            checker.note_freed(block, self.caller.name, || self.caller.site.place());
        }
        self.proceed()?;
        if let Some((base, size)) = call.get::<Out<Pointer>>("baseptr").zip(call.get::<Aint>("size")) {
            checker.note_allocated(base.get(), size.get() as usize);
        } else if call.has("buffer_addr") {
            self.take_back(Id::NULL);
        } else if call.get::<Choice>("buffer").is_some_and(|buffer| !buffer.is_automatic())
            && let Some(region) = call.get::<Count>("size").and_then(|size| self.bytes("buffer", size.get()))
        {
            self.lend(Id::NULL, region);
        }
        Ok(())
    }

    fn note_made(&self) {
        if self.checker.looks_for(Kind::Objects)
            && let Some((kind, id)) = self.call.made().filter(|(_, id)| !id.is_predefined())
        {
            self.checks.made.borrow_mut().insert((kind as u8, id.index()), (kind, id, self.caller));
        }
    }
}

fn region(
    buffer: Choice,
    displacement: i64,
    count: u64,
    datatype: &Rc<fastbox_engine::datatype::Datatype>,
    is_written: bool,
) -> Option<Region> {
    Some(Region {
        name: buffer.name(),
        address: buffer.address().offset(displacement),
        buffer: buffer.elements(displacement, count, datatype).ok()?,
        datatype: datatype.clone(),
        count,
        is_written,
    })
}
