//! `MPI_Bcast`.
#![forbid(unsafe_code)]

use smallvec::SmallVec;

use super::select::{Algorithm, Data};
use super::shm::{Agreed, Readers, Shm, pipeline_bytes};
use super::{Arguments, CollOp, Collective, Kind, LEADER, Root};
use crate::datatype::{Buffer, Scratch};
use crate::progress::Request;

/// Sending a short message costs a quarter of its latency or less, so a wide tree is a quick one.
const FAN_OUT: usize = 4;

/// Longer broadcasts flow through a binary tree in segments of this size, so that its levels overlap.
pub(super) const SEGMENT_BYTES: usize = 256 << 10;

pub struct Bcast {
    pub data: Buffer,
    pub root: Root,
}

impl Collective for Bcast {
    fn kind(&self) -> Kind {
        Kind::Bcast
    }

    #[inline(always)]
    fn data(&self) -> Data {
        Data { bytes: self.data.len() as u64, ..Data::default() }
    }

    fn arguments(&self, _: &CollOp, _: usize) -> Arguments {
        let bytes = Some(self.data.len() as u64);
        Arguments { root: Some(self.root), op: None, sent: bytes, expected: bytes }
    }

    async fn by_messages(&self, coll: &CollOp, algorithm: Algorithm) {
        match algorithm {
            Algorithm::Intercomm => Box::pin(self.intercomm(coll)).await,
            Algorithm::TwoLevel => Box::pin(self.two_level(coll)).await,
            Algorithm::PipelinedTree => Box::pin(self.pipelined_tree(coll)).await,
            _ => coll.finish(tree(coll, &self.data, self.root.rank(), FAN_OUT).await).await,
        }
    }

    #[inline(always)]
    async fn in_shm(&self, shm: &mut Shm<'_>, _: Algorithm) -> Agreed {
        let (data, root) = (&self.data, self.root.rank());
        // The root's length counts, so that all ranks take the same steps even if theirs differ.
        let (mut total, mut offset) = (data.len(), 0);
        loop {
            let step = shm.step(total);
            if step.coll.is_me(root) {
                let len = pipeline_bytes(total).min(total - offset);
                step.send(Readers::All, len, |to| step.pack(data, offset, to)).await;
            } else {
                total = step.wait_for_length(root).await?;
                step.coll.note_lengths(root, total as u64, data.len() as u64);
                data.unpack_from(
                    offset,
                    step.payload(root).cut_to(pipeline_bytes(total).min(total - offset)),
                );
            }
            offset += pipeline_bytes(total);
            if offset >= total {
                return Ok(());
            }
        }
    }
}

/// Receives from this rank's parent, and starts the sends to its children.
async fn tree(coll: &CollOp, data: &Buffer, root: usize, fan_out: usize) -> SmallVec<[Request; FAN_OUT]> {
    let size = coll.size();
    let wrapped = |rank: usize| if rank < size { rank } else { rank - size };
    let place = wrapped(coll.rank() + size - root);
    if place > 0 {
        coll.receive(data, wrapped((place - 1) / fan_out + root)).await;
    }
    let children = place * fan_out + 1..size.min(place * fan_out + fan_out + 1);
    children.map(|child| coll.send(data, wrapped(child + root))).collect()
}

impl Bcast {
    async fn pipelined_tree(&self, coll: &CollOp) {
        let (data, root) = (&self.data, self.root.rank());
        // Segments cut across elements, so scattered data travels packed.
        let whole = match data.contiguous() {
            Some(_) => data.clone(),
            None if coll.is_me(root) => Scratch::holding(data).all(),
            None => Scratch::new(data.len()).all(),
        };
        let mut previous = SmallVec::new();
        for offset in (0..data.len()).step_by(SEGMENT_BYTES) {
            let sends =
                tree(coll, &whole.part(offset, SEGMENT_BYTES.min(data.len() - offset)), root, 2).await;
            coll.finish(std::mem::replace(&mut previous, sends)).await;
        }
        coll.finish(previous).await;
        if data.contiguous().is_none() && !coll.is_me(root) {
            data.copy_from(&whole);
        }
    }

    async fn two_level(&self, coll: &CollOp) {
        let levels = coll.levels();
        let (home, position) = levels.hosts.places[self.root.rank()];
        let starts_within = levels.host == home && position != LEADER;
        if starts_within {
            levels.within.bcast(&self.data, position).await;
        }
        if let Some(between) = &levels.between {
            between.bcast(&self.data, home).await;
        }
        if !starts_within {
            levels.within.bcast(&self.data, LEADER).await;
        }
    }

    async fn intercomm(&self, coll: &CollOp) {
        match self.root {
            Root::Elsewhere => {}
            Root::Here => _ = coll.send(&self.data, LEADER).await,
            Root::Rank(root) => {
                let local = coll.local();
                coll.finish(local.is_me(LEADER).then(|| coll.start_receive(&self.data, root))).await;
                local.bcast(&self.data, LEADER).await;
                coll.adopt_outcome(&local);
            }
        }
    }
}

impl CollOp {
    pub(super) fn bcast(&self, data: &Buffer, root: usize) -> impl Future<Output = ()> {
        self.stage(Bcast { data: data.clone(), root: Root::Rank(root) })
    }
}
