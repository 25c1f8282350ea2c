//! Tells the profiler of a collective: who takes part, and what this rank gives to whom.
#![forbid(unsafe_code)]

use super::{Blocks, CollOp, Collective, Kind, Root};
use crate::group::Group;
use crate::sys::tap::{ANY, Outflow, Tap};

impl CollOp {
    /// The tap's numbers for all who take part, and for those that ranks refer to.
    fn groups(&self, tap: &dyn Tap) -> [u32; 2] {
        let known = &self.team.tapped_groups;
        if known.get() == [0; 2] {
            let own: &Group = &self.team.group;
            let peers = tap.group(&mut (0..self.size()).map(|rank| self.process(rank).0));
            let both = || {
                let remote = (0..self.size()).map(|rank| self.process(rank));
                let mut all = Vec::from_iter(own.iter().chain(remote).map(|process| process.0));
                all.sort_unstable();
                tap.group(&mut all.into_iter())
            };
            known.set([if self.is_inter() { both() } else { peers }, peers]);
        }
        known.get()
    }

    pub(super) fn tell_arrival(&self, tap: &dyn Tap) {
        tap.collective(self.groups(tap)[0], ANY);
    }

    #[inline(always)]
    pub(super) fn tell_call(&self, tap: &dyn Tap, collective: &impl Collective) {
        let ([all, group], kind) = (self.groups(tap), collective.kind());
        let arguments = collective.arguments(self, 0);
        let other_root = match arguments.root {
            Some(Root::Rank(root)) if !self.is_me(root) => Some(root),
            _ => None,
        };
        let source = other_root.filter(|_| matches!(kind, Kind::Bcast | Kind::Scatter));
        tap.collective(all, source.map_or(ANY, |root| self.process(root).0));

        let sent_to = |peer| collective.arguments(self, peer).sent.unwrap_or(0);
        let tell_blocks = |ranks: &mut dyn Iterator<Item = (usize, u64)>| {
            let mut blocks = ranks.filter(|&(rank, bytes)| bytes > 0 && !self.is_me(rank));
            tap.outflow(Outflow::Blocks(
                &mut (&mut blocks).map(|(rank, bytes)| (self.process(rank).0, bytes)),
            ));
        };
        let to_each_of =
            |ranks: std::ops::Range<usize>| tell_blocks(&mut ranks.map(|rank| (rank, sent_to(rank))));
        match (kind, source) {
            (Kind::Barrier, _) => {}
            _ if arguments.root == Some(Root::Elsewhere) => {}
            (_, Some(root)) => {
                tap.outflow(Outflow::Inward { bytes: collective.arguments(self, root).expected.unwrap_or(0) })
            }
            (Kind::Gather | Kind::Reduce, _) => {
                other_root.into_iter().for_each(|root| to_each_of(root..root + 1))
            }
            (Kind::Scan | Kind::Exscan, _) => to_each_of(self.rank() + 1..self.size()),
            (Kind::ReduceScatter, _) => to_each_of(0..self.size()),
            _ => match collective.outgoing_blocks() {
                Some((blocks, Some(destinations))) => {
                    let slots = destinations.iter().enumerate();
                    tell_blocks(&mut slots.filter_map(|(slot, &rank)| Some((rank?, blocks.len(slot) as u64))))
                }
                Some((blocks, None)) if blocks.uniform_len().is_none() => {
                    tell_blocks(&mut blocks.occupied().map(|rank| (rank, blocks.len(rank) as u64)))
                }
                _ => tap.outflow(Outflow::Each { group, bytes: arguments.sent.unwrap_or(0) }),
            },
        }
    }
}

/// The blocks that a rank sends and, unless there is one for each rank in order, their destinations.
pub(super) type OutgoingBlocks<'a> = Option<(&'a Blocks, Option<&'a [Option<usize>]>)>;
