//! The library's one global state. It is reached only under the engine's lock.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

pub use fastbox_engine::boot::abort;
use fastbox_engine::progress::Engine;
use fastbox_engine::sys::lock;
use fastbox_engine::world::World;
use once_cell::unsync::OnceCell;

use super::diag::check::Checks;
use super::errors::Codes;
use super::io::datarep::Datareps;
use super::p2p::BufferSlot;
use super::prelude::*;
use super::process::Processes;
use super::rma::Bindings;
use super::tool::Tools;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// No call has been made, and the predefined objects do not exist yet.
    Loaded,
    Uninitialized,
    /// The world model or a session is active.
    Running,
    Finalized,
}

pub struct Mpi {
    pub phase: Cell<Phase>,
    /// This process, once MPI is initialised.
    pub process: Cell<fastbox_engine::group::Process>,
    /// Set by the first initialisation.
    pub joined: OnceCell<World>,
    /// The active sessions, and the world model if it is active.
    pub users: Cell<u32>,
    pub send_buffer: BufferSlot,
    pub comms: HandleTable<Rc<CommObject>>,
    pub datatypes: HandleTable<Rc<TypeObject>>,
    pub errhandlers: HandleTable<Rc<Errhandler>>,
    pub files: HandleTable<Rc<FileObject>>,
    pub groups: HandleTable<Rc<GroupObject>>,
    pub infos: HandleTable<Rc<Info>>,
    pub messages: HandleTable<MessageObject>,
    pub ops: HandleTable<Rc<OpObject>>,
    pub requests: HandleTable<RequestObject>,
    pub sessions: HandleTable<Rc<SessionObject>>,
    pub windows: HandleTable<Rc<WinObject>>,
    pub bindings: Bindings,
    pub codes: Codes,
    pub tools: Tools,
    pub processes: Processes,
    /// Set if `FASTBOX_CHECK` asks for more than the comparison of collectives.
    pub checks: OnceCell<Checks>,
    pub keyvals: Keyvals,
    pub datareps: Datareps,
    pub f90_types: RefCell<F90Types>,
    /// What `MPI_Alloc_mem` has given out.
    pub allocations: RefCell<BTreeSet<Address>>,
    /// The error handler of `MPI_FILE_NULL`, which new files inherit.
    pub file_errhandler: ErrhandlerSlot,
}

/// Marks a function that is legal before initialisation and after finalisation.
pub type AlwaysAvailable = &'static Mpi;

struct Global(Mpi);

// SAFETY: `Mpi::global` is the only way in, and its callers keep other threads out.
unsafe impl Sync for Global {}

static GLOBAL: Global = Global(Mpi {
    phase: Cell::new(Phase::Loaded),
    process: Cell::new(fastbox_engine::group::Process(0)),
    joined: OnceCell::new(),
    users: Cell::new(0),
    send_buffer: BufferSlot::new(),
    comms: HandleTable::of(abi::HandleKind::Comm),
    datatypes: HandleTable::of(abi::HandleKind::Datatype),
    errhandlers: HandleTable::of(abi::HandleKind::Errhandler),
    files: HandleTable::of(abi::HandleKind::File),
    groups: HandleTable::of(abi::HandleKind::Group),
    infos: HandleTable::of(abi::HandleKind::Info),
    messages: HandleTable::of(abi::HandleKind::Message),
    ops: HandleTable::of(abi::HandleKind::Op),
    requests: HandleTable::of(abi::HandleKind::Request),
    sessions: HandleTable::of(abi::HandleKind::Session),
    windows: HandleTable::of(abi::HandleKind::Win),
    bindings: Bindings::new(),
    codes: Codes::new(),
    tools: Tools::new(),
    processes: Processes::new(),
    checks: OnceCell::new(),
    keyvals: Keyvals::new(),
    datareps: RefCell::new(std::collections::BTreeMap::new()),
    f90_types: RefCell::new(F90Types::with_hasher(std::hash::BuildHasherDefault::new())),
    allocations: RefCell::new(BTreeSet::new()),
    file_errhandler: ErrhandlerSlot::unset(),
});

impl Mpi {
    /// # Safety
    /// The caller holds the global lock whenever it uses the result.
    #[inline(always)]
    pub unsafe fn global() -> &'static Self {
        &GLOBAL.0
    }

    #[inline(always)]
    pub fn world(&self) -> &World {
        self.joined.get().expect("only calls that need MPI to be running use it")
    }

    #[inline(always)]
    pub fn engine(&self) -> &'static Engine {
        self.world().engine
    }

    /// Creates the predefined objects that need no communication, on the first call of any kind.
    pub(super) fn prepare(&self) {
        if self.phase.get() != Phase::Loaded {
            return;
        }
        self.phase.set(Phase::Uninitialized);
        // This library has its own copy of Rust's runtime, so the hook sees no one else's panics.
        std::panic::set_hook(Box::new(|panic| {
            abort(abi::MPI_ERR_INTERN, &format!("internal error: {panic}"))
        }));
        refuse_other_abis();
        Errhandler::predefine(self);
        crate::adapt_predefined_objects(self);
        Info::predefine(self);
        TypeObject::predefine(self);
        OpObject::predefine(self);
        GroupObject::predefine(self);
    }

    /// Runs the user's code, which may call MPI, without the lock. Hold no `RefCell` borrow across it.
    #[inline]
    pub fn callback<R>(&self, user_code: impl FnOnce() -> R) -> R {
        lock::unlocked(|| Language::C.scope(user_code))
    }
}

/// Ends the job if the process holds code for another ABI, whose handles would be misread.
pub fn refuse_other_abis() {
    if let Some(message) = abi::mismatch() {
        abort(abi::MPI_ERR_OTHER, &message);
    }
}
