//! `MPI_Gather` and `MPI_Gatherv`.
#![forbid(unsafe_code)]

use super::alltoall::start_receives;
use super::select::{Algorithm, Data};
use super::{Arguments, Blocks, CollOp, Collective, Kind, Root};
use crate::datatype::Buffer;

pub struct Gather {
    pub send: Option<Buffer>,
    pub receive: Blocks,
    pub root: Root,
}

impl Collective for Gather {
    fn kind(&self) -> Kind {
        Kind::Gather
    }

    fn data(&self) -> Data {
        Data::default()
    }

    fn arguments(&self, _: &CollOp, peer: usize) -> Arguments {
        let sent = self.send.as_ref().filter(|_| self.root == Root::Rank(peer)).map(|own| own.len() as u64);
        let expected = self.receive.lens().nth(peer).map(|len| len as u64);
        Arguments { root: Some(self.root), op: None, sent, expected }
    }

    async fn by_messages(&self, coll: &CollOp, _: Algorithm) {
        match self.root {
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
}
