//! MPI-IO: opening files, their properties, views and pointers.

pub mod access;
pub mod datarep;

use std::os::unix::ffi::OsStrExt;

use fastbox_engine::coll::CollOp;
use fastbox_engine::comm::agree;
use fastbox_engine::io::{self, File, Hints, Mode, View, Whence};

use super::failure::for_agreement;
use super::prelude::*;

fn mode_of(amode: Int) -> Result<Mode> {
    let bits = amode.get();
    let has = |flag: i32| bits & flag != 0;
    let accesses = [abi::MPI_MODE_RDONLY, abi::MPI_MODE_WRONLY, abi::MPI_MODE_RDWR];
    let mode = Mode {
        read: !has(abi::MPI_MODE_WRONLY),
        write: !has(abi::MPI_MODE_RDONLY),
        create: has(abi::MPI_MODE_CREATE),
        exclusive: has(abi::MPI_MODE_EXCL),
        append: has(abi::MPI_MODE_APPEND),
        sequential: has(abi::MPI_MODE_SEQUENTIAL),
        delete_on_close: has(abi::MPI_MODE_DELETE_ON_CLOSE),
        bits,
    };
    let broken = if accesses.into_iter().filter(|&access| has(access)).count() != 1 {
        "have exactly one of MPI_MODE_RDONLY, MPI_MODE_WRONLY and MPI_MODE_RDWR"
    } else if !mode.write && (mode.create || mode.exclusive) {
        "not combine MPI_MODE_RDONLY with MPI_MODE_CREATE or MPI_MODE_EXCL"
    } else if mode.sequential && has(abi::MPI_MODE_RDWR) {
        "not combine MPI_MODE_RDWR with MPI_MODE_SEQUENTIAL"
    } else {
        return Ok(mode);
    };
    Err(failure!(Amode, "amode is {amode}, but must {broken}"))
}

fn updated(hints: Hints, info: Option<&Info>) -> Hints {
    hints.with(|key| info?.get(key))
}

impl FileObject {
    /// Collective. Fails on every rank if `check` fails on any.
    fn agree<T>(&self, check: impl FnOnce() -> Result<T>) -> Result<T> {
        Ok(self.file.agree(for_agreement(&self.errhandler.get(), check())?)?)
    }
}

pub fn MPI_File_open(
    mpi: &Mpi,
    comm: &CommObject,
    filename: Text,
    amode: Int,
    info: Handle<Info>,
    fh: Option<Out<FileObject>>,
) -> Result {
    fh.inspect(|fh| fh.set(Id::NULL));
    let check = || {
        let fh = fh.ok_or_else(|| failure!(Arg, "fh is a null pointer"))?;
        Ok((fh, mode_of(amode)?, filename.bytes()?, info.optional(mpi)?))
    };
    let checked = for_agreement(&mpi.file_errhandler.get(), check())?;
    let team = comm.intra()?.duplicate().team;
    let (fh, mode, name, info) = mpi.engine().block_on(agree(&CollOp::for_setup(&team), checked))?;
    let hints = updated(Hints::new(team.size), info.as_deref());
    let object = FileObject {
        handle: OwnHandle::default(),
        errhandler: ErrhandlerSlot::new(mpi.file_errhandler.get()),
        file: File::open(team, name, mode, hints)?,
        split: None.into(),
        session: comm.session.clone(),
    };
    fh.publish(mpi, &Rc::new(object))
}

/// The file is closed and the handle freed even if the call reports that data was lost.
pub fn MPI_File_close(mpi: &Mpi, fh: InOut<FileObject>) -> Result {
    let object = fh.item().get(mpi)?;
    let closed = object.file.close();
    fh.release(mpi)?;
    closed.map_err(|error| Failure::from(error).on(&*object))?;
    drop(object);
    mpi.engine().release_links();
    Ok(())
}

pub fn MPI_File_delete(_mpi: &Mpi, filename: Text, _info: Option<&Info>) -> Result {
    Ok(io::delete(filename.bytes()?)?)
}

pub fn MPI_File_set_size(_mpi: &Mpi, fh: &FileObject, size: Offset) -> Result {
    Ok(fh.file.set_size(fh.agree(|| size.non_negative(Class::Arg))?)?)
}

pub fn MPI_File_preallocate(_mpi: &Mpi, fh: &FileObject, size: Offset) -> Result {
    Ok(fh.file.preallocate(fh.agree(|| size.non_negative(Class::Arg))?)?)
}

pub fn MPI_File_get_size(_mpi: &Mpi, fh: &FileObject, size: Out<Offset>) -> Result {
    size.set(fh.file.size()? as i64);
    Ok(())
}

pub fn MPI_File_get_group(mpi: &Mpi, fh: &FileObject, group: Out<GroupObject>) -> Result {
    group.give(mpi, fh.file.team.group.clone(), fh.session.clone())
}

