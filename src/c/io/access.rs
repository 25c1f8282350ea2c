//! MPI-IO: reading and writing, in every form.
#![forbid(unsafe_code)]

use fastbox_engine::io::Direction::{self, Read, Write};
use fastbox_engine::io::{Data, Representation, Start};
use fastbox_engine::p2p::Status;
use fastbox_engine::sys::{call, tap};

use crate::c::failure::{BoundErrhandler, for_agreement};
use crate::c::prelude::*;

/// The arguments that every form of access has.
struct Access<'a> {
    mpi: &'a Mpi,
    fh: &'a FileObject,
    buf: Choice,
    count: Count,
    datatype: TypeArg,
    form: IoForm,
}

impl Access<'_> {
    fn data(&self, direction: Direction) -> Result<Data> {
        let Self { mpi, fh, buf, count, datatype, form } = *self;
        ensure!(!matches!(form, IoForm::Nonblocking(None)), Arg, "request is a null pointer");
        let (buffer, elements) = (mpi.buffer(buf, count, datatype)?, mpi.datatype(datatype)?);
        tap::with(|tap| tap.accessed_file(buffer.len() as u64, matches!(direction, Write)));
        let representation = &fh.file.view().representation;
        if matches!(representation, Representation::Native | Representation::Internal) {
            return Ok(Data { buffer, datatype: elements, convert: None });
        }
        let object = datatype.get(mpi)?;
        // The datatype that stands for an array section may have lost the basic types.
        let datatype = object.spread_from.get().map_or(elements, |given| given.datatype.clone());
        let convert = mpi.conversion(representation, direction, (buf, object), &buffer)?;
        Ok(Data { buffer, datatype, convert })
    }

    /// The kernel buffers writes and reads ahead, so a nonblocking call also does its work at once.
    fn independent(self, direction: Direction, start: Start) -> Result {
        let transfer = self.fh.file.transfer(direction, start, Ok(self.data(direction)?))?;
        self.run(transfer.independent())
    }

    /// Boxed, as the future is too large to pass down a small stack.
    #[inline(never)]
    fn together(
        &self,
        direction: Direction,
        start: Start,
    ) -> Result<impl Future<Output = fastbox_engine::Result<u64>> + use<>> {
        let handler = self.fh.errhandler.get();
        let data = for_agreement(&handler, self.ensure_may_begin().and_then(|()| self.data(direction)))?;
        match for_agreement(&handler, self.fh.file.transfer(direction, start, data).map_err(Into::into))? {
            Ok(transfer) => Ok(Box::pin(transfer.collective())),
            Err(error) => Err(self.refuse(direction, error)),
        }
    }

    /// Takes this rank's part in a collective call for which its arguments are bad.
    #[cold]
    #[inline(never)]
    fn refuse(&self, direction: Direction, error: fastbox_engine::Error) -> Failure {
        let refusal = Box::pin(self.fh.file.refuse(direction, error.clone()));
        match self.form {
            IoForm::Nonblocking(_) => drop(self.mpi.engine().spawn(refusal)),
            _ => drop(self.mpi.engine().block_on(refusal)),
        }
        error.into()
    }

    fn collective(self, direction: Direction, start: Start) -> Result {
        let call = call::current().trim_end_matches("_c").trim_end_matches("_begin");
        let transfer = self.together(direction, start)?;
        if !matches!(self.form, IoForm::Begin) {
            return self.run(transfer);
        }
        let bytes = self.mpi.engine().block_on(transfer)?;
        self.fh.split.replace(Some(Split { call, bytes }));
        Ok(())
    }

    fn ensure_may_begin(&self) -> Result {
        if let (IoForm::Begin, Some(Split { call, .. })) = (&self.form, &*self.fh.split.borrow()) {
            return Err(failure!(Io, "{call}_begin was called on this file, and {call}_end was not"));
        }
        Ok(())
    }

    fn run(&self, operation: impl Future<Output = fastbox_engine::Result<u64>> + 'static) -> Result {
        let operation = async { operation.await.map(status_of) };
        match self.form {
            IoForm::Nonblocking(None) => unreachable!("the arguments are checked first"),
            IoForm::Nonblocking(Some(request)) => request
                .give(self.mpi, RequestObject::spawn(self.mpi, BoundErrhandler::of(self.fh), operation)),
            IoForm::Blocking(status) => {
                let outcome = self.mpi.engine().block_on(operation);
                status.report(*outcome.as_ref().unwrap_or(&Status::EMPTY))?;
                Ok(outcome.map(drop)?)
            }
            IoForm::Begin => unreachable!("only collective calls are split"),
        }
    }
}

fn status_of(bytes: u64) -> Status {
    Status { bytes, ..Status::EMPTY }
}

