//! Collectives in which every rank both gives and takes blocks.
#![forbid(unsafe_code)]

use super::Neighbours;
use super::elements::Scratch;
use super::lane::Lane;
use super::order::doublings;
use crate::datatype::Buffer;

/// Relaying saves messages at the price of two more copies, which pays for many short blocks.
const RELAY_RANKS: usize = 6;
const RELAY_BLOCK_BYTES: usize = 2 << 10;

impl Lane {
    pub async fn alltoall<'a>(&self, send: impl Fn(usize) -> &'a Buffer, receive: &[Buffer]) {
        self.trade(&send, receive, (!self.is_across()).then(|| send(self.rank()))).await;
    }

    async fn trade<'a>(&self, send: impl Fn(usize) -> &'a Buffer, receive: &[Buffer], own: Option<&Buffer>) {
        let mut flights = Vec::with_capacity(2 * self.size());
        flights.extend(self.others().rev().map(|from| self.start_receive(&receive[from], from)));
        flights.extend(self.others().map(|to| self.send(send(to), to)));
        if let Some(own) = own {
            self.copy(own, &receive[self.rank()]);
        }
        self.finish(flights).await;
    }

    /// Pairs swap blocks in turn, so that only one block at a time needs a copy.
    pub(super) async fn alltoall_in_place(&self, blocks: &[Buffer]) {
        let (rank, size) = (self.rank(), self.size());
        for partner in (0..size).map(|sum| (sum + size - rank) % size).filter(|&partner| partner != rank) {
            let outgoing = Scratch::holding(&blocks[partner]);
            self.exchange(&outgoing.all(), partner, &blocks[partner], partner).await;
        }
    }

    pub async fn allgather(&self, send: Option<&Buffer>, receive: &[Buffer]) {
        let total: usize = receive.iter().map(Buffer::len).sum();
        if self.is_across() || self.size() < RELAY_RANKS || total / self.size() > RELAY_BLOCK_BYTES {
            let mine = send.unwrap_or_else(|| &receive[self.rank()]);
            return self.trade(|_| mine, receive, send.filter(|_| !self.is_across())).await;
        }
        if let Some(own) = send {
            self.copy(own, &receive[self.rank()]);
        }
        self.relay_blocks(receive, total).await;
    }

    /// Bruck's algorithm: each step doubles the run of blocks that a rank holds, starting with its own.
    async fn relay_blocks(&self, blocks: &[Buffer], total: usize) {
        let (rank, size, packed) = (self.rank(), self.size(), Scratch::new(total));
        let block = |place| &blocks[(rank + place) % size];
        let mut starts = vec![0];
        (0..size).for_each(|place| starts.push(starts[place] + block(place).len()));
        let run =
            |first: usize, count: usize| packed.part(starts[first], starts[first + count] - starts[first]);

        run(0, 1).copy_from(block(0));
        for held in doublings(size) {
            let count = held.min(size - held);
            self.exchange(
                &run(0, count),
                (rank + size - held) % size,
                &run(held, count),
                (rank + held) % size,
            )
            .await;
        }
        (1..size).for_each(|place| block(place).copy_from(&run(place, 1)));
    }

    /// Messages between one pair of ranks match in order, which tells repeated neighbours apart.
    pub(super) async fn neighbour(&self, send: &[Buffer], receive: &[Buffer], neighbours: &Neighbours) {
        let Neighbours { sources, destinations, opposed_pairs } = neighbours;
        let slots = (0..sources.len()).map(|slot| slot ^ usize::from(*opposed_pairs));
        let receives = slots.filter_map(|slot| Some(self.start_receive(&receive[slot], sources[slot]?)));
        let sends = send.iter().zip(destinations).filter_map(|(data, to)| Some(self.send(data, (*to)?)));
        self.finish(receives.chain(sends).collect::<Vec<_>>()).await;
    }
}
