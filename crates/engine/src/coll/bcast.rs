//! `MPI_Bcast`.
#![forbid(unsafe_code)]

use smallvec::SmallVec;

use super::hosts::Flow;
use super::order::binomial;
use super::select::{Algorithm, Data};
use super::shm::{Piece, Readers, Step, Stepped};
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
            Algorithm::Binomial => self.binomial(coll).await,
            _ => coll.finish(tree(coll, &self.data, self.root.rank(), FAN_OUT).await).await,
        }
    }

    #[inline(always)]
    fn shm_step(&self, step: &mut Step<'_>, algorithm: Algorithm) -> Stepped<bool> {
        let (root, index) = (self.root.rank(), step.index);
        match algorithm {
            Algorithm::ShmFlat if step.rank == root => {
                relay(step, &self.data, index, None, Some(Readers::All))
            }
            Algorithm::ShmFlat => relay(step, &self.data, index, Some(root), None),
            _ => shm_tree(step, &self.data, index, root),
        }
    }
}

/// The hierarchy's tree, hung from the root. So each edge between sockets is crossed once, whoever the root is.
#[inline(never)]
pub(super) fn shm_tree(step: &mut Step<'_>, data: &Buffer, piece: usize, root: usize) -> Stepped<bool> {
    let (tree, source) = (step.hierarchy(), step.hierarchy().toward(root));
    let has_readers = tree.neighbors().any(|neighbor| Some(neighbor) != source);
    relay(step, data, piece, source, has_readers.then_some(Readers::Neighbors))
}

/// Takes one piece from `source`, or else from `data`, and passes it on to the `readers`.
#[inline(always)]
fn relay(
    step: &mut Step<'_>,
    data: &Buffer,
    piece: usize,
    source: Option<usize>,
    readers: Option<Readers>,
) -> Stepped<bool> {
    // The root's length counts, so that all ranks take the same steps even if theirs differ.
    step.bytes = source.map_or(Ok(data.len()), |source| step.wait_for_length(source))?;
    let Piece { offset, len, more } = Piece::pipelined(piece, step.bytes);
    match (source, readers) {
        (None, readers) => step.send_from(readers.expect("a team has two ranks"), data, offset, len)?,
        (Some(source), readers) => {
            let arrived = step.payload(source, 0, len);
            readers.map_or(Ok(()), |readers| step.send(readers, len, |to| to.copy_from(arrived)))?;
            step.coll.note_lengths(source, step.bytes as u64, data.len() as u64);
            step.copying(
                len,
                #[inline(always)]
                || data.unpack_from(offset, arrived),
            );
        }
    }
    Ok(more)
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
    async fn binomial(&self, coll: &CollOp) {
        let (size, root) = (coll.size(), self.root.rank());
        let (parent, children) = binomial((coll.rank() + size - root) % size, size);
        if !coll.is_me(root) {
            coll.receive(&self.data, (parent + root) % size).await;
        }
        let sends = children.rev().map(|subtree| coll.send(&self.data, (subtree.start + root) % size));
        coll.finish(sends.collect::<SmallVec<[_; FAN_OUT]>>()).await;
    }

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
        let levels = coll.levels(Flow::Down);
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
