//! The choice of algorithm. It rests only on what all ranks agree on: never on a buffer's layout or place.
#![forbid(unsafe_code)]

use super::bcast::SEGMENT_BYTES;
use super::shm::{FAN_IN, LONGEST_BLOCK};
use super::team::{Layout, Tuning};
use super::{Blocks, CollOp, Kind};
use crate::datatype::Buffer;

/// A name means the same pattern in every collective that has it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Algorithm {
    /// Between the two groups of an intercommunicator.
    Intercomm,
    /// Within each host, and between one leader of each.
    TwoLevel,
    /// Along a tree of hosts, in packets of blocks whose lengths only their two ends know.
    Relayed,
    /// One message for each block, all at once.
    Linear,
    Tree,
    Binomial,
    PipelinedTree,
    Dissemination,
    Bruck,
    RecursiveDoubling,
    /// Rabenseifner's: a reduce-scatter, then an allgather.
    HalvingDoubling,
    /// On the segment: each rank reads what it needs straight from the ranks that have it.
    ShmFlat,
    /// The same, with blocks whose lengths only their two ends know.
    ShmPacked,
    /// Along the hierarchy of caches and sockets.
    ShmTree,
    ShmHalvingDoubling,
}

/// The first row that fits is taken. Without a segment, the choice is made again with `shm` false.
#[inline(always)]
#[rustfmt::skip]
pub(super) fn algorithm(call: Call) -> Algorithm {
    use {Algorithm::*, Kind::*};
    let Call { ranks, cores, shm, network, hosts, widest, forced, data, .. } = call;
    let Data { bytes, uniform, plain, .. } = data;
    let total = bytes.saturating_mul(ranks as u64);
    let whole = if call.flat { 4 * WHOLE_BYTES } else { WHOLE_BYTES };
    let flat = shm && (ranks <= FAN_IN || call.flat);

    match call.kind {
        _ if call.is_inter                                                  => Intercomm,

        Barrier | Bcast if hosts                                            => TwoLevel,
        Bcast if ranks == 2 && bytes > AHEAD_BYTES                          => Tree,
        Barrier | Bcast if flat                                             => ShmFlat,
        Barrier | Bcast if shm                                              => ShmTree,
        Barrier                                                             => Dissemination,
        Bcast if ranks > 2 && bytes > SEGMENT_BYTES as u64                  => PipelinedTree,
        Bcast if network && bytes <= NETWORK_SHORT_BYTES                    => Binomial,
        Bcast                                                               => Tree,

        Gather if shm && bytes > LONGEST_BLOCK as u64 && (flat || bytes <= AHEAD_BYTES) => ShmFlat,
        Gather | Scatter if shm                                             => ShmPacked,
        Gather | Scatter if network && uniform && ranks > 2                 => Relayed,

        Allgather if hosts && total <= TWO_LEVEL_GATHER_BYTES               => TwoLevel,
        Allgather if flat || shm && bytes > BRUCK_BYTES                     => ShmFlat,
        Allgather if ranks >= BRUCK_RANKS && bytes <= BRUCK_BYTES           => Bruck,
        Allgather if network && ranks > 3 && bytes <= NETWORK_SHORT_BYTES && total <= TWO_LEVEL_GATHER_BYTES => Bruck,

        Alltoall if hosts && (1..=TWO_LEVEL_ALLTOALL_BYTES / widest).contains(&bytes)
            && total <= TWO_LEVEL_GATHER_BYTES / widest                     => TwoLevel,
        Alltoall if shm && uniform                                          => ShmFlat,
        Alltoall if shm && !data.in_place                                   => ShmPacked,

        Reduce | Allreduce if hosts && call.may_regroup                     => TwoLevel,
        Reduce | Allreduce if forced.is_some()                              => forced.expect("just seen"),
        Allreduce if flat && plain && ranks <= WHOLE_RANKS && (ranks == 2 || total <= whole) => ShmFlat,
        Allreduce if shm && plain && bytes <= TREE_BYTES                    => ShmTree,
        Reduce if shm && plain && (bytes <= TREE_BYTES || ranks.min(cores) <= 2) => ShmTree,
        Reduce | Allreduce if shm && plain                                  => ShmHalvingDoubling,
        Reduce | Allreduce if network && bytes <= NETWORK_SHORT_BYTES       => RecursiveDoubling,
        Reduce | Allreduce if bytes >= HALVING_BYTES                        => HalvingDoubling,
        Reduce | Allreduce                                                  => RecursiveDoubling,

        ReduceScatter | Scan | Exscan if hosts && (1..=ALL_INPUTS_BYTES).contains(&total) => TwoLevel,

        ReduceScatter if shm && plain                                       => ShmFlat,
        ReduceScatter if network && ranks > 3 && (1..=NETWORK_SHORT_BYTES).contains(&bytes) => RecursiveDoubling,
        ReduceScatter if network && ranks > 3 && (1..=SHORT_SHARE_BYTES).contains(&(bytes / ranks as u64)) => HalvingDoubling,

        Scan | Exscan if flat && plain && (ranks <= FAN_IN || total <= whole) => ShmFlat,
        Scan | Exscan                                                       => RecursiveDoubling,

        _                                                                   => Linear,
    }
}

