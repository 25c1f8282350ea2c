//! Making communicators from others. Disjoint groups may share a context, since no process is in both.
//!
//! No rank finishes before every member has begun. The standard does not ask for that, but Open MPI and MPICH
//! both do it, and programs separate two rounds of messages by making a communicator.

use std::rc::Rc;

use super::{Bridge, Comm, context};
use crate::coll::{Channel, CollOp, Kind, LEADER, Team};
use crate::datatype::{Buffer, Scratch};
use crate::group::{Group, Process};
use crate::p2p::{Context, Envelope, Mode};
use crate::progress::Engine;
use crate::{Result, ensure, error};

/// Above every context, so that the least proposal is a leader's.
const NO_PROPOSAL: u64 = u64::MAX;

/// A message space in which processes can reach each other before they share a communicator.
#[derive(Clone, Copy)]
pub struct TaggedContext {
    context: Context,
    tag: u32,
}

impl TaggedContext {
    pub fn within(comm: &Comm, channel: Channel, tag: u32) -> Self {
        Self { context: comm.team.channel(channel), tag }
    }

    pub fn named(name: &[u8], channel: Channel) -> Self {
        let (Context(context), tag) = context::named(name);
        Self { context: Context(context | channel as u64), tag }
    }

    fn envelope(self, source: Process) -> Envelope {
        Envelope { context: self.context, source: source.0, tag: self.tag }
    }
}

/// Messages between two leaders.
struct MessageBridge {
    engine: &'static Engine,
    peer: Process,
    tagged: TaggedContext,
}

impl MessageBridge {
    fn swap(&self, ours: &[u64]) -> Vec<u64> {
        let &Self { engine, peer, tagged } = self;
        let from_me = tagged.envelope(engine.host.own_number_at(peer));
        engine.block_on(async {
            let sending = engine.send(&Scratch::of_words(ours).all(), peer, from_me, Mode::Standard);
            let theirs = engine.receive_words(tagged.envelope(peer)).await;
            sending.await;
            theirs
        })
    }
}

impl Bridge for MessageBridge {
    fn exchange(&mut self, ours: &[u64]) -> Result<Vec<u64>> {
        Ok(self.swap(ours))
    }
}

fn proposal(team: &Team, rank: usize) -> u64 {
    if rank == LEADER { context::allocate(team).0 } else { NO_PROPOSAL }
}

/// A dissemination barrier whose messages carry the leader's new context, in ⌈log₂ size⌉ steps.
/// `exchange` sends a buffer to one rank and receives another from a second.
async fn disseminate_context(
    proposal: u64,
    (rank, size): (usize, usize),
    exchange: impl AsyncFn(&Buffer, usize, &Buffer, usize),
) -> u64 {
    let (ours, theirs, mut distance) = (Scratch::of_words(&[proposal]), Scratch::of_words(&[NO_PROPOSAL]), 1);
    let word = |scratch: &Scratch| scratch.span().read::<u64>(0);
    while distance < size {
        let (to, from) = ((rank + distance) % size, (rank + size - distance) % size);
        exchange(&ours.all(), to, &theirs.all(), from).await;
        ours.span().write(0, word(&ours).min(word(&theirs)));
        distance *= 2;
    }
    word(&ours)
}

/// Gives every rank of the local group the same new context.
async fn local_context(coll: &CollOp, proposal: u64) -> u64 {
    let local = coll.local();
    let exchange = async |data: &Buffer, to, into: &Buffer, from| local.exchange(data, to, into, from).await;
    disseminate_context(proposal, (local.rank(), local.size()), exchange).await
}

/// Gives every rank of both groups the same new context.
async fn agree_on_context(coll: &CollOp, proposal: u64) -> Context {
    let (ours, mut theirs) = ([local_context(coll, proposal).await], [NO_PROPOSAL]);
    if coll.is_inter() {
        coll.swap_between_groups(&ours, &mut theirs).await;
    }
    Context(ours[0].min(theirs[0]))
}

impl Comm {
    /// The duplicate is usable once the future has run.
    pub fn begin_duplicate(&self) -> (Self, impl Future<Output = ()> + use<>) {
        let mut copy = self.derive(self.team.group.clone(), self.remote().cloned(), Context::default());
        copy.topology = self.topology.clone();
        let (coll, team) = (self.coll_op(Kind::Setup), copy.team.clone());
        let ours = proposal(&self.team, self.rank());
        (copy, async move { team.context.set(agree_on_context(&coll, ours).await) })
    }

    /// A private message space over the same groups, as for a window or a file.
    pub fn duplicate(&self) -> Self {
        let copy = self.derive(self.team.group.clone(), self.remote().cloned(), self.new_context());
        Self { topology: self.topology.clone(), ..copy }
    }

    fn new_context(&self) -> Context {
        let (coll, ours) = (self.coll_op(Kind::Setup), proposal(&self.team, self.rank()));
        match coll.allgather_words_on_segment([ours]) {
            Some(all) => Context(all[LEADER][0]),
            None => self.engine().block_on(agree_on_context(&coll, ours)),
        }
    }

    pub fn split(&self, color: Option<u32>, key: i32) -> Option<Self> {
        self.split_by(color.map(u64::from), key)
    }

    /// A color that stands for a process of this job, and for none of another.
    pub fn color_of(&self, process: Process) -> u64 {
        let job = if self.team.spans_jobs { self.engine().host.job_name().unwrap_or(0) } else { 0 };
        job.wrapping_add(process.0.into())
    }

