//! What the ranks of a collective must agree on, and the buffers that it uses.

use fastbox_engine::coll::Team;
use fastbox_engine::comm::Comm;
use fastbox_engine::diag::check::{Amounts, Collective, Region, Signature};
use fastbox_engine::group::Group;

use super::messages::signature_of;
use super::operation::Plan;
use super::{Checked, is_within_job, region};
use crate::c::prelude::*;

/// The names of one side's parameters.
struct Names {
    one: [&'static str; 3],
    counts: &'static str,
    displacements: &'static str,
    types: &'static str,
    is_written: bool,
}

const SEND: Names = Names {
    one: ["sendbuf", "sendcount", "sendtype"],
    counts: "sendcounts",
    displacements: "sdispls",
    types: "sendtypes",
    is_written: false,
};

const RECEIVE: Names = Names {
    one: ["recvbuf", "recvcount", "recvtype"],
    counts: "recvcounts",
    displacements: "rdispls",
    types: "recvtypes",
    is_written: true,
};

/// One side of a collective that moves data.
enum Side {
    /// The signature of one block, and all blocks together.
    Equal(Signature, Region),
    Varying(Vec<Region>),
}

impl Side {
    fn block(&self, rank: usize) -> Signature {
        match self {
            Self::Equal(signature, _) => signature.clone(),
            Self::Varying(blocks) => signature_of(&blocks[rank]),
        }
    }

    fn blocks(&self, ranks: impl Iterator<Item = usize>) -> Vec<(usize, Signature)> {
        ranks.map(|rank| (rank, self.block(rank))).collect()
    }

    fn into_regions(self) -> Vec<Region> {
        match self {
            Self::Equal(_, all) => vec![all],
            Self::Varying(blocks) => blocks,
        }
    }
}

/// What this rank is in a rooted collective.
#[derive(Clone, Copy)]
struct Role {
    is_root: bool,
    /// The root's rank, if this rank exchanges a block with it.
    member_of: Option<usize>,
}

type Decoded = Option<(Amounts, Vec<Region>)>;

impl Checked<'_> {
    /// Compares the call with the other ranks'.
    pub(super) fn meet(&self, team: &Team, remote: Option<&Rc<Group>>, call: Collective) {
        if self.checker.follows_collectives() && is_within_job(team) {
            self.checker.meet(team, remote, call);
        }
    }

    pub(super) fn plain_collective(&self) -> Collective {
        Collective::plain(self.caller, self.new_request().is_none())
    }

    /// A collective on a communicator, or a call that concerns no other rank.
    pub(super) fn other_call(&mut self) -> Result {
        let function = self.call.function;
        if let Some(freed) =
            ["MPI_Comm_free", "MPI_Comm_disconnect"].contains(&function.body).then(|| self.freed_comm())
        {
            if let Some(comm) = freed.as_ref().filter(|_| function.body == "MPI_Comm_disconnect") {
                self.meet(&comm.comm.team, comm.comm.remote(), self.plain_collective());
            }
            return self
                .proceed()
                .inspect(|()| freed.iter().for_each(|it| self.checker.forget_context(&it.comm.team)));
        }
        let regions = match function.chapter {
            "collective" => self.collective(),
            "comm" | "process" if function.makes.is_some_and(|(_, kind)| kind == abi::HandleKind::Comm) => {
                self.constructor();
                None
            }
            "pack" if self.call.has("incount") => {
                self.region(["inbuf", "incount", "datatype"], false).map(|it| vec![it])
            }
            "pack" => self.region(["outbuf", "outcount", "datatype"], true).map(|it| vec![it]),
            // A generalized request is the program's own business.
            "request" => return self.proceed(),
            _ => None,
        };
        self.execute(Plan::of(self.caller, regions.unwrap_or_default()))
    }

    fn freed_comm(&self) -> Option<Rc<CommObject>> {
        self.mpi_object(self.call.get::<InOut<CommObject>>("comm")?.get())
    }

