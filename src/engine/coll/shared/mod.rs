//! Blocking collectives on one host, straight through shared memory.
//!
//! Data crosses between cores once, with no matching, and a crowded rank runs once per step instead of
//! once per round of a tree. A team gets its board only when it has proved busy.

mod board;
mod pigeonholes;
mod place;
mod reduce;

use std::cell::{Cell, OnceCell};
use std::rc::Rc;

use board::{Board, Purpose, TRAY_BYTES};
pub use reduce::PlainReduction;

use super::team::Allreduce;
use super::{Collective, Kind, Root, Team};
use crate::Result;
use crate::datatype::Buffer;
use crate::sys::Address;

/// A board costs about as much to set up as it saves in this many short operations.
const CALLS_BEFORE_BOARD: u64 = 32;
/// An operation counts as one more call for each time that it moves this much.
const BYTES_PER_CALL: u64 = 16 << 10;

/// At each step a rank reads a line from every other. With a core each, a tree of messages is quicker
/// beyond a few ranks, unless the data is long. Without, the cost that counts is being scheduled.
const MOST_RANKS_FOR_SHORT_DATA: usize = 8;
const MOST_RANKS_FOR_LONG_DATA: usize = 64;
const MOST_CROWDED_RANKS: usize = 256;
const LONG_BYTES: u64 = 16 << 10;

#[derive(Default)]
pub(super) struct SharedPath {
    calls: Cell<u64>,
    board: OnceCell<Option<Board>>,
}

/// One operation on a team's board.
#[derive(Clone, Copy)]
struct Turn<'a> {
    team: &'a Team,
    board: &'a Board,
    purpose: Purpose,
}

impl Collective {
    /// Runs a blocking collective on the team's board, if all ranks would choose that.
    pub fn run_shared(&self, team: &Rc<Team>) -> Option<Result> {
        match self {
            Self::Barrier => team.shared_barrier(),
            Self::Allreduce(how) => {
                let (operation, input, output) = (how.reducer.plain()?, how.input, how.output);
                // SAFETY: the promise that the `Elements` were made with.
                team.shared_allreduce(unsafe {
                    PlainReduction::new(operation, input.base, output.base, input.count as usize)
                })
            }
            // A short broadcast is better off as messages, for which the root does not wait.
            Self::Bcast { data, root: Root::Rank(root) }
                if data.len() as u64 >= LONG_BYTES && team.size > 2 =>
            {
                Some(team.turn(Kind::Bcast, data.len() as u64)?.bcast(data, *root))
            }
            Self::Allgather { send, receive }
                if send.as_ref().is_none_or(|own| own.len() == receive[team.rank].len()) =>
            {
                let longest = receive.iter().map(Buffer::len).max()?;
                Some(team.turn(Kind::Allgather, longest as u64)?.allgather(send.as_ref(), receive))
            }
            Self::Alltoall { send, receive, uniform: true } => {
                let send = send.as_ref().unwrap_or(receive);
                if send[0].len() != receive[0].len() || send[0].len() > TRAY_BYTES / team.size {
                    return None;
                }
                Some(team.turn(Kind::Alltoall, send[0].len() as u64)?.alltoall(send, receive))
            }
            _ => None,
        }
    }
}

impl Team {
    #[inline(always)]
    pub fn shared_barrier(self: &Rc<Self>) -> Option<Result> {
        Some(self.turn(Kind::Barrier, 0)?.step(0, |_| {}).map(drop))
    }

    /// A short cut that does just what `run_shared` would, for a team that has its board.
    #[inline(always)]
    pub fn allreduce_on_board(self: &Rc<Self>, how: PlainReduction) -> Option<Result> {
        self.shared.board.get().and_then(
            #[inline(always)]
            |_| self.shared_allreduce(how),
        )
    }

    #[inline(always)]
    fn shared_allreduce(self: &Rc<Self>, how: PlainReduction) -> Option<Result> {
        if self.tuning.allreduce != Allreduce::Auto {
            return None;
        }
        Some(self.turn(Kind::Allreduce, how.bytes() as u64)?.allreduce(how))
    }