/// In a tree, a few leaders do all the combining. Beyond this, it pays to split it among the cores, unless there is
/// just one beside the leader's, which the copying then keeps busy.
const TREE_BYTES: u64 = 4 << 10;

/// Up to this much input from all ranks together, each rank reduces it all and saves a step. Two ranks fetch as much
/// from each other whether or not they split the work.
/// Where ranks share cores a step costs more: 4 KiB on 8 ranks then takes 0.6 times as long in one. With 64 ranks it is
/// a third quicker to let one of them do all the combining.
const WHOLE_BYTES: u64 = 16 << 10;
const WHOLE_RANKS: usize = 32;

/// A sender can leave this much in its staging buffer, and go on. More is better off as a message, where both
/// ends can share one copy, unless a few senders keep the root busy anyway.
pub(super) const AHEAD_BYTES: u64 = 512 << 10;

/// Halving takes twice the steps, which pays once copying and combining outweigh a message's latency.
const HALVING_BYTES: u64 = 8 << 10;

/// Relaying saves messages at the price of two more copies, which pays for many short blocks.
const BRUCK_RANKS: usize = 6;
const BRUCK_BYTES: u64 = 2 << 10;

/// Leaders gather a packed copy of all blocks, which beyond this size costs more memory than it is worth.
const TWO_LEVEL_GATHER_BYTES: u64 = 16 << 20;

/// A network moves about this much in the time that one message takes anyway, so up to here the fewest messages win.
const NETWORK_SHORT_BYTES: u64 = 64 << 10;

/// Of the blocks that a host's ranks have for one rank. Beyond this, the leader's copies cost more than the messages
/// that they save.
const TWO_LEVEL_ALLTOALL_BYTES: u64 = 8 << 10;

/// Only a rank that has every input can follow the order of one level with the messages of two. Beyond this much, it
/// would spend more on combining than the messages take.
const ALL_INPUTS_BYTES: u64 = 64 << 10;

/// Up to this share for each rank, a message to each costs more than moving all data twice.
const SHORT_SHARE_BYTES: u64 = 4 << 10;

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
    /// Only where the standard makes all ranks agree on that.
    pub in_place: bool,
}

impl Data {
    /// Of a gather or scatter, given this rank's own block and the root's.
    #[inline(always)]
    pub(super) fn of_rooted(uniform: bool, own: Option<&Buffer>, all: &Blocks) -> Self {
        let bytes = if all.count() > 0 { all.len(0) } else { own.map_or(0, Buffer::len) };
        Self { bytes: if uniform { bytes as u64 } else { 0 }, uniform, ..Self::default() }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Call {
    pub kind: Kind,
    pub data: Data,
    pub ranks: usize,
    pub is_inter: bool,
    /// The ranks span hosts.
    pub network: bool,
    /// And some share one.
    pub hosts: bool,
    /// Then, the most on one.
    pub widest: u64,
    /// Combining each host's ranks first is allowed.
    pub may_regroup: bool,
    /// The ranks could have a collective segment.
    pub shm: bool,
    pub flat: bool,
    pub cores: usize,
    /// By `FASTBOX_ALLREDUCE`.
    pub forced: Option<Algorithm>,
}

impl Call {
    pub fn new(coll: &CollOp, kind: Kind, data: Data) -> Self {
        let layout = coll.team.layout();
        let hosts = if let Layout::TwoLevels(hosts) = layout { Some(hosts) } else { None };
        Self {
            network: hosts.is_some() || matches!(layout, Layout::Other) && !coll.team.is_on_one_host(),
            hosts: hosts.is_some(),
            widest: hosts.map_or(1, |hosts| hosts.widest as u64),
            may_regroup: data.commutative || hosts.is_some_and(|hosts| hosts.in_rank_order),
            shm: coll.may_have_segment(),
            ..Self::on_segment(coll, kind, data)
        }
    }

    /// What [`Self::new`] gives if the team has a segment.
    #[inline(always)]
    pub fn on_segment(coll: &CollOp, kind: Kind, data: Data) -> Self {
        let (ranks, Tuning { flat, cores, allreduce: forced, .. }) = (coll.team.size, &coll.team.tuning);
        let (flat, cores, forced, is_inter) = (*flat, *cores, *forced, coll.is_inter());
        Self {
            kind,
            data,
            ranks,
            is_inter,
            network: false,
            hosts: false,
            widest: 1,
            may_regroup: false,
            shm: true,
            flat,
            cores,
            forced,
        }
    }

    /// Whether the ranks wait for each other anyway, so that setting up a segment changes nothing for the program.
    #[inline(always)]
    pub fn synchronises(self) -> bool {
        match self.kind {
            Kind::Barrier => true,
            Kind::Allgather | Kind::Alltoall | Kind::Allreduce | Kind::ReduceScatter => self.data.bytes > 0,
            _ => self.data.bytes > crate::sys::settings::EAGER_LIMIT.default,
        }
    }
}

impl Algorithm {
    #[inline(always)]
    pub(super) fn needs_segment(self) -> bool {
        matches!(self, Self::ShmFlat | Self::ShmPacked | Self::ShmTree | Self::ShmHalvingDoubling)
    }
}
