//! Reads and writes, independent and collective, from their arguments to their byte count.
#![forbid(unsafe_code)]

use std::io;
use std::ops::Range;
use std::rc::Rc;

use super::chunks::{Chunks, Data};
use super::failure::Attempt;
use super::plan::{Plan, Survey};
use super::sieve::{self, Sieve};
use super::two_phase::Exchange;
use super::{File, Hints, View};
use crate::coll::CollOp;
use crate::comm::first_error;
use crate::datatype::Buffer;
use crate::sys::disk::Disk;
use crate::sys::lock;
use crate::{Error, Result, ensure};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Read,
    Write,
}

/// Where in the view a transfer starts. A file pointer moves by all that was asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    /// In etypes.
    At(i64),
    Individual,
    Shared,
    /// At the shared pointer, after the data of all lower ranks. Collective.
    Ordered,
}

/// A checked transfer that has its place in the file. It keeps what it needs of the file's state.
pub struct Transfer {
    file: Rc<File>,
    chunks: Chunks,
    route: Route,
}

struct Route {
    direction: Direction,
    view: Rc<View>,
    hints: Hints,
    atomic: bool,
}

impl File {
    /// Checks a transfer of `data`, and moves the pointer it uses. An ordered transfer
    /// meets the other ranks even if it fails.
    pub fn transfer(
        self: &Rc<Self>,
        direction: Direction,
        start: Start,
        data: Result<Data>,
    ) -> Result<Transfer> {
        // A program may poll by reading.
        self.team.engine.progress();
        let view = self.view();
        let checked = data.and_then(|data| self.chunks(direction, &view, data));
        if checked.is_err() && start == Start::Ordered {
            self.wait(self.claim_in_order(0));
        }
        let mut chunks = checked?;
        let len = chunks.left().end;
        let range = match start {
            Start::At(offset) => {
                self.require_random_access()?;
                view.range(view.position(offset.into())?, len)?
            }
            Start::Individual => {
                self.require_random_access()?;
                view.range(self.position.get(), len).inspect(|range| self.position.set(range.end))?
            }
            Start::Shared => view.range(self.wait(self.shared.advance(len)), len)?,
            Start::Ordered => view.range(self.wait(self.claim_in_order(len)), len)?,
        };
        chunks.place(range);
        let route = Route { direction, view, hints: self.hints.get(), atomic: self.atomic.get() };
        Ok(Transfer { file: self.clone(), chunks, route })
    }

    /// Collective, in place of [`Transfer::collective`], for a rank whose arguments are bad. It moves no data of
    /// its own, but may still aggregate that of others, and then gives them `error`.
    pub fn refuse(
        self: &Rc<Self>,
        direction: Direction,
        error: Error,
    ) -> impl Future<Output = Result<u64>> + use<> {
        let chunks = Chunks::unconverted(direction, Buffer::EMPTY);
        let route =
            Route { direction, view: Rc::default(), hints: self.hints.get(), atomic: self.atomic.get() };
        Transfer { file: self.clone(), chunks, route }.meet(Err(error))
    }

    fn chunks(&self, direction: Direction, view: &View, data: Data) -> Result<Chunks> {
        self.require(direction)?;
        let chunks = Chunks::new(direction, &view.representation, data, self.atomic.get())?;
        let (len, path) = (chunks.left().end, self.path.display());
        let lost = len > 0 && view.is_empty() && direction == Direction::Write;
        ensure!(!lost, Arg, "the view of \"{path}\" is empty, so it cannot take {len} bytes");
        Ok(chunks)
    }

    async fn claim_in_order(&self, len: u64) -> u64 {
        let coll = self.coll_op();
        let lengths = coll.allgather_words([len]).await;
        let before = |rank: usize| lengths[..rank].iter().fold(0u64, |sum, &[len]| sum.saturating_add(len));
        let mut start = [if coll.rank() == 0 { self.shared.advance(before(coll.size())).await } else { 0 }];
        coll.bcast_words(&mut start, 0).await;
        start[0].saturating_add(before(coll.rank()))
    }
}

impl Transfer {
    /// Returns how many bytes of the buffer were transferred.
    pub async fn independent(mut self) -> Result<u64> {
        let outcome = self.run_alone().await;
        self.attempt().check(outcome).and_then(|()| self.chunks.outcome())
    }

    /// As [`Self::independent`], with the same error on every rank. Call it in collective order.
    pub fn collective(self) -> impl Future<Output = Result<u64>> {
        self.meet(Ok(()))
    }

