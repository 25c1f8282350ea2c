//! Bringing our library into a program, whichever MPI it was built for.
//!
//! There are two ways. Redirection needs no knowledge of the ABI: `redirect.c` answers the loader when the
//! program, a library or an interpreter asks for an MPI by name. Preloading serves `--abi`, and the programs
//! that redirection does not suit. A program that finds our library by itself is left alone.

mod binary;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use fastbox_engine::sys::check_kinds::{Kind, Kinds};
use fastbox_engine::sys::settings::CHECK;
use fastbox_engine::sys::settings::SHARED_MALLOC;

use crate::command::{Program, Request, Variable};
use crate::install::{Abi, Install};
use crate::{Result, search};
use binary::Binary;
pub use binary::abi_of;

/// An audit module makes glibc lay out thread-local storage before it has seen the program's libraries. This
/// leaves room for jemalloc's. It comes out of every thread's stack, so more would break the smallest stacks.
const THREAD_LOCAL_ROOM: &str = "glibc.rtld.optional_static_tls=4096";

/// The variables to set for a program, whose command is `file`.
pub fn variables(
    install: &Install,
    request: &Request,
    program: &Program,
    file: &Path,
) -> Result<Vec<Variable>> {
    let binary = Binary::read(file);
    if let Some(binary) = &binary {
        check(install, request.abi, binary, &program.words[0])?;
    }
    let binary = binary.filter(|binary| !binary.abis().is_empty()).or_else(|| mpi_argument(program));
    let binary = binary.unwrap_or_default();
    let mut changes = Changes { request, program, variables: Vec::new() };
    if changes.entries("LD_PRELOAD", b':').iter().any(|entry| entry.to_string_lossy().contains("libmpiwrap"))
    {
        changes.preload_file(install.valgrind_library());
    }
    if !finds_ours(install, &binary, request.variable(program, "LD_LIBRARY_PATH")) {
        let needed = binary.abis().first().copied();
        match request.abi.or(needed.filter(|_| needs_preloading(&binary, file))) {
            Some(abi) => changes.preload(install, abi, &binary)?,
            None if install.redirector().exists() => changes.redirect(install),
            None => needed.map_or(Ok(()), |abi| changes.preload(install, abi, &binary))?,
        }
    }
    let checks = request.variable(program, CHECK.name).and_then(|text| CHECK.parse(text.to_str()?).ok());
    if checks.is_some_and(|bits| Kinds(bits).has(Kind::Buffers)) && !checks_memory(&binary, file) {
        changes.preload_file(install.block_recorder());
    }
    let shares_malloc =
        request.variable(program, SHARED_MALLOC.name).and_then(|text| text.into_string().ok());
    if shares_malloc.is_some_and(|text| SHARED_MALLOC.parse(&text) == Ok(1)) && !checks_memory(&binary, file)
    {
        changes.preload_file(install.malloc_library());
    }
    Ok(changes.variables)
}

/// Whether the program, whose command is `file`, is linked to an OpenMP runtime.
pub fn uses_openmp(program: &Program, file: &Path) -> bool {
    let needs_runtime = |binary: Binary| {
        ["libgomp", "libomp", "libiomp", "libnvomp"].iter().any(|name| binary.needs(name).is_some())
    };
    Binary::read(file).into_iter().chain(mpi_argument(program)).any(needs_runtime)
}

/// `LD_PRELOAD` without the MPI libraries that do not suit the program, which may have another ABI than its spawner.
pub fn without_other_abis(request: &Request, program: &Program) -> Option<Variable> {
    let binary = Binary::read(&search::locate(request, program).ok()?).filter(|it| !it.abis().is_empty());
    let needed = *binary.or_else(|| mpi_argument(program))?.abis().first()?;
    let list = request.variable(program, "LD_PRELOAD")?.into_string().ok()?;
    let suits = |entry: &&str| abi_of(entry).is_none_or(|abi| abi == needed);
    Some(("LD_PRELOAD".into(), Vec::from_iter(list.split([':', ' ']).filter(suits)).join(":").into()))
}

/// A vendor's library that stays in use defines names that ours must win; and two of the sanitizers and
/// valgrind do not get on with audit modules.
fn needs_preloading(binary: &Binary, command: &Path) -> bool {
    binary.uses_f08
        || ["libmpi_cxx.so", "libtsan.so", "liblsan.so"].iter().any(|name| binary.needs(name).is_some())
        || command.ends_with("valgrind")
}

/// These replace `malloc` themselves.
fn checks_memory(binary: &Binary, command: &Path) -> bool {
    ["libasan.so", "libtsan.so", "liblsan.so"].iter().any(|name| binary.needs(name).is_some())
        || command.ends_with("valgrind")
}

