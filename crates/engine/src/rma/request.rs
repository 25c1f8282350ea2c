//! An order: a piece of an access, written down so that another process can carry it out.
//!
//! ```text
//!   | header | spans of the target's memory | the operand, which the result replaces |
//! ```
//!
//! It names no datatype and no object, so carrying it out needs none of the library's state.

use std::convert::Infallible;

use super::{Access, Action};
use crate::datatype::{Buffer, Primitive};
use crate::op::{Builtin, PackedOp};
use crate::sys::Address;

/// These two keep an order, with the header of a mailbox or message, within 64 KiB.
const MOST_SPANS: usize = 512;
pub const MOST_DATA: usize = 48 << 10;
pub const MOST_BYTES: usize = size_of::<Header>() + MOST_SPANS * size_of::<Span>() + MOST_DATA;

#[derive(Clone, Copy)]
#[repr(C)]
struct Header {
    action: u8,
    op: u8,
    element: u8,
    spans: u16,
    len: u16,
}

/// `count` runs of `len` bytes, `stride` apart.
#[derive(Clone, Copy)]
#[repr(C)]
struct Span {
    start: u64,
    stride: u64,
    len: u32,
    count: u32,
}

impl Span {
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

/// The memory that an order names, as whoever carries it out can reach it.
pub trait Memory {
    type Error;

    /// Whether its addresses are this process's own.
    const IS_OWN: bool;

    /// # Safety
    /// The runs are exposed by a window, and `to` has room for all of them.
    unsafe fn gather(&self, runs: impl Runs, to: Address) -> Result<(), Self::Error>;

    /// # Safety
    /// The runs are exposed by a window, and `from` holds enough for all of them.
    unsafe fn scatter(&self, runs: impl Runs, from: Address) -> Result<(), Self::Error>;
}

pub trait Runs: Iterator<Item = (Address, usize)> {}
impl<I: Iterator<Item = (Address, usize)>> Runs for I {}

pub struct OwnMemory;

impl Memory for OwnMemory {
    type Error = Infallible;
    const IS_OWN: bool = true;

    unsafe fn gather(&self, runs: impl Runs, to: Address) -> Result<(), Infallible> {
        runs.fold(to, |to, (start, len)| {
            // SAFETY: the caller's promise.
            unsafe { to.copy_from(start, len) };
            to.plus(len)
        });
        Ok(())
    }

    unsafe fn scatter(&self, runs: impl Runs, from: Address) -> Result<(), Infallible> {
        runs.fold(from, |from, (start, len)| {
            // SAFETY: the caller's promise.
            unsafe { start.copy_from(from, len) };
            from.plus(len)
        });
        Ok(())
    }
}

pub struct Order {
    header: Header,
    place: Address,
}

impl Order {
    /// Enough room to write the order for `access` from `offset`.
    pub fn room_for(access: &Access<'_>, offset: usize) -> usize {
        let len = MOST_DATA.min(access.len - offset);
        let spans = if access.target.contiguous().is_some() { 1 } else { MOST_SPANS.min(len) };
        size_of::<Header>() + spans * size_of::<Span>() + access.action.operand_len(len)
    }

    /// Writes down as much of `access`, from `offset`, as fits in one order.
    ///
    /// # Safety
    /// `place` is aligned to 8, has [`Self::room_for`] bytes, and is the caller's while it uses the order.
    pub unsafe fn write(place: Address, access: &Access<'_>, offset: usize) -> Self {
        let wanted = MOST_DATA.min(access.len - offset);
        // SAFETY: the spans follow the header, and there is room for as many as `wanted` bytes can need.
        let (spans, covered) =
            unsafe { write_spans(place.plus(size_of::<Header>()), access.target, offset, wanted) };
        let len =
            if offset + covered == access.len { covered } else { covered - covered % access.action.grain() };
        let (action, packed) = match access.action {
            Action::Put => (0, None),
            Action::Get => (1, None),
            Action::Accumulate(op) => (2, Some(op)),
            Action::GetAccumulate(op) => (3, Some(op)),
            Action::CompareAndSwap => (4, None),
            Action::Probe => (5, None),
        };
        let (op, element) = packed.map_or((0, 0), |packed| (packed.op as u8, packed.element as u8));
        let order = Self { header: Header { action, op, element, spans, len: len as u16 }, place };
        // SAFETY: the caller's room, and a part of the operand, whose length `Access::new` checked.
        unsafe {
            place.pointer::<Header>().write(order.header);
            match access.action.operand_len(len) {
                0 => {}
                bytes => access.operand.pack(offset, order.data(), bytes),
            }
        }
        order
    }

