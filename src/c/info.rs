//! Info objects.
#![forbid(unsafe_code)]

use super::prelude::*;

/// A key or value, if it has at most `limit` characters.
fn bounded(text: &Text, limit: i32, class: Class) -> Result<&[u8]> {
    let fail = |cause: &str| fastbox_engine::Error::new(class, format_args!("{} {cause}", text.name()));
    let bytes = text.bytes().map_err(|_| fail("is a null pointer"))?;
    match bytes.len() {
        0 if class == Class::InfoKey => Err(fail("is empty").into()),
        len if len > limit as usize => {
            Err(fail(&format!("has {len} characters, but the limit is {limit}")).into())
        }
        _ => Ok(bytes),
    }
}

/// A key must fit, with its terminator, in the array that `MPI_Info_get_nthkey` fills.
fn checked_key(key: &Text) -> Result<&[u8]> {
    bounded(key, abi::MPI_MAX_INFO_KEY - 1, Class::InfoKey)
}

pub fn MPI_Info_create(mpi: AlwaysAvailable, info: Out<Info>) -> Result {
    info.publish(mpi, &Rc::default())
}

/// The process knows its own command line, so the arguments are not needed.
pub fn MPI_Info_create_env(mpi: AlwaysAvailable, _argc: Int, _argv: Argv, info: Out<Info>) -> Result {
    let environment = Handle::<Info>::of(abi::MPI_INFO_ENV).get(mpi)?.duplicate();
    // The answer is the same before and after initialisation, which is what chooses this.
    environment.remove(b"thread_level");
    info.publish(mpi, &Rc::new(environment))
}

pub fn MPI_Info_dup(mpi: AlwaysAvailable, info: &Info, newinfo: Out<Info>) -> Result {
    newinfo.publish(mpi, &Rc::new(info.duplicate()))
}

pub fn MPI_Info_free(mpi: AlwaysAvailable, info: InOut<Info>) -> Result {
    info.freeable(mpi)?;
    info.release(mpi).map(drop)
}

pub fn MPI_Info_set(_: AlwaysAvailable, info: &Info, key: Text, value: Text) -> Result {
    info.set(checked_key(&key)?, bounded(&value, abi::MPI_MAX_INFO_VAL, Class::InfoValue)?);
    Ok(())
}

pub fn MPI_Info_delete(_: AlwaysAvailable, info: &Info, key: Text) -> Result {
    ensure!(info.remove(checked_key(&key)?), InfoNokey, "info has no key \"{}\"", key.string()?);
    Ok(())
}

/// The value of `key`; `flag` tells whether there is one.
fn find(info: &Info, key: Text, flag: Out<bool>) -> Result<Option<Vec<u8>>> {
    let found = info.bytes(checked_key(&key)?);
    flag.set(found.is_some());
    Ok(found)
}

pub fn MPI_Info_get_string(
    _: AlwaysAvailable,
    info: &Info,
    key: Text,
    buflen: InOut<Int>,
    value: OutText,
    flag: Out<bool>,
) -> Result {
    let capacity = buflen.item().non_negative(Class::Arg)?;
    let Some(found) = find(info, key, flag)? else { return Ok(()) };
    if capacity > 0 {
        value.set(&found, buflen.get())?;
    }
    buflen.set(found.len() as i32 + 1);
    Ok(())
}

pub fn MPI_Info_get(
    _: AlwaysAvailable,
    info: &Info,
    key: Text,
    valuelen: Int,
    value: OutText,
    flag: Out<bool>,
) -> Result {
    valuelen.non_negative(Class::Arg)?;
    if let Some(found) = find(info, key, flag)? {
        value.set(found, valuelen.get().saturating_add(1))?;
    }
    Ok(())
}

pub fn MPI_Info_get_valuelen(
    _: AlwaysAvailable,
    info: &Info,
    key: Text,
    valuelen: Out<Int>,
    flag: Out<bool>,
) -> Result {
    if let Some(found) = find(info, key, flag)? {
        valuelen.set(found.len() as i32);
    }
    Ok(())
}

pub fn MPI_Info_get_nkeys(_: AlwaysAvailable, info: &Info, nkeys: Out<Int>) -> Result {
    nkeys.set(info.key_count() as i32);
    Ok(())
}

pub fn MPI_Info_get_nthkey(_: AlwaysAvailable, info: &Info, n: Int, key: OutText) -> Result {
    let found = info.key(n.non_negative(Class::Arg)?);
    let found = found.ok_or_else(|| failure!(Arg, "n is {n}, but info has {} keys", info.key_count()))?;
    key.set(found, abi::MPI_MAX_INFO_KEY).map(drop)
}
