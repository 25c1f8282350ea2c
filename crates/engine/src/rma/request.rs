//! An RMA request: a piece of an access, written down so that another process can carry it out.
//!
//! ```text
//!   | header | vectors of the target's memory | the operand, which the result replaces |
//! ```
//!
//! In a pipeline the operand lies in one of two halves instead, and the origin fills the other meanwhile.
//!
//! It names no datatype and no object, so carrying it out needs none of the library's state.

use std::cell::Cell;
use std::io;

use super::action::{BLOCK_BYTES, rest};
use super::{Access, Action};
use crate::datatype::{Buffer, Primitive};
use crate::op::{Builtin, PackedOp};
use crate::sys::cache::LINE;
use crate::sys::remote::{Direction, RemoteMemory};
use crate::sys::{Address, Pod, Span, Staging};
use crate::transport::CopyPolicy;

/// These two keep a request, with the header of a request slot or message, within 64 KiB.
pub const MOST_VECTORS: usize = 512;
pub const MOST_DATA: usize = 48 << 10;
pub const MOST_BYTES: usize = offset_of_vector(MOST_VECTORS) + MOST_DATA;

/// The most whole blocks that fit twice.
pub const HALF_BYTES: usize = (MOST_BYTES - offset_of_vector(1) - LINE) / 2 / BLOCK_BYTES * BLOCK_BYTES;

#[derive(Clone, Copy)]
#[repr(C)]
struct Header {
    action: u8,
    /// One more than the half that holds the data, or 0.
    half: u8,
    op: u8,
    element: u8,
    vectors: u16,
    len: u16,
}

/// `count` runs of `len` bytes, `stride` apart.
#[derive(Clone, Copy)]
#[repr(C)]
struct Vector {
    start: u64,
    stride: u64,
    len: u32,
    count: u32,
}

// SAFETY: integers with no padding between them.
unsafe impl Pod for Header {}
// SAFETY: as above.
unsafe impl Pod for Vector {}

const fn offset_of_vector(index: usize) -> usize {
    size_of::<Header>() + index * size_of::<Vector>()
}

impl Vector {
    fn single(start: Address, len: usize) -> Self {
        Self { start: start.value() as u64, stride: 0, len: len as u32, count: 1 }
    }

    /// Adds a run, if it continues the pattern.
    fn extend(&mut self, start: u64, len: u32) -> bool {
        if self.count == 1 {
            self.stride = start.wrapping_sub(self.start);
        }
        let fits = len == self.len && start == self.start_of(self.count);
        self.count += u32::from(fits);
        fits
    }

    fn start_of(&self, run: u32) -> u64 {
        self.start.wrapping_add(self.stride.wrapping_mul(run.into()))
    }
}

thread_local! {
    /// How this thread writes the pieces that other cores get.
    static ANSWER_POLICY: Cell<CopyPolicy> = Cell::default();
}

pub struct RmaRequest<'a> {
    header: Header,
    place: Span<'a>,
}

impl<'a> RmaRequest<'a> {
    /// Enough room to write the request for `access` from `offset`.
    pub fn room_for(access: &Access<'_>, offset: usize) -> usize {
        let len = MOST_DATA.min(access.len - offset);
        let vectors = if access.target.contiguous().is_some() { 1 } else { MOST_VECTORS.min(len) };
        offset_of_vector(vectors) + access.action.operand_len(len)
    }

    /// Writes down as much of `access`, from `offset`, as fits in one request.
    pub fn write(place: Span<'a>, access: &Access<'_>, offset: usize) -> Self {
        let wanted = MOST_DATA.min(access.len - offset);
        let (vectors, covered) = match access.target.contiguous() {
            Some(base) => write_vectors(place, std::iter::once((base.plus(offset), wanted))),
            None => write_vectors(place, access.target.runs(offset, wanted)),
        };
        let len =
            if offset + covered == access.len { covered } else { covered - covered % access.action.grain() };
        let request = Self::describe(place, access.action, 0, vectors, len);
        match access.action.operand_len(len) {
            0 => {}
            bytes => access.operand.pack_into(offset, request.data().part(0, bytes)),
        }
        request
    }

    /// Writes down a put of `operand` to the runs or, without one, a get of them.
    pub fn write_copies(place: Span<'a>, runs: &[(Address, usize)], operand: Option<Span<'_>>) -> Self {
        let (vectors, len) = write_vectors(place, runs.iter().copied());
        let request = Self::describe(place, operand.map_or(Action::Get, |_| Action::Put), 0, vectors, len);
        request.data().copy_from(operand.unwrap_or(Span::EMPTY));
        request
    }

    /// Writes down a request for the `len` bytes at `target`, whose operand is in [`Self::half`] already.
    pub fn write_piece(place: Span<'a>, action: Action, target: Address, len: usize, piece: usize) -> Self {
        place.write(offset_of_vector(0), Vector::single(target, len));
        Self::describe(place, action, 1 + (piece % 2) as u8, 1, len)
    }

