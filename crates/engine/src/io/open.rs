//! Opening, closing and deleting files.
#![forbid(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::ffi::OsStr;
use std::fs::{self, OpenOptions};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::rc::Rc;

use super::failure::{Attempt, require_same};
use super::pointer::SharedPointer;
use super::{File, Hints};
use crate::Result;
use crate::coll::{CollOp, Team};
use crate::sys::disk::Disk;
use crate::sys::{lock, streams};

/// With these, other MPIs let a name choose a file-system driver. Here one driver serves all.
const PREFIXES: [&str; 10] =
    ["ufs", "nfs", "lustre", "gpfs", "panfs", "pvfs2", "xfs", "beegfs", "ime", "quobyte"];

/// An access mode, already checked for contradictions.
#[derive(Clone, Copy, Debug)]
pub struct Mode {
    pub read: bool,
    pub write: bool,
    pub create: bool,
    pub exclusive: bool,
    pub append: bool,
    pub sequential: bool,
    pub delete_on_close: bool,
    /// The caller's own encoding of all of it, on which ranks must agree.
    pub bits: i32,
}

fn path_of(name: &[u8]) -> &Path {
    let mut parts = name.splitn(2, |&byte| byte == b':');
    let known = parts
        .next()
        .is_some_and(|first| PREFIXES.iter().any(|prefix| first.eq_ignore_ascii_case(prefix.as_bytes())));
    Path::new(OsStr::from_bytes(parts.next().filter(|_| known).unwrap_or(name)))
}

pub fn delete(name: &[u8]) -> Result {
    let path = path_of(name);
    Attempt("delete", path).check(lock::unlocked(|| fs::remove_file(path)))
}

fn open_disk(path: &Path, mode: Mode, creates: bool, permissions: u32) -> io::Result<Disk> {
    let open = |readable| {
        let _reserved = streams::reserve();
        let mut options = OpenOptions::new();
        options.read(readable).write(mode.write).create(creates).create_new(creates && mode.exclusive);
        let file = options.mode(permissions).open(path)?;
        if file.metadata()?.is_dir() {
            return Err(io::Error::from_raw_os_error(crate::sys::errno::EISDIR));
        }
        Ok(Disk::new(file, readable))
    };
    // Even a write-only file is read, to keep the holes between the pieces of a write.
    lock::unlocked(|| match open(true) {
        Err(error) if !mode.read && error.kind() == io::ErrorKind::PermissionDenied => open(false),
        outcome => outcome,
    })
}

impl File {
    /// Collective. The file takes `team`'s message space for its own.
    pub fn open(team: Rc<Team>, name: &[u8], mode: Mode, hints: Hints) -> Result<Rc<Self>> {
        let (path, coll) = (path_of(name), CollOp::for_setup(&team));
        let attempt = Attempt("open", path);
        team.engine.block_on(async {
            require_same(&coll, "amode", [mode.bits as u64]).await?;
            let open = |creates| open_disk(path, mode, creates, hints.permissions);
            let mut created = None;
            if mode.create {
                created = attempt.agree(&coll, (team.rank == 0).then(|| open(true)).transpose()).await?;
            }
            let opened = created.map_or_else(|| open(false), Ok).and_then(|disk| {
                // The program may change its working directory before it closes the file.
                let doomed = (mode.delete_on_close && team.rank == 0)
                    .then(|| std::path::absolute(path))
                    .transpose()?;
                Ok((if mode.append { disk.size()? } else { 0 }, disk, doomed))
            });
            let (start, disk, doomed) = attempt.agree(&coll, opened).await?;
            let file = Self {
                team: team.clone(),
                disk,
                path: path.to_owned(),
                doomed,
                mode,
                hints: Cell::new(hints),
                view: RefCell::default(),
                position: Cell::new(start),
                shared: SharedPointer::new(&coll).await,
                atomic: Cell::new(false),
            };
            if mode.append {
                file.replace_shared(&coll, start).await;
            }
            Ok(Rc::new(file))
        })
    }

    /// Collective. Afterwards any process that opens the file sees all that was written.
    pub fn close(&self) -> Result {
        let coll = self.coll_op();
        self.wait(async {
            let closed =
                Attempt("close", &self.path).agree(&coll, lock::unlocked(|| self.disk.close())).await;
            self.shared.close().await;
            if !self.mode.delete_on_close {
                return closed;
            }
            let removed = match self.doomed.as_ref().map(|path| lock::unlocked(|| fs::remove_file(path))) {
                // Ranks that opened one file separately all try to delete it.
                Some(Err(error)) if error.kind() != io::ErrorKind::NotFound => Err(error),
                _ => Ok(()),
            };
            closed.and(Attempt("delete", &self.path).agree(&coll, removed).await)
        })
    }
}
