//! Compares the ranks' collective calls, those that make communicators, windows and files included.
//!
//! The ranks send their calls to each other in the pattern of a dissemination barrier, which is the same whatever the
//! call, and a blocking call is held until that is over. Amounts that differ from pair to pair take a note each.

use std::cell::{Cell, RefCell};
use std::hash::{BuildHasher, Hash};
use std::rc::Rc;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::luck::Ending;
use super::notes::{Note, RemoteCaller, Topic, Words};
use super::{Caller, Checker, Kind, Signature};
use crate::coll::Team;
use crate::group::{Group, Process};
use crate::op::Builtin;
use crate::p2p::Context;

/// Up to this many ranks meet in one round, which is what counts when they share cores.
const RADIX: usize = 8;
/// Enough for any `u32` of ranks. The count after them is of the notes between pairs.
const ROUNDS: usize = 11;

const NONE: u64 = u64::MAX;
const USER_OP: u64 = NONE - 1;

#[derive(Default)]
pub enum Amounts {
    #[default]
    None,
    /// Every rank has the same signature.
    Uniform(Signature),
    /// What this rank has for, and expects of, some ranks of the group that ranks refer to.
    Pairwise { sent: Vec<(usize, Signature)>, expected: FxHashMap<Process, Signature> },
}

impl Amounts {
    pub fn pairwise(
        peers: &Group,
        sent: impl IntoIterator<Item = (usize, Signature)>,
        expected: impl IntoIterator<Item = (usize, Signature)>,
    ) -> Self {
        let expected = expected.into_iter().map(|(rank, signature)| (peers.process(rank), signature));
        Self::Pairwise { sent: sent.into_iter().collect(), expected: expected.collect() }
    }
}

pub struct Collective {
    pub caller: Caller,
    pub root: Option<Process>,
    /// The inner `None` is a user's operation.
    pub op: Option<Option<Builtin>>,
    /// Other arguments that all ranks must pass alike: their names, and a hash.
    pub shared: Option<(&'static str, u64)>,
    pub amounts: Amounts,
    pub is_blocking: bool,
    /// Some ranks may leave it before others have come, unless it is held.
    pub lets_ranks_leave: bool,
}

impl Collective {
    /// A call with no arguments to compare.
    pub fn plain(caller: Caller, is_blocking: bool) -> Self {
        let amounts = Amounts::None;
        Self { caller, root: None, op: None, shared: None, amounts, is_blocking, lets_ranks_leave: false }
    }

    pub fn share(&mut self, names: &'static str, values: impl Hash) {
        self.shared = Some((names, FxBuildHasher.hash_one(values) >> 1));
    }

    pub fn sharing(mut self, names: &'static str, values: impl Hash) -> Self {
        self.share(names, values);
        self
    }

    /// Which call it is, its root, its operation and its shared arguments.
    fn words(&self) -> [u64; 4] {
        [
            FxBuildHasher.hash_one(self.caller.name.trim_end_matches("_c")),
            self.root.map_or(NONE, |root| root.0.into()),
            self.op.map_or(NONE, |op| op.map_or(USER_OP, |op| op as u64)),
            self.shared.map_or(NONE, |(_, hash)| hash),
        ]
    }
}

/// One collective of one communicator, from the first that this rank hears of it until all notes have come.
#[derive(Default)]
struct Meeting {
    own: RefCell<Option<Own>>,
    early: RefCell<Vec<Note>>,
    /// By round.
    missing: [Cell<usize>; ROUNDS + 1],
    is_held: Cell<bool>,
    was_released: Cell<bool>,
}

struct Own {
    call: Collective,
    words: [u64; 4],
    groups: [Rc<Group>; 2],
}

/// A context, and how many collectives have come before in it.
pub(super) type Key = [u64; 2];

#[derive(Default)]
pub(super) struct Collectives {
    counts: FxHashMap<Context, u64>,
    meetings: FxHashMap<Key, Rc<Meeting>>,
}

/// The distances at which a rank has partners in this round.
fn distances(ranks: usize, round: usize) -> impl Iterator<Item = usize> + Clone {
    let unit = RADIX.saturating_pow(round as u32);
    (1..RADIX).map(move |step| unit.saturating_mul(step)).take_while(move |&distance| distance < ranks)
}

impl Checker {
    pub fn follows_collectives(&self) -> bool {
        [Kind::Types, Kind::Luck, Kind::OneSided, Kind::Order].into_iter().any(|kind| self.looks_for(kind))
    }

