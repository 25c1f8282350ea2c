//! Reading, changing and converting statuses.
#![forbid(unsafe_code)]

use super::prelude::*;

pub fn MPI_Status_get_source(status: In<MPI_Status>, source: Out<Int>) -> Result {
    status.read().map(|status| source.set(status.source))
}

pub fn MPI_Status_set_source(status: InOut<MPI_Status>, source: Int) -> Result {
    status.update(|status| status.source = source.get())
}

pub fn MPI_Status_get_tag(status: In<MPI_Status>, tag: Out<Int>) -> Result {
    status.read().map(|status| tag.set(status.tag))
}

pub fn MPI_Status_set_tag(status: InOut<MPI_Status>, tag: Int) -> Result {
    status.update(|status| status.tag = tag.get())
}

pub fn MPI_Status_get_error(status: In<MPI_Status>, error: Out<Int>) -> Result {
    status.read().map(|status| error.set(status.error))
}

pub fn MPI_Status_set_error(status: InOut<MPI_Status>, error: Int) -> Result {
    status.update(|status| status.error = error.get())
}

pub fn MPI_Test_cancelled(status: In<MPI_Status>, flag: Out<bool>) -> Result {
    status.read().map(|status| flag.set(status.cancelled()))
}

pub fn MPI_Status_set_cancelled(status: InOut<MPI_Status>, flag: bool) -> Result {
    status.update(|status| status.set_outcome(status.bytes(), flag))
}

/// The three languages' statuses have one layout.
fn copy(from: In<MPI_Status>, to: Out<MPI_Status>) -> Result {
    let from = from.read()?;
    to.update(|to| *to = from)
}

pub fn MPI_Status_c2f(c_status: In<MPI_Status>, f_status: OutArray<Fint>) -> Result {
    copy(c_status, f_status.status()?)
}

pub fn MPI_Status_c2f08(c_status: In<MPI_Status>, f08_status: Out<MPI_F08_status>) -> Result {
    copy(c_status, f08_status)
}

pub fn MPI_Status_f2c(f_status: Array<Fint>, c_status: Out<MPI_Status>) -> Result {
    copy(f_status.status()?, c_status)
}

pub fn MPI_Status_f2f08(f_status: Array<Fint>, f08_status: Out<MPI_F08_status>) -> Result {
    copy(f_status.status()?, f08_status)
}

pub fn MPI_Status_f082c(f08_status: In<MPI_F08_status>, c_status: Out<MPI_Status>) -> Result {
    copy(f08_status, c_status)
}

pub fn MPI_Status_f082f(f08_status: In<MPI_F08_status>, f_status: OutArray<Fint>) -> Result {
    copy(f08_status, f_status.status()?)
}
