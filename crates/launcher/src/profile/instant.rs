//! Who waits for whom at one instant, from what each rank was doing then.
//!
//! A rank waits, and does not transfer, while the rank that it needs has yet to do its part. That takes a call, so the
//! other's present activity must end before the wait does.

use std::collections::HashMap;

use fastbox_engine::diag::profile::layout::State;

use super::run::{Activity, Run};

/// A shorter wait for a message or a collective cannot be told from the latency.
pub const SHORTEST_WAIT: u64 = 5_000;

/// How far two ranks' times may disagree on one host, and between two. Hosts also drift apart.
const LOCAL_SKEW: u64 = 500;
const REMOTE_SKEW: u64 = 100_000;

/// A later one explains the waits of an earlier one for the same rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Cause {
    LateArrival,
    LateReceiver,
    LateSender,
    Polling,
    WindowLock,
}

impl Cause {
    pub const ALL: [Self; 5] =
        [Self::LateArrival, Self::LateReceiver, Self::LateSender, Self::Polling, Self::WindowLock];

    pub fn name(self) -> &'static str {
        match self {
            Self::LateArrival => "late arrival",
            Self::LateReceiver => "late receiver",
            Self::LateSender => "late sender",
            Self::Polling => "polling",
            Self::WindowLock => "window lock",
        }
    }
}

/// Ranks here are positions in [`Run::ranks`].
#[derive(Clone, Copy)]
pub struct Wait {
    pub cause: Cause,
    /// The rank that is waited for, if it is known.
    pub late: Option<usize>,
    /// The end of the chain of ranks that wait for each other.
    pub root: Option<usize>,
}

pub struct Instant<'a> {
    run: &'a Run,
    /// `None` before a rank's start and after its end.
    pub activities: &'a [Option<&'a Activity>],
    /// The outer `None` is not yet known.
    waits: Vec<Option<Option<Wait>>>,
    last_arrivals: HashMap<(usize, u64), Option<usize>>,
    holders: Vec<usize>,
}

impl<'a> Instant<'a> {
    pub fn new(run: &'a Run, activities: &'a [Option<&'a Activity>]) -> Self {
        let holds = |&rank: &usize| activities[rank].is_some_and(|it| it.held_lock.is_some());
        let holders = (0..activities.len()).filter(holds).collect();
        Self { run, activities, waits: vec![None; activities.len()], last_arrivals: HashMap::new(), holders }
    }

    pub fn wait(&mut self, rank: usize) -> Option<Wait> {
        if let Some(known) = self.waits[rank] {
            return known;
        }
        // In a circle of ranks, the first is the others' root.
        self.waits[rank] = Some(None);
        let wait = self.activities[rank].and_then(|activity| self.judge(rank, activity));
        self.waits[rank] = Some(wait);
        wait
    }

    fn judge(&mut self, rank: usize, activity: &Activity) -> Option<Wait> {
        let peer = activity.peer.and_then(|peer| self.run.position(peer)).filter(|&peer| peer != rank);
        let (cause, late) = match activity.state {
            _ if activity.is_polling => (Cause::Polling, self.polled_rank(rank, activity, peer)),
            State::Computing | State::InCall | State::Moving => return None,
            State::AwaitingLock => {
                let excludes =
                    |it: &Activity| it.held_lock.is_some_and(|held| held.excludes(activity.wanted_lock));
                let is_holder =
                    |&other: &usize| other != rank && self.activities[other].is_some_and(excludes);
                let holder = Some(self.holders.iter().copied().find(is_holder)?);
                return Some(Wait { cause: Cause::WindowLock, late: holder, root: holder });
            }
            _ if activity.end - activity.start < SHORTEST_WAIT => return None,
            State::InCollective => (Cause::LateArrival, Some(self.last_arrival(rank, activity, peer)?)),
            state => {
                let cause =
                    if state == State::AwaitingSender { Cause::LateSender } else { Cause::LateReceiver };
                let is_late = |peer| self.must_act_first(peer, rank) && !self.serves(peer, rank);
                // What has never come was late, whoever should have sent it.
                (activity.is_open || peer.is_some_and(is_late)).then_some((cause, peer))?
            }
        };
        Some(Wait { cause, late, root: late.map(|late| self.root(late)) })
    }

    fn polled_rank(&mut self, rank: usize, activity: &Activity, peer: Option<usize>) -> Option<usize> {
        // The poll is short, but the loop goes on for as long as the other rank takes.
        if activity.state == State::InCollective { self.last_arrival(rank, activity, peer) } else { peer }
    }

    fn root(&mut self, rank: usize) -> usize {
        self.wait(rank).and_then(|wait| wait.root).unwrap_or(rank)
    }

    /// Whether `other` ends its activity before `rank` does, or has not even started.
    fn must_act_first(&self, other: usize, rank: usize) -> bool {
        let ([ours, theirs], ranks) = ([rank, other].map(|rank| self.activities[rank]), &self.run.ranks);
        let Some(ours) = ours else { return false };
        let is_near = ranks[rank].header().host() == ranks[other].header().host();
        let skew = if is_near { LOCAL_SKEW } else { REMOTE_SKEW + (ours.end - ours.start) / 8 };
        match theirs {
            Some(theirs) => ours.is_open || ours.is_polling || theirs.end <= ours.end + skew,
            None => (ours.start..ours.end).contains(&ranks[other].start),
        }
    }

    /// Whether `other` is in a call that exchanges a message with `rank`.
    fn serves(&self, other: usize, rank: usize) -> bool {
        let is_exchange = |it: &Activity| {
            matches!(it.state, State::Moving | State::AwaitingSender | State::AwaitingReceiver)
        };
        self.activities[other].is_some_and(|it| is_exchange(it) && it.peer == Some(self.run.ranks[rank].rank))
    }

    /// Among those who have not reached the collective, its source, or else the one who will take longest.
    fn last_arrival(&mut self, rank: usize, activity: &Activity, source: Option<usize>) -> Option<usize> {
        let collective @ (group, sequence) = activity.collective?;
        let is_late = |instant: &Self, other: usize| {
            let has_come = |it: &Activity| it.collective.is_some_and(|it| it.0 == group && it.1 >= sequence);
            instant.must_act_first(other, rank) && !instant.activities[other].is_some_and(has_come)
        };
        if source.is_some_and(|source| is_late(self, source)) {
            return source;
        }
        if let Some(&Some(known)) =
            self.last_arrivals.get(&collective).filter(|it| it.is_some_and(|it| is_late(self, it)))
        {
            return Some(known);
        }
        // One search serves all who wait, but for those who leave too early to have waited for its result.
        if self.last_arrivals.contains_key(&collective) {
            return None;
        }
        self.last_arrivals.insert(collective, None);
        let members = self.run.groups[group].iter().filter_map(|&member| self.run.position(member));
        let late = Vec::from_iter(members.filter(|&member| is_late(self, member)));
        let last = late.into_iter().max_by_key(|&member| {
            let root = self.root(member);
            (self.activities[root].map_or(self.run.ranks[root].start, |it| it.end), root != member)
        });
        self.last_arrivals.insert(collective, last);
        last
    }
}