    /// A call that makes a communicator, window or file from all ranks of a communicator.
    pub(super) fn constructor(&self) {
        let parent = ["comm", "comm_old", "local_comm"].into_iter().find(|name| self.call.has(name));
        let merged = (self.call.function.body == "MPI_Intercomm_merge").then_some("intercomm");
        let Some(parent) = parent.or(merged).and_then(|name| self.object::<CommObject>(name)) else { return };
        let int = |name| self.call.get::<Int>(name).map(Int::get);
        let ints =
            |name, len: Option<i32>| self.call.get::<Array<Int>>(name)?.to_vec(len?.try_into().ok()?).ok();
        let flags = |name, len| Some(Vec::from_iter(ints(name, len)?.into_iter().map(|flag| flag != 0)));
        let call = self.plain_collective();
        let call = match self.call.function.body {
            "MPI_Comm_create_group" => return,
            "MPI_Cart_create" => {
                call.sharing("dims and periods", (ints("dims", int("ndims")), flags("periods", int("ndims"))))
            }
            "MPI_Cart_sub" => {
                let dimensions = parent.grid().ok().map(|grid| grid.dimensions.len() as i32);
                call.sharing("remain_dims", flags("remain_dims", dimensions))
            }
            "MPI_Graph_create" => call.sharing("nnodes and index", ints("index", int("nnodes"))),
            "MPI_Intercomm_create" => call.sharing("local_leader", int("local_leader")),
            "MPI_File_open" => call.sharing("amode", int("amode")),
            _ => call,
        };
        self.meet(&parent.comm.team, parent.comm.remote(), call);
    }

    pub(super) fn file_call(&mut self) -> Result {
        let body = self.call.function.body;
        let (action, call) = (&body["MPI_File_".len()..], &*self.call);
        let file = match action {
            "open" => {
                self.constructor();
                None
            }
            "close" => {
                call.get::<InOut<FileObject>>("fh").and_then(|fh| self.mpi_object::<FileObject>(fh.get()))
            }
            "set_size" | "preallocate" | "set_info" | "set_view" | "seek_shared" | "set_atomicity"
            | "sync" => self.object("fh"),
            _ => self.object("fh").filter(|_| action.ends_with("_all") || action.ends_with("_ordered")),
        };
        let data = self.region(["buf", "count", "datatype"], action.starts_with("read"));
        let plan = Plan::of(self.caller, Vec::from_iter(data));
        if let Some(file) = file {
            let own = Collective { lets_ranks_leave: true, ..self.plain_collective() };
            let own = match action {
                "set_size" | "preallocate" => {
                    own.sharing("size", call.get::<Offset>("size").map(Offset::get))
                }
                "set_atomicity" => own.sharing("flag", call.get::<bool>("flag")),
                _ => own,
            };
            self.meet(&file.file.team, None, own);
            if action == "close" {
                self.checker.forget_context(&file.file.team);
            }
        }
        self.execute(plan)
    }

    /// Meets the other ranks, and returns the call's buffers.
    fn collective(&self) -> Option<Vec<Region>> {
        let (object, body) = (self.object::<CommObject>("comm")?, self.call.function.body);
        let (comm, mut call) = (&object.comm, self.plain_collective());
        let mut role = Role { is_root: true, member_of: Some(0) };
        if let Some(root) = self.call.get::<Rank>("root") {
            (role, call.root) = match root.get() {
                abi::MPI_ROOT if comm.is_inter => {
                    (Role { is_root: true, member_of: None }, Some(comm.team.own_process()))
                }
                abi::MPI_PROC_NULL if comm.is_inter => (Role { is_root: false, member_of: None }, None),
                rank => {
                    let rank = object.member(rank, "root", Class::Root).ok()?;
                    let is_root = !comm.is_inter && rank == comm.rank();
                    (Role { is_root, member_of: Some(rank) }, Some(comm.peers.process(rank)))
                }
            };
        }
        let regions;
        (call.amounts, regions) = match body {
            _ if body == "MPI_Barrier" || !role.is_root && role.member_of.is_none() => Default::default(),
            "MPI_Bcast" => {
                let data = self.region(["buffer", "count", "datatype"], !role.is_root)?;
                (Amounts::Uniform(signature_of(&data)), vec![data])
            }
            "MPI_Gather" | "MPI_Gatherv" => self.rooted(comm, role, &SEND, &RECEIVE)?,
            "MPI_Scatter" | "MPI_Scatterv" => self.rooted(comm, role, &RECEIVE, &SEND)?,
            _ if body.starts_with("MPI_Neighbor") => self.neighborhood(&object)?,
            _ if self.call.has("op") => self.reduction(comm, role, &mut call)?,
            _ => self.all_to_all(comm)?,
        };
        let moves_data = regions.iter().any(|region| !region.buffer.is_empty());
        let always_waits = body == "MPI_Barrier"
            || moves_data
                && !comm.is_inter
                && ["MPI_Allreduce", "MPI_Allgather", "MPI_Alltoall"].contains(&body);
        call.lets_ranks_leave = !always_waits;
        self.meet(&comm.team, comm.remote(), call);
        Some(regions)
    }