    /// Comes before the call does anything. `remote` is the other group of an intercommunicator.
    pub fn meet(&self, team: &Team, remote: Option<&Rc<Group>>, call: Collective) {
        let (context, local, news) = (team.context.get(), &team.group, self.news());
        let (key, meeting) = {
            let mut all = self.collectives.borrow_mut();
            let key = [context.0, *all.counts.entry(context).and_modify(|count| *count += 1).or_default()];
            (key, all.meetings.entry(key).or_default().clone())
        };
        // Both groups of an intercommunicator stand in one ring, which looks the same from either.
        let ranks = local.size() + remote.map_or(0, |remote| remote.size());
        let partner = |distance| match ((team.rank + distance) % ranks, remote) {
            (position, Some(remote)) if position >= local.size() => remote.process(position - local.size()),
            (position, _) => local.process(position),
        };
        let (caller, is_blocking, words) = (call.caller, call.is_blocking, call.words());
        let send = |to: Process, round: usize, signature: Option<&Signature>| {
            let head =
                self.notes.introduce(caller, to) << 32 | (round as u64) << 1 | u64::from(signature.is_some());
            let mut note = Words::from_iter(key.into_iter().chain([head]).chain(words));
            signature.inspect(|signature| signature.write(&mut note));
            self.notes.send(to, Topic::Collective, &note);
        };

        let (peers, mut uniform) = (remote.unwrap_or(local), None);
        match &call.amounts {
            Amounts::None => {}
            Amounts::Uniform(signature) => uniform = Some(signature.clone()),
            Amounts::Pairwise { sent, expected } => {
                meeting.missing[ROUNDS].set(expected.len());
                sent.iter().for_each(|(rank, signature)| send(peers.process(*rank), ROUNDS, Some(signature)));
            }
        }
        let rounds = (0..ROUNDS).take_while(|&round| distances(ranks, round).next().is_some());
        rounds.clone().for_each(|round| meeting.missing[round].set(distances(ranks, round).count()));
        meeting.own.replace(Some(Own { call, words, groups: [local.clone(), peers.clone()] }));
        meeting.early.take().into_iter().for_each(|note| self.compare_calls(&meeting, note));

        meeting.is_held.set(is_blocking);
        let mut has_met_all = is_blocking;
        for round in rounds.chain([ROUNDS]) {
            if round < ROUNDS {
                distances(ranks, round).for_each(|distance| send(partner(distance), round, uniform.as_ref()));
            }
            has_met_all = has_met_all
                && self.hold(caller, None, || meeting.missing[round].get() == 0) == Ending::Fulfilled;
        }
        meeting.is_held.set(false);
        self.close_if_over(key, &meeting);
        self.begin_phase(has_met_all.then_some(key), news);
    }

    pub fn forget_context(&self, team: &Team) {
        self.collectives.borrow_mut().counts.remove(&team.context.get());
    }

    pub(super) fn on_collective(&self, mut note: Note) {
        let key = [note.word(), note.word()];
        let meeting = self.collectives.borrow_mut().meetings.entry(key).or_default().clone();
        if meeting.own.borrow().is_none() {
            return meeting.early.borrow_mut().push(note);
        }
        self.compare_calls(&meeting, note);
        self.close_if_over(key, &meeting);
    }

    fn close_if_over(&self, key: Key, meeting: &Meeting) {
        if meeting.missing.iter().any(|missing| missing.get() > 0) {
            return;
        }
        self.collectives.borrow_mut().meetings.remove(&key);
        let lets_ranks_leave = meeting.own.borrow().as_ref().is_some_and(|own| own.call.lets_ranks_leave);
        if meeting.was_released.get() && lets_ranks_leave && self.looks_for(Kind::Luck) {
            self.report_luck(
                "a collective did not synchronise",
                "make the calls in an order that works if every collective waits for all its ranks",
            );
        }
    }

