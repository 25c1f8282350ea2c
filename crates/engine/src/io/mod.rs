//! MPI-IO over POSIX files.
//!
//! Every feature needs only messages and file-system calls, so ranks may be on any hosts that share
//! the file. It caches nothing: once a call returns, its data is with the kernel. A collective call
//! that fails on one rank, by its arguments or in the file system, fails on every rank.

mod chunks;
mod failure;
mod hints;
mod open;
mod pattern;
mod plan;
mod pointer;
mod representation;
mod served_lock;
mod sieve;
mod transfer;
mod two_phase;
mod view;

pub use chunks::{Convert, Data};
pub use hints::Hints;
pub use open::{Mode, delete};
pub use representation::Representation;
pub use transfer::{Direction, Start, Transfer};
pub use view::View;

use std::cell::{Cell, RefCell};
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::sys::disk::Disk;
use failure::{Attempt, require_same};
use pointer::SharedPointer;
use served_lock::ServedLock;

use crate::coll::{CollOp, Team};
use crate::comm::agree;
use crate::sys::lock;
use crate::{Result, ensure};

/// What a seek counts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Whence {
    Start,
    Current,
    End,
}

pub struct File {
    pub team: Rc<Team>,
    pub mode: Mode,
    pub hints: Cell<Hints>,
    disk: Disk,
    path: PathBuf,
    /// What this rank deletes at the close.
    doomed: Option<PathBuf>,
    view: RefCell<Rc<View>>,
    /// The individual pointer, as a position in the view's stream.
    position: Cell<u64>,
    shared: SharedPointer,
    atomic: Cell<bool>,
    served_lock: Option<ServedLock>,
}

impl File {
    pub fn path(&self) -> &Path {
        &self.path
    }

    fn coll_op(&self) -> CollOp {
        CollOp::for_setup(&self.team)
    }

    /// Makes progress even if `operation` ends at once, since a program may be polling the file.
    fn wait<T>(&self, operation: impl Future<Output = T>) -> T {
        self.team.engine.progress();
        self.team.engine.block_on(operation)
    }

    /// For a query that a program may repeat until another rank has acted.
    fn poll(&self) {
        self.team.engine.poll_for(|| None::<()>);
    }

    /// Collective. Fails on every rank if the `arguments` of any are bad.
    pub fn agree<T>(&self, arguments: Result<T>) -> Result<T> {
        self.wait(agree(&self.coll_op(), arguments))
    }

    fn require(&self, direction: Direction) -> Result {
        let path = self.path.display();
        match direction {
            Direction::Read => ensure!(self.mode.read, Access, "\"{path}\" was opened with MPI_MODE_WRONLY"),
            Direction::Write => {
                ensure!(self.mode.write, ReadOnly, "\"{path}\" was opened with MPI_MODE_RDONLY")
            }
        }
        Ok(())
    }

    fn require_random_access(&self) -> Result {
        let path = self.path.display();
        ensure!(
            !self.mode.sequential,
            UnsupportedOperation,
            "\"{path}\" was opened with MPI_MODE_SEQUENTIAL"
        );
        Ok(())
    }

    pub fn view(&self) -> Rc<View> {
        self.view.borrow().clone()
    }

    /// Checks this rank's arguments for [`Self::set_view`].
    pub fn check_view(&self, view: &View, displacement: Option<u64>) -> Result {
        ensure!(
            displacement.is_some() || self.mode.sequential,
            Arg,
            "disp is MPI_DISPLACEMENT_CURRENT, which needs a file opened with MPI_MODE_SEQUENTIAL"
        );
        view.check_displacements(self.mode.write)
    }

    /// Collective. With no `displacement`, the view starts where the shared pointer is.
    pub fn set_view(&self, mut view: View, displacement: Option<u64>) -> Result {
        let coll = self.coll_op();
        self.wait(require_same(&coll, "datarep", [view.representation.fingerprint()]))?;
        let old_position = self.wait(self.replace_shared(&coll, 0));
        view.displacement = displacement.map_or_else(|| self.view().byte_offset(old_position), Ok)?;
        self.view.replace(Rc::new(view));
        self.position.set(0);
        Ok(())
    }