    fn is_in_place(&self, comm: &Comm, names: &Names) -> bool {
        !comm.is_inter && self.call.get::<Choice>(names.one[0]).is_some_and(Choice::is_in_place)
    }

    fn side(&self, names: &Names, blocks: usize) -> Option<Side> {
        let (call, buffer) = (&*self.call, self.call.get::<Choice>(names.one[0])?);
        let Some(counts) = call.get::<Array<Count>>(names.counts) else {
            let one = self.region(names.one, names.is_written)?;
            let all =
                region(buffer, 0, one.count.checked_mul(blocks as u64)?, &one.datatype, names.is_written)?;
            return Some(Side::Equal(signature_of(&one), all));
        };
        let name = if call.has("displs") { "displs" } else { names.displacements };
        let places = match call.function.body {
            "MPI_Neighbor_alltoallw" => call.get::<Array<Aint>>(name)?.to_vec(blocks),
            _ => call.get::<Array<Displacement>>(name)?.to_vec(blocks),
        };
        let types =
            call.get::<Array<TypeObject>>(names.types).map(|types| types.first(blocks)).transpose().ok()?;
        let block = |(block, (count, place)): (usize, (i64, i64))| {
            let handle = match &types {
                Some(_) if count == 0 => Handle::of(abi::MPI_BYTE),
                Some(types) => types.at(block).item(),
                None => call.get(names.one[2])?,
            };
            let datatype = self.mpi.datatype(handle).ok()?;
            let place = if types.is_some() { place } else { place.wrapping_mul(datatype.extent) };
            region(buffer, place, count.try_into().ok()?, &datatype, names.is_written)
        };
        let blocks = counts.to_vec(blocks).ok()?.into_iter().zip(places.ok()?).enumerate().map(block);
        blocks.collect::<Option<_>>().map(Side::Varying)
    }

    fn rooted(&self, comm: &Comm, role: Role, own: &Names, all: &Names) -> Decoded {
        let (ranks, is_gather) = (comm.peers.size(), all.is_written);
        let root = role.member_of.filter(|_| !(role.is_root && self.is_in_place(comm, own)));
        let own = root.map_or(Some(None), |_| self.side(own, 1).map(Some))?;
        let all = if role.is_root { Some(self.side(all, ranks)?) } else { None };
        if let (Some(own), Some(all)) = (&own, &all) {
            let (own, block) = (own.block(0), all.block(comm.rank()));
            let (sent, expected) = if is_gather { (&own, &block) } else { (&block, &own) };
            self.checker.compare_own_block(self.caller, sent, expected);
        }
        let amounts = if self.call.function.body.ends_with('v') {
            let others = (0..ranks).filter(|&rank| comm.is_inter || rank != comm.rank());
            let at_root = all.as_ref().map(|all| all.blocks(others)).unwrap_or_default();
            let elsewhere =
                Vec::from_iter(root.zip(own.as_ref().filter(|_| !role.is_root).map(|it| it.block(0))));
            let (sent, expected) = if is_gather { (elsewhere, at_root) } else { (at_root, elsewhere) };
            Amounts::pairwise(&comm.peers, sent, expected)
        } else {
            Amounts::Uniform(all.as_ref().or(own.as_ref())?.block(0))
        };
        Some((amounts, own.into_iter().chain(all).flat_map(Side::into_regions).collect()))
    }

