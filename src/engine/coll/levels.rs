//! Collectives of a team that spans hosts, in two levels: within each host, and between one leader per host.
//!
//! A reduction combines each host's ranks, then the hosts, so its order depends only on the layout. Where
//! that would take an operation that does not commute out of rank order, it runs in one level instead. So
//! do the collectives whose data does not shrink on its way through a leader.
#![forbid(unsafe_code)]

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::elements::{Reduction, Scratch};
use super::lane::Lane;
use super::{Collective, Root, Team};
use crate::datatype::Buffer;
use crate::group::Group;

/// Leaders gather a packed copy of all blocks, which beyond this size costs more memory than it is worth.
const LONGEST_GATHERED_COPY: usize = 16 << 20;

const LEADER: usize = 0;

/// Where the ranks of a team are.
pub(super) struct Levels {
    /// The ranks on each host, ascending. Hosts are in the order of their first ranks, which lead them.
    hosts: Vec<Vec<usize>>,
    /// Each rank's host, and its position there.
    places: Vec<(usize, usize)>,
    /// Whether each host holds a run of consecutive ranks.
    in_rank_order: bool,
    neighbours: Rc<Team>,
    /// `None` unless this rank is one of them.
    leaders: Option<Rc<Team>>,
}

impl Levels {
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
        let (host, seat) = places[team.rank];
        (2..team.size).contains(&hosts.len()).then(|| {
            Box::new(Self {
                in_rank_order: places.is_sorted(),
                neighbours: part(&hosts[host], seat),
                leaders: (seat == LEADER)
                    .then(|| part(&Vec::from_iter(hosts.iter().map(|ranks| ranks[LEADER])), host)),
                hosts,
                places,
            })
        })
    }

    /// Runs `collective` in two levels, or returns false if it is better off in one.
    pub async fn run(&self, collective: &Collective, lane: &Lane) -> bool {
        let stages = Stages {
            levels: self,
            host: self.places[lane.rank()].0,
            within: lane.among(&self.neighbours, false),
            between: self.leaders.as_ref().map(|leaders| lane.among(leaders, true)),
        };
        let may_regroup = |how: &Reduction| self.in_rank_order || how.reducer.is_commutative();
        match collective {
            Collective::Barrier => stages.barrier().await,
            Collective::Bcast { data, root: Root::Rank(root) } => stages.bcast(data, *root).await,
            Collective::Reduce { reduction, root: Root::Rank(root) } if may_regroup(reduction) => {
                stages.reduce(reduction, *root).await
            }
            Collective::Allreduce(reduction) if may_regroup(reduction) => stages.allreduce(reduction).await,
            Collective::Allgather { send, receive }
                if receive.iter().map(Buffer::len).sum::<usize>() <= LONGEST_GATHERED_COPY =>
            {
                send.iter().for_each(|own| lane.copy(own, &receive[lane.rank()]));
                stages.allgather(receive).await
            }
            _ => return false,
        }
        lane.adopt_outcome(&stages.within);
        stages.between.iter().for_each(|between| lane.adopt_outcome(between));
        true
    }
}

/// One rank's part in one operation.
struct Stages<'a> {
    levels: &'a Levels,
    host: usize,
    within: Lane,
    between: Option<Lane>,
}

impl Stages<'_> {
    async fn barrier(&self) {
        self.within.gather(Some(&Buffer::EMPTY), &vec![Buffer::EMPTY; self.within.size()], LEADER).await;
        if let Some(between) = &self.between {
            between.barrier().await;
        }
        self.within.bcast(&Buffer::EMPTY, LEADER).await;
    }

    async fn bcast(&self, data: &Buffer, root: usize) {
        let (home, seat) = self.levels.places[root];
        let (at_home, root_leads) = (self.host == home, seat == LEADER);
        if at_home && !root_leads {
            self.within.bcast(data, seat).await;
        }
        if let Some(between) = &self.between {
            between.bcast(data, home).await;
        }
        if !at_home || root_leads {
            self.within.bcast(data, LEADER).await;
        }
    }

    async fn allreduce(&self, how: &Reduction) {
        self.within.reduce(how, Some(LEADER)).await;
        if let Some(between) = &self.between {
            between.reduce(&Reduction { input: how.output, ..how.clone() }, None).await;
        }
        self.within.bcast(&how.buffer(how.output), LEADER).await;
    }

    async fn reduce(&self, how: &Reduction, root: usize) {
        let (home, seat) = self.levels.places[root];
        let is_root = (self.host, self.within.rank()) == (home, seat);
        let spare = (self.between.is_some() && !is_root).then(|| how.scratch(how.input.count));
        let total = spare.as_ref().map_or(how.output, |(_, elements)| *elements);
        self.within.reduce(&Reduction { output: total, ..how.clone() }, Some(LEADER)).await;
        if let Some(between) = &self.between {
            between.reduce(&Reduction { input: total, output: total, ..how.clone() }, Some(home)).await;
            if self.host == home && !is_root {
                self.within.send(&how.buffer(total), seat).await;
            }
        } else if is_root {
            self.within.receive(&how.buffer(how.output), LEADER).await;
        }
    }

    /// This rank's own block is already in place. The packed copy holds the blocks host by host.
    async fn allgather(&self, blocks: &[Buffer]) {
        let hosts = &self.levels.hosts;
        let packed = Scratch::new(blocks.iter().map(Buffer::len).sum());
        let (mut by_rank, mut by_host, mut end) = (vec![Buffer::EMPTY; blocks.len()], Vec::new(), 0);
        for ranks in hosts {
            let start = end;
            for &rank in ranks {
                by_rank[rank] = packed.part(end, blocks[rank].len());
                end += blocks[rank].len();
            }
            by_host.push(packed.part(start, end - start));
        }
        let (here, own) = (&hosts[self.host], hosts[self.host][self.within.rank()]);
        let nearby = Vec::from_iter(here.iter().map(|&rank| by_rank[rank].clone()));
        self.within.gather(Some(&blocks[own]), &nearby, LEADER).await;
        if let Some(between) = &self.between {
            between.allgather(None, &by_host).await;
        }
        self.within.bcast(&packed.all(), LEADER).await;
        (0..blocks.len()).filter(|&rank| rank != own).for_each(|rank| blocks[rank].copy_from(&by_rank[rank]));
    }
}