pub fn MPI_File_get_amode(_mpi: &Mpi, fh: &FileObject, amode: Out<Int>) -> Result {
    amode.set(fh.file.mode.bits);
    Ok(())
}

pub fn MPI_File_set_info(_mpi: &Mpi, fh: &FileObject, info: Option<&Info>) -> Result {
    fh.file.hints.update(|hints| updated(hints, info));
    Ok(())
}

pub fn MPI_File_get_info(mpi: &Mpi, fh: &FileObject, info_used: Out<Info>) -> Result {
    let info = Info::default();
    fh.file.hints.get().entries().for_each(|(key, value)| info.set(key, value));
    info.set_memory_kinds();
    let name = fh.file.path().as_os_str().as_bytes();
    if name.len() < abi::MPI_MAX_INFO_VAL as usize {
        info.set("filename", name);
    }
    info_used.publish(mpi, &Rc::new(info))
}

pub fn MPI_File_set_view(
    mpi: &Mpi,
    fh: &FileObject,
    disp: Offset,
    etype: TypeArg,
    filetype: TypeArg,
    datarep: Text,
    info: Handle<Info>,
) -> Result {
    let (view, displacement, info) = fh.agree(|| {
        let (etype, filetype) = (mpi.datatype(etype)?, mpi.datatype(filetype)?);
        let view = View::new(etype, filetype, mpi.representation(datarep)?)?;
        let explicit = disp.get() != abi::MPI_DISPLACEMENT_CURRENT;
        let displacement = explicit.then(|| disp.non_negative(Class::Arg)).transpose()?;
        fh.file.check_view(&view, displacement)?;
        Ok((view, displacement, info.optional(mpi)?))
    })?;
    fh.file.set_view(view, displacement)?;
    MPI_File_set_info(mpi, fh, info.as_deref())
}

pub fn MPI_File_get_view(
    mpi: &Mpi,
    fh: &FileObject,
    disp: Out<Offset>,
    etype: Out<TypeObject>,
    filetype: Out<TypeObject>,
    datarep: OutText,
) -> Result {
    let view = fh.file.view();
    datarep.set(view.representation.name(), abi::MPI_MAX_DATAREP_STRING)?;
    disp.set(view.displacement as i64);
    etype.set(TypeObject::handle_for(mpi, &view.etype)?);
    filetype.set(TypeObject::handle_for(mpi, &view.filetype)?);
    Ok(())
}

pub fn MPI_File_get_type_extent(
    mpi: &Mpi,
    fh: &FileObject,
    datatype: TypeArg,
    extent: Out<Extent>,
) -> Result {
    extent.set(fh.file.view().representation.in_file(&datatype.get(mpi)?.datatype)?.extent);
    Ok(())
}

pub fn MPI_File_get_byte_offset(_mpi: &Mpi, fh: &FileObject, offset: Offset, disp: Out<Offset>) -> Result {
    disp.set(fh.file.byte_offset(offset.get())? as i64);
    Ok(())
}

fn whence_of(whence: Int) -> Result<Whence> {
    match whence.get() {
        abi::MPI_SEEK_SET => Ok(Whence::Start),
        abi::MPI_SEEK_CUR => Ok(Whence::Current),
        abi::MPI_SEEK_END => Ok(Whence::End),
        _ => Err(failure!(Arg, "whence is {whence}, but must be MPI_SEEK_SET, MPI_SEEK_CUR or MPI_SEEK_END")),
    }
}

pub fn MPI_File_seek(_mpi: &Mpi, fh: &FileObject, offset: Offset, whence: Int) -> Result {
    Ok(fh.file.seek(offset.get(), whence_of(whence)?)?)
}

pub fn MPI_File_seek_shared(_mpi: &Mpi, fh: &FileObject, offset: Offset, whence: Int) -> Result {
    Ok(fh.file.seek_shared(offset.get(), fh.agree(|| whence_of(whence))?)?)
}

pub fn MPI_File_get_position(_mpi: &Mpi, fh: &FileObject, offset: Out<Offset>) -> Result {
    offset.set(fh.file.offset()? as i64);
    Ok(())
}

pub fn MPI_File_get_position_shared(_mpi: &Mpi, fh: &FileObject, offset: Out<Offset>) -> Result {
    offset.set(fh.file.shared_offset() as i64);
    Ok(())
}

pub fn MPI_File_set_atomicity(_mpi: &Mpi, fh: &FileObject, flag: bool) -> Result {
    Ok(fh.file.set_atomic(flag)?)
}

pub fn MPI_File_get_atomicity(_mpi: &Mpi, fh: &FileObject, flag: Out<bool>) -> Result {
    flag.set(fh.file.is_atomic());
    Ok(())
}

pub fn MPI_File_sync(_mpi: &Mpi, fh: &FileObject) -> Result {
    Ok(fh.file.sync()?)
}
