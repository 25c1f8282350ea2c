//! The install that this code belongs to.
#![forbid(unsafe_code)]

use std::path::{Path, PathBuf};

use super::call_site;

/// How far above the library's file its install may start, as for `lib/fastbox/mpich/libmpi.so.12`.
const DEEPEST_LIBRARY: usize = 4;

/// The install's `mpiexec`, be this code in a library or in `mpiexec` itself. A program that has the static
/// library lies anywhere, and knows its install only if our launcher has started it.
pub fn launcher() -> Option<PathBuf> {
    let own = call_site::own_object()?.path()?;
    let named = std::env::var_os("FASTBOX_LIBRARIES").map(PathBuf::from);
    let folders =
        own.ancestors().skip(1).take(DEEPEST_LIBRARY).chain(named.as_deref().and_then(Path::parent));
    // A folder such as /usr may hold another MPI's launcher.
    let ours = folders.filter(|folder| folder.join("lib/fastbox").is_dir());
    ours.map(|folder| folder.join("bin/mpiexec")).find(|file| file.is_file())
}