    #[inline(always)]
    fn turn(self: &Rc<Self>, kind: Kind, bytes: u64) -> Option<Turn<'_>> {
        if self.size > MOST_RANKS_FOR_SHORT_DATA {
            let most = if bytes >= LONG_BYTES { MOST_RANKS_FOR_LONG_DATA } else { 0 };
            if self.size > if self.engine.host.crowded { MOST_CROWDED_RANKS } else { most } {
                return None;
            }
        }
        let board = self.shared.board.get().or_else(|| self.earn_board(bytes))?.as_ref()?;
        Some(Turn { team: self, board, purpose: Purpose { kind, bytes } })
    }

    #[cold]
    fn earn_board(self: &Rc<Self>, bytes: u64) -> Option<&Option<Board>> {
        self.shared.calls.update(|calls| calls + 1 + bytes / BYTES_PER_CALL);
        (self.shared.calls.get() >= CALLS_BEFORE_BOARD).then(|| {
            let possible = self.size > 1 && self.tuning.shared_memory && self.is_on_one_host();
            let board = possible.then(|| self.engine.block_on(Board::set_up(self))).flatten();
            self.shared.board.get_or_init(|| board)
        })
    }
}

impl<'a> Turn<'a> {
    #[inline(always)]
    fn step(self, room: usize, fill: impl FnOnce(Address)) -> Result<board::Shown<'a>> {
        self.board.step(self.team, self.purpose, room, fill)
    }

    /// Cuts `0..len` into the (offset, length) of each step. There is always at least one.
    fn pieces(len: usize) -> impl Iterator<Item = (usize, usize)> {
        (0..len.max(1)).step_by(TRAY_BYTES).map(move |offset| (offset, TRAY_BYTES.min(len - offset)))
    }

    fn others(&self) -> impl Iterator<Item = usize> + use<> {
        let Team { rank, size, .. } = *self.team;
        (rank + 1..size).chain(0..rank)
    }

    fn bcast(&self, data: &Buffer, root: usize) -> Result {
        let is_root = self.team.rank == root;
        for (offset, len) in Self::pieces(data.len()) {
            // SAFETY: the piece lies within `data`, and the step gives room for it.
            let shown = self.step(len, |to| unsafe {
                self.board.write(data, offset, to, if is_root { len } else { 0 })
            })?;
            // SAFETY: the root showed the same piece.
            unsafe { data.unpack(offset, shown.by(root), if is_root { 0 } else { len }) };
        }
        Ok(())
    }

    fn allgather(&self, send: Option<&Buffer>, receive: &[Buffer]) -> Result {
        let own = &receive[self.team.rank];
        send.inspect(|send| own.copy_from(send));
        for (offset, room) in Self::pieces(self.purpose.bytes as usize) {
            let piece =
                |block: &Buffer| (offset.min(block.len()), room.min(block.len().saturating_sub(offset)));
            // SAFETY: a piece lies within its block, and the step gives room for any.
            let shown =
                self.step(room, |to| unsafe { self.board.write(own, piece(own).0, to, piece(own).1) })?;
            for rank in self.others() {
                let (offset, len) = piece(&receive[rank]);
                // SAFETY: as above.
                unsafe { receive[rank].unpack(offset, shown.by(rank), len) };
            }
        }
        Ok(())
    }

    fn alltoall(&self, send: &[Buffer], receive: &[Buffer]) -> Result {
        let (me, len) = (self.team.rank, self.purpose.bytes as usize);
        let holes = &self.board.pigeonholes;
        // SAFETY: all blocks have `len` bytes, for which a hole has room, or else the step for one per rank.
        unsafe {
            let shown = if holes.suit(len) {
                self.exchange(|rank, hole| send[rank].pack(0, hole, len)).map(|()| None)?
            } else {
                let write =
                    |to: Address, rank: usize| self.board.write(&send[rank], 0, to.plus(rank * len), len);
                Some(self.step(len * self.team.size, |to| self.others().for_each(|rank| write(to, rank)))?)
            };
            if !std::ptr::eq(send, receive) {
                receive[me].copy_from(&send[me]);
            }
            for rank in self.others() {
                let block =
                    shown.map_or_else(|| holes.held_with(rank), |shown| shown.by(rank).plus(me * len));
                receive[rank].unpack(0, block, len);
            }
        }
        Ok(())
    }

    /// A step before which `fill` writes to the pigeonhole held with each other rank. Afterwards, the holes that are
    /// held have what those ranks wrote.
    fn exchange(&self, fill: impl Fn(usize, Address)) -> Result {
        let holes = &self.board.pigeonholes;
        self.others().for_each(|rank| fill(rank, holes.held_with(rank)));
        // If the ranks disagree, the step fails on all of them, and none swaps.
        self.step(0, |_| {}).map(|_| holes.swap())
    }
}
