//! `MPI_Scatter` and `MPI_Scatterv`.
#![forbid(unsafe_code)]

use super::alltoall::start_sends;
use super::select::{Algorithm, Data};
use super::shm::{Step, Stepped};
use super::{Arguments, Blocks, CollOp, Collective, Kind, Root};
use crate::datatype::Buffer;

pub struct Scatter {
    pub send: Blocks,
    pub receive: Option<Buffer>,
    pub root: Root,
    /// Every rank knows all blocks to be as long as its own.
    pub uniform: bool,
}

impl Collective for Scatter {
    fn kind(&self) -> Kind {
        Kind::Scatter
    }

    #[inline(always)]
    fn data(&self) -> Data {
        Data { uniform: self.uniform, ..Data::default() }
    }

    fn outgoing_blocks(&self) -> super::tapped::OutgoingBlocks<'_> {
        Some((&self.send, None))
    }

    fn arguments(&self, _: &CollOp, peer: usize) -> Arguments {
        let sent = self.send.lens().nth(peer).map(|len| len as u64);
        let expected = self.receive.as_ref().filter(|_| self.root == Root::Rank(peer));
        Arguments { root: Some(self.root), op: None, sent, expected: expected.map(|own| own.len() as u64) }
    }

    async fn by_messages(&self, coll: &CollOp, algorithm: Algorithm) {
        match (self.root, &self.receive) {
            _ if algorithm == Algorithm::Relayed => Box::pin(self.relayed(coll)).await,
            (Root::Elsewhere, _) => {}
            (Root::Rank(root), Some(own)) if !coll.is_me(root) => {
                if !own.is_empty() {
                    coll.receive(own, root).await;
                }
            }
            (_, own) => {
                let sends = start_sends(coll, &self.send);
                own.iter().for_each(|own| coll.copy(&self.send.get(coll.rank()), own));
                coll.finish(sends).await;
            }
        }
    }

    #[inline(always)]
    fn shm_step(&self, step: &mut Step<'_>, _: Algorithm) -> Stepped<bool> {
        let root = self.root.rank();
        if step.rank == root {
            step.send_blocks(&self.send)?;
            self.receive.iter().for_each(|own| step.coll.copy(&self.send.get(root), own));
        } else if let Some(own) = self.receive.as_ref().filter(|own| !own.is_empty()) {
            step.wait(root)?;
            step.receive_block(root, own);
        }
        Ok(false)
    }
}
