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
use super::served_lock::ServedLock;
use super::{File, Hints};
use crate::Result;
use crate::coll::{CollOp, Team};
use crate::sys::disk::Disk;
use crate::sys::file_system::{self, FileSystem, Kind};
use crate::sys::lustre::{self, Stripes};
use crate::sys::{lock, streams};

/// With these, other MPIs let a name choose a file-system driver. Here only `nfs` and `lustre` change anything.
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

/// The path, and the kind of file system that a prefix names.
fn parse(name: &[u8]) -> (&Path, Option<Kind>) {
    let strip = |prefix: &'static str| {
        let (first, rest) = name.split_at_checked(prefix.len())?;
        Some((prefix, rest.strip_prefix(b":").filter(|_| first.eq_ignore_ascii_case(prefix.as_bytes()))?))
    };
    let (prefix, rest) = PREFIXES.into_iter().find_map(strip).unwrap_or(("", name));
    let kind = match prefix {
        "nfs" => Some(Kind::Nfs),
        "lustre" => Some(Kind::Lustre),
        _ => None,
    };
    (Path::new(OsStr::from_bytes(rest)), kind)
}

/// Runs `action` on what `path` leads to now. An NFS client remembers for up to a minute which file a name stood for,
/// or that there was none, unless it sees that the folder has changed.
fn looking_afresh<T>(path: &Path, action: impl Fn() -> io::Result<T>) -> io::Result<T> {
    let from_here = Path::new(".").join(path);
    let folders = Vec::from_iter(from_here.ancestors().skip(1));
    folders.iter().take(1).for_each(|folder| file_system::revalidate_folder(folder));
    action().or_else(|error| {
        if !matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::StaleNetworkFileHandle) {
            return Err(error);
        }
        // From the top, since a folder on the way may be new too.
        folders.into_iter().rev().for_each(file_system::revalidate_folder);
        action()
    })
}

pub fn delete(name: &[u8]) -> Result {
    let (path, _) = parse(name);
    Attempt("delete", path).check(lock::unlocked(|| looking_afresh(path, || fs::remove_file(path))))
}

struct Opening<'a> {
    path: &'a Path,
    named: Option<Kind>,
    mode: Mode,
    hints: Hints,
    is_first_rank: bool,
}

impl Opening<'_> {
    /// Also says whether the descriptor can read.
    fn descriptor(&self, create: bool, exclusive: bool, flags: i32) -> io::Result<(fs::File, bool)> {
        let open = |readable| {
            let _reserved = streams::reserve();
            let mut options = OpenOptions::new();
            options.read(readable).write(self.mode.write).create(create).create_new(exclusive);
            options.mode(self.hints.permissions).custom_flags(flags);
            let file = looking_afresh(self.path, || options.open(self.path))?;
            if file.metadata()?.is_dir() {
                return Err(io::Error::from_raw_os_error(crate::sys::errno::EISDIR));
            }
            Ok((file, readable))
        };
        // Even a write-only file is read, to keep the holes between the pieces of a write.
        match open(true) {
            Err(error) if !self.mode.read && error.kind() == io::ErrorKind::PermissionDenied => open(false),
            outcome => outcome,
        }
    }

    /// The first rank also learns the file's stripes.
    fn disk(&self, creates: bool) -> io::Result<(Disk, Option<Stripes>)> {
        let wanted =
            Some(self.hints.wanted_stripes).filter(|&wanted| creates && wanted != Stripes::default());
        let flags = if wanted.is_some() { lustre::DELAY_LAYOUT } else { 0 };
        let (mut file, mut readable) = self.descriptor(creates, creates && self.mode.exclusive, flags)?;
        let file_system = FileSystem::of(&file, self.named)?;
        let is_lustre = file_system.kind == Kind::Lustre;
        if is_lustre && wanted.is_some_and(|wanted| !wanted.apply(&file)) {
            // A hint must not make the call fail. An ordinary opening gives the file the default layout.
            (file, readable) = self.descriptor(false, false, 0).unwrap_or((file, readable));
        }
        let stripes = (is_lustre && self.is_first_rank).then(|| Stripes::of(&file)).flatten();
        let disk = Disk::new(file, readable, file_system);
        // A file that is only read may use the cache until the program shows, by a sync, that others write to it.
        if self.mode.write {
            disk.bypass_cache();
        }
        disk.refresh();
        Ok((disk, stripes))
    }
}

/// Collective. Returns the hints as the file systems of all ranks allow them, and whether a lock that one of these
/// ranks takes keeps the others out.
async fn agree_on_file_system(
    coll: &CollOp,
    hints: Hints,
    own: FileSystem,
    stripes: Option<Stripes>,
) -> (Hints, bool) {
    let Stripes { size, count } = stripes.unwrap_or_default();
    let all = coll.allgather_words([own.locks_hold.into(), own.device, size.into(), count.into()]).await;
    let [_, device, size, count] = all[0];
    let locks_hold = all.iter().all(|&[hold, ..]| hold != 0);
    let is_one_client = coll.team.is_on_one_host() && all.iter().all(|&[_, theirs, ..]| theirs == device);
    let stripes = (size > 0).then_some(Stripes { size: size as u32, count: count as u16 });
    (hints.for_file(locks_hold, stripes), locks_hold || is_one_client)
}

impl File {
    /// Collective. The file takes `team`'s message space for its own.
    pub fn open(team: Rc<Team>, name: &[u8], mode: Mode, hints: Hints) -> Result<Rc<Self>> {
        let ((path, named), coll) = (parse(name), CollOp::for_setup(&team));
        let opening = Opening { path, named, mode, hints, is_first_rank: team.rank == 0 };
        let attempt = Attempt("open", path);
        team.engine.block_on(async {
            require_same(&coll, "amode", [mode.bits as u64]).await?;
            let open = |creates| lock::unlocked(|| opening.disk(creates));
            let mut created = None;
            if mode.create {
                created = attempt.agree(&coll, (team.rank == 0).then(|| open(true)).transpose()).await?;
            }
            let opened = created.map_or_else(|| open(false), Ok).and_then(|(disk, stripes)| {
                // The program may change its working directory before it closes the file.
                let doomed = (mode.delete_on_close && team.rank == 0)
                    .then(|| std::path::absolute(path))
                    .transpose()?;
                Ok((if mode.append { disk.size()? } else { 0 }, disk, stripes, doomed))
            });
            let (start, disk, stripes, doomed) = attempt.agree(&coll, opened).await?;
            let (hints, locks_suffice) = agree_on_file_system(&coll, hints, disk.file_system, stripes).await;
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
                served_lock: (!locks_suffice).then(|| ServedLock::new(&team)),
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
            if let Some(lock) = &self.served_lock {
                lock.close().await;
            }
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
