//! MPI-IO.
#![expect(unused_variables, reason = "some functions are not built")]

use super::prelude::*;

pub fn MPI_File_close(mpi: &Mpi, fh: InOut<FileObject>) -> Result {
    unsupported()
}

pub fn MPI_File_delete(mpi: &Mpi, filename: Text, info: Option<&Info>) -> Result {
    unsupported()
}

pub fn MPI_File_get_amode(mpi: &Mpi, fh: &FileObject, amode: Out<Int>) -> Result {
    unsupported()
}

pub fn MPI_File_get_atomicity(mpi: &Mpi, fh: &FileObject, flag: Out<bool>) -> Result {
    unsupported()
}

pub fn MPI_File_get_byte_offset(mpi: &Mpi, fh: &FileObject, offset: Offset, disp: Out<Offset>) -> Result {
    unsupported()
}

pub fn MPI_File_get_group(mpi: &Mpi, fh: &FileObject, group: Out<GroupObject>) -> Result {
    unsupported()
}

pub fn MPI_File_get_info(mpi: &Mpi, fh: &FileObject, info_used: Out<Info>) -> Result {
    unsupported()
}

pub fn MPI_File_get_position(mpi: &Mpi, fh: &FileObject, offset: Out<Offset>) -> Result {
    unsupported()
}

pub fn MPI_File_get_position_shared(mpi: &Mpi, fh: &FileObject, offset: Out<Offset>) -> Result {
    unsupported()
}

pub fn MPI_File_get_size(mpi: &Mpi, fh: &FileObject, size: Out<Offset>) -> Result {
    unsupported()
}

pub fn MPI_File_get_type_extent(
    mpi: &Mpi,
    fh: &FileObject,
    datatype: TypeArg,
    extent: Out<Extent>,
) -> Result {
    unsupported()
}

pub fn MPI_File_get_view(
    mpi: &Mpi,
    fh: &FileObject,
    disp: Out<Offset>,
    etype: Out<TypeObject>,
    filetype: Out<TypeObject>,
    datarep: OutText,
) -> Result {
    unsupported()
}

pub fn MPI_File_open(
    mpi: &Mpi,
    comm: &CommObject,
    filename: Text,
    amode: Int,
    info: Option<&Info>,
    fh: Out<FileObject>,
) -> Result {
    unsupported()
}

pub fn MPI_File_preallocate(mpi: &Mpi, fh: &FileObject, size: Offset) -> Result {
    unsupported()
}

pub fn MPI_File_read(
    mpi: &Mpi,
    fh: &FileObject,
    buf: OutBuffer,
    count: Count,
    datatype: TypeArg,
    form: IoForm,
) -> Result {
    unsupported()
}

pub fn MPI_File_read_all(
    mpi: &Mpi,
    fh: &FileObject,
    buf: OutBuffer,
    count: Count,
    datatype: TypeArg,
    form: IoForm,
) -> Result {
    unsupported()
}

pub fn MPI_File_read_all_end(mpi: &Mpi, fh: &FileObject, buf: OutBuffer, status: OutStatus) -> Result {
    unsupported()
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
    unsupported()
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
    unsupported()
}

pub fn MPI_File_read_at_all_end(mpi: &Mpi, fh: &FileObject, buf: OutBuffer, status: OutStatus) -> Result {
    unsupported()
}

pub fn MPI_File_read_ordered(
    mpi: &Mpi,
    fh: &FileObject,
    buf: OutBuffer,
    count: Count,
    datatype: TypeArg,
    form: IoForm,
) -> Result {
    unsupported()
}

pub fn MPI_File_read_ordered_end(mpi: &Mpi, fh: &FileObject, buf: OutBuffer, status: OutStatus) -> Result {
    unsupported()
}

pub fn MPI_File_read_shared(
    mpi: &Mpi,
    fh: &FileObject,
    buf: OutBuffer,
    count: Count,
    datatype: TypeArg,
    form: IoForm,
) -> Result {
    unsupported()
}

pub fn MPI_File_seek(mpi: &Mpi, fh: &FileObject, offset: Offset, whence: Int) -> Result {
    unsupported()
}

pub fn MPI_File_seek_shared(mpi: &Mpi, fh: &FileObject, offset: Offset, whence: Int) -> Result {
    unsupported()
}

pub fn MPI_File_set_atomicity(mpi: &Mpi, fh: &FileObject, flag: bool) -> Result {
    unsupported()
}

pub fn MPI_File_set_info(mpi: &Mpi, fh: &FileObject, info: Option<&Info>) -> Result {
    unsupported()
}

pub fn MPI_File_set_size(mpi: &Mpi, fh: &FileObject, size: Offset) -> Result {
    unsupported()
}

pub fn MPI_File_set_view(
    mpi: &Mpi,
    fh: &FileObject,
    disp: Offset,
    etype: TypeArg,
    filetype: TypeArg,
    datarep: Text,
    info: Option<&Info>,
) -> Result {
    unsupported()
}

pub fn MPI_File_sync(mpi: &Mpi, fh: &FileObject) -> Result {
    unsupported()
}

pub fn MPI_File_write(
    mpi: &Mpi,
    fh: &FileObject,
    buf: InBuffer,
    count: Count,
    datatype: TypeArg,
    form: IoForm,
) -> Result {
    unsupported()
}

pub fn MPI_File_write_all(
    mpi: &Mpi,
    fh: &FileObject,
    buf: InBuffer,
    count: Count,
    datatype: TypeArg,
    form: IoForm,
) -> Result {
    unsupported()
}

pub fn MPI_File_write_all_end(mpi: &Mpi, fh: &FileObject, buf: InBuffer, status: OutStatus) -> Result {
    unsupported()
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
    unsupported()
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
    unsupported()
}

pub fn MPI_File_write_at_all_end(mpi: &Mpi, fh: &FileObject, buf: InBuffer, status: OutStatus) -> Result {
    unsupported()
}

pub fn MPI_File_write_ordered(
    mpi: &Mpi,
    fh: &FileObject,
    buf: InBuffer,
    count: Count,
    datatype: TypeArg,
    form: IoForm,
) -> Result {
    unsupported()
}

pub fn MPI_File_write_ordered_end(mpi: &Mpi, fh: &FileObject, buf: InBuffer, status: OutStatus) -> Result {
    unsupported()
}

pub fn MPI_File_write_shared(
    mpi: &Mpi,
    fh: &FileObject,
    buf: InBuffer,
    count: Count,
    datatype: TypeArg,
    form: IoForm,
) -> Result {
    unsupported()
}

pub fn MPI_Register_datarep(
    mpi: &Mpi,
    datarep: Text,
    read_conversion_fn: ConversionFunction,
    write_conversion_fn: ConversionFunction,
    dtype_file_extent_fn: ExtentFunction,
    extra_state: ExtraState,
) -> Result {
    unsupported()
}
