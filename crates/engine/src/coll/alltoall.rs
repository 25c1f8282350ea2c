//! `MPI_Alltoall`, `MPI_Alltoallv` and `MPI_Alltoallw`.
#![forbid(unsafe_code)]

use smallvec::SmallVec;

use super::hosts::Flow;
use super::select::{Algorithm, Data};
use super::shm::{Piece, Source, Step, Stepped};
use super::{Arguments, Blocks, CollOp, Collective, Gather, Kind, LEADER, Root, Scatter};
use crate::datatype::Scratch;
use crate::progress::Request;
use crate::sys::cache::LINE;

pub struct Alltoall {
    pub send: Option<Blocks>,
    pub receive: Blocks,
}

impl Collective for Alltoall {
    fn kind(&self) -> Kind {
        Kind::Alltoall
    }

    #[inline(always)]
    fn data(&self) -> Data {
        let len = self.receive.uniform_len();
        Data {
            bytes: len.unwrap_or(0) as u64,
            uniform: len.is_some(),
            in_place: self.send.is_none(),
            ..Data::default()
        }
    }

    fn outgoing_blocks(&self) -> super::tapped::OutgoingBlocks<'_> {
        Some((self.outgoing(), None))
    }

    fn arguments(&self, _: &CollOp, peer: usize) -> Arguments {
        let (sent, expected) = (self.outgoing().len(peer) as u64, self.receive.len(peer) as u64);
        Arguments { sent: Some(sent), expected: Some(expected), ..Arguments::default() }
    }

    async fn by_messages(&self, coll: &CollOp, algorithm: Algorithm) {
        if algorithm == Algorithm::TwoLevel {
            return Box::pin(self.two_level(coll)).await;
        }
        let Some(send) = &self.send else { return Box::pin(self.pairwise_in_place(coll)).await };
        let (receives, sends) = (start_receives(coll, &self.receive), start_sends(coll, send));
        self.keep_own(coll);
        coll.finish(receives.into_iter().chain(sends)).await;
    }

    #[inline(always)]
    fn shm_step(&self, step: &mut Step<'_>, algorithm: Algorithm) -> Stepped<bool> {
        if algorithm == Algorithm::ShmPacked {
            return self.shm_packed(step);
        }
        let (send, receive) = (self.outgoing(), &self.receive);
        let Piece { offset, len, more } = Piece::nth(step.index, step.bytes, step.pair_bytes());
        let whole = (len > LINE).then(|| send.span()).flatten();
        step.in_place = whole.is_some_and(|whole| Some(whole.start()) == receive.get(0).contiguous());
        step.exchange_with_each(
            whole,
            len,
            #[inline(always)]
            |rank, to| send.get(rank).pack_within(offset, to),
        )?;
        for rank in step.others() {
            receive.get(rank).unpack_from(offset, step.part_from(rank, step.rank * step.bytes + offset, len));
        }
        if self.send.is_some() {
            step.keep_own(&send.get(step.rank), &receive.get(step.rank), offset, len);
        }
        Ok(more)
    }
}

impl Alltoall {
    #[inline(always)]
    fn outgoing(&self) -> &Blocks {
        self.send.as_ref().unwrap_or(&self.receive)
    }

    #[inline(always)]
    fn keep_own(&self, coll: &CollOp) {
        if let Some(send) = self.send.as_ref().filter(|_| !coll.is_inter()) {
            coll.copy(&send.get(coll.rank()), &self.receive.get(coll.rank()));
        }
    }

    #[inline(never)]
    fn shm_packed(&self, step: &Step<'_>) -> Stepped<bool> {
        step.send_blocks(self.outgoing())?;
        let senders = self.receive.occupied().filter(|&rank| rank != step.rank);
        senders.clone().try_for_each(|rank| step.wait(rank))?;
        senders.for_each(|rank| step.receive_block(rank, &self.receive.get(rank)));
        self.keep_own(step.coll);
        Ok(false)
    }

