//! The neighborhood collectives.
#![forbid(unsafe_code)]

use super::select::{Algorithm, Data};
use super::{Arguments, Blocks, CollOp, Collective, Kind};

/// The ranks that a neighborhood collective talks to; `None` is `MPI_PROC_NULL`.
pub struct Neighbors {
    pub sources: Vec<Option<usize>>,
    pub destinations: Vec<Option<usize>>,
    /// On a grid, what leaves downwards arrives from above, even where both are the same rank.
    pub opposed_pairs: bool,
}

pub struct Neighbor {
    pub send: Blocks,
    pub receive: Blocks,
    pub neighbors: Neighbors,
}

impl Collective for Neighbor {
    fn kind(&self) -> Kind {
        Kind::Neighbour
    }

    fn data(&self) -> Data {
        Data::default()
    }

    fn outgoing_blocks(&self) -> super::tapped::OutgoingBlocks<'_> {
        Some((&self.send, Some(&self.neighbors.destinations)))
    }

    fn arguments(&self, _: &CollOp, _: usize) -> Arguments {
        Arguments::default()
    }

    /// Messages between one pair of ranks match in order, which tells repeated neighbors apart.
    async fn by_messages(&self, coll: &CollOp, _: Algorithm) {
        let Neighbors { sources, destinations, opposed_pairs } = &self.neighbors;
        let slots = (0..sources.len()).map(|slot| slot ^ usize::from(*opposed_pairs));
        let receives =
            slots.filter_map(|slot| Some(coll.start_receive(&self.receive.get(slot), sources[slot]?)));
        let sends = (0..destinations.len())
            .filter_map(|slot| Some(coll.send(&self.send.get(slot), destinations[slot]?)));
        coll.finish(Vec::from_iter(receives.chain(sends))).await;
    }
}
