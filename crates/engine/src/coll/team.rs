//! A group with a message space of its own: all that a collective needs of a communicator.
#![forbid(unsafe_code)]

use std::cell::Cell;
use std::rc::Rc;

use once_cell::unsync::OnceCell;

use super::Checker;
use super::hosts::Hosts;
use super::jobs::Jobs;
use super::select::Algorithm;
use super::shm::{LazySegment, MOST_RANKS, Totals};
use crate::Result;
use crate::group::{Group, Process};
use crate::p2p::Context;
use crate::progress::Engine;
use crate::sys::check_kinds::{Kind, Kinds};
use crate::sys::topology::{Binding, DescribedNode, Location};
use crate::sys::{cores, settings};
use crate::transport::Host;

/// The separate message spaces of one communicator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channel {
    PointToPoint,
    Collective,
    /// Collective traffic between the two groups of an intercommunicator.
    InterCollective,
    Persistent,
    InterPersistent,
    /// The leaders of `MPI_Intercomm_create`.
    IntercommCreate,
    /// `MPI_Comm_create_group`.
    CreateGroup,
    Partitioned,
}

impl Channel {
    /// The low bits of a context that name its channel.
    pub const BITS: u32 = 3;

    pub fn of(context: Context) -> Self {
        use Channel::*;
        #[rustfmt::skip]
        const ALL: [Channel; 1 << Channel::BITS] = [PointToPoint, Collective, InterCollective, Persistent,
            InterPersistent, IntercommCreate, CreateGroup, Partitioned];
        ALL[context.0 as usize % ALL.len()]
    }
}

/// The settings that choose among algorithms.
#[derive(Clone, Copy)]
pub struct Tuning {
    pub(super) allreduce: Option<Algorithm>,
    pub(crate) shared_memory: bool,
    pub check: bool,
    pub(super) checker: Checker,
    /// Ranks share cores, so that the cost that counts is being scheduled, which a flat step needs only once.
    pub(super) flat: bool,
    pub(super) cores: usize,
    /// Unlike `flat`, whatever node is described.
    pub(super) oversubscribed: bool,
    described: Option<DescribedNode>,
    /// On a described node, what the algorithms have done.
    pub totals: Option<&'static Cell<Totals>>,
}

impl Tuning {
    pub fn from_settings(host: &Host, checker: Checker) -> Result<Self> {
        let choices = [None, Some(Algorithm::RecursiveDoubling), Some(Algorithm::HalvingDoubling)];
        let allreduce = choices[settings::ALLREDUCE.get()? as usize];
        // Only collectives that run as messages are checked.
        let check = Kinds(settings::CHECK.get()?).has(Kind::Collectives);
        let shared_memory = settings::SHARED_COLLECTIVES.is_on()? && !check;
        let described = DescribedNode::from_bits(settings::TOPOLOGY.get()?);
        Ok(Self {
            allreduce,
            shared_memory,
            check,
            checker,
            flat: host.oversubscribed && described.is_none(),
            cores: described.map_or(host.job.cores, DescribedNode::cores),
            described,
            oversubscribed: host.oversubscribed,
            totals: described.map(|_| &*Box::leak(Box::default())),
        })
    }

    /// For processes of several jobs, whose settings may differ. If they share a host, pass their number.
    pub(super) fn among_jobs(self, on_one_host: Option<usize>) -> Self {
        let cores = on_one_host.map_or(usize::MAX, |_| cores::installed());
        let flat = on_one_host.is_some_and(|processes| processes > cores);
        Self {
            allreduce: None,
            shared_memory: true,
            check: false,
            flat,
            cores,
            oversubscribed: flat,
            described: None,
            totals: None,
            ..self
        }
    }
}

/// Where a team's ranks are, as far as collectives can gain from it.
pub(super) enum Layout {
    /// On one host, where they may have a collective segment.
    Shared,
    TwoLevels(Box<Hosts>),
    Other,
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
    pub(super) segment: LazySegment,
    pub(super) nonblocking_segment: LazySegment,
    layout: OnceCell<Layout>,
    /// Whether it, or its communicator's remote group, holds processes of another job.
    pub spans_jobs: bool,
    pub(super) jobs: Option<Box<Jobs>>,
    /// What the profiler calls its ranks, or zeros.
    pub(super) tapped_groups: Cell<[u32; 2]>,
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
            segment: LazySegment::default(),
            nonblocking_segment: LazySegment::default(),
            layout: OnceCell::new(),
            spans_jobs: false,
            jobs: None,
            tapped_groups: Cell::new([0; 2]),
        }
    }

    #[inline(always)]
    pub fn channel(&self, channel: Channel) -> Context {
        Context(self.context.get().0 | channel as u64)
    }

    pub fn own_process(&self) -> Process {
        self.group.process(self.rank)
    }

    #[inline(always)]
    pub(super) fn layout(&self) -> &Layout {
        self.layout.get_or_init(|| match self.is_on_one_host() {
            true if self.tuning.shared_memory && (2..=MOST_RANKS).contains(&self.size) => Layout::Shared,
            true => Layout::Other,
            false if self.spans_jobs => Layout::Other,
            false => Hosts::of(self).map_or(Layout::Other, Layout::TwoLevels),
        })
    }

    /// Where the calling thread may run now.
    pub fn own_binding(&self) -> Binding {
        match self.tuning.described {
            Some(node) => Binding::Described { node, local_rank: self.engine.host.own_local_rank },
            None => Binding::Real(cores::allowed()),
        }
    }

    /// Read once, when the first large team needs it.
    pub(super) fn own_location(&self) -> Location {
        static OWN: once_cell::sync::OnceCell<Location> = once_cell::sync::OnceCell::new();
        *OWN.get_or_init(|| self.own_binding().location())
    }

    pub fn is_on_one_host(&self) -> bool {
        let host = self.engine.host;
        host.job.host_count() == 1 && !self.spans_jobs
            || self.group.iter().all(|process| host.local_rank_of(process).is_some())
    }
}