    fn meet(mut self, arguments: Result) -> impl Future<Output = Result<u64>> {
        let (coll, replies) = (self.file.coll_op(), self.file.coll_op());
        async move {
            // An atomic transfer needs one lock over all of it, which aggregators cannot hold for it.
            let alone = self.route.atomic || coll.size() == 1;
            let outcome =
                if alone { self.run_alone().await } else { self.run_together(&coll, &replies).await };
            let outcome = arguments.clone().and(self.attempt().check(outcome)).and(self.chunks.outcome());
            arguments.and(first_error(&coll, outcome.as_ref().err()).await).and(outcome)
        }
    }

    fn attempt(&self) -> Attempt<'_> {
        Attempt(if self.route.direction == Direction::Read { "read" } else { "write" }, &self.file.path)
    }

    async fn run_alone(&mut self) -> io::Result<()> {
        let Self { file, chunks, route } = self;
        let disk = &file.disk;
        // The program's functions run between the chunks, with no lock on the file.
        while chunks.calls_program() && !chunks.left().is_empty() {
            let chunk = chunks.begin();
            let sieve = |locked| route.sieve(disk, chunk.clone(), chunks.data(), locked);
            let moved = route.access(file, chunk.clone(), sieve).await?;
            chunks.end(&chunk, moved);
        }
        let all = chunks.left();
        let sieve_all = |locked| {
            while !chunks.left().is_empty() {
                let chunk = chunks.begin();
                let moved = route.sieve(disk, chunk.clone(), chunks.data(), locked)?;
                chunks.end(&chunk, moved);
            }
            Ok(())
        };
        route.access(file, all, sieve_all).await
    }

    async fn run_together(&mut self, coll: &CollOp, replies: &CollOp) -> io::Result<()> {
        let Self { file, chunks, route } = self;
        let Route { direction, view, hints, .. } = &*route;
        let (disk, mut outcome) = (&file.disk, Ok(()));
        loop {
            let chunk = chunks.begin();
            let survey = Survey::of(view.series(chunk.clone()));
            let (plan, more) =
                Plan::agree(coll, &survey, hints, *direction, chunk.end < chunks.left().end).await;
            let mut moved = Ok(0);
            if let Some(plan) = &plan {
                let (sieves, range, data) = (hints.sieves(*direction), chunk.clone(), chunks.data());
                let exchange = Exchange { plan, coll, replies, disk, sieves, view, range, data };
                moved = match direction {
                    Direction::Read => exchange.read().await,
                    Direction::Write => exchange.write().await.map(|()| (chunk.end - chunk.start) as usize),
                };
            }
            if plan.is_none() || !survey.ascends {
                moved = moved
                    .and_then(|_| lock::unlocked(|| route.sieve(disk, chunk.clone(), chunks.data(), false)));
            }
            chunks.end(&chunk, *moved.as_ref().unwrap_or(&0));
            outcome = outcome.and(moved.map(drop));
            if !more {
                return outcome;
            }
        }
    }
}

impl Route {
    /// Runs `work` without the global lock and, in atomic mode, apart from other accesses to a range of the view.
    /// It is told whether that range of the file is locked.
    async fn access<T>(
        &self,
        file: &File,
        range: Range<u64>,
        work: impl FnOnce(bool) -> io::Result<T>,
    ) -> io::Result<T> {
        let hull = self.atomic.then(|| Survey::of(self.view.series(range)).hull);
        let Some(hull) = hull.filter(|hull| !hull.is_empty()) else { return lock::unlocked(|| work(false)) };
        let (disk, served) = (&file.disk, file.served_lock.as_ref());
        if let Some(served) = served {
            Box::pin(served.acquire()).await;
        }
        let outcome = lock::unlocked(|| {
            let lock =
                served.is_none().then(|| disk.lock(hull, self.direction == Direction::Write)).transpose()?;
            disk.bypass_cache();
            disk.refresh();
            work(lock.is_some()).and_then(|outcome| disk.publish().map(|()| outcome))
        });
        if let Some(served) = served {
            Box::pin(served.release()).await;
        }
        outcome
    }

    fn sieve(&self, disk: &Disk, range: Range<u64>, data: &Buffer, locked: bool) -> io::Result<usize> {
        let sieve = Sieve { disk, data, batches: self.hints.sieves(self.direction), locked };
        let pieces = sieve::in_order(self.view.extents(range.clone()));
        match self.direction {
            Direction::Read => sieve.read(pieces),
            Direction::Write => sieve.write(pieces).map(|()| (range.end - range.start) as usize),
        }
    }
}
