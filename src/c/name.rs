//! Names of objects. `Xxx` stands for `Comm`, `Type` and `Win`, as in `MPI_Comm_set_name`.
#![forbid(unsafe_code)]

use super::prelude::*;

pub fn MPI_Xxx_set_name<XxxObject: HasAttributes>(_mpi: &Mpi, xxx: &XxxObject, xxx_name: Text) -> Result {
    let text = xxx_name.bytes()?;
    xxx.name().set(text[..text.len().min(abi::MPI_MAX_OBJECT_NAME as usize - 1)].trim_ascii_end());
    Ok(())
}

/// A null handle has a name too.
pub fn MPI_Xxx_get_name<XxxObject: HasAttributes>(
    _mpi: &Mpi,
    xxx: Option<&XxxObject>,
    xxx_name: OutText,
    resultlen: Out<Int>,
) -> Result {
    let name = xxx.map_or_else(|| XxxObject::KIND.predefined()[0].name.into(), |object| object.name().get());
    resultlen.set(xxx_name.set(name, abi::MPI_MAX_OBJECT_NAME)?);
    Ok(())
}
