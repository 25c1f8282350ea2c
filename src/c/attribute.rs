//! Attribute keys and attributes. `Xxx` stands for `Comm`, `Type` and `Win`, as in `MPI_Comm_set_attr`.
#![forbid(unsafe_code)]

use super::prelude::*;

pub fn MPI_Xxx_create_keyval<XxxObject: HasAttributes>(
    mpi: &Mpi,
    xxx_copy_attr_fn: XxxCopyFunction,
    xxx_delete_attr_fn: XxxDeleteFunction,
    xxx_keyval: Out<Int>,
    extra_state: ExtraState,
) -> Result {
    mpi.keyvals.create(XxxObject::KIND, xxx_copy_attr_fn, xxx_delete_attr_fn, extra_state, xxx_keyval)
}

pub fn MPI_Xxx_free_keyval<XxxObject: HasAttributes>(mpi: &Mpi, xxx_keyval: InOut<Int>) -> Result {
    mpi.keyvals.free(XxxObject::KIND, xxx_keyval)
}

pub fn MPI_Xxx_set_attr<XxxObject: HasAttributes>(
    mpi: &Mpi,
    xxx: &XxxObject,
    xxx_keyval: Int,
    attribute_val: AttributeValue,
) -> Result {
    xxx.set_attribute(mpi, xxx_keyval, attribute_val)
}

pub fn MPI_Xxx_get_attr<XxxObject: HasAttributes>(
    mpi: &Mpi,
    xxx: &XxxObject,
    xxx_keyval: Int,
    attribute_val: Out<AttributeValue>,
    flag: Out<bool>,
) -> Result {
    let found = xxx.attribute(mpi, xxx_keyval)?;
    flag.set(found.is_some());
    if let Some(found) = found {
        attribute_val.set(found.as_seen_from(Language::of_caller()));
    }
    Ok(())
}

pub fn MPI_Xxx_delete_attr<XxxObject: HasAttributes>(mpi: &Mpi, xxx: &XxxObject, xxx_keyval: Int) -> Result {
    xxx.delete_attribute(mpi, xxx_keyval)
}

pub fn MPI_Keyval_create(
    mpi: &Mpi,
    copy_fn: CopyFunction,
    delete_fn: DeleteFunction,
    keyval: Out<Int>,
    extra_state: ExtraState,
) -> Result {
    MPI_Xxx_create_keyval::<CommObject>(mpi, copy_fn, delete_fn, keyval, extra_state)
}

pub fn MPI_Keyval_free(mpi: &Mpi, keyval: InOut<Int>) -> Result {
    MPI_Xxx_free_keyval::<CommObject>(mpi, keyval)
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
    MPI_Xxx_get_attr(mpi, comm, keyval, attribute_val, flag)
}

pub fn MPI_Attr_delete(mpi: &Mpi, comm: &CommObject, keyval: Int) -> Result {
    comm.delete_attribute(mpi, keyval)
}
