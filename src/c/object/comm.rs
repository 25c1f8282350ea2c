//! The object behind an `MPI_Comm`, and the checks on ranks and tags.

use fastbox_engine::comm::Comm;
use fastbox_engine::p2p::Envelope;
use once_cell::unsync::OnceCell;

use crate::c::p2p::BufferSlot;
use crate::c::prelude::*;

/// The hints that a communicator keeps. They are promises that no path here needs.
const ASSERTIONS: [&str; 5] = [
    "mpi_assert_no_any_tag",
    "mpi_assert_no_any_source",
    "mpi_assert_exact_length",
    "mpi_assert_allow_overtaking",
    "mpi_assert_strict_persistent_collective_ordering",
];

pub struct CommObject {
    pub comm: Comm,
    pub handle: OwnHandle,
    pub name: ObjectName,
    pub attributes: Attributes,
    pub errhandler: ErrhandlerSlot,
    pub hints: Info,
    pub send_buffer: BufferSlot,
    /// `None` in the world model.
    pub session: Option<Rc<SessionObject>>,
    group: OnceCell<Rc<GroupObject>>,
}

impl CommObject {
    pub fn new(comm: Comm, errhandler: Rc<Errhandler>, session: Option<Rc<SessionObject>>) -> Self {
        Self {
            comm,
            handle: OwnHandle::default(),
            name: ObjectName::default(),
            attributes: Attributes::default(),
            errhandler: ErrhandlerSlot::new(errhandler),
            hints: Info::default(),
            send_buffer: BufferSlot::default(),
            session,
            group: OnceCell::new(),
        }
    }

    /// A communicator that inherits this one's error handler and session.
    pub fn child(&self, comm: Comm) -> Self {
        Self::new(comm, self.errhandler.get(), self.session.clone())
    }

    /// Always the same object, since programs compare its handles, and ask for it in loops without freeing it.
    pub fn group(&self) -> &Rc<GroupObject> {
        self.group.get_or_init(|| GroupObject::new(self.comm.team.group.clone(), self.session.clone()).into())
    }

    pub fn take_hints(&self, info: Option<&Info>) {
        let Some(info) = info else { return };
        for key in ASSERTIONS {
            info.parse::<bool>(key).into_iter().for_each(|value| self.hints.set(key, value.to_string()));
        }
    }

    pub fn hints_in_use(&self) -> Info {
        let info = Info::default();
        let fits = |key: &&str| key.len() < abi::MPI_MAX_INFO_KEY as usize;
        ASSERTIONS.into_iter().filter(fits).for_each(|key| info.set(key, "false"));
        info.set_memory_kinds();
        info.merge(&self.hints);
        info
    }

    /// What messages call it.
    pub fn title(&self) -> String {
        let name = self.name.get();
        if name.is_empty() { "the communicator".into() } else { String::from_utf8_lossy(&name).into() }
    }

    /// A rank of the group that point-to-point calls address, or an error of `class`.
    #[inline(always)]
    pub fn member(&self, rank: i32, name: &str, class: Class) -> Result<usize> {
        if (rank as usize) < self.comm.peers.size() {
            Ok(rank as usize)
        } else {
            Err(self.no_rank(rank, name, class))
        }
    }

    #[cold]
    #[inline(never)]
    fn no_rank(&self, rank: i32, name: &str, class: Class) -> Failure {
        let (title, last) = (self.title(), self.comm.peers.size() - 1);
        let whose = if self.comm.is_inter { "the remote group of " } else { "" };
        let cause = format_args!("{name} is {rank}, but {whose}{title} has ranks 0 to {last}");
        fastbox_engine::Error::new(class, cause).into()
    }

    /// `None` for `MPI_PROC_NULL`.
    #[inline(always)]
    pub fn peer(&self, rank: Rank) -> Result<Option<usize>> {
        match rank.get() {
            abi::MPI_PROC_NULL => Ok(None),
            other => self.member(other, rank.name(), Class::Rank).map(Some),
        }
    }

    /// What a receive accepts; `None` for `MPI_PROC_NULL`.
    #[inline(always)]
    pub fn pattern(&self, source: Rank, tag: Tag) -> Result<Option<Envelope>> {
        let tag = if tag.get() == abi::MPI_ANY_TAG { Envelope::ANY } else { tag.non_negative(Class::Tag)? };
        let source = match source.get() {
            abi::MPI_ANY_SOURCE => Some(Envelope::ANY),
            _ => self.peer(source)?.map(|rank| rank as u32),
        };
        Ok(source.map(|source| self.comm.envelope(source, tag)))
    }

    /// The engine's communicator, which must be an intracommunicator.
    pub fn intra(&self) -> Result<&Comm> {
        ensure!(
            !self.comm.is_inter,
            Comm,
            "{} is an intercommunicator, which this call does not take",
            self.title()
        );
        Ok(&self.comm)
    }

    pub fn inter(&self) -> Result<&Comm> {
        ensure!(self.comm.is_inter, Comm, "{} is not an intercommunicator", self.title());
        Ok(&self.comm)
    }
}

impl Ptr<CommObject> {
    /// Gives the caller a handle to `object`, or `MPI_COMM_NULL`.
    pub fn give(self, mpi: &Mpi, object: Option<CommObject>) -> Result {
        self.set(Id::NULL);
        object.map_or(Ok(()), |object| self.publish(mpi, &Rc::new(object)))
    }
}
