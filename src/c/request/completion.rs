//! Waiting for and testing requests: one, any, some or all.

use std::iter::once;

use fastbox_engine::p2p::Status;

use super::search::{LONG, leave_bookmark, outward, take_bookmark};
use crate::c::diag::tapped;
use crate::c::prelude::*;

/// The three families of calls differ only in this.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Manner {
    Wait,
    Test,
    /// Test, but leave complete requests as they are.
    Peek,
}

impl Manner {
    #[inline(always)]
    fn look<T>(self, mpi: &Mpi, look: impl FnMut() -> Option<T>) -> Option<T> {
        if self == Self::Wait {
            Some(mpi.engine().wait_for(look))
        } else {
            tapped::polled(mpi.engine().poll_for(look))
        }
    }

    /// As [`Self::look`], for a search that may pass all of `requests`.
    #[inline(always)]
    fn search<T>(
        self,
        mpi: &Mpi,
        requests: &Slice<RequestObject>,
        search: impl FnMut() -> Option<T>,
    ) -> Option<T> {
        tapped::awaits_any(mpi, requests.iter().map(|request| request.get()));
        match requests.len() {
            ..LONG => self.look(mpi, search),
            len => self.look(mpi, mpi.engine().sparingly(len, search)),
        }
    }

    /// Reports a request that is not pending, and unless peeking, retires it.
    #[inline(always)]
    fn conclude(self, mpi: &Mpi, request: InOut<RequestObject>, status: OutStatus) -> Result {
        self.conclude_quickly(mpi, request, status)
            .unwrap_or_else(|| self.conclude_rarer(mpi, request.get(), Some(request), status))
    }

    /// Does nothing unless the request is a plain transfer that is complete.
    #[inline(always)]
    fn conclude_quickly(self, mpi: &Mpi, request: InOut<RequestObject>, status: OutStatus) -> Option<Result> {
        if self == Self::Peek {
            return None;
        }
        let (ending, comm) = mpi.requests.consume(
            request.get(),
            #[inline(always)]
            |request| match request {
                RequestObject::Done => Some((Status::EMPTY, Id::NULL)),
                RequestObject::Transfer(transfer, comm) => {
                    Some((transfer.try_complete(self == Self::Wait)?, *comm))
                }
                _ => None,
            },
        )?;
        tapped::completed(mpi, request.get(), comm, ending);
        request.set(Id::NULL);
        Some(status.report(ending).map_err(|failure| failure.on_comm(mpi, comm)))
    }

    #[inline(never)]
    fn conclude_rarer(
        self,
        mpi: &Mpi,
        id: Id,
        place: Option<InOut<RequestObject>>,
        status: OutStatus,
    ) -> Result {
        if state(mpi, id) == RequestState::Inactive {
            status.set_empty();
            return Ok(());
        }
        let generalized = Handle::of(id).generalized(mpi)?;
        let outcome = match &generalized {
            Some(generalized) => generalized.query(mpi, status),
            None => Handle::<RequestObject>::of(id).with(mpi, |request| request.report(mpi, status))?,
        };
        let Some(place) = place.filter(|_| self != Self::Peek) else { return outcome };
        tapped::completes(mpi, id);
        if let Some(Some(persistent)) = mpi.requests.with(id, RequestObject::as_persistent) {
            persistent.round.take();
            return outcome;
        }
        mpi.requests.remove(id);
        place.set(Id::NULL);
        outcome.and(generalized.map_or(Ok(()), |generalized| generalized.free(mpi)))
    }

    #[inline(never)]
    fn settle_and_conclude(self, mpi: &Mpi, request: InOut<RequestObject>, status: OutStatus) -> Result {
        let id = request.get();
        tapped::awaits_any(mpi, once(id));
        mpi.engine().wait_for(|| (state(mpi, id) != RequestState::Pending).then_some(()));
        self.conclude(mpi, request, status)
    }

