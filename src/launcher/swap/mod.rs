//! Bringing our library into a program, whichever MPI it was built for.
//!
//! The ABI need not be known beforehand: `redirect.c` answers the loader when the program, a library or an
//! interpreter asks for an MPI by name. The program's file is read only to refuse what cannot work, to
//! spare our own programs the redirection, and to preload where the order of libraries matters.

mod binary;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use crate::command::{Program, Request, Variable};
use crate::install::{Abi, Install};
use crate::{Result, os};
use binary::Binary;
pub use binary::abi_of;

/// An audit module makes glibc lay out thread-local storage before it has seen the program's libraries. This
/// leaves room for those that need much of it from the start, such as jemalloc.
const THREAD_LOCAL_ROOM: &str = "glibc.rtld.optional_static_tls=16384";

/// The variables to set for a program, whose command is `file`.
pub fn variables(
    install: &Install,
    request: &Request,
    program: &Program,
    file: &Path,
) -> Result<Vec<Variable>> {
    let current = |name| request.variable(program, name).filter(|value| !value.is_empty());
    let binary = Binary::read(file);
    if let Some(binary) = &binary {
        check(install, request.abi, binary, &program.words[0])?;
    }
    let binary = binary.filter(|binary| !binary.abis().is_empty()).or_else(|| mpi_argument(program));
    if binary.as_ref().is_some_and(|binary| finds_ours(install, binary, current("LD_LIBRARY_PATH"))) {
        return Ok(Vec::new());
    }
    let mut variables = Vec::new();
    let mut extend = |name, addition: &OsStr| {
        let mut value =
            current(name).map_or_else(OsString::new, |old| OsString::from_iter([old, ":".into()]));
        value.push(addition);
        variables.push((name.into(), value));
    };
    if install.redirector().exists() {
        let is_there = |old: OsString| std::env::split_paths(&old).any(|path| path == install.redirector());
        if !current("LD_AUDIT").is_some_and(is_there) {
            extend("LD_AUDIT", install.redirector().as_os_str());
            extend("GLIBC_TUNABLES", THREAD_LOCAL_ROOM.as_ref());
        }
    }
    if let Some(abi) = request.abi.or_else(|| binary.as_ref().and_then(must_come_first)) {
        let library = library(install, abi)?;
        // The list is split at spaces; the redirector finds the library by its name alone.
        let has_space = library.as_os_str().as_encoded_bytes().contains(&b' ');
        extend("LD_PRELOAD", if has_space { abi.file_name().as_ref() } else { library.as_os_str() });
        // Our library replaces none of the functions that AddressSanitizer wants to be first for.
        extend("ASAN_OPTIONS", "verify_asan_link_order=0".as_ref());
        variables.push(("FASTBOX_ABI".into(), abi.name().into()));
    }
    variables.push(("FASTBOX_LIBRARIES".into(), install.lib().into()));
    Ok(variables)
}

/// The MPI program among the arguments of a command such as `valgrind`, `env` or `taskset`.
fn mpi_argument(program: &Program) -> Option<Binary> {
    let folder = program.folder.clone().unwrap_or_default();
    let files =
        program.words[1..].iter().map(|word| folder.join(word)).filter(|file| os::is_executable(file));
    files.filter_map(|file| Binary::read(&file)).find(|binary| !binary.abis().is_empty())
}

/// Whether the loader, left to itself, would give the program this install's standard library.
fn finds_ours(install: &Install, binary: &Binary, library_path: Option<OsString>) -> bool {
    let lists =
        [binary.rpath.clone().into(), library_path.unwrap_or_default(), binary.runpath.clone().into()];
    let folders = lists.iter().filter(|list| !list.is_empty()).flat_map(std::env::split_paths);
    let mut files = folders.map(|folder| folder.join(Abi::Standard.file_name()));
    // Only the loader knows what `$ORIGIN` and its like stand for.
    let first = files.find(|file| file.exists() || file.as_os_str().as_encoded_bytes().contains(&b'$'));
    binary.abis() == [Abi::Standard]
        && binary.needs(Abi::Standard.file_name()).is_some()
        && first.and_then(|file| file.canonicalize().ok()) == Some(install.library(Abi::Standard))
}

/// A vendor's library that stays in use may define names that ours must win.
fn must_come_first(binary: &Binary) -> Option<Abi> {
    let keeps_vendor_library = binary.uses_f08 || binary.needs("libmpi_cxx.so").is_some();
    binary.abis().first().copied().filter(|_| keeps_vendor_library)
}

fn library(install: &Install, abi: Abi) -> Result<PathBuf> {
    let (library, name) = (install.library(abi), abi.name());
    match [library.clone(), install.redirector()].iter().find(|file| !file.exists()) {
        Some(file) => {
            Err(failure!(CANNOT_RUN, "the {name} ABI needs {}, which is not installed", file.display()))
        }
        None => Ok(library),
    }
}

/// Refuses a program that would crash, or run as so many one-rank jobs.
fn check(install: &Install, chosen: Option<Abi>, binary: &Binary, name: &OsStr) -> Result {
    let refuse = |why: String| Err(failure!(CANNOT_RUN, "cannot run {}: {why}", name.display()));
    match (&binary.abis()[..], chosen) {
        ([first, second, ..], _) => refuse(format!(
            "it would have two MPI ABIs in one process, {} and {}; rebuild its parts for one, with mpicc --abi=NAME",
            first.name(),
            second.name()
        )),
        (&[needed], Some(chosen)) if needed != chosen => refuse(format!(
            "it is built for the {0} ABI, but --abi or FASTBOX_ABI says {1}; leave that out, or use --abi {0}",
            needed.name(),
            chosen.name()
        )),
        (&[needed], _) if needed != Abi::Standard => {
            match Binary::read(&library(install, needed)?).is_none_or(|ours| ours.machine == binary.machine) {
                true => Ok(()),
                false => refuse("it is built for another processor than this install; use an install for it".into()),
            }
        }
        ([], None) if binary.contains_mpi => refuse(
            "it has another MPI linked in statically, which cannot be swapped; link it to a shared MPI library, \
             as our mpicc does, or use that MPI's own launcher"
                .into(),
        ),
        ([], None) => binary.needs("libmpi.so.").map_or(Ok(()), |library| {
            refuse(format!("it needs {library}, whose ABI we do not serve; rebuild it with our mpicc"))
        }),
        _ => Ok(()),
    }
}
