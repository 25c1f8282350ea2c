//! Packing and unpacking. Packed data has no header: it is exactly the bytes of a message.
#![forbid(unsafe_code)]

use fastbox_engine::datatype::Converter;
use fastbox_engine::sys::Span;
use fastbox_engine::sys::sanitizer::{self, Use};

use super::prelude::*;

pub fn MPI_Pack(
    mpi: &Mpi,
    inbuf: InBuffer,
    incount: Count,
    datatype: TypeArg,
    outbuf: OutBuffer,
    outsize: Count,
    position: InOut<Count>,
    _comm: &CommObject,
) -> Result {
    let data = mpi.buffer(inbuf, incount, datatype)?;
    let to = claim(&outbuf, outsize.non_negative(Class::Arg)?, position, data.len() as u64, Use::Write)?;
    data.pack_into(0, to);
    Ok(())
}

pub fn MPI_Unpack(
    mpi: &Mpi,
    inbuf: InBuffer,
    insize: Count,
    position: InOut<Count>,
    outbuf: OutBuffer,
    outcount: Count,
    datatype: TypeArg,
    _comm: &CommObject,
) -> Result {
    let data = mpi.buffer(outbuf, outcount, datatype)?;
    let from = claim(&inbuf, insize.checked()?, position, data.len() as u64, Use::Read)?;
    data.unpack_from(0, from);
    Ok(())
}

pub fn MPI_Pack_size(
    mpi: &Mpi,
    incount: Count,
    datatype: TypeArg,
    _comm: &CommObject,
    size: Out<Count>,
) -> Result {
    size.set(total(incount, datatype.with(mpi, |object| object.datatype.size())?)?);
    Ok(())
}

pub fn MPI_Pack_external(
    mpi: &Mpi,
    datarep: Text,
    inbuf: InBuffer,
    incount: Count,
    datatype: TypeArg,
    outbuf: OutBuffer,
    outsize: Extent,
    position: InOut<Extent>,
) -> Result {
    check_representation(datarep)?;
    let mut converter = Converter::new(mpi.buffer(inbuf, incount, datatype)?, mpi.datatype(datatype)?);
    let len = converter.remaining();
    let to = claim(&outbuf, outsize.non_negative(Class::Count)?, position, len, Use::Write)?;
    converter.encode(to);
    Ok(())
}

pub fn MPI_Unpack_external(
    mpi: &Mpi,
    datarep: Text,
    inbuf: InBuffer,
    insize: Extent,
    position: InOut<Extent>,
    outbuf: OutBuffer,
    outcount: Count,
    datatype: TypeArg,
) -> Result {
    check_representation(datarep)?;
    let mut converter = Converter::new(mpi.buffer(outbuf, outcount, datatype)?, mpi.datatype(datatype)?);
    let len = converter.remaining();
    let from = claim(&inbuf, insize.non_negative(Class::Count)?, position, len, Use::Read)?;
    converter.decode(from);
    Ok(())
}

pub fn MPI_Pack_external_size(
    mpi: &Mpi,
    datarep: Text,
    incount: Count,
    datatype: TypeArg,
    size: Out<Extent>,
) -> Result {
    check_representation(datarep)?;
    size.try_set(total(incount, datatype.with(mpi, |object| object.datatype.external_size())?)?)
}

fn check_representation(datarep: Text) -> Result {
    let name = datarep.string()?;
    ensure!(name == "external32", UnsupportedDatarep, "datarep is \"{name}\", but must be \"external32\"");
    Ok(())
}

fn total(count: Count, size: u64) -> Result<i64> {
    let bytes = count.checked()?.checked_mul(size).and_then(|bytes| i64::try_from(bytes).ok());
    bytes.ok_or_else(|| failure!(Count, "{count} elements of {size} bytes do not fit in 63 bits"))
}

/// Moves `position` over the next `len` bytes of a packed buffer of `size` bytes, and returns them.
fn claim(
    packed: &Choice,
    size: u64,
    position: InOut<impl Element<Value = i64>>,
    len: u64,
    how: Use,
) -> Result<Span<'_>> {
    let (name, start) = (packed.name(), position.get());
    ensure!(start >= 0, Arg, "position is {start}, but must not be negative");
    let end = (start as u64).saturating_add(len);
    ensure!(
        end <= size,
        Truncate,
        "the data takes {len} bytes from position {start}, but {name} has {size} in all"
    );
    ensure!(len == 0 || packed.address() != Address::NULL, Buffer, "{name} is a null pointer");
    sanitizer::check(packed.address().offset(start), len as usize, how);
    position.set(end as i64);
    packed.span(start as usize, len as usize)
}