    /// Concludes the requests at `chosen`, with one status each.
    #[inline(always)]
    fn conclude_each(
        self,
        mpi: &Mpi,
        requests: &Slice<RequestObject>,
        chosen: impl Iterator<Item = usize>,
        statuses: OutStatuses,
    ) -> Result {
        let (mut first_failure, mut checked) = (None, self != Self::Wait);
        for (position, index) in chosen.enumerate() {
            let (request, status) = (requests.at(index), statuses.at(position));
            let outcome = match self.conclude_quickly(mpi, request, status) {
                Some(outcome) => outcome,
                None => {
                    // A bad handle must be reported before any wait, which might never end.
                    if !std::mem::replace(&mut checked, true) {
                        check_all(mpi, requests)?;
                    }
                    self.settle_and_conclude(mpi, request, status)
                }
            };
            match outcome {
                Ok(()) if first_failure.is_none() => {}
                outcome => note_in_status(outcome, index, statuses, position, &mut first_failure),
            }
        }
        first_failure.map_or(Ok(()), Err)
    }

    fn all(
        self,
        mpi: &Mpi,
        requests: Slice<RequestObject>,
        flag: Out<bool>,
        statuses: OutStatuses,
    ) -> Result {
        let bookmark = resume(mpi, &requests)?;
        let mut position = bookmark.unwrap_or(0);
        tapped::awaits_any(mpi, (position..requests.len()).map(|index| requests.at(index).get()));
        let none_pending = || {
            let is_pending = |&index: &usize| state(mpi, requests.at(index).get()) == RequestState::Pending;
            let pending = outward(position, requests.len()).find(is_pending);
            position = pending.unwrap_or(position);
            pending.is_none().then_some(())
        };
        flag.set(self.look(mpi, none_pending).is_some());
        if !flag.get() {
            leave_bookmark(&requests, position);
            return Ok(());
        }
        if bookmark.is_some() {
            check_all(mpi, &requests)?;
        }
        self.conclude_each(mpi, &requests, 0..requests.len(), statuses)
    }

    fn any(
        self,
        mpi: &Mpi,
        requests: Slice<RequestObject>,
        index: Out<Index>,
        flag: Option<Out<bool>>,
        status: OutStatus,
    ) -> Result {
        let bookmark = resume(mpi, &requests)?;
        let (position, mut checked) = (bookmark.unwrap_or(0), bookmark.is_none());
        let search = || {
            let found = first_complete(mpi, &requests, outward(position, requests.len()));
            if found.flatten().is_none()
                && !std::mem::replace(&mut checked, true)
                && let Err(failure) = check_all(mpi, &requests)
            {
                return Some(Err(failure));
            }
            found.map(Ok)
        };
        let found = self.search(mpi, &requests, search).transpose()?;
        if found != Some(None) {
            let reached = found.flatten().unwrap_or(position);
            leave_bookmark(&requests, reached);
            // Complete requests lie far apart, so let more complete before the next call.
            if let distance @ LONG.. = reached.abs_diff(position) {
                mpi.engine().progress_before_search(distance);
            }
        }
        flag.inspect(|flag| flag.set(found.is_some()));
        index.set(found.flatten().map_or(abi::MPI_UNDEFINED, |index| index as i32));
        match found {
            Some(Some(index)) => return self.conclude(mpi, requests.at(index), status),
            Some(None) => status.set_empty(),
            None => {}
        }
        Ok(())
    }