    pub(super) fn release_collectives(&self) {
        self.collectives.borrow().meetings.values().for_each(|it| it.was_released.set(it.is_held.get()));
    }

    fn compare_calls(&self, meeting: &Meeting, mut note: Note) {
        let own = meeting.own.borrow();
        let Own { call, words: ours, groups } = own.as_ref().expect("this rank has made its call");
        let (from, head, theirs) = (note.from, note.word(), [(); 4].map(|()| note.word()));
        let (round, other) =
            (head as u32 as usize >> 1, RemoteCaller { process: from, number: (head >> 32) as u32 });
        meeting.missing[round].update(|missing| missing.saturating_sub(1));

        let differs = |word: usize| ours[word] != theirs[word] && ours[word] != NONE && theirs[word] != NONE;
        if let Some(word) = (0..ours.len()).find(|&word| differs(word)) {
            let names = call.shared.map_or("", |(names, _)| names);
            let deed = |words: &[u64; 4]| match word {
                0 => "is its next collective there".to_owned(),
                1 => {
                    let rank = groups.iter().find_map(|group| group.rank_of(Process(words[1] as u32)));
                    format!("has root {}", rank.unwrap_or(0))
                }
                2 => {
                    let op = Builtin::ALL.into_iter().find(|&op| op as u64 == words[2]);
                    format!("has {}", op.map_or("a user-defined operation", Builtin::name))
                }
                _ => format!("passes its own {names}"),
            };
            let (mistake, cure) = match word {
                0 => (
                    "ranks make different collective calls at the same point".to_owned(),
                    "have all ranks of a communicator, window or file make its collective calls in the same order",
                ),
                _ => (
                    format!(
                        "the ranks of a collective disagree on {}",
                        ["the root", "the operation", names][word - 1]
                    ),
                    "pass the same on every rank",
                ),
            };
            if self.looks_for(Kind::Order) {
                self.report(Kind::Order, mistake)
                    .there(other, deed(&theirs))
                    .here(call.caller, deed(ours))
                    .cure(cure);
            }
            return;
        }

        let (verbs, expected) = match &call.amounts {
            Amounts::Uniform(signature) => (["passes", "passes"], Some(signature)),
            Amounts::Pairwise { expected, .. } => (["sends", "expects"], expected.get(&from)),
            Amounts::None => return,
        };
        if let Some(expected) = expected.filter(|_| head & 1 != 0) {
            let sent = Signature::read(note);
            if let Some(mistake) = self.disagreement(&sent, expected) {
                self.report(Kind::Types, format_args!("the ranks of a collective disagree on {mistake}"))
                    .there(other, format_args!("{} {sent}", verbs[0]))
                    .here(call.caller, format_args!("{} {expected}", verbs[1]))
                    .cure(SAME_SIGNATURE);
            }
        }
    }

    fn disagreement(&self, sent: &Signature, expected: &Signature) -> Option<&'static str> {
        let difference = sent.difference(expected).map(|_| "the type of the data");
        let difference = difference.or((sent.bytes != expected.bytes).then_some("the amount of data"));
        difference.filter(|_| self.looks_for(Kind::Types))
    }

    /// Compares the two sides of one rank's call.
    pub fn compare_own_block(&self, caller: Caller, sent: &Signature, expected: &Signature) {
        if let Some(mistake) = self.disagreement(sent, expected) {
            self.report(
                Kind::Types,
                format_args!("a collective's send and receive arguments disagree on {mistake}"),
            )
            .here(caller, format_args!("sends {sent} for each rank's block, but receives {expected}"))
            .cure(format_args!("{SAME_SIGNATURE}; each count is for one rank, not for all"));
        }
    }

    /// This rank is in `MPI_Finalize`, and the program's callbacks have run.
    pub fn begin_finalizing(&self) {
        self.is_finalizing.set(true);
        self.serve();
    }
}

const SAME_SIGNATURE: &str =
    "make the counts and datatypes describe the same sequence of basic types on both sides";
