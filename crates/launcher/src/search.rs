//! Finds the file that a command's name stands for.

use std::ffi::OsStr;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::command::{Program, Request};
use crate::{Failure, Result};

pub fn is_executable(file: &Path) -> bool {
    file.metadata().is_ok_and(|status| status.is_file() && status.permissions().mode() & 0o111 != 0)
}

fn find_in(folders: &OsStr, name: &Path) -> Option<PathBuf> {
    std::env::split_paths(folders).map(|folder| folder.join(name)).find(|file| is_executable(file))
}

pub fn find_in_path(name: &Path) -> Option<PathBuf> {
    find_in(&std::env::var_os("PATH").unwrap_or_else(|| "/usr/bin:/bin".into()), name)
}

/// A program's file. A bare name is sought in `-path`, in PATH, in the rank's folder, and in this one.
pub fn locate(request: &Request, program: &Program) -> Result<PathBuf> {
    let name = Path::new(&program.words[0]);
    if let Some(folder) = program.folder.as_ref().filter(|folder| !folder.is_dir()) {
        return Err(failure!(USAGE, "--wdir is {}, which is not a folder", folder.display()));
    }
    let in_path = || match request.variable(program, "PATH") {
        Some(folders) => find_in(&folders, name),
        None => find_in_path(name),
    };
    let searched = match name.as_os_str().as_encoded_bytes().contains(&b'/') {
        true => None,
        false => program.search_path.as_ref().and_then(|folders| find_in(folders, name)).or_else(in_path),
    };
    let nearby = program.folder.iter().map(|folder| folder.join(name)).chain([Path::new(".").join(name)]);
    let Some(file) = searched.into_iter().chain(nearby).find(|file| file.exists()) else {
        return Err(failure!(NOT_FOUND, "cannot run {}: no such file or command", name.display()));
    };
    if !is_executable(&file) {
        return Err(failure!(CANNOT_RUN, "cannot run {}: it is not an executable file", name.display()));
    }
    std::path::absolute(file).map_err(Failure::cannot("find the current folder"))
}