    fn some(
        self,
        mpi: &Mpi,
        requests: Slice<RequestObject>,
        outcount: Out<Int>,
        indices: OutArray<Index>,
        statuses: OutStatuses,
    ) -> Result {
        check_all(mpi, &requests)?;
        indices.first(requests.len())?;
        // All that can complete now should, or a server would starve its later requests.
        mpi.engine().progress_before_search(if requests.len() < LONG { 0 } else { requests.len() });
        let found = self.search(mpi, &requests, || first_complete(mpi, &requests, 0..requests.len()));
        let Some(Some(first)) = found else {
            outcount.set(if found.is_some() { abi::MPI_UNDEFINED } else { 0 });
            return Ok(());
        };
        let complete: Vec<_> = (first..requests.len())
            .filter(|&index| state(mpi, requests.at(index).get()) == RequestState::Complete)
            .collect();
        outcount.set(complete.len() as i32);
        indices.fill(complete.iter().map(|&index| index as i32))?;
        self.conclude_each(mpi, &requests, complete.into_iter(), statuses)
    }
}

#[inline(always)]
fn state(mpi: &Mpi, request: Id) -> RequestState {
    mpi.requests.with(request, RequestObject::state).unwrap_or(RequestState::Inactive)
}

/// `None` while all active requests are pending; `Some(None)` if none is active.
fn first_complete(
    mpi: &Mpi,
    requests: &Slice<RequestObject>,
    order: impl Iterator<Item = usize>,
) -> Option<Option<usize>> {
    let mut any_pending = false;
    for index in order {
        match state(mpi, requests.at(index).get()) {
            RequestState::Complete => return Some(Some(index)),
            RequestState::Pending => any_pending = true,
            RequestState::Inactive => {}
        }
    }
    (!any_pending).then_some(None)
}

/// Once a request has failed, every status gets an error code, those before it too.
#[cold]
#[inline(never)]
fn note_in_status(
    outcome: Result,
    index: usize,
    statuses: OutStatuses,
    position: usize,
    first: &mut Option<Failure>,
) {
    statuses.at(position).set_error(outcome.as_ref().err().map_or(abi::MPI_SUCCESS, Failure::code));
    if let (Err(failure), None) = (outcome, &first) {
        (0..position).for_each(|earlier| statuses.at(earlier).set_error(abi::MPI_SUCCESS));
        let summary = failure!(InStatus, "array_of_requests[{index}] failed: {}", failure.error());
        *first = Some(failure.errhandler().cloned().into_iter().fold(summary, Failure::through));
    }
}

#[inline(always)]
fn check(mpi: &Mpi, request: Handle<RequestObject>) -> Result<Id> {
    if !request.is_null() {
        request.with(mpi, |_| ())?;
    }
    Ok(request.id())
}

#[inline(always)]
fn listed(count: Int, requests: Array<RequestObject>) -> Result<Slice<RequestObject>> {
    requests.first(count.non_negative(Class::Count)?)
}

/// The array's bookmark. Without one, this checks the handles; with one, an earlier call has, and the caller
/// checks them again only when it has had to look at them all.
#[inline(always)]
fn resume(mpi: &Mpi, requests: &Slice<RequestObject>) -> Result<Option<usize>> {
    take_bookmark(requests).map_or_else(|| check_all(mpi, requests).map(|()| None), |at| Ok(Some(at)))
}

#[inline(never)]
fn check_all(mpi: &Mpi, requests: &Slice<RequestObject>) -> Result {
    requests.iter().try_for_each(|request| check(mpi, request.item()).map(drop))
}

/// Whether the request is no longer pending.
#[inline(always)]
fn settles(mpi: &Mpi, manner: Manner, request: Handle<RequestObject>) -> Result<bool> {
    let id = check(mpi, request)?;
    tapped::awaits_any(mpi, once(id));
    Ok(manner.look(mpi, || (state(mpi, id) != RequestState::Pending).then_some(())).is_some())
}

#[inline(always)]
pub fn MPI_Wait(mpi: &Mpi, request: InOut<RequestObject>, status: OutStatus) -> Result {
    mpi.engine().keep_up();
    Manner::Wait.conclude_quickly(mpi, request, status).unwrap_or_else(|| {
        check(mpi, request.item())?;
        Manner::Wait.settle_and_conclude(mpi, request, status)
    })
}

