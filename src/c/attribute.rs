//! Attribute keys and attributes of communicators, datatypes and windows.
#![forbid(unsafe_code)]

use super::prelude::*;
use crate::abi::HandleKind;

fn get(
    mpi: &Mpi,
    object: &impl HasAttributes,
    key: Int,
    value: Out<AttributeValue>,
    flag: Out<bool>,
) -> Result {
    let found = object.attribute(mpi, key)?;
    flag.set(found.is_some());
    if let Some(found) = found {
        value.set(found.as_seen_from(Language::of_caller()));
    }
    Ok(())
}

pub fn MPI_Comm_create_keyval(
    mpi: &Mpi,
    comm_copy_attr_fn: CommCopyFunction,
    comm_delete_attr_fn: CommDeleteFunction,
    comm_keyval: Out<Int>,
    extra_state: ExtraState,
) -> Result {
    mpi.keyvals.create(HandleKind::Comm, comm_copy_attr_fn, comm_delete_attr_fn, extra_state, comm_keyval)
}

pub fn MPI_Comm_free_keyval(mpi: &Mpi, comm_keyval: InOut<Int>) -> Result {
    mpi.keyvals.free(HandleKind::Comm, comm_keyval)
}

pub fn MPI_Comm_set_attr(
    mpi: &Mpi,
    comm: &CommObject,
    comm_keyval: Int,
    attribute_val: AttributeValue,
) -> Result {
    comm.set_attribute(mpi, comm_keyval, attribute_val)
}

pub fn MPI_Comm_get_attr(
    mpi: &Mpi,
    comm: &CommObject,
    comm_keyval: Int,
    attribute_val: Out<AttributeValue>,
    flag: Out<bool>,
) -> Result {
    get(mpi, comm, comm_keyval, attribute_val, flag)
}

pub fn MPI_Comm_delete_attr(mpi: &Mpi, comm: &CommObject, comm_keyval: Int) -> Result {
    comm.delete_attribute(mpi, comm_keyval)
}

pub fn MPI_Type_create_keyval(
    mpi: &Mpi,
    type_copy_attr_fn: TypeCopyFunction,
    type_delete_attr_fn: TypeDeleteFunction,
    type_keyval: Out<Int>,
    extra_state: ExtraState,
) -> Result {
    mpi.keyvals.create(HandleKind::Datatype, type_copy_attr_fn, type_delete_attr_fn, extra_state, type_keyval)
}

pub fn MPI_Type_free_keyval(mpi: &Mpi, type_keyval: InOut<Int>) -> Result {
    mpi.keyvals.free(HandleKind::Datatype, type_keyval)
}

pub fn MPI_Type_set_attr(
    mpi: &Mpi,
    datatype: &TypeObject,
    type_keyval: Int,
    attribute_val: AttributeValue,
) -> Result {
    datatype.set_attribute(mpi, type_keyval, attribute_val)
}

pub fn MPI_Type_get_attr(
    mpi: &Mpi,
    datatype: &TypeObject,
    type_keyval: Int,
    attribute_val: Out<AttributeValue>,
    flag: Out<bool>,
) -> Result {
    get(mpi, datatype, type_keyval, attribute_val, flag)
}

pub fn MPI_Type_delete_attr(mpi: &Mpi, datatype: &TypeObject, type_keyval: Int) -> Result {
    datatype.delete_attribute(mpi, type_keyval)
}

pub fn MPI_Win_create_keyval(
    mpi: &Mpi,
    win_copy_attr_fn: WinCopyFunction,
    win_delete_attr_fn: WinDeleteFunction,
    win_keyval: Out<Int>,
    extra_state: ExtraState,
) -> Result {
    mpi.keyvals.create(HandleKind::Win, win_copy_attr_fn, win_delete_attr_fn, extra_state, win_keyval)
}

pub fn MPI_Win_free_keyval(mpi: &Mpi, win_keyval: InOut<Int>) -> Result {
    mpi.keyvals.free(HandleKind::Win, win_keyval)
}

pub fn MPI_Win_set_attr(
    mpi: &Mpi,
    win: &WinObject,
    win_keyval: Int,
    attribute_val: AttributeValue,
) -> Result {
    win.set_attribute(mpi, win_keyval, attribute_val)
}

pub fn MPI_Win_get_attr(
    mpi: &Mpi,
    win: &WinObject,
    win_keyval: Int,
    attribute_val: Out<AttributeValue>,
    flag: Out<bool>,
) -> Result {
    get(mpi, win, win_keyval, attribute_val, flag)
}

pub fn MPI_Win_delete_attr(mpi: &Mpi, win: &WinObject, win_keyval: Int) -> Result {
    win.delete_attribute(mpi, win_keyval)
}

pub fn MPI_Keyval_create(
    mpi: &Mpi,
    copy_fn: CopyFunction,
    delete_fn: DeleteFunction,
    keyval: Out<Int>,
    extra_state: ExtraState,
) -> Result {
    MPI_Comm_create_keyval(mpi, copy_fn, delete_fn, keyval, extra_state)
}

pub fn MPI_Keyval_free(mpi: &Mpi, keyval: InOut<Int>) -> Result {
    MPI_Comm_free_keyval(mpi, keyval)
}

pub fn MPI_Attr_put(mpi: &Mpi, comm: &CommObject, keyval: Int, attribute_val: AttributeValue) -> Result {
    comm.set_attribute(mpi, keyval, attribute_val)
}

pub fn MPI_Attr_get(
    mpi: &Mpi,
    comm: &CommObject,
    keyval: Int,
    attribute_val: Out<AttributeValue>,
    flag: Out<bool>,
) -> Result {
    get(mpi, comm, keyval, attribute_val, flag)
}

pub fn MPI_Attr_delete(mpi: &Mpi, comm: &CommObject, keyval: Int) -> Result {
    comm.delete_attribute(mpi, keyval)
}
