//! Control variables: the `FASTBOX_*` settings, and the enumerations that name their values.

use fastbox_engine::sys::settings::{ALL, Setting, Values};
use fastbox_engine::sys::topology::DescribedNode;

use super::{OrCode, at, give, give_count, give_index, give_text, load, refusal, store, tools};
use crate::c::prelude::*;

/// A setting with named values is an `MPI_INT`; any other is an `MPI_UNSIGNED_LONG_LONG`.
fn words(setting: &Setting) -> Option<&'static [&'static str]> {
    match setting.values {
        Values::Switch | Values::Checks => Some(&["off", "on"]),
        Values::Words(words) => Some(words),
        Values::Bytes | Values::Count | Values::Seconds | Values::Node => None,
    }
}

/// An enumeration's handle is its setting's index plus 1.
fn enumeration(mpi: &Mpi, enumtype: ToolEnum) -> Result<(&'static str, &'static [&'static str])> {
    tools(mpi)?;
    let setting = ALL.get(enumtype.get().wrapping_sub(1) as usize);
    setting.and_then(|setting| Some((setting.name, words(setting)?))).or_code(abi::MPI_T_ERR_INVALID_HANDLE)
}

fn setting_of(mpi: &Mpi, handle: CvarHandle) -> Result<&'static Setting> {
    tools(mpi)?.controls.borrow().get(&handle.get()).copied().or_code(abi::MPI_T_ERR_INVALID_HANDLE)
}

pub fn MPI_T_enum_get_info(
    mpi: AlwaysAvailable,
    enumtype: ToolEnum,
    num: Option<Out<Int>>,
    name: OutText,
    name_len: Option<InOut<Int>>,
) -> Result {
    let (title, words) = enumeration(mpi, enumtype)?;
    give(num, words.len() as i32);
    give_text(name, name_len, title)
}

pub fn MPI_T_enum_get_item(
    mpi: AlwaysAvailable,
    enumtype: ToolEnum,
    index: Int,
    value: Option<Out<Int>>,
    name: OutText,
    name_len: Option<InOut<Int>>,
) -> Result {
    let (_, words) = enumeration(mpi, enumtype)?;
    let word = words.get(index.get() as usize).or_code(abi::MPI_T_ERR_INVALID_INDEX)?;
    give(value, index.get());
    give_text(name, name_len, word)
}

pub fn MPI_T_cvar_get_num(mpi: AlwaysAvailable, num_cvar: Out<Int>) -> Result {
    give_count(mpi, num_cvar, ALL.len())
}

pub fn MPI_T_cvar_get_index(mpi: AlwaysAvailable, name: Text, cvar_index: Out<Int>) -> Result {
    give_index(mpi, cvar_index, ALL.iter().map(|setting| setting.name), name)
}

pub fn MPI_T_cvar_get_info(
    mpi: AlwaysAvailable,
    cvar_index: Int,
    name: OutText,
    name_len: Option<InOut<Int>>,
    verbosity: Option<Out<Int>>,
    datatype: Option<Out<TypeObject>>,
    enumtype: Option<Out<ToolEnum>>,
    desc: OutText,
    desc_len: Option<InOut<Int>>,
    bind: Option<Out<Int>>,
    scope: Option<Out<Int>>,
) -> Result {
    let setting = at(mpi, ALL, cvar_index)?;
    let is_named = words(setting).is_some();
    give(verbosity, abi::MPI_T_VERBOSITY_USER_BASIC);
    give(datatype, if is_named { abi::MPI_INT } else { abi::MPI_UNSIGNED_LONG_LONG });
    give(enumtype, if is_named { cvar_index.get() as isize + 1 } else { 0 });
    give(bind, abi::MPI_T_BIND_NO_OBJECT);
    give(scope, abi::MPI_T_SCOPE_ALL_EQ);
    give_text(name, name_len, setting.name)?;
    give_text(desc, desc_len, setting.summary)
}

pub fn MPI_T_cvar_handle_alloc(
    mpi: AlwaysAvailable,
    cvar_index: Int,
    _obj_handle: OutBuffer,
    handle: Out<CvarHandle>,
    count: Out<Int>,
) -> Result {
    let setting = at(mpi, ALL, cvar_index)?;
    let new = mpi.tools.new_handle()?;
    mpi.tools.controls.borrow_mut().insert(new, setting);
    handle.set(new);
    count.set(1);
    Ok(())
}

pub fn MPI_T_cvar_handle_free(mpi: AlwaysAvailable, handle: InOut<CvarHandle>) -> Result {
    tools(mpi)?.controls.borrow_mut().remove(&handle.get()).or_code(abi::MPI_T_ERR_INVALID_HANDLE)?;
    handle.set(0);
    Ok(())
}

pub fn MPI_T_cvar_read(mpi: AlwaysAvailable, handle: CvarHandle, buf: OutBuffer) -> Result {
    let setting = setting_of(mpi, handle)?;
    let value = setting.get()?;
    if words(setting).is_some() { store(buf, value as u32) } else { store(buf, value) }
}

/// Settings are read when MPI starts, so a later write is refused.
pub fn MPI_T_cvar_write(mpi: AlwaysAvailable, handle: CvarHandle, buf: InBuffer) -> Result {
    let setting = setting_of(mpi, handle)?;
    if mpi.joined.get().is_some() {
        return Err(refusal(abi::MPI_T_ERR_CVAR_SET_NEVER));
    }
    setting.set(match words(setting) {
        Some(words) => u64::try_from(load::<u32>(buf)? as i32)
            .ok()
            .filter(|&value| value < words.len() as u64)
            .or_code(abi::MPI_T_ERR_INVALID)?,
        None if matches!(setting.values, Values::Node) => Some(load(buf)?)
            .filter(|&bits| bits == 0 || DescribedNode::from_bits(bits).is_some())
            .or_code(abi::MPI_T_ERR_INVALID)?,
        None => load(buf)?,
    });
    Ok(())
}