pub fn MPI_Test(mpi: &Mpi, request: InOut<RequestObject>, flag: Out<bool>, status: OutStatus) -> Result {
    flag.set(settles(mpi, Manner::Test, request.item())?);
    if flag.get() { Manner::Test.conclude(mpi, request, status) } else { Ok(()) }
}

pub fn MPI_Request_get_status(
    mpi: &Mpi,
    request: Handle<RequestObject>,
    flag: Out<bool>,
    status: OutStatus,
) -> Result {
    flag.set(settles(mpi, Manner::Peek, request)?);
    if flag.get() { Manner::Peek.conclude_rarer(mpi, request.id(), None, status) } else { Ok(()) }
}

#[inline(always)]
pub fn MPI_Waitall(
    mpi: &Mpi,
    count: Int,
    array_of_requests: InOutArray<RequestObject>,
    array_of_statuses: OutStatuses,
) -> Result {
    let requests = listed(count, array_of_requests)?;
    mpi.engine().keep_up();
    Manner::Wait.conclude_each(mpi, &requests, 0..requests.len(), array_of_statuses)
}

pub fn MPI_Testall(
    mpi: &Mpi,
    count: Int,
    array_of_requests: InOutArray<RequestObject>,
    flag: Out<bool>,
    array_of_statuses: OutStatuses,
) -> Result {
    Manner::Test.all(mpi, listed(count, array_of_requests)?, flag, array_of_statuses)
}

pub fn MPI_Request_get_status_all(
    mpi: &Mpi,
    count: Int,
    array_of_requests: Array<RequestObject>,
    flag: Out<bool>,
    array_of_statuses: OutStatuses,
) -> Result {
    Manner::Peek.all(mpi, listed(count, array_of_requests)?, flag, array_of_statuses)
}

pub fn MPI_Waitany(
    mpi: &Mpi,
    count: Int,
    array_of_requests: InOutArray<RequestObject>,
    index: Out<Index>,
    status: OutStatus,
) -> Result {
    Manner::Wait.any(mpi, listed(count, array_of_requests)?, index, None, status)
}

pub fn MPI_Testany(
    mpi: &Mpi,
    count: Int,
    array_of_requests: InOutArray<RequestObject>,
    index: Out<Index>,
    flag: Out<bool>,
    status: OutStatus,
) -> Result {
    Manner::Test.any(mpi, listed(count, array_of_requests)?, index, Some(flag), status)
}

pub fn MPI_Request_get_status_any(
    mpi: &Mpi,
    count: Int,
    array_of_requests: Array<RequestObject>,
    index: Out<Index>,
    flag: Out<bool>,
    status: OutStatus,
) -> Result {
    Manner::Peek.any(mpi, listed(count, array_of_requests)?, index, Some(flag), status)
}

pub fn MPI_Waitsome(
    mpi: &Mpi,
    incount: Int,
    array_of_requests: InOutArray<RequestObject>,
    outcount: Out<Int>,
    array_of_indices: OutArray<Index>,
    array_of_statuses: OutStatuses,
) -> Result {
    Manner::Wait.some(mpi, listed(incount, array_of_requests)?, outcount, array_of_indices, array_of_statuses)
}

pub fn MPI_Testsome(
    mpi: &Mpi,
    incount: Int,
    array_of_requests: InOutArray<RequestObject>,
    outcount: Out<Int>,
    array_of_indices: OutArray<Index>,
    array_of_statuses: OutStatuses,
) -> Result {
    Manner::Test.some(mpi, listed(incount, array_of_requests)?, outcount, array_of_indices, array_of_statuses)
}

pub fn MPI_Request_get_status_some(
    mpi: &Mpi,
    incount: Int,
    array_of_requests: Array<RequestObject>,
    outcount: Out<Int>,
    array_of_indices: OutArray<Index>,
    array_of_statuses: OutStatuses,
) -> Result {
    Manner::Peek.some(mpi, listed(incount, array_of_requests)?, outcount, array_of_indices, array_of_statuses)
}
