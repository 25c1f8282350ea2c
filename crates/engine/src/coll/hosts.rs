//! The two levels of a team that spans hosts: the ranks of each host, and one leader for each.
//!
//! A two-level reduction combines each host's ranks, then the hosts, so its order depends only on the layout.
#![forbid(unsafe_code)]

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::operation::UPPER_LEVEL;
use super::team::Layout;
use super::{CollOp, LEADER, Team};
use crate::group::Group;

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
                ranks: hosts,
                places,
            })
        })
    }
}

/// One rank's stages in one operation.
pub(super) struct Levels<'a> {
    whole: &'a CollOp,
    pub hosts: &'a Hosts,
    pub host: usize,
    pub within: CollOp,
    /// `None` unless this rank leads its host.
    pub between: Option<CollOp>,
}

impl CollOp {
    pub(super) fn has_levels(&self) -> bool {
        matches!(self.team.layout(), Layout::TwoLevels(_))
    }

    /// An operation that `synchronises` the ranks anyway may set up their hosts' segments.
    pub(super) fn levels(&self, synchronises: bool) -> Box<Levels<'_>> {
        let Layout::TwoLevels(hosts) = self.team.layout() else { unreachable!("the table asks for hosts") };
        Box::new(Levels {
            whole: self,
            hosts,
            host: hosts.places[self.rank()].0,
            within: self.within(&hosts.own_host, synchronises),
            between: hosts.leaders.as_ref().map(|leaders| self.among(leaders, UPPER_LEVEL)),
        })
    }
}

impl Drop for Levels<'_> {
    fn drop(&mut self) {
        self.whole.adopt_outcome(&self.within);
        self.between.iter().for_each(|between| self.whole.adopt_outcome(between));
    }
}
