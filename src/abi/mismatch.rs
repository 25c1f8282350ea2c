//! Notices code for two MPI ABIs in one process, by the names of the loaded libraries.
#![forbid(unsafe_code)]

use fastbox_engine::sys::loader::Object;

/// How each ABI's libraries are named, the vendors' and ours.
const LIBRARIES: [(&str, &[&str]); 3] = [
    ("standard", &["libmpi_abi.so"]),
    ("openmpi", &["libfastbox_openmpi.so", "libmpi.so.40", "libmpi_mpifh.so.40"]),
    ("mpich", &["libfastbox_mpich.so", "libmpi.so.12", "libmpifort.so.12", "libmpich.so", "libmpichfort.so"]),
];

fn abi_of(path: &str) -> Option<&'static str> {
    let file = path.rsplit('/').next()?;
    LIBRARIES.iter().find(|(_, names)| names.iter().any(|name| file.starts_with(name))).map(|&(abi, _)| abi)
}

/// What is wrong and how to cure it, if a library of another ABI is loaded.
pub fn mismatch() -> Option<String> {
    let ours = super::NAME;
    let paths = Vec::from_iter(Object::all().iter().map(|object| object.name.to_string_lossy().into_owned()));
    let (path, other) =
        paths.iter().find_map(|path| Some((path, abi_of(path).filter(|&abi| abi != ours)?)))?;
    Some(format!(
        "two MPI ABIs in one process: calls go to Fastbox MPI's library for the {ours} ABI, but {path} is loaded \
         too, and belongs to the {other} ABI. If the whole program was built for {other}, start it with `mpiexec \
         --abi {other}` and preload nothing else. Otherwise rebuild its parts for one ABI, with `mpicc --abi=NAME`; \
         `ldd` shows which part needs which library"
    ))
}
