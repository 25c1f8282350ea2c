//! `MPI_Allgather` and `MPI_Allgatherv`.
#![forbid(unsafe_code)]

use super::alltoall::{start_receives, start_sends};
use super::hosts::Flow;
use super::order::doublings;
use super::select::{Algorithm, Data};
use super::shm::{Piece, Step, Stepped};
use super::{Arguments, Blocks, CollOp, Collective, Elements, Gather, Kind, LEADER, Reduction, Root};
use crate::datatype::{Buffer, Scratch};

pub struct Allgather {
    pub send: Option<Buffer>,
    pub receive: Blocks,
}

impl Collective for Allgather {
    fn kind(&self) -> Kind {
        Kind::Allgather
    }

    #[inline(always)]
    fn data(&self) -> Data {
        let mean = || self.receive.lens().sum::<usize>().div_ceil(self.receive.count());
        Data { bytes: self.receive.uniform_len().unwrap_or_else(mean) as u64, ..Data::default() }
    }

    fn arguments(&self, coll: &CollOp, peer: usize) -> Arguments {
        let (sent, expected) = (self.own(coll).len() as u64, self.receive.len(peer) as u64);
        Arguments { sent: Some(sent), expected: Some(expected), ..Arguments::default() }
    }

    async fn by_messages(&self, coll: &CollOp, algorithm: Algorithm) {
        match algorithm {
            Algorithm::TwoLevel => Box::pin(self.two_level(coll)).await,
            Algorithm::Bruck => Box::pin(self.bruck(coll)).await,
            _ => self.linear(coll).await,
        }
    }

    #[inline(always)]
    fn shm_step(&self, step: &mut Step<'_>, _: Algorithm) -> Stepped<bool> {
        let blocks = &self.receive;
        let longest = blocks.uniform_len().or_else(|| blocks.lens().max()).unwrap_or(0);
        let Piece { offset, len, more } = Piece::nth(step.index, longest, step.whole_bytes());
        step.exchange_with_all(&self.own(step.coll), offset, len)?;
        for rank in step.others() {
            step.unpack_piece(rank, len, &blocks.get(rank), offset);
        }
        if let Some(own) = &self.send {
            step.keep_own(own, &blocks.get(step.rank), offset, len);
        }
        Ok(more)
    }
}

impl CollOp {
    /// The inputs of all ranks to a reduction, one after another.
    pub(super) async fn all_inputs(&self, how: &Reduction) -> Elements {
        let all = how.scratch(how.input.count * self.size() as u64);
        let receive = how.blocks(&all, std::iter::repeat_n(how.input.count, self.size()));
        self.stage(Allgather { send: Some(how.buffer(&how.input)), receive }).await;
        all
    }
}

impl Allgather {
    #[inline(always)]
    fn own(&self, coll: &CollOp) -> Buffer {
        self.send.clone().unwrap_or_else(|| self.receive.get(coll.rank()))
    }

    #[inline(always)]
    fn keep_own(&self, coll: &CollOp) {
        if let Some(own) = self.send.as_ref().filter(|_| !coll.is_inter()) {
            coll.copy(own, &self.receive.get(coll.rank()));
        }
    }

    async fn linear(&self, coll: &CollOp) {
        let receives = start_receives(coll, &self.receive);
        let sends = start_sends(coll, &Blocks::repeated(self.own(coll), coll.size()));
        self.keep_own(coll);
        coll.finish(receives.into_iter().chain(sends)).await;
    }

    /// Each step doubles the run of blocks that a rank holds, starting with its own.
    async fn bruck(&self, coll: &CollOp) {
        self.keep_own(coll);
        let (rank, size) = (coll.rank(), coll.size());
        let block = |place| self.receive.get((rank + place) % size);
        let mut starts = vec![0];
        (0..size).for_each(|place| starts.push(starts[place] + block(place).len()));
        let packed = Scratch::new(starts[size]).all();
        let run =
            |first: usize, count: usize| packed.part(starts[first], starts[first + count] - starts[first]);

        run(0, 1).copy_from(&block(0));
        for held in doublings(size) {
            let (count, to, from) =
                (held.min(size - held), (rank + size - held) % size, (rank + held) % size);
            coll.exchange(&run(0, count), to, &run(held, count), from).await;
        }
        (1..size).for_each(|place| block(place).copy_from(&run(place, 1)));
    }

    /// The leaders trade a packed copy, which holds the blocks host by host.
    async fn two_level(&self, coll: &CollOp) {
        self.keep_own(coll);
        let (levels, blocks) = (coll.levels(Flow::UpAndDown), &self.receive);
        let packed = Scratch::new(blocks.lens().sum());
        let (mut by_rank, mut by_host, mut end) = (vec![Buffer::EMPTY; blocks.count()], Vec::new(), 0);
        for ranks in &levels.hosts.ranks {
            let start = end;
            for &rank in ranks {
                by_rank[rank] = packed.part(end, blocks.len(rank));
                end += blocks.len(rank);
            }
            by_host.push(packed.part(start, end - start));
        }
        let receive = levels.hosts.ranks[levels.host].iter().map(|&rank| by_rank[rank].clone()).collect();
        let send = Some(blocks.get(coll.rank()));
        levels.within.stage(Gather { send, receive, root: Root::Rank(LEADER), uniform: false }).await;
        if let Some(between) = &levels.between {
            between.stage(Allgather { send: None, receive: by_host.into_iter().collect() }).await;
        }
        levels.share(packed.all()).await;
        coll.others().for_each(|rank| blocks.get(rank).copy_from(&by_rank[rank]));
    }
}
