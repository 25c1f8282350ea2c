//! A group with a message space of its own: all that a collective needs of a communicator.
#![forbid(unsafe_code)]

use std::cell::{Cell, OnceCell};
use std::rc::Rc;

use super::Kind;
use super::levels::Levels;
use super::shared::SharedPath;
use crate::Result;
use crate::group::{Group, Process};
use crate::p2p::{Context, Envelope, Pending};
use crate::progress::Engine;
use crate::sys::settings;

/// The separate message spaces of one communicator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channel {
    PointToPoint,
    Collective,
    /// Collective traffic between the two groups of an intercommunicator.
    CollectiveAcross,
    /// Persistent collectives keep their tags for ever, so they must not meet the others' wrapping around.
    Persistent,
    PersistentAcross,
    /// The leaders of `MPI_Intercomm_create`.
    Bridge,
    /// `MPI_Comm_create_group`.
    Subgroup,
    Partitioned,
}

impl Channel {
    /// The low bits of a context that name its channel.
    pub const BITS: u32 = 3;

    pub fn of(context: Context) -> Self {
        use Channel::*;
        let all = [
            PointToPoint,
            Collective,
            CollectiveAcross,
            Persistent,
            PersistentAcross,
            Bridge,
            Subgroup,
            Partitioned,
        ];
        all[context.0 as usize % all.len()]
    }
}

/// The settings that choose among algorithms.
#[derive(Clone, Copy)]
pub struct Tuning {
    pub(super) allreduce: Allreduce,
    pub(crate) shared_memory: bool,
    pub check: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Allreduce {
    Auto,
    RecursiveDoubling,
    HalvingDoubling,
}

impl Tuning {
    pub fn from_settings() -> Result<Self> {
        let choices = [Allreduce::Auto, Allreduce::RecursiveDoubling, Allreduce::HalvingDoubling];
        let allreduce = choices[settings::ALLREDUCE.get()? as usize];
        // Only collectives that run as messages are checked.
        let check = settings::CHECK.is_on()?;
        Ok(Self { allreduce, shared_memory: settings::SHARED_COLLECTIVES.is_on()? && !check, check })
    }
}

pub struct Team {
    pub engine: &'static Engine,
    pub group: Rc<Group>,
    pub rank: usize,
    pub size: usize,
    pub tuning: Tuning,
    /// Set late by a nonblocking duplication.
    pub context: Cell<Context>,
    /// Collectives begun so far, which all ranks count alike.
    pub(super) sequence: Cell<u32>,
    pub(super) nonblocking_sequence: Cell<u32>,
    pub(super) shared: SharedPath,
    levels: OnceCell<Option<Box<Levels>>>,
}

impl Team {
    pub fn new(
        engine: &'static Engine,
        tuning: Tuning,
        group: Rc<Group>,
        rank: usize,
        context: Context,
    ) -> Self {
        let (size, context) = (group.size(), Cell::new(context));
        Self {
            engine,
            group,
            rank,
            size,
            tuning,
            context,
            sequence: Cell::new(0),
            nonblocking_sequence: Cell::new(0),
            shared: SharedPath::default(),
            levels: OnceCell::new(),
        }
    }

    #[inline(always)]
    pub fn channel(&self, channel: Channel) -> Context {
        Context(self.context.get().0 | channel as u64)
    }

    /// Tells a hang report of a wait for this team's ranks that involves no message.
    #[inline(always)]
    pub fn note_awaited(&self, kind: Kind) {
        self.engine.note_awaited(|| {
            let tag = super::lane::tag(self.sequence.get(), kind);
            let envelope =
                Envelope { context: self.channel(Channel::Collective), source: Envelope::ANY, tag };
            Some(Pending { envelope, destination: None })
        });
    }

    pub fn own_process(&self) -> Process {
        self.group.process(self.rank)
    }

    /// How the ranks are spread over hosts, if collectives can gain from that.
    #[inline]
    pub(super) fn levels(&self) -> Option<&Levels> {
        let spread = self.engine.host.job.host_count() > 1;
        spread.then(|| self.levels.get_or_init(|| Levels::of(self)))?.as_deref()
    }

    pub fn is_on_one_host(&self) -> bool {
        self.group.iter().all(|process| self.engine.host.seat(process).is_some())
    }
}