    /// Also the forms of `MPI_Allgather`, which have the same block for all.
    fn all_to_all(&self, comm: &Comm) -> Decoded {
        let (ranks, me) = (comm.peers.size(), comm.rank());
        let is_gather = self.call.function.body.starts_with("MPI_Allgather");
        let receive = self.side(&RECEIVE, ranks)?;
        let send = match self.is_in_place(comm, &SEND) {
            true => None,
            false => Some(self.side(&SEND, if is_gather { 1 } else { ranks })?),
        };
        let sent_to = |rank| match &send {
            Some(send) => send.block(if is_gather { 0 } else { rank }),
            None => receive.block(if is_gather { me } else { rank }),
        };
        if !comm.is_inter {
            self.checker.compare_own_block(self.caller, &sent_to(me), &receive.block(me));
        }
        let amounts = match &receive {
            Side::Equal(block, _) if !comm.is_inter => Amounts::Uniform(block.clone()),
            _ => {
                let others = (0..ranks).filter(|&rank| comm.is_inter || rank != me);
                Amounts::pairwise(
                    &comm.peers,
                    others.clone().map(|rank| (rank, sent_to(rank))),
                    receive.blocks(others),
                )
            }
        };
        Some((amounts, send.into_iter().chain([receive]).flat_map(Side::into_regions).collect()))
    }

    fn neighborhood(&self, object: &CommObject) -> Decoded {
        let neighbors = object.topology().ok()?.neighbors(object.comm.rank());
        let is_gather = self.call.function.body.starts_with("MPI_Neighbor_allgather");
        let send = self.side(&SEND, if is_gather { 1 } else { neighbors.destinations.len() })?;
        let receive = self.side(&RECEIVE, neighbors.sources.len())?;
        // Both ends know how many edges join them. Where that is one, it is clear which blocks meet.
        let single_edges = |ranks: &[Option<usize>], side: &Side, has_one_block: bool| {
            let mut edges =
                Vec::from_iter(ranks.iter().enumerate().filter_map(|(edge, &rank)| Some((rank?, edge))));
            edges.sort_unstable();
            let single = edges.chunk_by(|a, b| a.0 == b.0).filter(|same| same.len() == 1).map(|same| same[0]);
            Vec::from_iter(
                single.map(|(rank, edge)| (rank, side.block(if has_one_block { 0 } else { edge }))),
            )
        };
        let sent = single_edges(&neighbors.destinations, &send, is_gather);
        let amounts =
            Amounts::pairwise(&object.comm.peers, sent, single_edges(&neighbors.sources, &receive, false));
        // The block of a neighbour that does not exist is left alone, and need not exist either.
        let used = |ranks: &[Option<usize>], side| match side {
            Side::Varying(blocks) => {
                Vec::from_iter(ranks.iter().zip(blocks).filter_map(|(rank, it)| rank.and(Some(it))))
            }
            Side::Equal(_, all) if !ranks.is_empty() && !ranks.contains(&None) => vec![all],
            Side::Equal(..) => Vec::new(),
        };
        Some((amounts, [used(&neighbors.destinations, send), used(&neighbors.sources, receive)].concat()))
    }

    fn reduction(&self, comm: &Comm, role: Role, own: &mut Collective) -> Decoded {
        let call = &*self.call;
        let reducer = self.mpi.reducer(call.get("op")?, call.get("datatype")?).ok()?;
        own.op = Some(reducer.operation());
        let count = |name| call.get::<Count>(name)?.checked().ok();
        let (total, share) = match call.function.body {
            "MPI_Reduce_scatter" => {
                let counts = call.get::<Array<Count>>("recvcounts")?.items(comm.size()).ok()?;
                let counts = counts.map(|count| count.checked().ok()).collect::<Option<Vec<_>>>()?;
                if !comm.is_inter {
                    own.share("recvcounts", &counts);
                }
                (counts.iter().try_fold(0u64, |sum, &count| sum.checked_add(count))?, counts[comm.rank()])
            }
            "MPI_Reduce_scatter_block" => {
                (count("recvcount")?.checked_mul(comm.size() as u64)?, count("recvcount")?)
            }
            "MPI_Exscan" if comm.rank() == 0 => (count("count")?, 0),
            _ => (count("count")?, if role.is_root { count("count")? } else { 0 }),
        };
        let buffer =
            |name, count, is_written| region(call.get(name)?, 0, count, reducer.datatype(), is_written);
        let regions = match role.member_of {
            None => vec![buffer("recvbuf", share, true)?],
            Some(_) if role.is_root && self.is_in_place(comm, &SEND) => vec![buffer("recvbuf", total, true)?],
            Some(_) => vec![buffer("sendbuf", total, false)?, buffer("recvbuf", share, true)?],
        };
        Some((Amounts::Uniform(Signature::of(total, reducer.datatype())), regions))
    }
}
