//! A team's board: a [`Place`], two trays and a row of pigeonholes for each rank, and the lockstep in which
//! they are used.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::atomic::AtomicUsize;

use super::pigeonholes::Pigeonholes;
use super::place::{NOTE_BYTES, Place};
use crate::coll::{Kind, Lane, Region, Team};
use crate::datatype::Buffer;
use crate::sys::Address;
use crate::sys::mapping::GRANULE;
use crate::sys::sync::{OwnLine, Relaxed};
use crate::transport::{Courier, Interest};
use crate::{Result, error};

/// Holds what is too long for a note. Half of this makes a long Allreduce of 8 ranks on 2 cores an eighth slower.
pub const TRAY_BYTES: usize = 256 << 10;

/// Bounds the memory and mappings that boards take. Further teams use messages.
const MOST_BOARDS: usize = 64;

static BOARDS: AtomicUsize = AtomicUsize::new(0);

/// Any rank's interest in the end of an even or an odd step. With only one, every rank that finishes a step
/// would wake all those already asleep in the next.
type Interests = OwnLine<[Interest; 2]>;

pub struct Board {
    region: Region,
    ranks: usize,
    trays: Address,
    pub pigeonholes: Pigeonholes,
    step: Cell<u32>,
    courier: RefCell<Courier>,
}

/// What the ranks showed at one step. It stays readable until this rank takes the next.
#[derive(Clone, Copy)]
pub struct Shown<'a> {
    board: &'a Board,
    step: u32,
    in_trays: bool,
}

impl Shown<'_> {
    #[inline(always)]
    pub fn by(self, rank: usize) -> Address {
        if self.in_trays {
            self.board.tray(rank, self.step)
        } else {
            self.board.places()[rank].note(self.step)
        }
    }
}

impl Board {
    /// Collective. Gives every rank a board, or none.
    pub async fn set_up(team: &Rc<Team>) -> Option<Self> {
        let trays_at = (size_of::<Interests>() + team.size * size_of::<Place>()).next_multiple_of(GRANULE);
        let lane = Lane::for_setup(team);
        let willing = BOARDS.load(Relaxed) < MOST_BOARDS;
        let region = lane.share_memory(trays_at + 3 * team.size * TRAY_BYTES, willing).await.ok()?;
        BOARDS.fetch_add(1, Relaxed);
        let trays = region.start().plus(trays_at);
        Some(Self {
            trays,
            pigeonholes: Pigeonholes::new(trays.plus(2 * team.size * TRAY_BYTES), team.rank, team.size),
            region,
            ranks: team.size,
            step: Cell::new(0),
            courier: RefCell::default(),
        })
    }

    #[inline(always)]
    fn places(&self) -> &[Place] {
        self.region.slice(size_of::<Interests>(), self.ranks)
    }

    #[inline(always)]
    fn interest(&self, step: u32) -> &Interest {
        &self.region.at::<Interests>(0)[step as usize % 2]
    }

    #[inline(always)]
    fn tray(&self, rank: usize, step: u32) -> Address {
        self.trays.plus((2 * rank + step as usize % 2) * TRAY_BYTES)
    }

    /// Writes part of `data` to the board, for use in [`Self::step`].
    ///
    /// # Safety
    /// As for [`Buffer::pack`].
    #[inline(always)]
    pub unsafe fn write(&self, data: &Buffer, offset: usize, to: Address, len: usize) {
        // SAFETY: the caller's promise.
        unsafe { self.courier.borrow_mut().pack(data, offset, to, len) }
    }

    /// Shows what `fill` writes, at most `room` bytes, and waits until every rank has done the same.
    /// All ranks pass the same `purpose`, and the same `room` of at most [`TRAY_BYTES`].
    #[inline(always)]
    pub fn step(
        &self,
        team: &Team,
        purpose: Purpose,
        room: usize,
        fill: impl FnOnce(Address),
    ) -> Result<Shown<'_>> {
        let step = self.step.get().wrapping_add(1);
        self.step.set(step);
        let (places, in_trays, mine) = (self.places(), room > NOTE_BYTES, purpose.encode());
        // SAFETY: this is our place, and the previous step waited for every rank.
        unsafe {
            places[team.rank].show(
                step,
                mine,
                #[inline(always)]
                |note| fill(if in_trays { self.tray(team.rank, step) } else { note }),
            )
        };

        let (mut next, mut looks) = (0, team.engine.direct_looks());
        while next < places.len() {
            match places[next].look(step) {
                Some(theirs) if theirs == mine => next += 1,
                None if looks > 1 => {
                    looks -= 1;
                    std::hint::spin_loop();
                }
                _ => break,
            }
        }
        let agreed =
            if next < places.len() { self.wait_for_rest(team, purpose.kind, mine, next) } else { Ok(()) };
        // The last rank to show cannot fall asleep, as it finds the step complete. So sleepers are rung once.
        team.engine.host.notify(self.interest(step), || team.group.iter());
        agreed.map(|()| Shown { board: self, step, in_trays })
    }

    /// Waits for the ranks from `next` on, even after one has disagreed, so that all stay in step.
    #[inline(never)]
    fn wait_for_rest(&self, team: &Team, kind: Kind, mine: u64, mut next: usize) -> Result {
        let (places, step, first) = (self.places(), self.step.get(), next);
        team.engine.wait_until(&mut || {
            team.note_awaited(kind);
            team.engine.watch(self.interest(step), || {
                next += places[next..].iter().take_while(|place| place.look(step).is_some()).count();
                next == places.len()
            })
        });
        (first..places.len()).try_for_each(|rank| match places[rank].look(step) {
            Some(theirs) if theirs != mine => Err(Purpose::mismatch(mine, rank, theirs)),
            _ => Ok(()),
        })
    }
}

impl Drop for Board {
    fn drop(&mut self) {
        BOARDS.fetch_sub(1, Relaxed);
    }
}

#[derive(Clone, Copy)]
pub struct Purpose {
    pub kind: Kind,
    pub bytes: u64,
}

impl Purpose {
    const KIND_BITS: u32 = 8;

    #[inline(always)]
    fn encode(self) -> u64 {
        self.bytes << Self::KIND_BITS | self.kind as u64
    }

    #[cold]
    fn mismatch(ours: u64, rank: usize, theirs: u64) -> crate::Error {
        if ours as u8 == theirs as u8 {
            let (ours, theirs) = (ours >> Self::KIND_BITS, theirs >> Self::KIND_BITS);
            error!(Truncate, "this rank passed {ours} bytes, but rank {rank} passed {theirs}")
        } else {
            error!(NotSame, "rank {rank} is in a different collective operation on this communicator")
        }
    }
}