    /// # Safety
    /// `place` holds what [`Self::write`] wrote, has [`MOST_BYTES`], and is the caller's while it uses the order.
    pub unsafe fn at(place: Address) -> Self {
        // SAFETY: the caller's promise.
        Self { header: unsafe { place.pointer::<Header>().read() }, place }
    }

    /// How many of the target's bytes it covers.
    pub fn len(&self) -> usize {
        self.header.len.into()
    }

    /// The bytes that were written.
    pub fn written(&self) -> usize {
        self.data().value() - self.place.value() + self.action().operand_len(self.len())
    }

    pub fn data(&self) -> Address {
        self.place.plus(size_of::<Header>() + usize::from(self.header.spans) * size_of::<Span>())
    }

    pub fn action(&self) -> Action {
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

    fn spans(&self) -> &[Span] {
        // SAFETY: `write` put that many spans after the header.
        unsafe {
            std::slice::from_raw_parts(
                self.place.plus(size_of::<Header>()).pointer(),
                self.header.spans.into(),
            )
        }
    }

    pub fn run_count(&self) -> u32 {
        self.spans().iter().map(|span| span.count).sum()
    }

    /// The target's memory, in stream order. The spans may list part of a further element.
    pub fn runs(&self) -> impl Runs {
        let listed =
            self.spans().iter().flat_map(|span| (0..span.count).map(|run| (span.start_of(run), span.len)));
        listed.scan(self.len(), |left, (start, len)| {
            let len = (len as usize).min(*left);
            *left -= len;
            (len > 0).then_some((Address::new(start as usize), len))
        })
    }

    /// Carries it out, leaving any result at [`Self::data`]. After a failure it can be tried again.
    ///
    /// # Safety
    /// A window exposes the runs, the order has [`MOST_BYTES`], and no other atomic update of them is under way.
    pub unsafe fn perform<M: Memory>(&self, memory: &M) -> Result<(), M::Error> {
        let (action, data, len) = (self.action(), self.data(), self.len());
        // SAFETY: the runs, `data` and both halves of the stage each have room for what the action needs.
        unsafe {
            match (action, self.spans()) {
                (_, [only @ Span { count: 1, .. }]) if M::IS_OWN => {
                    action.apply(Address::new(only.start as usize), data, data, len);
                }
                (Action::Put, _) => memory.scatter(self.runs(), data)?,
                (Action::Get, _) => memory.gather(self.runs(), data)?,
                (Action::Probe, _) => {}
                _ => {
                    let mut stage = Box::<[u8]>::new_uninit_slice(2 * len);
                    let target = Address::of(stage.as_mut_ptr());
                    memory.gather(self.runs(), target)?;
                    action.apply(target, data, target.plus(len), len);
                    if action.operand_len(len) > 0 {
                        memory.scatter(self.runs(), target)?;
                    }
                    if action.fetches() {
                        data.copy_from(target.plus(len), len);
                    }
                }
            }
        }
        Ok(())
    }
}

/// Lists up to `wanted` bytes of `target` from `offset`. Returns the number of spans and the bytes in them.
///
/// # Safety
/// `place` is aligned, with room for a span for each run, or for [`MOST_SPANS`].
unsafe fn write_spans(place: Address, target: &Buffer, offset: usize, wanted: usize) -> (u16, usize) {
    let single = |start: Address, len: usize| Span {
        start: start.value() as u64,
        stride: 0,
        len: len as u32,
        count: 1,
    };
    let spans = place.pointer::<Span>();
    if let Some(base) = target.contiguous() {
        // SAFETY: there is room for one.
        unsafe { spans.write(single(base.plus(offset), wanted)) };
        return (1, wanted);
    }
    let (mut count, mut covered) = (0, 0);
    for (start, len) in target.runs(offset, wanted) {
        // SAFETY: the first `count` spans have been written.
        if count == 0 || !unsafe { &mut *spans.add(count - 1) }.extend(start.value() as u64, len as u32) {
            if count == MOST_SPANS {
                break;
            }
            // SAFETY: the caller's room.
            unsafe { spans.add(count).write(single(start, len)) };
            count += 1;
        }
        covered += len;
    }
    (count as u16, covered)
}
