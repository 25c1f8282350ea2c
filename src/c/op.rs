//! Reduction operations.

use fastbox_engine::sys::sanitizer::Use;

use super::prelude::*;

pub fn MPI_Op_create(mpi: &Mpi, user_fn: UserFunction, commute: bool, op: Out<OpObject>) -> Result {
    let operation = OpKind::User { function: user_fn.non_null()?, commutative: commute };
    op.publish(mpi, &Rc::new(OpObject::new(operation)))
}

pub fn MPI_Op_free(mpi: &Mpi, op: InOut<OpObject>) -> Result {
    op.freeable(mpi)?;
    op.release(mpi).map(drop)
}

pub fn MPI_Op_commutative(mpi: &Mpi, op: OpArg, commute: Out<bool>) -> Result {
    commute.set(match op.with(mpi, |op| op.operation)? {
        OpKind::Builtin(builtin) => builtin.is_reduction(),
        OpKind::User { commutative, .. } => commutative,
    });
    Ok(())
}

pub fn MPI_Reduce_local(
    mpi: &Mpi,
    inbuf: InBuffer,
    inoutbuf: OutBuffer,
    count: Count,
    datatype: TypeArg,
    op: OpArg,
) -> Result {
    let reducer = mpi.reducer(op, datatype)?;
    let (input, output) = (mpi.buffer(inbuf, count, datatype)?, mpi.buffer(inoutbuf, count, datatype)?);
    if !output.is_empty() {
        input.check(input.len(), Use::Read);
        output.check(output.len(), Use::Write);
        ensure!(inbuf.address() != inoutbuf.address(), Buffer, "inbuf and inoutbuf are the same buffer");
        // SAFETY: the standard requires `count` elements in each buffer, with no overlap.
        unsafe { reducer.apply(inbuf.address(), inoutbuf.address(), count.checked()?) };
    }
    Ok(())
}
