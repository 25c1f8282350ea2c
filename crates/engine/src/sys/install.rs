//! The install that this code belongs to.
#![forbid(unsafe_code)]

use std::path::PathBuf;

use super::call_site;

/// How far above the library's file its install may start, as for `lib/fastbox/mpich/libmpi.so.12`.
const DEEPEST_LIBRARY: usize = 4;

/// The install's `mpiexec`, be this code in a library or in `mpiexec` itself.
pub fn launcher() -> Option<PathBuf> {
    let own = call_site::own_object()?.path()?;
    let mut candidates =
        own.ancestors().skip(1).take(DEEPEST_LIBRARY).map(|folder| folder.join("bin/mpiexec"));
    candidates.find(|file| file.is_file())
}
