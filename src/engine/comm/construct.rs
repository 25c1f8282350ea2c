//! Making communicators from others. Disjoint groups may share a context, since no process is in both.
#![forbid(unsafe_code)]

use std::rc::Rc;

use super::{Comm, context};
use crate::coll::{Channel, Kind, Lane};
use crate::group::{Group, Process};
use crate::p2p::{Context, Envelope};
use crate::{Result, ensure};

const LEADER: usize = 0;

/// A message space in which processes can reach each other before they share a communicator.
#[derive(Clone, Copy)]
pub struct Meeting {
    context: Context,
    tag: u32,
}

impl Meeting {
    pub fn within(comm: &Comm, channel: Channel, tag: u32) -> Self {
        Self { context: comm.team.channel(channel), tag }
    }

    pub fn named(name: &[u8], channel: Channel) -> Self {
        let (Context(context), tag) = context::named(name);
        Self { context: Context(context | channel as u64), tag }
    }

    fn from(self, process: Process) -> Envelope {
        Envelope { context: self.context, source: process.0, tag: self.tag }
    }
}

/// Gives every rank of both groups the same new context.
async fn agree_on_context(lane: &Lane) -> Context {
    let mut ours = [if lane.rank() == LEADER { context::mint(&lane.team).0 } else { 0 }];
    lane.local().bcast_words(&mut ours, LEADER).await;
    let mut theirs = ours;
    if lane.is_across() {
        lane.swap_between_groups(&mut ours, &mut theirs).await;
    }
    Context(ours[0].min(theirs[0]))
}

impl Comm {
    /// The duplicate is usable once the future has run.
    pub fn begin_duplicate(&self) -> (Self, impl Future<Output = ()> + use<>) {
        let mut copy = self.derive(self.team.group.clone(), self.remote().cloned(), Context::default());
        copy.topology = self.topology.clone();
        let (lane, team) = (self.lane(Kind::Setup), copy.team.clone());
        (copy, async move { team.context.set(agree_on_context(&lane).await) })
    }

    /// A private message space over the same groups, as for a window or a file.
    pub fn duplicate(&self) -> Self {
        let (copy, agreement) = self.begin_duplicate();
        self.engine().block_on(agreement);
        copy
    }

    pub fn split(&self, colour: Option<u32>, key: i32) -> Option<Self> {
        let (lane, mine) =
            (self.lane(Kind::Setup), [colour.map_or(u64::MAX, u64::from), i64::from(key) as u64]);
        let members = |group: &Group, choices: Vec<[u64; 2]>| {
            let mut ranks: Vec<_> = (0..choices.len()).filter(|&rank| choices[rank][0] == mine[0]).collect();
            ranks.sort_by_key(|&rank| choices[rank][1] as i64);
            Rc::new(Group::of(ranks.into_iter().map(|rank| group.process(rank)).collect()))
        };
        self.engine().block_on(async {
            let context = agree_on_context(&lane).await;
            let local = members(&self.team.group, lane.local().allgather_words(mine).await);
            let remote = match self.remote() {
                Some(remote) => Some(members(remote, lane.allgather_words(mine).await)),
                None => None,
            };
            let exists = colour.is_some() && remote.as_ref().is_none_or(|remote| remote.size() > 0);
            exists.then(|| self.derive(local, remote, context))
        })
    }

    fn check_subgroup(&self, group: &Group) -> Result {
        ensure!(group.is_subset_of(&self.team.group), Group, "group has members that are not in comm");
        Ok(())
    }

    pub fn create(&self, group: &Rc<Group>) -> Result<Option<Self>> {
        self.check_subgroup(group)?;
        let rank = group.rank_of(self.team.own_process());
        if self.is_inter {
            return Ok(self.split(rank.map(|_| 0), rank.unwrap_or(0) as i32));
        }
        let context = self.engine().block_on(agree_on_context(&self.lane(Kind::Setup)));
        Ok(rank.map(|_| self.derive(group.clone(), None, context)))
    }

    pub fn create_subgroup(&self, group: &Rc<Group>, tag: u32) -> Result<Option<Self>> {
        self.check_subgroup(group)?;
        Ok(self.convene(group, Meeting::within(self, Channel::Subgroup, tag)))
    }

    /// Collective over `group` alone. `self` is any communicator of this process.
    pub fn convene(&self, group: &Rc<Group>, meeting: Meeting) -> Option<Self> {
        let (engine, me) = (self.engine(), self.team.own_process());
        let rank = group.rank_of(me)?;
        let context = engine.block_on(async {
            let context = match rank.checked_sub(1).map(|place| group.process(place / 2)) {
                None => vec![context::mint(&self.team).0],
                Some(parent) => engine.receive_words(meeting.from(parent)).await,
            };
            for child in group.iter().skip(2 * rank + 1).take(2) {
                engine.send_words(&context, child, meeting.from(me)).await;
            }
            Context(context[0])
        });
        Some(self.derive(group.clone(), None, context))
    }

    /// Joins this group and another into an intercommunicator. Only `leader` passes the other's leader.
    pub fn bridge(&self, leader: usize, other_leader: Option<(Process, Meeting)>) -> Result<Self> {
        let (engine, lane) = (self.engine(), self.lane(Kind::Setup));
        // The other group's processes, then the context.
        let mut theirs = engine.block_on(async {
            let mut theirs = Vec::new();
            if let Some((process, meeting)) = other_leader {
                let mut ours: Vec<_> = self.team.group.iter().map(|member| u64::from(member.0)).collect();
                let proposal = context::mint(&self.team).0;
                ours.push(proposal);
                let from_me = meeting.from(self.team.own_process());
                let sending = engine.spawn(async move { engine.send_words(&ours, process, from_me).await });
                theirs = engine.receive_words(meeting.from(process)).await;
                theirs.last_mut().into_iter().for_each(|context| *context = proposal.min(*context));
                engine.until(|| sending.is_done()).await;
            }
            let mut len = [theirs.len() as u64];
            lane.bcast_words(&mut len, leader).await;
            theirs.resize(len[0] as usize, 0);
            lane.bcast_words(&mut theirs, leader).await;
            theirs
        });
        let Some(context) = theirs.pop() else {
            return Err(crate::error!(
                Comm,
                "the local leader, rank {leader}, cannot reach the remote leader"
            ));
        };
        let remote = Group::of(theirs.into_iter().map(|member| Process(member as u32)).collect());
        ensure!(
            remote.intersection(&self.team.group).size() == 0,
            Comm,
            "the local and remote groups overlap"
        );
        Ok(self.derive(self.team.group.clone(), Some(Rc::new(remote)), Context(context)))
    }

    /// Both groups of an intercommunicator as one. The group that passes `high` comes second.
    pub fn merge(&self, high: bool) -> Self {
        let (lane, local, remote) = (self.lane(Kind::Setup), &self.team.group, &self.peers);
        let mut their_high = [0];
        let context = self.engine().block_on(async {
            lane.swap_between_groups(&mut [high.into()], &mut their_high).await;
            agree_on_context(&lane).await
        });
        let local_first = (high, local.process(LEADER)) < (their_high[0] != 0, remote.process(LEADER));
        let all = if local_first { local.union(remote) } else { remote.union(local) };
        self.derive(Rc::new(all), None, context)
    }
}
