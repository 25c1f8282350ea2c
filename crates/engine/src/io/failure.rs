//! Turns the system's errors into MPI's, and makes all ranks of a collective call report the same one.
#![forbid(unsafe_code)]

use std::io;
use std::path::Path;

use crate::coll::CollOp;
use crate::comm::first_error;
use crate::sys::errno;
use crate::{Class, Error, Result};

fn class_of(cause: &io::Error) -> Class {
    match cause.raw_os_error().unwrap_or(0) {
        errno::ENOENT => Class::NoSuchFile,
        errno::EACCES | errno::EPERM => Class::Access,
        errno::EEXIST => Class::FileExists,
        errno::ENOSPC | errno::EFBIG => Class::NoSpace,
        errno::EDQUOT => Class::Quota,
        errno::EROFS => Class::ReadOnly,
        errno::EBUSY | errno::ETXTBSY => Class::FileInUse,
        errno::ENAMETOOLONG | errno::ENOTDIR | errno::EISDIR | errno::ELOOP => Class::BadFile,
        errno::ENOMEM => Class::NoMem,
        errno::EFAULT => Class::Buffer,
        _ => Class::Io,
    }
}

/// What was being done to which file.
#[derive(Clone, Copy)]
pub(super) struct Attempt<'a>(pub &'static str, pub &'a Path);

impl Attempt<'_> {
    pub fn check<T>(self, outcome: io::Result<T>) -> Result<T> {
        let Self(action, path) = self;
        outcome.map_err(|cause| {
            Error::new(class_of(&cause), format_args!("cannot {action} \"{}\": {cause}", path.display()))
        })
    }

    /// Succeeds on every rank, or fails on every rank with the error of the first that failed.
    pub async fn agree<T>(self, coll: &CollOp, outcome: io::Result<T>) -> Result<T> {
        let outcome = self.check(outcome);
        first_error(coll, outcome.as_ref().err()).await.and(outcome)
    }
}

/// Checks that all ranks passed the same value for `argument`. No rank returns before all have called.
pub(super) async fn require_same<const N: usize>(coll: &CollOp, argument: &str, value: [u64; N]) -> Result {
    let values = coll.allgather_words(value).await;
    match values.iter().position(|theirs| *theirs != values[0]) {
        Some(rank) => Err(crate::error!(NotSame, "{argument} differs between rank 0 and rank {rank}")),
        None => Ok(()),
    }
}