    /// Each leader sends one message to each other. A row holds a block for each rank, or from each, host by host.
    async fn two_level(&self, coll: &CollOp) {
        let (levels, len) = (coll.levels(Flow::UpAndDown), self.receive.len(0));
        let (within, root) = (&levels.within, Root::Rank(LEADER));
        let in_rows = || levels.hosts.ranks.iter().flatten().copied().enumerate();
        let row = Scratch::new(coll.size() * len);
        for (index, rank) in in_rows() {
            coll.copy(&self.outgoing().get(rank), &row.part(index * len, len));
        }
        let table = levels.between.is_some().then(|| Scratch::new(within.size() * row.span().len()));
        let rows = table.as_ref().map_or(Blocks::NONE, |table| Blocks::cut(table, within.size()));
        within.stage(Gather { send: Some(row.all()), receive: rows.clone(), root, uniform: true }).await;
        if let Some((between, table)) = levels.between.as_ref().zip(table.as_ref()) {
            trade_rows(between, &levels.hosts.ranks, table, len).await;
        }
        levels.last_stage(Scatter { send: rows, receive: Some(row.all()), root, uniform: true }).await;
        in_rows().for_each(|(index, rank)| {
            self.receive.get(rank).unpack_from(0, row.span().part(index * len, len))
        });
    }

    /// Pairs swap blocks in turn, so that only one block at a time needs a copy.
    async fn pairwise_in_place(&self, coll: &CollOp) {
        let (rank, size) = (coll.rank(), coll.size());
        let partners = (0..size).map(|sum| (sum + size - rank) % size);
        for partner in partners.filter(|&partner| partner != rank && self.receive.len(partner) > 0) {
            let block = self.receive.get(partner);
            coll.exchange(&Scratch::holding(&block).all(), partner, &block, partner).await;
        }
    }
}

/// Among leaders: turns the rows that a host's ranks send into the rows that they receive.
async fn trade_rows(leaders: &CollOp, hosts: &[Vec<usize>], table: &Scratch, len: usize) {
    let (here, ranks) = (hosts[leaders.rank()].len(), hosts.iter().map(Vec::len).sum::<usize>());
    // These hold one column of the table after another, so each host's part is in one piece.
    let [outgoing, incoming] = [(); 2].map(|()| Scratch::new(table.span().len()));
    let cell = |row: usize, column: usize| table.span().part((row * ranks + column) * len, len);
    for (column, row) in (0..ranks).flat_map(|column| (0..here).map(move |row| (column, row))) {
        outgoing.span().part((column * here + row) * len, len).copy_from(cell(row, column));
    }
    let columns =
        || hosts.iter().scan(0, |end, there| Some(std::mem::replace(end, *end + there.len())..*end));
    let by_host = |all: &Scratch| {
        columns().map(|run| all.part(run.start * here * len, run.len() * here * len)).collect()
    };
    leaders.stage(Alltoall { send: Some(by_host(&outgoing)), receive: by_host(&incoming) }).await;
    // What a host has sent is a column of its own table for each rank here.
    for run in columns() {
        let bytes = run.len() * len;
        for row in 0..here {
            let theirs = incoming.span().part(run.start * here * len + row * bytes, bytes);
            table.span().part((row * ranks + run.start) * len, bytes).copy_from(theirs);
        }
    }
}

pub(super) type Requests = SmallVec<[Request; 4]>;

/// From every other rank whose block is not empty, in the order in which they send.
pub(super) fn start_receives(coll: &CollOp, blocks: &Blocks) -> Requests {
    let senders = coll.others().rev().filter(|&from| blocks.len(from) > 0);
    senders.map(|from| coll.start_receive(&blocks.get(from), from)).collect()
}

/// To every other rank whose block is not empty.
pub(super) fn start_sends(coll: &CollOp, blocks: &Blocks) -> Requests {
    let sends = coll.others().filter(|&to| blocks.len(to) > 0).map(|to| coll.send(&blocks.get(to), to));
    sends.filter(|send| !send.was_immediate()).collect()
}
