//! Put, get and the atomic updates. Data moves as between a send and a receive: the side that gives it may be
//! the shorter one.
#![forbid(unsafe_code)]

use fastbox_engine::datatype::{Buffer, Datatype, Primitive};
use fastbox_engine::op::{Builtin, PackedOp};
use fastbox_engine::p2p::Status;
use fastbox_engine::rma::{Access, Action, PendingFetch};

use super::short_cut::{ShortCut, can_swap};
use crate::c::failure::BoundErrhandler;
use crate::c::prelude::*;

const NOTHING: &Buffer = &Buffer::EMPTY;

/// The checked target of a call.
struct Target<'a> {
    win: &'a WinObject,
    rank: usize,
    buffer: Buffer,
}

impl WinObject {
    /// `None` for `MPI_PROC_NULL`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn target(
        &self,
        rank: Rank,
        disp: Aint,
        count: Count,
        datatype: &Rc<Datatype>,
    ) -> Result<Option<Target<'_>>> {
        let count = count.checked()?;
        let Some(rank) = self.peer(rank)? else { return Ok(None) };
        Ok(Some(Target { win: self, rank, buffer: self.window.locate(rank, disp.get(), count, datatype)? }))
    }
}

impl Target<'_> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn access(
        &self,
        action: Action,
        operand: &Buffer,
        result: &Buffer,
        len: usize,
    ) -> Result<Option<PendingFetch>> {
        Ok(self.win.window.access(self.rank, &Access::new(action, operand, result, &self.buffer, len))?)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn ensure_holds(&self, origin: &Buffer) -> Result {
        ensure_fits(("the origin", origin.len()), ("the target", self.buffer.len()))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn ensure_fits_in(&self, name: &str, buffer: &Buffer) -> Result {
        ensure_fits(("the target", self.buffer.len()), (name, buffer.len()))
    }
}

#[inline(always)]
fn ensure_fits((giver, len): (&str, usize), (taker, room): (&str, usize)) -> Result {
    #[cold]
    #[inline(never)]
    fn too_long(giver: &str, len: usize, taker: &str, room: usize) -> Failure {
        failure!(Truncate, "{giver} buffer has {len} bytes, but {taker} buffer holds {room}")
    }
    if len <= room { Ok(()) } else { Err(too_long(giver, len, taker, room)) }
}

/// Makes the request, if the call has one.
#[cfg_attr(not(debug_assertions), inline(always))]
fn finish(mpi: &Mpi, win: &WinObject, form: RmaForm, fetch: Option<PendingFetch>) -> Result {
    #[inline(never)]
    fn give(mpi: &Mpi, win: &WinObject, request: Out<RequestObject>, fetch: Option<PendingFetch>) -> Result {
        win.window.send_batch()?;
        let Some(fetch) = fetch else { return request.give(mpi, RequestObject::Done) };
        let window = win.window.clone();
        let arrival = async move { window.receive(fetch).await.map(|()| Status::EMPTY) };
        request.give(mpi, RequestObject::spawn(mpi, BoundErrhandler::of(win), arrival))
    }
    match form {
        RmaForm::Plain => Ok(()),
        RmaForm::WithRequest(request) => give(mpi, win, request, fetch),
    }
}

/// Ends a call, by way of the `general` path unless a short cut has `done` the access.
#[inline(always)]
fn conclude<P: Pass>(
    mpi: &Mpi,
    win: &WinObject,
    form: RmaForm,
    done: bool,
    general: impl FnOnce() -> Result<Option<PendingFetch>>,
) -> P::Outcome {
    P::after_short_cut(done, || finish(mpi, win, form, if done { None } else { general()? }))
}

/// The predefined operation of a one-sided call.
#[cfg_attr(not(debug_assertions), inline(always))]
fn builtin(mpi: &Mpi, op: OpArg) -> Result<Builtin> {
    match op.with(mpi, |op| op.operation)? {
        OpKind::Builtin(builtin) => Ok(builtin),
        OpKind::User { .. } => Err(failure!(Op, "op is user-defined, which one-sided calls do not allow")),
    }
}

/// Binds `op` to the elements of the target's datatype. Any operation applies to no data.
#[cfg_attr(not(debug_assertions), inline(always))]
fn bind(op: Builtin, count: Count, target: &Datatype) -> Result<PackedOp> {
    let is_empty = count.get() == 0 || target.size() == 0;
    match target.uniform_primitive {
        Some(element) if !is_empty => Ok(PackedOp::new(op, element)?),
        _ => {
            ensure!(
                is_empty || !op.is_reduction(),
                Type,
                "target_datatype mixes predefined types, so {} does not apply",
                op.name()
            );
            Ok(PackedOp::new(if op.is_reduction() { Builtin::Replace } else { op }, Primitive::Byte)?)
        }
    }
}

/// Checks that an origin of another datatype holds the target's kind of element.
#[inline(never)]
fn ensure_same_elements(mpi: &Mpi, op: PackedOp, origin: &Buffer, datatype: TypeArg) -> Result {
    let scalar = mpi.datatype(datatype)?.uniform_primitive.and_then(Primitive::scalar);
    let alike = origin.is_empty() || !op.op.is_reduction() || scalar == op.element.scalar();
    ensure!(
        alike && origin.len().is_multiple_of(op.element.size()),
        Type,
        "origin_datatype is not made of {}, as target_datatype is",
        op.element.name()
    );
    Ok(())
}

#[inline(always)]
pub fn MPI_Put<P: Pass>(
    mpi: &Mpi,
    origin_addr: InBuffer,
    origin_count: Count,
    origin_datatype: TypeArg,
    target_rank: Rank,
    target_disp: Aint,
    target_count: Count,
    target_datatype: TypeArg,
    win: &WinObject,
    form: RmaForm,
) -> P::Outcome {
    let (origin, target) = ((origin_count, origin_datatype), (target_count, target_datatype));
    let short_cut =
        ShortCut { buffers: [origin_addr; 2], origin, target, at: (win, target_rank, target_disp) };
    conclude::<P>(mpi, win, form, short_cut.copy::<P>(Action::Put), || {
        let origin = mpi.buffer(origin_addr, origin_count, origin_datatype)?;
        if let Some(target) =
            win.target(target_rank, target_disp, target_count, &mpi.datatype(target_datatype)?)?
        {
            target.ensure_holds(&origin)?;
            return target.access(Action::Put, &origin, NOTHING, origin.len());
        }
        Ok(None)
    })
}

#[inline(always)]
pub fn MPI_Get<P: Pass>(
    mpi: &Mpi,
    origin_addr: OutBuffer,
    origin_count: Count,
    origin_datatype: TypeArg,
    target_rank: Rank,
    target_disp: Aint,
    target_count: Count,
    target_datatype: TypeArg,
    win: &WinObject,
    form: RmaForm,
) -> P::Outcome {
    let (origin, target) = ((origin_count, origin_datatype), (target_count, target_datatype));
    let short_cut =
        ShortCut { buffers: [origin_addr; 2], origin, target, at: (win, target_rank, target_disp) };
    conclude::<P>(mpi, win, form, short_cut.copy::<P>(Action::Get), || {
        let origin = mpi.buffer(origin_addr, origin_count, origin_datatype)?;
        let target = win.target(target_rank, target_disp, target_count, &mpi.datatype(target_datatype)?)?;
        let Some(target) = target else { return Ok(None) };
        target.ensure_fits_in("the origin", &origin)?;
        target.access(Action::Get, NOTHING, &origin, target.buffer.len())
    })
}

#[inline(always)]
pub fn MPI_Accumulate<P: Pass>(
    mpi: &Mpi,
    origin_addr: InBuffer,
    origin_count: Count,
    origin_datatype: TypeArg,
    target_rank: Rank,
    target_disp: Aint,
    target_count: Count,
    target_datatype: TypeArg,
    op: OpArg,
    win: &WinObject,
    form: RmaForm,
) -> P::Outcome {
    let (origin, target) = ((origin_count, origin_datatype), (target_count, target_datatype));
    let short_cut =
        ShortCut { buffers: [origin_addr; 2], origin, target, at: (win, target_rank, target_disp) };
    conclude::<P>(mpi, win, form, short_cut.update::<P>(mpi, op, false), || {
        mpi.bindings.learn(origin_datatype, op);
        let origin = mpi.buffer(origin_addr, origin_count, origin_datatype)?;
        let (op, datatype) = (builtin(mpi, op)?, mpi.datatype(target_datatype)?);
        ensure!(op != Builtin::NoOp, Op, "op is MPI_NO_OP, which only calls that fetch allow");
        let op = bind(op, target_count, &datatype)?;
        if let Some(target) = win.target(target_rank, target_disp, target_count, &datatype)? {
            target.ensure_holds(&origin)?;
            if origin_datatype.id() != target_datatype.id() {
                ensure_same_elements(mpi, op, &origin, origin_datatype)?;
            }
            target.access(Action::Accumulate(op), &origin, NOTHING, origin.len())?;
        }
        Ok(None)
    })
}

#[inline(always)]
pub fn MPI_Get_accumulate<P: Pass>(
    mpi: &Mpi,
    origin_addr: InBuffer,
    origin_count: Count,
    origin_datatype: TypeArg,
    result_addr: OutBuffer,
    result_count: Count,
    result_datatype: TypeArg,
    target_rank: Rank,
    target_disp: Aint,
    target_count: Count,
    target_datatype: TypeArg,
    op: OpArg,
    win: &WinObject,
    form: RmaForm,
) -> P::Outcome {
    let only_reads = op.among(&Builtin::ALL) == Some(Builtin::NoOp);
    let is_alike = origin_count.get() == result_count.get() && origin_datatype.is_same_as(result_datatype);
    let short_cut = ShortCut {
        buffers: [if only_reads { result_addr } else { origin_addr }, result_addr],
        origin: (result_count, result_datatype),
        target: (target_count, target_datatype),
        at: (win, target_rank, target_disp),
    };
    conclude::<P>(mpi, win, form, (only_reads || is_alike) && short_cut.update::<P>(mpi, op, true), || {
        mpi.bindings.learn(result_datatype, op);
        let (op, datatype) = (builtin(mpi, op)?, mpi.datatype(target_datatype)?);
        let origin =
            if only_reads { Buffer::EMPTY } else { mpi.buffer(origin_addr, origin_count, origin_datatype)? };
        let result = mpi.buffer(result_addr, result_count, result_datatype)?;
        let op = bind(op, target_count, &datatype)?;
        let mut fetch = None;
        if let Some(target) = win.target(target_rank, target_disp, target_count, &datatype)? {
            target.ensure_holds(&origin)?;
            target.ensure_fits_in("the result", &result)?;
            if !only_reads && origin_datatype.id() != target_datatype.id() {
                ensure_same_elements(mpi, op, &origin, origin_datatype)?;
            }
            // The elements that the origin does not reach are fetched too.
            if origin.len() < target.buffer.len() {
                let read = Action::GetAccumulate(bind(Builtin::NoOp, target_count, &datatype)?);
                fetch = target.access(read, NOTHING, &result, target.buffer.len())?;
            }
            if !origin.is_empty() {
                fetch = target.access(Action::GetAccumulate(op), &origin, &result, origin.len())?;
            }
        }
        Ok(fetch)
    })
}

/// The datatype of a call on one element, and that element.
#[inline(always)]
fn predefined(mpi: &Mpi, datatype: TypeArg) -> Result<(Rc<Datatype>, Primitive)> {
    let datatype = mpi.datatype(datatype)?;
    let element = datatype.constructor.primitive().filter(|_| datatype.size() > 0);
    let element = element.ok_or_else(|| failure!(Type, "datatype is derived, but must be predefined"))?;
    Ok((datatype, element))
}

#[inline(always)]
pub fn MPI_Fetch_and_op<P: Pass>(
    mpi: &Mpi,
    origin_addr: InBuffer,
    result_addr: OutBuffer,
    datatype: TypeArg,
    target_rank: Rank,
    target_disp: Aint,
    op: OpArg,
    win: &WinObject,
) -> P::Outcome {
    let one = Count::new(1);
    let (buffers, side) = ([origin_addr, result_addr], (one, datatype));
    let short_cut = ShortCut { buffers, origin: side, target: side, at: (win, target_rank, target_disp) };
    conclude::<P>(mpi, win, RmaForm::Plain, short_cut.update::<P>(mpi, op, true), || {
        mpi.bindings.learn(datatype, op);
        let (elements, element) = predefined(mpi, datatype)?;
        let op = PackedOp::new(builtin(mpi, op)?, element)?;
        let Some(target) = win.target(target_rank, target_disp, one, &elements)? else { return Ok(None) };
        let origin =
            if op.op == Builtin::NoOp { Buffer::EMPTY } else { mpi.buffer(origin_addr, one, datatype)? };
        let result = mpi.buffer(result_addr, one, datatype)?;
        target.access(Action::GetAccumulate(op), &origin, &result, result.len())
    })
}

#[inline(always)]
pub fn MPI_Compare_and_swap<P: Pass>(
    mpi: &Mpi,
    origin_addr: InBuffer,
    compare_addr: InBuffer,
    result_addr: OutBuffer,
    datatype: TypeArg,
    target_rank: Rank,
    target_disp: Aint,
    win: &WinObject,
) -> P::Outcome {
    let one = Count::new(1);
    let (buffers, side) = ([origin_addr, result_addr], (one, datatype));
    let short_cut = ShortCut { buffers, origin: side, target: side, at: (win, target_rank, target_disp) };
    conclude::<P>(mpi, win, RmaForm::Plain, short_cut.swap::<P>(compare_addr), || {
        let (elements, element) = predefined(mpi, datatype)?;
        ensure!(
            can_swap(element),
            Type,
            "datatype is {}, but must be an integer, logical or byte type",
            element.name()
        );
        let Some(target) = win.target(target_rank, target_disp, one, &elements)? else { return Ok(None) };
        let [origin, compare, result] =
            [origin_addr, compare_addr, result_addr].map(|at| mpi.buffer(at, one, datatype));
        win.window.compare_and_swap(target.rank, [&origin?, &compare?], &result?, &target.buffer)?;
        Ok(None)
    })
}
