//! The choice of algorithm. It rests only on what all ranks agree on: never on a buffer's layout or place.
#![forbid(unsafe_code)]

use super::team::Layout;
use super::{CollOp, Kind};

/// A name means the same pattern in every collective that has it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Algorithm {
    /// Between the two groups of an intercommunicator.
    Intercomm,
    /// Within each host, and between one leader of each.
    TwoLevel,
    /// One message for each block, all at once.
    Linear,
    Tree,
    PipelinedTree,
    Dissemination,
    Bruck,
    RecursiveDoubling,
    /// Rabenseifner's: a reduce-scatter, then an allgather.
    HalvingDoubling,
    /// On the segment: each rank reads what it needs straight from the ranks that have it.
    ShmFlat,
    ShmHalvingDoubling,
}

/// The first row that fits is taken. Without a segment, the choice is made again with `shm` false.
#[inline(always)]
#[rustfmt::skip]
pub(super) fn algorithm(call: Call) -> Algorithm {
    use {Algorithm::*, Kind::*};
    let Call { ranks, shm, hosts, oversubscribed, forced, data, .. } = call;
    let Data { bytes, uniform, plain, .. } = data;
    let total = bytes.saturating_mul(ranks as u64);
    let flat = shm && (ranks <= FLAT_RANKS || oversubscribed || bytes >= LONG_BYTES && ranks <= FLAT_LONG_RANKS);

    match call.kind {
        _ if call.is_inter                                              => Intercomm,

        Barrier if hosts                                                => TwoLevel,
        Barrier if flat                                                 => ShmFlat,
        Barrier                                                         => Dissemination,

        Bcast if hosts                                                  => TwoLevel,
        Bcast if flat && ranks > 2 && bytes >= LONG_BYTES               => ShmFlat,
        Bcast if ranks > 2 && bytes > super::bcast::SEGMENT_BYTES as u64 => PipelinedTree,
        Bcast                                                           => Tree,

        Allgather if hosts && total <= TWO_LEVEL_GATHER_BYTES           => TwoLevel,
        Allgather if flat                                               => ShmFlat,
        Allgather if ranks >= BRUCK_RANKS && bytes <= BRUCK_BYTES       => Bruck,

        Alltoall if flat && uniform && total <= super::shm::STEP_BYTES as u64 => ShmFlat,

        Reduce | Allreduce if hosts && call.may_regroup                 => TwoLevel,
        Reduce | Allreduce if forced.is_some()                          => forced.expect("just seen"),
        Allreduce if flat && plain && (ranks == 2 || total <= WHOLE_BYTES) => ShmFlat,
        Allreduce if flat && plain                                      => ShmHalvingDoubling,
        Reduce | Allreduce if bytes >= HALVING_BYTES                    => HalvingDoubling,
        Reduce | Allreduce | Scan | Exscan                              => RecursiveDoubling,

        _                                                               => Linear,
    }
}

/// In a flat step a rank reads a line from every other. With a core each, a tree is quicker beyond a few ranks, unless
/// the data is long. Without, the cost that counts is being scheduled, which a flat step needs only once.
const FLAT_RANKS: usize = 8;
const FLAT_LONG_RANKS: usize = 64;
const LONG_BYTES: u64 = 16 << 10;

/// Up to this much input from all ranks together, each rank reduces it all and saves a step. Two ranks fetch as much
/// from each other whether or not they split the work.
const WHOLE_BYTES: u64 = 16 << 10;

/// Halving takes twice the steps, which pays once copying and combining outweigh a message's latency.
const HALVING_BYTES: u64 = 8 << 10;

/// Relaying saves messages at the price of two more copies, which pays for many short blocks.
const BRUCK_RANKS: usize = 6;
const BRUCK_BYTES: u64 = 2 << 10;

/// Leaders gather a packed copy of all blocks, which beyond this size costs more memory than it is worth.
const TWO_LEVEL_GATHER_BYTES: u64 = 16 << 20;

/// What all ranks know of a call's data.
#[derive(Clone, Copy, Default)]
pub struct Data {
    /// Of one rank's block, on average; zero where only some ranks know.
    pub bytes: u64,
    /// All blocks are equally long.
    pub uniform: bool,
    /// A predefined operation on a predefined type without padding.
    pub plain: bool,
    pub commutative: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Call {
    pub kind: Kind,
    pub data: Data,
    pub ranks: usize,
    pub is_inter: bool,
    /// The ranks span hosts, and some share one.
    pub hosts: bool,
    /// Combining each host's ranks first is allowed.
    pub may_regroup: bool,
    /// The ranks could have a collective segment.
    pub shm: bool,
    pub oversubscribed: bool,
    /// By `FASTBOX_ALLREDUCE`.
    pub forced: Option<Algorithm>,
}

impl Call {
    #[inline(always)]
    pub fn new(coll: &CollOp, kind: Kind, data: Data) -> Self {
        let (team, layout) = (&coll.team, coll.team.layout());
        Self {
            kind,
            data,
            ranks: team.size,
            is_inter: coll.is_inter(),
            hosts: matches!(layout, Layout::TwoLevels(_)),
            may_regroup: data.commutative || matches!(layout, Layout::TwoLevels(it) if it.in_rank_order),
            shm: matches!(layout, Layout::Shared) && coll.may_use_segment(),
            oversubscribed: team.engine.host.oversubscribed,
            forced: team.tuning.allreduce,
        }
    }

    /// Whether the ranks wait for each other anyway, so that setting up a segment changes nothing for the program.
    #[inline(always)]
    pub fn synchronises(self) -> bool {
        match self.kind {
            Kind::Barrier => true,
            Kind::Allgather | Kind::Alltoall | Kind::Allreduce => self.data.bytes > 0,
            _ => self.data.bytes > crate::sys::settings::EAGER_LIMIT.default,
        }
    }
}

impl Algorithm {
    #[inline(always)]
    pub(super) fn needs_segment(self) -> bool {
        matches!(self, Self::ShmFlat | Self::ShmHalvingDoubling)
    }
}
