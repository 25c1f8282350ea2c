//! Starting, completing and cancelling requests.
#![expect(unused_variables, reason = "some functions are not built")]

use super::prelude::*;

pub fn MPI_Cancel(mpi: &Mpi, request: InOut<Request>) -> Result {
    unsupported()
}

pub fn MPI_Grequest_complete(mpi: &Mpi, request: Handle<Request>) -> Result {
    unsupported()
}

pub fn MPI_Grequest_start(
    mpi: &Mpi,
    query_fn: QueryFunction,
    free_fn: FreeFunction,
    cancel_fn: CancelFunction,
    extra_state: ExtraState,
    request: Out<Request>,
) -> Result {
    unsupported()
}

pub fn MPI_Request_free(mpi: &Mpi, request: InOut<Request>) -> Result {
    unsupported()
}

pub fn MPI_Request_get_status(
    mpi: &Mpi,
    request: Handle<Request>,
    flag: Out<bool>,
    status: OutStatus,
) -> Result {
    unsupported()
}

pub fn MPI_Request_get_status_all(
    mpi: &Mpi,
    count: Int,
    array_of_requests: Array<Request>,
    flag: Out<bool>,
    array_of_statuses: OutStatuses,
) -> Result {
    unsupported()
}

pub fn MPI_Request_get_status_any(
    mpi: &Mpi,
    count: Int,
    array_of_requests: Array<Request>,
    index: Out<Index>,
    flag: Out<bool>,
    status: OutStatus,
) -> Result {
    unsupported()
}

pub fn MPI_Request_get_status_some(
    mpi: &Mpi,
    incount: Int,
    array_of_requests: Array<Request>,
    outcount: Out<Int>,
    array_of_indices: OutArray<Index>,
    array_of_statuses: OutStatuses,
) -> Result {
    unsupported()
}

pub fn MPI_Start(mpi: &Mpi, request: InOut<Request>) -> Result {
    unsupported()
}

pub fn MPI_Startall(mpi: &Mpi, count: Int, array_of_requests: InOutArray<Request>) -> Result {
    unsupported()
}

pub fn MPI_Test(mpi: &Mpi, request: InOut<Request>, flag: Out<bool>, status: OutStatus) -> Result {
    unsupported()
}

pub fn MPI_Testall(
    mpi: &Mpi,
    count: Int,
    array_of_requests: InOutArray<Request>,
    flag: Out<bool>,
    array_of_statuses: OutStatuses,
) -> Result {
    unsupported()
}

pub fn MPI_Testany(
    mpi: &Mpi,
    count: Int,
    array_of_requests: InOutArray<Request>,
    index: Out<Index>,
    flag: Out<bool>,
    status: OutStatus,
) -> Result {
    unsupported()
}

pub fn MPI_Testsome(
    mpi: &Mpi,
    incount: Int,
    array_of_requests: InOutArray<Request>,
    outcount: Out<Int>,
    array_of_indices: OutArray<Index>,
    array_of_statuses: OutStatuses,
) -> Result {
    unsupported()
}

pub fn MPI_Wait(mpi: &Mpi, request: InOut<Request>, status: OutStatus) -> Result {
    unsupported()
}

pub fn MPI_Waitall(
    mpi: &Mpi,
    count: Int,
    array_of_requests: InOutArray<Request>,
    array_of_statuses: OutStatuses,
) -> Result {
    unsupported()
}

pub fn MPI_Waitany(
    mpi: &Mpi,
    count: Int,
    array_of_requests: InOutArray<Request>,
    index: Out<Index>,
    status: OutStatus,
) -> Result {
    unsupported()
}

pub fn MPI_Waitsome(
    mpi: &Mpi,
    incount: Int,
    array_of_requests: InOutArray<Request>,
    outcount: Out<Int>,
    array_of_indices: OutArray<Index>,
    array_of_statuses: OutStatuses,
) -> Result {
    unsupported()
}
