//! `MPI_Gather` and `MPI_Gatherv`.
#![forbid(unsafe_code)]

use super::alltoall::start_receives;
use super::select::{AHEAD_BYTES, Algorithm, Data};
use super::shm::{LONGEST_BLOCK, Piece, Readers, Step, Stepped};
use super::{Arguments, Blocks, CollOp, Collective, Kind, Root};
use crate::datatype::Buffer;

pub struct Gather {
    pub send: Option<Buffer>,
    pub receive: Blocks,
    pub root: Root,
    /// Every rank knows all blocks to be as long as its own.
    pub uniform: bool,
}

impl Collective for Gather {
    fn kind(&self) -> Kind {
        Kind::Gather
    }

    #[inline(always)]
    fn data(&self) -> Data {
        Data::of_rooted(self.uniform, self.send.as_ref(), &self.receive)
    }

    fn arguments(&self, _: &CollOp, peer: usize) -> Arguments {
        let sent = self.send.as_ref().filter(|_| self.root == Root::Rank(peer)).map(|own| own.len() as u64);
        let expected = self.receive.lens().nth(peer).map(|len| len as u64);
        Arguments { root: Some(self.root), op: None, sent, expected }
    }

    async fn by_messages(&self, coll: &CollOp, algorithm: Algorithm) {
        match self.root {
            _ if algorithm == Algorithm::Relayed => Box::pin(self.relayed(coll)).await,
            Root::Elsewhere => {}
            Root::Rank(root) if !coll.is_me(root) => {
                let own = self.send.as_ref().filter(|own| !own.is_empty());
                coll.finish(own.map(|own| coll.send(own, root))).await
            }
            _ => {
                let receives = start_receives(coll, &self.receive);
                self.send.iter().for_each(|own| coll.copy(own, &self.receive.get(coll.rank())));
                coll.finish(receives).await;
            }
        }
    }

    #[inline(always)]
    fn shm_step(&self, step: &mut Step<'_>, algorithm: Algorithm) -> Stepped<bool> {
        if algorithm == Algorithm::ShmFlat { self.shm_pipelined(step) } else { self.shm_packed(step) }
    }
}

impl Gather {
    /// The root copies its own block while the others' are on their way: first, unless that would stall them.
    #[inline(never)]
    fn shm_pipelined(&self, step: &Step<'_>) -> Stepped<bool> {
        let (Piece { offset, len, more }, root) =
            (Piece::pipelined(step.index, step.bytes), self.root.rank());
        match &self.send {
            Some(own) if step.rank != root => {
                return step.send_from(Readers::One(root as u32), own, offset, len).map(|()| more);
            }
            Some(own) if step.bytes > AHEAD_BYTES as usize => {
                step.once(|| step.keep_own(own, &self.receive.get(root), offset, len))
            }
            Some(own) if step.index == 0 => step.once(|| step.coll.copy(own, &self.receive.get(root))),
            _ => {}
        }
        step.others().try_for_each(|rank| step.wait(rank))?;
        step.others().for_each(|rank| step.unpack_piece(rank, len, &self.receive.get(rank), offset));
        Ok(more)
    }

    /// Each rank publishes its block, or just its length if the block goes by message.
    #[inline(always)]
    fn shm_packed(&self, step: &mut Step<'_>) -> Stepped<bool> {
        let (coll, root) = (step.coll, self.root.rank());
        if step.rank != root {
            let own = self.send.as_ref().expect("only the root gathers in place");
            let (is_carried, readers) = (step.carries(own.len()), Readers::One(root as u32));
            step.bytes = own.len();
            match is_carried {
                true => step.send_from(readers, own, 0, own.len())?,
                false => step.send(readers, 0, |_| step.also_await(coll.send(own, root)))?,
            }
            return Ok(false);
        }
        let keep_own = || self.send.iter().for_each(|own| coll.copy(own, &self.receive.get(root)));
        // A long block of the root's is copied once the messages are under way, and a short one while it waits.
        let is_own_short = self.receive.len(root) <= LONGEST_BLOCK;
        if is_own_short {
            step.once(keep_own);
        }
        let senders = self.receive.occupied().filter(|&rank| rank != root);
        for rank in senders.clone() {
            step.wait_for_length(rank)?;
        }
        for rank in senders {
            match step.wait_for_length(rank)? {
                len if step.carries(len) => step.unpack(rank, 0, len, &self.receive.get(rank)),
                _ => step.also_await(coll.start_receive(&self.receive.get(rank), rank)),
            }
        }
        step.once(keep_own);
        Ok(false)
    }
}