fn end(fh: &FileObject, status: OutStatus) -> Result {
    let call = call::current().trim_end_matches("_end");
    let split = fh.split.borrow_mut().take_if(|split| split.call == call);
    let split = split.ok_or_else(|| failure!(Io, "{call}_begin was not called on this file"))?;
    status.report(status_of(split.bytes))
}

pub fn MPI_File_read(
    mpi: &Mpi,
    fh: &FileObject,
    buf: OutBuffer,
    count: Count,
    datatype: TypeArg,
    form: IoForm,
) -> Result {
    Access { mpi, fh, buf, count, datatype, form }.independent(Read, Start::Individual)
}

pub fn MPI_File_write(
    mpi: &Mpi,
    fh: &FileObject,
    buf: InBuffer,
    count: Count,
    datatype: TypeArg,
    form: IoForm,
) -> Result {
    Access { mpi, fh, buf, count, datatype, form }.independent(Write, Start::Individual)
}

pub fn MPI_File_read_at(
    mpi: &Mpi,
    fh: &FileObject,
    offset: Offset,
    buf: OutBuffer,
    count: Count,
    datatype: TypeArg,
    form: IoForm,
) -> Result {
    Access { mpi, fh, buf, count, datatype, form }.independent(Read, Start::At(offset.get()))
}

pub fn MPI_File_write_at(
    mpi: &Mpi,
    fh: &FileObject,
    offset: Offset,
    buf: InBuffer,
    count: Count,
    datatype: TypeArg,
    form: IoForm,
) -> Result {
    Access { mpi, fh, buf, count, datatype, form }.independent(Write, Start::At(offset.get()))
}

pub fn MPI_File_read_shared(
    mpi: &Mpi,
    fh: &FileObject,
    buf: OutBuffer,
    count: Count,
    datatype: TypeArg,
    form: IoForm,
) -> Result {
    Access { mpi, fh, buf, count, datatype, form }.independent(Read, Start::Shared)
}

pub fn MPI_File_write_shared(
    mpi: &Mpi,
    fh: &FileObject,
    buf: InBuffer,
    count: Count,
    datatype: TypeArg,
    form: IoForm,
) -> Result {
    Access { mpi, fh, buf, count, datatype, form }.independent(Write, Start::Shared)
}

pub fn MPI_File_read_all(
    mpi: &Mpi,
    fh: &FileObject,
    buf: OutBuffer,
    count: Count,
    datatype: TypeArg,
    form: IoForm,
) -> Result {
    Access { mpi, fh, buf, count, datatype, form }.collective(Read, Start::Individual)
}

pub fn MPI_File_write_all(
    mpi: &Mpi,
    fh: &FileObject,
    buf: InBuffer,
    count: Count,
    datatype: TypeArg,
    form: IoForm,
) -> Result {
    Access { mpi, fh, buf, count, datatype, form }.collective(Write, Start::Individual)
}

pub fn MPI_File_read_at_all(
    mpi: &Mpi,
    fh: &FileObject,
    offset: Offset,
    buf: OutBuffer,
    count: Count,
    datatype: TypeArg,
    form: IoForm,
) -> Result {
    Access { mpi, fh, buf, count, datatype, form }.collective(Read, Start::At(offset.get()))
}

pub fn MPI_File_write_at_all(
    mpi: &Mpi,
    fh: &FileObject,
    offset: Offset,
    buf: InBuffer,
    count: Count,
    datatype: TypeArg,
    form: IoForm,
) -> Result {
    Access { mpi, fh, buf, count, datatype, form }.collective(Write, Start::At(offset.get()))
}

pub fn MPI_File_read_ordered(
    mpi: &Mpi,
    fh: &FileObject,
    buf: OutBuffer,
    count: Count,
    datatype: TypeArg,
    form: IoForm,
) -> Result {
    Access { mpi, fh, buf, count, datatype, form }.collective(Read, Start::Ordered)
}

pub fn MPI_File_write_ordered(
    mpi: &Mpi,
    fh: &FileObject,
    buf: InBuffer,
    count: Count,
    datatype: TypeArg,
    form: IoForm,
) -> Result {
    Access { mpi, fh, buf, count, datatype, form }.collective(Write, Start::Ordered)
}

#[doc(alias = "MPI_File_read_at_all_end")]
#[doc(alias = "MPI_File_read_ordered_end")]
pub fn MPI_File_read_all_end(_mpi: &Mpi, fh: &FileObject, _buf: OutBuffer, status: OutStatus) -> Result {
    end(fh, status)
}

#[doc(alias = "MPI_File_write_at_all_end")]
#[doc(alias = "MPI_File_write_ordered_end")]
pub fn MPI_File_write_all_end(_mpi: &Mpi, fh: &FileObject, _buf: InBuffer, status: OutStatus) -> Result {
    end(fh, status)
}