    /// Where the data of a pipeline's piece lies. It starts on a cache line.
    pub fn half(place: Span<'a>, piece: usize) -> Span<'a> {
        let first =
            place.start().plus(offset_of_vector(1)).value().next_multiple_of(LINE) - place.start().value();
        place.part(first + piece % 2 * HALF_BYTES, HALF_BYTES)
    }

    #[inline(always)]
    fn describe(place: Span<'a>, action: Action, half: u8, vectors: u16, len: usize) -> Self {
        let (action, packed) = match action {
            Action::Put => (0, None),
            Action::Get => (1, None),
            Action::Accumulate(op) => (2, Some(op)),
            Action::GetAccumulate(op) => (3, Some(op)),
            Action::CompareAndSwap => (4, None),
            Action::Probe => (5, None),
        };
        let (op, element) = packed.map_or((0, 0), |packed| (packed.op as u8, packed.element as u8));
        let request = Self { header: Header { action, half, op, element, vectors, len: len as u16 }, place };
        place.write(0, request.header);
        request
    }

    /// What [`Self::write`] left at `place`.
    pub fn at(place: Span<'a>) -> Self {
        Self { header: place.read(0), place }
    }

    /// How many of the target's bytes it covers.
    pub fn len(&self) -> usize {
        self.header.len.into()
    }

    /// The bytes that were written.
    pub fn written(&self) -> usize {
        offset_of_vector(self.header.vectors.into()) + self.action().operand_len(self.len())
    }

    fn data(&self) -> Span<'a> {
        match usize::from(self.header.half).checked_sub(1) {
            None => rest(self.place, offset_of_vector(self.header.vectors.into())),
            Some(half) => Self::half(self.place, half),
        }
    }

    /// What [`Self::perform`] has fetched, if anything.
    pub fn result(&self) -> Span<'a> {
        self.data().part(0, if self.action().fetches() { self.len() } else { 0 })
    }

    fn action(&self) -> Action {
        let Header { op, element, .. } = self.header;
        let packed = || {
            PackedOp::new(Builtin::ALL[usize::from(op)], Primitive::ALL[usize::from(element)])
                .expect("the origin has checked the operation")
        };
        match self.header.action {
            0 => Action::Put,
            1 => Action::Get,
            2 => Action::Accumulate(packed()),
            3 => Action::GetAccumulate(packed()),
            4 => Action::CompareAndSwap,
            _ => Action::Probe,
        }
    }

    fn vectors(&self) -> impl Iterator<Item = Vector> {
        (0..self.header.vectors.into()).map(|index| self.place.read(offset_of_vector(index)))
    }

    pub fn run_count(&self) -> u32 {
        self.vectors().map(|vector| vector.count).sum()
    }

    /// The target's memory, in stream order. The vectors may list part of a further element.
    pub fn runs(&self) -> impl Iterator<Item = (Address, usize)> {
        let listed = self.vectors().flat_map(|it| (0..it.count).map(move |run| (it.start_of(run), it.len)));
        listed.scan(self.len(), |left, (start, len)| {
            let len = (len as usize).min(*left);
            *left -= len;
            (len > 0).then_some((Address::new(start as usize), len))
        })
    }

    /// Carries it out on this process's memory, or else on a `remote` one's. Only that can fail, and it can then be
    /// tried again.
    ///
    /// # Safety
    /// A window of that process exposes the runs, and no other atomic update of them is under way.
    pub unsafe fn perform(&self, remote: Option<&RemoteMemory<'_>>) -> io::Result<()> {
        let (action, data, len) = (self.action(), self.data(), self.len());
        // SAFETY: used only for runs in this process, which the caller vouches for.
        let own = |start, len| unsafe { Span::new(start, len) };
        let copy = |direction, packed: Span<'_>| {
            if let Some(memory) = remote {
                // SAFETY: the caller's runs, and a span.
                return unsafe {
                    memory.copy_runs(direction, self.runs(), std::iter::once((packed.start(), packed.len())))
                };
            }
            self.runs().fold(0, |at, (start, len)| {
                match direction {
                    Direction::Read => packed.part(at, len).copy_from(own(start, len)),
                    Direction::Write => own(start, len).copy_from(packed.part(at, len)),
                }
                at + len
            });
            Ok(())
        };
        match (action, self.vectors().next()) {
            (Action::Get, Some(only)) if self.header.half != 0 && remote.is_none() => {
                // SAFETY: a piece has one run, which the caller vouches for.
                let run = unsafe { Buffer::bytes(Address::new(only.start as usize), len) };
                let mut policy = ANSWER_POLICY.get();
                policy.pack_into(&run, 0, data.part(0, len));
                ANSWER_POLICY.set(policy);
            }
            (_, Some(only @ Vector { count: 1, .. })) if self.header.vectors == 1 && remote.is_none() => {
                action.apply(own(Address::new(only.start as usize), len), data, data);
            }
            (Action::Put, _) => copy(Direction::Write, data.part(0, len))?,
            (Action::Get, _) => copy(Direction::Read, data.part(0, len))?,
            (Action::Probe, _) => {}
            _ => {
                let mut stage = Staging::new(2 * len);
                let stage = stage.span();
                let (target, result) = (stage.part(0, len), stage.part(len, len));
                copy(Direction::Read, target)?;
                action.apply(target, data, result);
                if action.operand_len(len) > 0 {
                    copy(Direction::Write, target)?;
                }
                if action.fetches() {
                    data.copy_from(result);
                }
            }
        }
        Ok(())
    }
}

/// Lists as many runs as fit. Returns the number of vectors and the bytes in them.
#[inline(always)]
fn write_vectors(place: Span<'_>, runs: impl Iterator<Item = (Address, usize)>) -> (u16, usize) {
    let (mut count, mut covered, mut last) = (0, 0, Vector::single(Address::NULL, 0));
    for (start, len) in runs {
        if count == 0 || !last.extend(start.value() as u64, len as u32) {
            if count == MOST_VECTORS {
                break;
            }
            (count, last) = (count + 1, Vector::single(start, len));
        }
        place.write(offset_of_vector(count - 1), last);
        covered += len;
    }
    (count as u16, covered)
}
