//! Error handlers, classes, codes and strings.
//!
//! `Xxx` stands for `Comm`, `File`, `Session` and `Win`, as in `MPI_Comm_set_errhandler`. Three calls on files
//! are written out, since they also take `MPI_FILE_NULL`.
#![forbid(unsafe_code)]

mod codes;
mod meaning;

pub use codes::Codes;

use super::failure::BoundErrhandler;
use super::prelude::*;
use crate::abi::HandleKind;

fn set(mpi: &Mpi, kind: HandleKind, slot: &ErrhandlerSlot, errhandler: Handle<Errhandler>) -> Result {
    let errhandler = errhandler.get(mpi)?;
    errhandler.check_kind(kind)?;
    slot.set(errhandler);
    Ok(())
}

fn call(mpi: &Mpi, handler: &BoundErrhandler, errorcode: Int) -> Result {
    let message =
        format!("{}: the program raised error code {errorcode}", fastbox_engine::sys::call::current());
    handler.invoke(mpi, errorcode.get(), &message);
    Ok(())
}

pub fn MPI_Xxx_create_errhandler<XxxObject: HasErrhandler>(
    mpi: AlwaysAvailable,
    xxx_errhandler_fn: XxxErrorFunction,
    errhandler: Out<Errhandler>,
) -> Result {
    errhandler.publish(mpi, &Rc::new(Errhandler::user(XxxObject::KIND, xxx_errhandler_fn.non_null()?)))
}

#[doc(alias = "MPI_Errhandler_set")]
pub fn MPI_Xxx_set_errhandler<XxxObject: HasErrhandler>(
    mpi: &Mpi,
    xxx: &XxxObject,
    errhandler: Handle<Errhandler>,
) -> Result {
    set(mpi, XxxObject::KIND, xxx.errhandler(), errhandler)
}

#[doc(alias = "MPI_Errhandler_get")]
pub fn MPI_Xxx_get_errhandler<XxxObject: HasErrhandler>(
    mpi: &Mpi,
    xxx: &XxxObject,
    errhandler: Out<Errhandler>,
) -> Result {
    errhandler.publish(mpi, &xxx.errhandler().get())
}

pub fn MPI_Xxx_call_errhandler<XxxObject: HasErrhandler>(
    mpi: &Mpi,
    xxx: &XxxObject,
    errorcode: Int,
) -> Result {
    call(mpi, &BoundErrhandler::of(xxx), errorcode)
}

pub fn MPI_File_set_errhandler(
    mpi: &Mpi,
    file: Option<&FileObject>,
    errhandler: Handle<Errhandler>,
) -> Result {
    set(mpi, HandleKind::File, file.map_or(&mpi.file_errhandler, |file| &file.errhandler), errhandler)
}

pub fn MPI_File_get_errhandler(mpi: &Mpi, file: Option<&FileObject>, errhandler: Out<Errhandler>) -> Result {
    errhandler.publish(mpi, &file.map_or(&mpi.file_errhandler, |file| &file.errhandler).get())
}

pub fn MPI_File_call_errhandler(mpi: &Mpi, fh: Option<&FileObject>, errorcode: Int) -> Result {
    call(mpi, &fh.map_or_else(|| BoundErrhandler::files(mpi), BoundErrhandler::of), errorcode)
}

pub fn MPI_Errhandler_create(
    mpi: &'static Mpi,
    function: CommErrorFunction,
    errhandler: Out<Errhandler>,
) -> Result {
    MPI_Xxx_create_errhandler::<CommObject>(mpi, function, errhandler)
}

pub fn MPI_Errhandler_free(mpi: AlwaysAvailable, errhandler: InOut<Errhandler>) -> Result {
    errhandler.release(mpi).map(drop)
}

fn unknown(code: Int) -> Failure {
    failure!(Arg, "{} is {code}, which is no error code", code.name())
}

pub fn MPI_Error_class(mpi: AlwaysAvailable, errorcode: Int, errorclass: Out<Int>) -> Result {
    errorclass.set(mpi.codes.class_of(errorcode.get()).ok_or_else(|| unknown(errorcode))?);
    Ok(())
}

pub fn MPI_Error_string(
    mpi: AlwaysAvailable,
    errorcode: Int,
    string: OutText,
    resultlen: Out<Int>,
) -> Result {
    let text = mpi.codes.text(errorcode.get()).ok_or_else(|| unknown(errorcode))?;
    resultlen.set(string.set(text, abi::MPI_MAX_ERROR_STRING)?);
    Ok(())
}

pub fn MPI_Add_error_class(mpi: AlwaysAvailable, errorclass: Out<Int>) -> Result {
    errorclass.set(mpi.codes.add(None));
    Ok(())
}

pub fn MPI_Add_error_code(mpi: AlwaysAvailable, errorclass: Int, errorcode: Out<Int>) -> Result {
    let class = errorclass.get();
    let is_class = class != abi::MPI_SUCCESS && mpi.codes.class_of(class) == Some(class);
    ensure!(is_class, Arg, "errorclass is {class}, which is no error class");
    errorcode.set(mpi.codes.add(Some(class)));
    Ok(())
}

pub fn MPI_Add_error_string(mpi: AlwaysAvailable, errorcode: Int, string: Text) -> Result {
    let (text, most) = (string.bytes()?, abi::MPI_MAX_ERROR_STRING as usize);
    ensure!(text.len() <= most, Arg, "string has {} characters, but at most {most} are allowed", text.len());
    mpi.codes.replace_text(errorcode, Some(text.into())).map(drop)
}

pub fn MPI_Remove_error_class(mpi: AlwaysAvailable, errorclass: Int) -> Result {
    mpi.codes.remove(errorclass, true)
}

pub fn MPI_Remove_error_code(mpi: AlwaysAvailable, errorcode: Int) -> Result {
    mpi.codes.remove(errorcode, false)
}

pub fn MPI_Remove_error_string(mpi: AlwaysAvailable, errorcode: Int) -> Result {
    let old = mpi.codes.replace_text(errorcode, None)?;
    ensure!(old.is_some(), Arg, "errorcode is {errorcode}, which has no string");
    Ok(())
}
