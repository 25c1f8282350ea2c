//! What is left over at `MPI_Finalize`.

use fastbox_engine::diag::check::{Caller, Collective, Kind};

use super::{Checks, Followed, Made, caller_of, threads};
use crate::abi::HandleKind;
use crate::c::prelude::*;

const NAME: &str = "MPI_Finalize";
const MOST_LISTED: usize = 10;

/// Comes after the program's callbacks, which may still communicate.
pub fn before_finalize(mpi: &Mpi) {
    let Some(checks) = mpi.checks.get() else { return };
    let (checker, caller) = (checks.checker, caller_of(NAME));
    let _inside = threads::enter(mpi, checks, caller);
    if is_last_user(mpi) {
        if checker.looks_for(Kind::Leftovers) {
            checks.ensure_all_complete(mpi, caller);
        }
        checker.begin_finalizing();
    }
    if checker.follows_collectives() {
        checker.meet(&mpi.world().everyone.team, None, Collective::plain(caller, true));
    }
}

/// Comes once all ranks have met.
pub fn after_finalize(mpi: &Mpi) {
    if let Some(checks) = mpi.checks.get().filter(|_| is_last_user(mpi)) {
        checks.checker.ensure_all_received(caller_of(NAME));
        checks.ensure_all_freed(mpi);
    }
}

/// What is left may belong to a session that is still open.
fn is_last_user(mpi: &Mpi) -> bool {
    mpi.users.get() == 1
}

/// The different items, each with how often it occurs, in the order of their first occurrence.
fn tally<T: PartialEq>(items: impl Iterator<Item = T>) -> Vec<(T, usize)> {
    let mut counts: Vec<(T, usize)> = Vec::new();
    for item in items {
        match counts.iter().position(|(known, _)| *known == item) {
            Some(position) => counts[position].1 += 1,
            None if counts.len() < MOST_LISTED => counts.push((item, 1)),
            None => {}
        }
    }
    counts
}

impl Checks {
    fn ensure_all_complete(&self, mpi: &Mpi, finalize: Caller) {
        let unfinished = |id| mpi.requests.with(id, |request| Followed::unfinished(request, |_| true))?;
        let callers = tally(mpi.requests.ids().into_iter().filter_map(unfinished));
        if !callers.is_empty() {
            let report = self.checker.report(Kind::Leftovers, "a request is lost or never completed");
            let report = callers.into_iter().fold(report, |report, (caller, count)| match count {
                1 => report.here(caller, "makes it"),
                _ => report.here(caller, format_args!("makes {count} of them")),
            });
            report
                .here(finalize, "comes before any wait or test has completed it")
                .cure("keep each request in a variable of its own, and wait for it, also after MPI_Cancel");
        }
        if let Some((receive, free)) = self.unseen_receive.get() {
            self.checker
                .report(
                    Kind::Leftovers,
                    "a receive is freed, and nothing can tell the program that its data has come",
                )
                .here(receive, "begins it")
                .here(free, "frees its request")
                .cure("complete the receive with MPI_Wait, or cancel it first");
        }
        if let Some((_, probe)) = self.probed.borrow().values().next() {
            self.checker
                .report(Kind::Leftovers, "a message is probed but never received")
                .here(*probe, "takes it out of matching")
                .here(finalize, "comes before its receive")
                .cure("pass the message to MPI_Mrecv or MPI_Imrecv");
        }
    }

    fn ensure_all_freed(&self, mpi: &Mpi) {
        fn exists<T: Object>(mpi: &Mpi, id: Id) -> bool {
            T::table(mpi).with(id, |_| ()).is_some()
        }
        let is_left = |&(kind, id, caller): &Made| match kind {
            HandleKind::Comm => exists::<CommObject>(mpi, id),
            // These types cannot be freed.
            HandleKind::Datatype => exists::<TypeObject>(mpi, id) && !caller.name.contains("_f90_"),
            HandleKind::File => exists::<FileObject>(mpi, id),
            HandleKind::Group => exists::<GroupObject>(mpi, id),
            HandleKind::Op => exists::<OpObject>(mpi, id),
            HandleKind::Request => exists::<RequestObject>(mpi, id),
            HandleKind::Win => exists::<WinObject>(mpi, id),
            _ => false,
        };
        let mut left = Vec::from_iter(self.made.borrow().values().copied().filter(is_left));
        left.sort_unstable_by_key(|&(kind, id, _)| (kind as u8, id.index()));
        let makers = tally(left.iter().map(|&(kind, _, caller)| (kind.noun_and_class().0, caller)));
        if !makers.is_empty() {
            let mistake = match left.len() {
                1 => "an object is never freed".to_owned(),
                count => format!("{count} objects are never freed"),
            };
            let report = makers.into_iter().fold(
                self.checker.report(Kind::Objects, mistake),
                |report, ((noun, caller), count)| {
                    report.here(
                        caller,
                        format_args!("makes {count} {noun}{}", if count == 1 { "" } else { "s" }),
                    )
                },
            );
            report.cure("free each before MPI_Finalize");
        }
    }
}
