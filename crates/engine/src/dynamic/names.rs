//! Published names. Each is a file in a folder that only its user can read, so no server is needed.
//!
//! The file's name is a hash of the service's, and it holds four lines: the publisher's host and process, the port and
//! the service. A name whose publisher has died counts as absent.

use std::fs::{self, DirBuilder};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use crate::boot::Job;
use crate::sys::{hash, process, procfs, random, streams};
use crate::{Result, ensure, error};

/// Names the one folder to use, such as one that all hosts share.
const FOLDER_VARIABLE: &str = "FASTBOX_NAME_FOLDER";

/// Where names are sought. A job publishes in the first, or in the last if it spans hosts.
fn folders() -> Vec<PathBuf> {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let own = format!("fastbox-names-{}", process::user());
    match variable(FOLDER_VARIABLE) {
        Some(folder) => vec![folder.join(own)],
        // Not TMPDIR, which batch systems set apart for each job.
        None => [Path::new("/tmp").join(own)]
            .into_iter()
            .chain(variable("HOME").map(|it| it.join(".cache/fastbox/names")))
            .collect(),
    }
}

fn is_private(folder: &Path) -> bool {
    fs::symlink_metadata(folder)
        .is_ok_and(|it| it.is_dir() && it.uid() == process::user() && it.mode() & 0o077 == 0)
}

fn file_in(folder: &Path, service: &[u8]) -> PathBuf {
    folder.join(format!("{:016x}", hash::stable(service)))
}

struct Entry {
    file: PathBuf,
    port: Vec<u8>,
    is_own: bool,
}

fn read(job: &Job, file: PathBuf, service: &[u8]) -> Option<Entry> {
    let text = fs::read_to_string(&file).ok()?;
    let [host, pid, port, name] = Vec::from_iter(text.lines())[..] else { return None };
    let pid = pid.parse().ok().filter(|_| host == format!("{:x}", job.host_key()));
    if pid.is_some_and(procfs::is_gone) {
        return fs::remove_file(&file).ok().and(None);
    }
    let port = port.split_terminator(' ').map(|byte| byte.parse().ok()).collect::<Option<_>>()?;
    (name == service.escape_ascii().to_string()).then(|| Entry {
        file,
        port,
        is_own: pid == Some(std::process::id()),
    })
}

fn find(job: &Job, service: &[u8]) -> Option<Entry> {
    let _reserved = streams::reserve();
    folders()
        .iter()
        .filter(|folder| is_private(folder))
        .find_map(|folder| read(job, file_in(folder, service), service))
}

pub fn publish(job: &Job, service: &[u8], port: &[u8]) -> Result {
    let _reserved = streams::reserve();
    let taken =
        || error!(Service, "service_name is \"{}\", which is published already", service.escape_ascii());
    ensure!(find(job, service).is_none(), Service, "{}", taken());
    let folders = folders();
    let folder = &folders[if job.host_count() > 1 { folders.len() - 1 } else { 0 }];
    let port = String::from_iter(port.iter().map(|byte| format!("{byte} ")));
    let text = format!("{:x}\n{}\n{port}\n{}\n", job.host_key(), std::process::id(), service.escape_ascii());
    let draft = folder.join(format!("draft-{:x}", random::word()));
    let write = || {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        if !is_private(folder) {
            return Err(io::Error::other("it is another user's, or others may read it"));
        }
        // A link appears whole, and only if the name is free.
        let linked = fs::write(&draft, text).and_then(|()| fs::hard_link(&draft, file_in(folder, service)));
        linked.and(fs::remove_file(&draft))
    };
    write().map_err(|cause| match cause.kind() {
        ErrorKind::AlreadyExists => taken(),
        _ => error!(
            Service,
            "cannot publish in {}: {cause}; {FOLDER_VARIABLE} names another folder",
            folder.display()
        ),
    })
}

pub fn look_up(job: &Job, service: &[u8]) -> Result<Vec<u8>> {
    let unknown = || error!(Name, "service_name is \"{}\", which is not published", service.escape_ascii());
    find(job, service).map(|entry| entry.port).ok_or_else(unknown)
}

pub fn unpublish(job: &Job, service: &[u8], port: &[u8]) -> Result {
    let removed = find(job, service)
        .filter(|entry| entry.port == port)
        .and_then(|entry| fs::remove_file(entry.file).ok());
    removed.ok_or_else(|| {
        error!(
            Service,
            "service_name is \"{}\", which is not published for that port",
            service.escape_ascii()
        )
    })
}

/// Removes the name if it is still this process's.
pub fn withdraw(job: &Job, service: &[u8]) {
    find(job, service).filter(|entry| entry.is_own).map(|entry| fs::remove_file(entry.file));
}