/// Additions to the lists in a program's variables.
struct Changes<'a> {
    request: &'a Request,
    program: &'a Program,
    variables: Vec<Variable>,
}

impl Changes<'_> {
    fn entries(&self, name: &str, separator: u8) -> Vec<OsString> {
        let changed = self.variables.iter().rfind(|(key, _)| key == name).map(|(_, list)| list.clone());
        let list = changed.or_else(|| self.request.variable(self.program, name)).unwrap_or_default();
        let entries = list.as_bytes().split(|&byte| byte == separator).filter(|entry| !entry.is_empty());
        entries.map(|entry| OsStr::from_bytes(entry).into()).collect()
    }

    /// Our entry comes last, unless a launcher above this one has added it already.
    fn append(&mut self, name: &str, separator: u8, entry: impl Into<OsString>) {
        let (mut entries, entry) = (self.entries(name, separator), entry.into());
        if !entries.contains(&entry) {
            entries.push(entry);
        }
        self.variables.push((name.into(), entries.join(OsStr::from_bytes(&[separator]))));
    }

    fn redirect(&mut self, install: &Install) {
        self.append("LD_AUDIT", b':', install.redirector());
        self.append("GLIBC_TUNABLES", b':', THREAD_LOCAL_ROOM);
        // For valgrind behind a script: with an audit module, glibc's clean-up frees what it must not.
        self.append("VALGRIND_OPTS", b' ', "--run-libc-freeres=no");
        self.variables.push(("FASTBOX_LIBRARIES".into(), install.lib().into()));
    }

    fn preload_file(&mut self, library: PathBuf) {
        match (library.parent(), library.file_name()) {
            (Some(folder), Some(name)) if library.as_os_str().as_bytes().contains(&b' ') => {
                self.append("LD_LIBRARY_PATH", b':', folder);
                self.append("LD_PRELOAD", b':', name);
            }
            _ => self.append("LD_PRELOAD", b':', library),
        }
    }

    fn preload(&mut self, install: &Install, abi: Abi, binary: &Binary) -> Result {
        let library = library(install, abi)?;
        // LD_PRELOAD is split at spaces, so such a path has to go through LD_LIBRARY_PATH.
        let has_space = library.as_os_str().as_bytes().contains(&b' ');
        self.append("LD_PRELOAD", b':', if has_space { abi.file_name().into() } else { library });
        // Our library replaces none of the functions that AddressSanitizer wants to be first for.
        self.append("ASAN_OPTIONS", b':', "verify_asan_link_order=0");
        // The links stand in for a vendor that is not installed, but they would hide MPICH's `mpi_f08`.
        let links = (abi != Abi::Standard && !binary.uses_f08).then(|| install.links(abi));
        let ours = links.into_iter().chain(has_space.then(|| install.lib())).map(OsString::from);
        let folders: Vec<_> = ours.chain(self.entries("LD_LIBRARY_PATH", b':')).collect();
        self.variables.push(("LD_LIBRARY_PATH".into(), folders.join(OsStr::new(":"))));
        Ok(())
    }
}

/// The MPI program among the arguments of a command such as `valgrind`, `env` or `taskset`.
fn mpi_argument(program: &Program) -> Option<Binary> {
    let folder = program.folder.clone().unwrap_or_default();
    let files =
        program.words[1..].iter().map(|word| folder.join(word)).filter(|file| search::is_executable(file));
    files.filter_map(|file| Binary::read(&file)).find(|binary| !binary.abis().is_empty())
}

/// Whether the loader, left to itself, would give the program this install's standard library.
fn finds_ours(install: &Install, binary: &Binary, library_path: Option<OsString>) -> bool {
    let lists =
        [binary.rpath.clone().into(), library_path.unwrap_or_default(), binary.runpath.clone().into()];
    let folders = lists.iter().filter(|list| !list.is_empty()).flat_map(std::env::split_paths);
    let mut files = folders.map(|folder| folder.join(Abi::Standard.file_name()));
    // Only the loader knows what `$ORIGIN` and its like stand for.
    let first = files.find(|file| file.exists() || file.as_os_str().as_bytes().contains(&b'$'));
    binary.abis() == [Abi::Standard]
        && binary.needs(Abi::Standard.file_name()).is_some()
        && first.and_then(|file| file.canonicalize().ok()) == Some(install.library(Abi::Standard))
}

fn library(install: &Install, abi: Abi) -> Result<PathBuf> {
    let (library, name) = (install.library(abi), abi.name());
    if library.exists() {
        return Ok(library);
    }
    Err(failure!(CANNOT_RUN, "the {name} ABI needs {}, which is not installed", library.display()))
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