    /// As [`Self::split`], with wider colors.
    pub fn split_by(&self, color: Option<u64>, key: i32) -> Option<Self> {
        let coll = self.coll_op(Kind::Setup);
        let wanted = color.unwrap_or(u64::MAX);
        let mine = [wanted, i64::from(key) as u64, proposal(&self.team, self.rank())];
        let members = |group: &Group, choices: &[[u64; 3]]| {
            let mut ranks: Vec<_> = (0..choices.len()).filter(|&rank| choices[rank][0] == wanted).collect();
            ranks.sort_by_key(|&rank| choices[rank][1] as i64);
            Rc::new(Group::of(ranks.into_iter().map(|rank| group.process(rank)).collect()))
        };
        let by_messages = || self.engine().block_on(coll.local().allgather_words(mine));
        let ours = coll.allgather_words_on_segment(mine).unwrap_or_else(by_messages);
        let (mut context, mut remote) = (ours[LEADER][2], None);
        if let Some(group) = self.remote() {
            let mut theirs = vec![[0; 3]; group.size()];
            self.engine().block_on(coll.swap_between_groups(ours.as_flattened(), theirs.as_flattened_mut()));
            context = context.min(theirs[LEADER][2]);
            remote = Some(members(group, &theirs));
        }
        let exists = color.is_some() && remote.as_ref().is_none_or(|remote| remote.size() > 0);
        exists.then(|| self.derive(members(&self.team.group, &ours), remote, Context(context)))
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
        let context = self.new_context();
        Ok(rank.map(|_| self.derive(group.clone(), None, context)))
    }

    pub fn create_group(&self, group: &Rc<Group>, tag: u32) -> Result<Option<Self>> {
        self.check_subgroup(group)?;
        Ok(self.create_from_group(group, TaggedContext::within(self, Channel::CreateGroup, tag)))
    }

    /// A group may outlast the connection to its members.
    pub fn check_connected(&self, group: &Group) -> Result {
        let foreign = &self.engine().host.foreign;
        let is_cut_off = |process| {
            foreign.covers(process) && foreign.get(process).is_none_or(|peer| peer.users.get() == 0)
        };
        let rank = group.iter().position(is_cut_off);
        rank.map_or(Ok(()), |rank| {
            Err(error!(Group, "rank {rank} of the group is no longer connected to this process"))
        })
    }

    /// Collective over `group` alone. `self` is any communicator of this process.
    pub fn create_from_group(&self, group: &Rc<Group>, tagged: TaggedContext) -> Option<Self> {
        let (engine, me) = (self.engine(), self.team.own_process());
        let rank = group.rank_of(me)?;
        let exchange = async |data: &Buffer, to, into: &Buffer, from| {
            let to = group.process(to);
            let send = engine.send(data, to, tagged.envelope(engine.host.own_number_at(to)), Mode::Standard);
            engine.receive(into.clone(), tagged.envelope(group.process(from))).await;
            send.await;
        };
        let context =
            engine.block_on(disseminate_context(proposal(&self.team, rank), (rank, group.size()), exchange));
        Some(self.derive(group.clone(), None, Context(context)))
    }

    /// Joins this group and another into an intercommunicator. Only `leader` passes the other's leader.
    pub fn create_intercomm(
        &self,
        leader: usize,
        other_leader: Option<(Process, TaggedContext)>,
    ) -> Result<Self> {
        let (engine, coll) = (self.engine(), self.coll_op(Kind::Setup));
        // The leaders meet only once their groups are complete.
        engine.block_on(coll.barrier());
        let mut bridge = other_leader.map(|(peer, tagged)| MessageBridge { engine, peer, tagged });
        // The other group's processes, then the context.
        let theirs = bridge.as_mut().map(|bridge| {
            let is_one_job = !self.team.spans_jobs && !engine.host.foreign.covers(bridge.peer);
            let members = self.team.group.iter().map(|member| u64::from(member.0));
            let proposal = context::allocate(&self.team).0;
            let ours = if is_one_job { members.chain([proposal]).collect() } else { vec![NO_PROPOSAL] };
            match bridge.swap(&ours).split_last() {
                Some((&theirs, members @ [_, ..])) if is_one_job => {
                    [members, &[theirs.min(proposal)]].concat()
                }
                _ => vec![NO_PROPOSAL],
            }
        });
        let mut theirs = engine.block_on(coll.bcast_list(theirs.unwrap_or_default(), leader));
        let unreachable = || error!(Comm, "the local leader, rank {leader}, cannot reach the remote leader");
        let context = theirs.pop().ok_or_else(unreachable)?;
        if context == NO_PROPOSAL {
            return self.meet(leader, bridge.as_mut().map(|bridge| Ok(bridge as _)));
        }
        let remote = Group::of(theirs.into_iter().map(|member| Process(member as u32)).collect());
        let shared = remote.intersection(&self.team.group);
        ensure!(shared.size() == 0, Comm, "the local and remote groups overlap");
        Ok(self.derive(self.team.group.clone(), Some(Rc::new(remote)), Context(context)))
    }

    /// Both groups of an intercommunicator as one. The group that passes `high` comes second.
    pub fn merge(&self, high: bool) -> Self {
        let (coll, local, remote) = (self.coll_op(Kind::Setup), &self.team.group, &self.peers);
        let (host, mut theirs) = (self.engine().host, [0; 3]);
        // Only a leader's own view counts, as other members may give the two leaders numbers in another order.
        let is_earlier = host.precedes(remote.process(LEADER));
        let ours = self.engine().block_on(async {
            let ours = local_context(&coll, proposal(&self.team, self.rank())).await;
            coll.swap_between_groups(&[ours, high.into(), is_earlier.into()], &mut theirs).await;
            ours
        });
        let context = Context(ours.min(theirs[0]));
        let local_first = if u64::from(high) == theirs[1] { theirs[2] == 0 } else { !high };
        let all = if local_first { local.union(remote) } else { remote.union(local) };
        self.derive(Rc::new(all), None, context)
    }
}
