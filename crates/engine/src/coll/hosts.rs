//! The two levels of a team that spans hosts: the ranks of each host, and one leader for each.
//!
//! A two-level reduction combines each host's ranks, then the hosts, so its order depends only on the layout.
#![forbid(unsafe_code)]

use std::cell::Cell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::operation::UPPER_LEVEL;
use super::shm::LazySegment;
use super::team::Layout;
use super::{Bcast, CollOp, Collective, LEADER, Root, Team};
use crate::datatype::Buffer;
use crate::group::Group;
use crate::progress::Event;

pub(super) struct Hosts {
    /// The ranks on each host, ascending. Hosts are in the order of their first ranks, which lead them.
    pub ranks: Vec<Vec<usize>>,
    /// Each rank's host, and its position there.
    pub places: Vec<(usize, usize)>,
    /// Whether each host holds a run of consecutive ranks.
    pub in_rank_order: bool,
    /// The most ranks on one host.
    pub widest: usize,
    own_host: Rc<Team>,
    /// `None` unless this rank is one of them.
    leaders: Option<Rc<Team>>,
    /// For the last stages of nonblocking operations, and the end of the latest of those.
    last_segment: Rc<LazySegment>,
    latest_end: Cell<Option<Rc<Event>>>,
}

impl Hosts {
    /// `None` if either level would be the whole team.
    pub fn of(team: &Team) -> Option<Box<Self>> {
        let (mut hosts, mut places) = (Vec::<Vec<usize>>::new(), Vec::new());
        let mut positions = FxHashMap::default();
        for (rank, process) in team.group.iter().enumerate() {
            let host = *positions.entry(team.engine.host.job.host_of(process)).or_insert(hosts.len());
            hosts.resize_with(hosts.len().max(host + 1), Vec::new);
            places.push((host, hosts[host].len()));
            hosts[host].push(rank);
        }
        let part = |ranks: &[usize], rank| {
            let group = Group::of(ranks.iter().map(|&rank| team.group.process(rank)).collect());
            Rc::new(Team::new(team.engine, team.tuning, Rc::new(group), rank, team.context.get()))
        };
        let (host, position) = places[team.rank];
        (2..team.size).contains(&hosts.len()).then(|| {
            Box::new(Self {
                in_rank_order: places.is_sorted(),
                widest: hosts.iter().map(Vec::len).fold(0, usize::max),
                own_host: part(&hosts[host], position),
                leaders: (position == LEADER)
                    .then(|| part(&Vec::from_iter(hosts.iter().map(|ranks| ranks[LEADER])), host)),
                last_segment: Rc::default(),
                latest_end: Cell::new(None),
                ranks: hosts,
                places,
            })
        })
    }
}

/// Which way an operation's data moves within a host.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Flow {
    /// To one rank, in a stage that the operation begins with.
    Up,
    /// From one rank.
    Down,
    /// Up, and down again in [`Levels::last_stage`]. All ranks wait for each other, so it may set up segments.
    UpAndDown,
}

/// One rank's stages in one operation.
pub(super) struct Levels<'a> {
    whole: &'a CollOp,
    pub hosts: &'a Hosts,
    pub host: usize,
    pub within: CollOp,
    /// `None` unless this rank leads its host.
    pub between: Option<CollOp>,
    queued: Option<Queued>,
}

/// The last stage of a nonblocking operation. These are ready in any order, but must take their segment in that of
/// the calls. Waiting for earlier ones needs no rank to do more than it must for this one.
struct Queued {
    stage: CollOp,
    earlier_end: Option<Rc<Event>>,
    end: Rc<Event>,
}

impl CollOp {
    pub(super) fn has_levels(&self) -> bool {
        matches!(self.team.layout(), Layout::TwoLevels(_))
    }

    /// Call it before the operation's first wait.
    pub(super) fn levels(&self, flow: Flow) -> Box<Levels<'_>> {
        let Layout::TwoLevels(hosts) = self.team.layout() else { unreachable!("the table asks for hosts") };
        let within = self.within(&hosts.own_host, flow);
        let queued = (flow == Flow::UpAndDown && within.is_nonblocking_on_segment()).then(|| {
            let end = Rc::<Event>::default();
            let mut stage = self.within(&hosts.own_host, flow);
            stage.own_segment = Some(hosts.last_segment.clone());
            Queued { stage, earlier_end: hosts.latest_end.replace(Some(end.clone())), end }
        });
        Box::new(Levels {
            whole: self,
            hosts,
            host: hosts.places[self.rank()].0,
            within,
            between: hosts.leaders.as_ref().map(|leaders| self.among(leaders, UPPER_LEVEL)),
            queued,
        })
    }
}

impl Levels<'_> {
    pub async fn last_stage(&self, collective: impl Collective) {
        let Some(Queued { stage, earlier_end, end }) = &self.queued else {
            return self.within.stage(collective).await;
        };
        if let Some(earlier_end) = earlier_end {
            earlier_end.wait().await;
        }
        stage.stage(collective).await;
        end.set();
        self.whole.adopt_outcome(stage);
    }

    /// The last stage of most operations.
    pub async fn share(&self, result: Buffer) {
        self.last_stage(Bcast { data: result, root: Root::Rank(LEADER) }).await;
    }
}

impl Drop for Levels<'_> {
    fn drop(&mut self) {
        self.whole.adopt_outcome(&self.within);
        self.between.iter().for_each(|between| self.whole.adopt_outcome(between));
    }
}