    /// Sets the shared pointer to rank 0's `position` before any rank returns, and says where it was.
    async fn replace_shared(&self, coll: &CollOp, position: u64) -> u64 {
        let mut old = [if coll.rank() == 0 { self.shared.replace(position).await } else { 0 }];
        coll.bcast_words(&mut old, 0).await;
        old[0]
    }

    /// The file offset of an offset in etypes.
    pub fn byte_offset(&self, offset: i64) -> Result<u64> {
        let view = self.view();
        view.byte_offset(view.position(offset.into())?)
    }

    /// The individual pointer, in etypes.
    pub fn offset(&self) -> Result<u64> {
        self.require_random_access()?;
        Ok(self.view().offset(self.position.get()))
    }

    /// The shared pointer, in etypes.
    pub fn shared_offset(&self) -> u64 {
        self.poll();
        self.view().offset(self.wait(self.shared.advance(0)))
    }

    pub fn seek(&self, offset: i64, whence: Whence) -> Result {
        self.require_random_access()?;
        if whence == Whence::End {
            self.team.engine.progress();
        }
        let origin = Attempt("measure", &self.path)
            .check(self.origin(whence, || self.view().offset(self.position.get())))?;
        self.position.set(self.view().position(i128::from(origin) + i128::from(offset))?);
        Ok(())
    }

    /// Collective.
    pub fn seek_shared(&self, offset: i64, whence: Whence) -> Result {
        self.require_random_access()?;
        let coll = self.coll_op();
        self.wait(require_same(&coll, "offset or whence", [offset as u64, whence as u64]))?;
        let origin = if coll.rank() == 0 { self.origin(whence, || self.shared_offset()) } else { Ok(0) };
        self.wait(async {
            let mut origin = [Attempt("measure", &self.path).agree(&coll, origin).await?];
            coll.bcast_words(&mut origin, 0).await;
            let position = self.view().position(i128::from(origin[0]) + i128::from(offset));
            self.replace_shared(&coll, agree(&coll, position).await?).await;
            Ok(())
        })
    }

    /// What `whence` stands for, in etypes.
    fn origin(&self, whence: Whence, current: impl FnOnce() -> u64) -> io::Result<u64> {
        match whence {
            Whence::Start => Ok(0),
            Whence::Current => Ok(current()),
            Whence::End => lock::unlocked(|| self.disk.size()).map(|size| self.view().end_offset(size)),
        }
    }

    pub fn size(&self) -> Result<u64> {
        self.poll();
        Attempt("measure", &self.path).check(lock::unlocked(|| self.disk.size()))
    }

    /// Collective.
    pub fn set_size(&self, size: u64) -> Result {
        self.change_size("resize", size, Disk::resize)
    }

    /// Collective.
    pub fn preallocate(&self, size: u64) -> Result {
        self.change_size("allocate space for", size, Disk::allocate)
    }

    fn change_size(
        &self,
        action: &'static str,
        size: u64,
        change: fn(&Disk, u64) -> io::Result<()>,
    ) -> Result {
        self.require(Direction::Write)?;
        self.require_random_access()?;
        let coll = self.coll_op();
        self.wait(require_same(&coll, "size", [size]))?;
        let outcome = if coll.rank() == 0 { lock::unlocked(|| change(&self.disk, size)) } else { Ok(()) };
        self.wait(Attempt(action, &self.path).agree(&coll, outcome))
    }

    /// Collective. Afterwards the storage device has all that any rank wrote, and reads see all that it has.
    pub fn sync(&self) -> Result {
        let coll = self.coll_op();
        let synced = self.wait(Attempt("sync", &self.path).agree(&coll, lock::unlocked(|| self.disk.sync())));
        lock::unlocked(|| {
            self.disk.bypass_cache();
            self.disk.refresh();
        });
        synced
    }

    pub fn is_atomic(&self) -> bool {
        self.atomic.get()
    }

    /// Collective.
    pub fn set_atomic(&self, atomic: bool) -> Result {
        self.wait(require_same(&self.coll_op(), "flag", [atomic.into()]))?;
        self.atomic.set(atomic);
        Ok(())
    }
}
