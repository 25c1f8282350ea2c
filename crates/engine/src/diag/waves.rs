//! The proof that no rank of any host can ever proceed, by two waves over the tree of hosts.
//!
//! ```text
//!   child                 parent
//!   Stuck        -->                 it, and each host below it, has been seen stuck in certain sleeps
//!                <--      Verify     from the root, once that holds for all hosts
//!   Verdict      -->                 whether all those sleeps have lasted until now
//! ```
//!
//! If all have lasted, every rank was in its sleep at the moment when the root sent `Verify`. A rank counts as stuck
//! only once all that it has sent is known to have arrived, and an arrival ends a sleep. So at that moment nothing was
//! on its way, and nobody was left to send. Time plays no part. A job in which some host keeps working sends at most one
//! signal on each edge.

use crate::group::Process;
use crate::transport::Tree;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Signal {
    Stuck,
    Verify,
    Verdict {
        holds: bool,
        has_sessions: bool,
    },
    /// The ranks' last looks were quick ones, or left out threads that matter once any host has a session.
    LookAgain {
        with_sessions: bool,
    },
}

impl Signal {
    const ALL: [Self; 8] = [
        Self::Stuck,
        Self::Verify,
        Self::Verdict { holds: false, has_sessions: false },
        Self::Verdict { holds: false, has_sessions: true },
        Self::Verdict { holds: true, has_sessions: false },
        Self::Verdict { holds: true, has_sessions: true },
        Self::LookAgain { with_sessions: false },
        Self::LookAgain { with_sessions: true },
    ];

    pub fn encode(self) -> u8 {
        Self::ALL.iter().position(|&known| known == self).expect("all are listed") as u8
    }

    pub fn decode(code: u8) -> Option<Self> {
        Self::ALL.get(usize::from(code)).copied()
    }
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Outcome {
    Nothing,
    /// The caller must end the sleeps of this host's ranks, before the next step.
    LookAgain {
        with_sessions: bool,
    },
    Deadlock,
}

enum Phase<S> {
    Watching,
    /// The parent has been told of these sleeps.
    Reported(S),
    Verifying {
        awaited: usize,
        holds: bool,
        has_sessions: bool,
    },
}

/// One host's part. `S` names the sleeps of its ranks, of which none is ever repeated.
pub(super) struct Waves<S> {
    tree: Tree,
    phase: Phase<S>,
    stuck_children: usize,
    /// At the root: whether the hosts have been told to look again, and if so, whether with sessions.
    has_warned: Option<bool>,
}

impl<S: PartialEq> Waves<S> {
    pub fn new(tree: Tree) -> Self {
        Self { tree, phase: Phase::Watching, stuck_children: 0, has_warned: None }
    }

    /// Takes a signal, or the passing of time. `look` gives this host's sleeps if all its ranks are stuck.
    pub fn step(
        &mut self,
        signal: Option<Signal>,
        look: impl Fn() -> Option<S>,
        has_sessions: bool,
        mut send: impl FnMut(Process, Signal),
    ) -> Outcome {
        match (signal, &mut self.phase) {
            (Some(Signal::Stuck), _) => self.stuck_children += 1,
            (Some(Signal::Verify), _) => self.verify(&look, has_sessions, &mut send),
            (
                Some(Signal::Verdict { holds: below, has_sessions: theirs }),
                Phase::Verifying { awaited, holds, has_sessions },
            ) => {
                (*awaited, *holds, *has_sessions) = (*awaited - 1, *holds && below, *has_sessions || theirs);
            }
            (Some(Signal::LookAgain { with_sessions }), _) => return self.warn(with_sessions, send),
            _ => {}
        }
        if let Phase::Verifying { awaited: 0, holds, has_sessions } = self.phase {
            self.phase = Phase::Watching;
            match self.tree.parent {
                Some(parent) => send(parent, Signal::Verdict { holds, has_sessions }),
                None if !holds => {}
                None if self.has_warned >= Some(has_sessions) => return Outcome::Deadlock,
                None => return self.warn(has_sessions, send),
            }
        }
        if matches!(self.phase, Phase::Watching)
            && self.stuck_children == self.tree.children.len()
            && let Some(sleeps) = look()
        {
            self.phase = Phase::Reported(sleeps);
            match self.tree.parent {
                Some(parent) => send(parent, Signal::Stuck),
                None => self.verify(&look, has_sessions, &mut send),
            }
        }
        Outcome::Nothing
    }

    fn verify(
        &mut self,
        look: impl Fn() -> Option<S>,
        has_sessions: bool,
        mut send: impl FnMut(Process, Signal),
    ) {
        let holds = matches!(&self.phase, Phase::Reported(sleeps) if look().as_ref() == Some(sleeps));
        self.phase = Phase::Verifying { awaited: self.tree.children.len(), holds, has_sessions };
        self.stuck_children = 0;
        self.tree.children.iter().for_each(|&child| send(child, Signal::Verify));
    }

    /// It reaches each host before the next `Verify`, which finds that any earlier sleep has ended.
    fn warn(&mut self, with_sessions: bool, mut send: impl FnMut(Process, Signal)) -> Outcome {
        self.has_warned = Some(with_sessions);
        self.tree.children.iter().for_each(|&child| send(child, Signal::LookAgain { with_sessions }));
        Outcome::LookAgain { with_sessions }
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use std::collections::VecDeque;

    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const HOSTS: usize = 6;

    /// Hosts in a binary tree, of which one is awake for as long as it passes a token on.
    struct Model {
        waves: Vec<Waves<u32>>,
        inboxes: Vec<VecDeque<Signal>>,
        sleeps: [u32; HOSTS],
        awake: Option<usize>,
    }

    impl Model {
        fn new() -> Self {
            let tree = |host: u32| Tree {
                parent: host.checked_sub(1).map(|host| Process(host / 2)),
                children: (2 * host + 1..(2 * host + 3).min(HOSTS as u32)).map(Process).collect(),
            };
            let waves = (0..HOSTS as u32).map(|host| Waves::new(tree(host))).collect();
            Self { waves, inboxes: vec![VecDeque::new(); HOSTS], sleeps: [0; _], awake: Some(0) }
        }

        fn finds_deadlock(&mut self, host: usize) -> bool {
            let (signal, sleep) = (self.inboxes[host].pop_front(), self.sleeps[host]);
            let look = || (self.awake != Some(host)).then_some(sleep);
            let send = |to: Process, signal: Signal| {
                self.inboxes[to.index()].extend(Signal::decode(signal.encode()))
            };
            let outcome = self.waves[host].step(signal, look, false, send);
            self.sleeps[host] += u32::from(matches!(outcome, Outcome::LookAgain { .. }));
            outcome == Outcome::Deadlock
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_deadlock_is_reported_only_once_the_last_host_has_stopped(moves in vec((0..HOSTS, 0..4), 0..2000)) {
            let mut model = Model::new();
            for (host, action) in moves {
                if action == 0 {
                    (model.awake, model.sleeps[host]) = (Some(host), model.sleeps[host] + 1);
                } else {
                    prop_assert!(!model.finds_deadlock(host));
                }
            }
            model.awake = None;
            prop_assert!((0..100 * HOSTS).any(|turn| model.finds_deadlock(turn % HOSTS)));
        }
    }
}
