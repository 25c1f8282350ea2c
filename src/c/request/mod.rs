//! Starting, cancelling and freeing requests.

pub mod completion;
pub mod generalized;
mod search;

pub use generalized::Generalized;

use super::diag::tapped;
use super::prelude::*;

impl Handle<RequestObject> {
    pub fn persistent(self, mpi: &Mpi) -> Result<Rc<Persistent>> {
        self.with(mpi, RequestObject::as_persistent)?
            .ok_or_else(|| failure!(Request, "{} is not a persistent request", self.name()))
    }

    fn generalized(self, mpi: &Mpi) -> Result<Option<Rc<Generalized>>> {
        self.with(mpi, |request| match request {
            RequestObject::Generalized(generalized) => Some(generalized.clone()),
            _ => None,
        })
    }
}

pub fn MPI_Start(mpi: &Mpi, request: InOut<RequestObject>) -> Result {
    request.item().persistent(mpi)?.start(mpi).inspect(|()| tapped::started(request.get()))
}

pub fn MPI_Startall(mpi: &Mpi, count: Int, array_of_requests: InOutArray<RequestObject>) -> Result {
    array_of_requests
        .first(count.non_negative(Class::Count)?)?
        .iter()
        .try_for_each(|request| MPI_Start(mpi, request))
}

pub fn MPI_Cancel(mpi: &Mpi, request: InOut<RequestObject>) -> Result {
    match request.item().generalized(mpi)? {
        Some(generalized) => generalized.cancel(mpi),
        None => request.item().with(mpi, RequestObject::cancel),
    }
}

pub fn MPI_Request_free(mpi: &Mpi, request: InOut<RequestObject>) -> Result {
    let (id, generalized) = (request.get(), request.item().generalized(mpi)?);
    request.set(Id::NULL);
    match generalized {
        Some(generalized) => generalized.abandon(mpi, id),
        None => {
            mpi.requests.remove(id);
            Ok(())
        }
    }
}
