//! Collectives between the two groups of an intercommunicator. Rank 0 of each group is its leader.
#![forbid(unsafe_code)]

use super::butterfly::shares;
use super::elements::{Elements, Reduction, Scratch};
use super::lane::Lane;
use super::{Collective, Root};
use crate::datatype::Buffer;
use crate::progress::words_buffer;

const LEADER: usize = 0;

impl Collective {
    pub(super) async fn run_across(&self, lane: &Lane) {
        let local = lane.local();
        let leads = lane.rank() == LEADER;
        match self {
            Self::Bcast { root: Root::Elsewhere, .. }
            | Self::Gather { root: Root::Elsewhere, .. }
            | Self::Scatter { root: Root::Elsewhere, .. }
            | Self::Reduce { root: Root::Elsewhere, .. } => {}

            Self::Barrier => {
                local.barrier().await;
                lane.swap_between_groups(&mut [], &mut []).await;
            }
            Self::Bcast { data, root: Root::Here } => _ = lane.send(data, LEADER).await,
            Self::Bcast { data, root: Root::Rank(root) } => {
                lane.finish(leads.then(|| lane.start_receive(data, *root))).await;
                local.bcast(data, LEADER).await;
            }
            Self::Gather { receive, root: Root::Here, .. } => lane.collect(None, receive).await,
            Self::Gather { send, root: Root::Rank(root), .. } => lane.gather(send.as_ref(), &[], *root).await,
            Self::Scatter { send, root: Root::Here, .. } => lane.distribute(send, None).await,
            Self::Scatter { receive, root: Root::Rank(root), .. } => {
                lane.scatter(&[], receive.as_ref(), *root).await
            }
            Self::Allgather { send, receive } => lane.allgather(send.as_ref(), receive).await,
            Self::Alltoall { send: Some(send), receive, .. } => lane.alltoall(|to| &send[to], receive).await,

            Self::Reduce { reduction: how, root: Root::Here } => {
                lane.receive(&how.buffer(how.output), LEADER).await
            }
            Self::Reduce { reduction: how, root: Root::Rank(root) } => {
                let (_keep, total) = local.reduce_to_leader(how).await;
                lane.finish(leads.then(|| lane.send(&how.buffer(total), *root))).await;
            }
            Self::Allreduce(how) => {
                let output = how.buffer(how.output);
                lane.swap_totals(&local, how, &output).await;
                local.bcast(&output, LEADER).await;
            }
            Self::ReduceScatter { reduction: how, counts } => {
                let (_keep, theirs) = how.scratch(if leads { how.input.count } else { 0 });
                lane.swap_totals(&local, how, &how.buffer(theirs)).await;
                let shares = if leads { shares(how, theirs, counts) } else { Vec::new() };
                local.scatter(&shares, Some(&how.buffer(how.output)), LEADER).await;
            }
            Self::Alltoall { send: None, .. } | Self::Scan(_) | Self::Exscan(_) | Self::Neighbour { .. } => {
                unreachable!("only on intracommunicators")
            }
        }
        lane.adopt_outcome(&local);
    }
}

impl Lane {
    /// Gives every rank the words that the other group's leader passed.
    pub async fn swap_between_groups(&self, ours: &mut [u64], theirs: &mut [u64]) {
        if self.rank() == LEADER {
            self.exchange(&words_buffer(ours), LEADER, &words_buffer(theirs), LEADER).await;
        }
        self.local().bcast_words(theirs, LEADER).await;
    }

    async fn reduce_to_leader(&self, how: &Reduction) -> (Scratch, Elements) {
        let (keep, output) = how.scratch(if self.rank() == LEADER { how.input.count } else { 0 });
        self.reduce(&Reduction { output, ..how.clone() }, Some(LEADER)).await;
        (keep, output)
    }

    /// Leaves the other group's total with this group's leader.
    async fn swap_totals(&self, local: &Lane, how: &Reduction, theirs: &Buffer) {
        let (_keep, ours) = local.reduce_to_leader(how).await;
        if self.rank() == LEADER {
            self.exchange(&how.buffer(ours), LEADER, theirs, LEADER).await;
        }
    }
}
