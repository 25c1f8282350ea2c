//! Names of communicators, datatypes and windows.
#![forbid(unsafe_code)]

use super::prelude::*;

fn set(name: &ObjectName, text: Text) -> Result {
    let text = text.bytes()?;
    name.set(text[..text.len().min(abi::MPI_MAX_OBJECT_NAME as usize - 1)].trim_ascii_end());
    Ok(())
}

/// A null handle has a name too.
fn get<T: Object>(
    object: Option<&T>,
    name: fn(&T) -> &ObjectName,
    text: OutText,
    resultlen: Out<Int>,
) -> Result {
    let name = object.map_or_else(|| T::KIND.predefined()[0].name.into(), |object| name(object).get());
    resultlen.set(text.set(name, abi::MPI_MAX_OBJECT_NAME)?);
    Ok(())
}

pub fn MPI_Comm_set_name(_mpi: &Mpi, comm: &CommObject, comm_name: Text) -> Result {
    set(&comm.name, comm_name)
}

pub fn MPI_Comm_get_name(
    _mpi: &Mpi,
    comm: Option<&CommObject>,
    comm_name: OutText,
    resultlen: Out<Int>,
) -> Result {
    get(comm, |comm| &comm.name, comm_name, resultlen)
}

pub fn MPI_Type_set_name(_mpi: &Mpi, datatype: &TypeObject, type_name: Text) -> Result {
    set(&datatype.name, type_name)
}

pub fn MPI_Type_get_name(
    _mpi: &Mpi,
    datatype: Option<&TypeObject>,
    type_name: OutText,
    resultlen: Out<Int>,
) -> Result {
    get(datatype, |datatype| &datatype.name, type_name, resultlen)
}

pub fn MPI_Win_set_name(_mpi: &Mpi, win: &WinObject, win_name: Text) -> Result {
    set(&win.name, win_name)
}

pub fn MPI_Win_get_name(
    _mpi: &Mpi,
    win: Option<&WinObject>,
    win_name: OutText,
    resultlen: Out<Int>,
) -> Result {
    get(win, |win| &win.name, win_name, resultlen)
}
