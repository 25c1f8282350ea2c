//! Blocking collectives on one host, straight through shared memory.
//!
//! Data crosses between cores once, with no matching, and a crowded rank runs once per step instead of
//! once per round of a tree. A team gets its board only when it has proved busy.

mod board;
mod place;

use std::cell::{Cell, OnceCell};
use std::rc::Rc;

use board::{Board, Purpose, TRAY_BYTES};

use super::order::Order;
use super::team::Allreduce;
use super::{Collective, Elements, Kind, Reduction, Root, Team};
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

/// Up to this much input from all ranks together, each rank reduces it all and saves a step.
const REDUCE_WHOLE_BYTES: u64 = 16 << 10;

/// Partial results of this size stay in the first-level cache.
const PARTIAL_BYTES: usize = 2 << 10;
const MOST_PARTIALS: usize = 2 * MOST_CROWDED_RANKS.ilog2() as usize;

#[derive(Default)]
pub(super) struct SharedPath {
    calls: Cell<u64>,
    board: OnceCell<Option<Board>>,
}

/// One operation on a team's board.
struct Turn<'a> {
    team: &'a Team,
    board: &'a Board,
    purpose: Purpose,
}

impl Collective {
    /// Runs a blocking collective on the team's board, if all ranks would choose that. Barriers and
    /// all-reductions have quicker ways in, below.
    pub fn run_shared(&self, team: &Rc<Team>) -> Option<Result> {
        match self {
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

    #[inline(always)]
    pub fn shared_allreduce(self: &Rc<Self>, how: &Reduction) -> Option<Result> {
        let datatype = how.reducer.datatype();
        let plain = how.reducer.is_builtin() && datatype.is_dense() && datatype.true_lb() == 0;
        if !plain
            || !(1..=PARTIAL_BYTES as u64).contains(&datatype.size())
            || self.tuning.allreduce != Allreduce::Auto
        {
            return None;
        }
        Some(self.turn(Kind::Allreduce, how.bytes())?.allreduce(how))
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
    fn step(&self, room: usize, fill: impl FnOnce(Address)) -> Result<board::Shown<'a>> {
        self.board.step(self.team, self.purpose, room, fill)
    }

    /// # Safety
    /// `from` is readable for `len` bytes, and the step has room for them at `to`.
    #[inline(always)]
    unsafe fn copy_in(&self, to: Address, from: Address, len: usize) {
        // SAFETY: the caller's promise.
        unsafe { self.board.write(&Buffer::bytes(from, len), 0, to, len) }
    }

    /// Cuts `0..len` into the (offset, length) of each step. There is always at least one.
    fn pieces(len: usize, unit: usize) -> impl Iterator<Item = (usize, usize)> {
        let longest = TRAY_BYTES / unit * unit;
        (0..len.max(1)).step_by(longest).map(move |offset| (offset, longest.min(len - offset)))
    }

    fn others(&self) -> impl Iterator<Item = usize> + use<> {
        let Team { rank, size, .. } = *self.team;
        (rank + 1..size).chain(0..rank)
    }

    fn bcast(&self, data: &Buffer, root: usize) -> Result {
        let is_root = self.team.rank == root;
        for (offset, len) in Self::pieces(data.len(), 1) {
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
        for (offset, room) in Self::pieces(self.purpose.bytes as usize, 1) {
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
        // SAFETY: all blocks have `len` bytes, and the step gives room for one per rank.
        let fill = |to: Address| {
            self.others()
                .for_each(|rank| unsafe { self.board.write(&send[rank], 0, to.plus(rank * len), len) })
        };
        let shown = self.step(len * self.team.size, fill)?;
        if !std::ptr::eq(send, receive) {
            receive[me].copy_from(&send[me]);
        }
        // SAFETY: as above.
        self.others().for_each(|rank| unsafe { receive[rank].unpack(0, shown.by(rank).plus(me * len), len) });
        Ok(())
    }

    #[inline(always)]
    fn allreduce(&self, how: &Reduction) -> Result {
        if self.purpose.bytes <= place::NOTE_BYTES as u64 {
            self.reduce_whole(how, 0, self.purpose.bytes as usize)
        } else {
            self.allreduce_in_pieces(how)
        }
    }

    #[inline(never)]
    fn allreduce_in_pieces(&self, how: &Reduction) -> Result {
        let (bytes, ranks) = (self.purpose.bytes, self.team.size);
        // Two ranks fetch as much from each other either way.
        let whole = ranks == 2 || bytes * ranks as u64 <= REDUCE_WHOLE_BYTES;
        Self::pieces(bytes as usize, how.reducer.datatype().size() as usize).try_for_each(|(offset, len)| {
            if whole { self.reduce_whole(how, offset, len) } else { self.reduce_in_shares(how, offset, len) }
        })
    }

    /// Every rank shows a piece of its input, and reduces all of them.
    #[inline(always)]
    fn reduce_whole(&self, how: &Reduction, offset: usize, len: usize) -> Result {
        let own = how.input.base.plus(offset);
        // SAFETY: the piece lies within the input, and the step gives room for it.
        let shown = self.step(len, |to| unsafe { self.copy_in(to, own, len) })?;
        let input = |rank| if rank == self.team.rank { own } else { shown.by(rank) };
        self.reduce(how, input, how.output.base.plus(offset), len);
        Ok(())
    }

    /// Every rank reduces one share of a piece, then all collect the shares.
    fn reduce_in_shares(&self, how: &Reduction, offset: usize, len: usize) -> Result {
        let (me, unit) = (self.team.rank, how.reducer.datatype().size() as usize);
        let (own, output) = (how.input.base.plus(offset), how.output.base.plus(offset));
        let boundary = |rank: usize| len / unit * rank / self.team.size * unit;
        let (start, end) = (boundary(me), boundary(me + 1));
        // SAFETY: every range below lies within the piece, for which each step gives room.
        unsafe {
            let inputs = self.step(TRAY_BYTES, |to| {
                self.copy_in(to, own, start);
                self.copy_in(to.plus(end), own.plus(end), len - end);
            })?;
            let input = |rank| if rank == me { own } else { inputs.by(rank) }.plus(start);
            self.reduce(how, input, output.plus(start), end - start);
            let shares = self.step(TRAY_BYTES, |to| self.copy_in(to, output.plus(start), end - start))?;
            for rank in self.others() {
                output.plus(boundary(rank)).copy_from(shares.by(rank), boundary(rank + 1) - boundary(rank));
            }
        }
        Ok(())
    }

    /// Reduces `len` bytes at each rank's `input` into `output`.
    #[inline(always)]
    fn reduce(&self, how: &Reduction, input: impl Fn(usize) -> Address, output: Address, len: usize) {
        let (order, unit) = (Order::of(self.team.size), how.reducer.datatype().size() as usize);
        let elements =
            |base: Address, bytes: usize| Elements { base, count: (bytes as u32 / unit as u32).into() };
        if order.temporaries() == 0 {
            return order.reduce(
                how,
                &|rank| elements(input(rank), len),
                elements(output, len),
                Elements::NONE,
            );
        }
        let mut partials = std::mem::MaybeUninit::<[[u8; PARTIAL_BYTES]; MOST_PARTIALS]>::uninit();
        let spare = elements(Address::of(partials.as_mut_ptr()), PARTIAL_BYTES * MOST_PARTIALS);
        let longest = PARTIAL_BYTES / unit * unit;
        for offset in (0..len).step_by(longest) {
            let result = elements(output.plus(offset), longest.min(len - offset));
            order.reduce(how, &|rank| Elements { base: input(rank).plus(offset), ..result }, result, spare);
        }
    }
}
