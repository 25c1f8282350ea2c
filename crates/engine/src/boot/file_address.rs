//! How a process of the same user reaches a nameless file that another one holds open.
#![forbid(unsafe_code)]

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, RawFd};
use std::os::unix::fs::MetadataExt;

use crate::sys::{descriptor, procfs};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FileAddress {
    pub pid: u32,
    pub descriptor: RawFd,
    /// Tells the file from whatever else may have that number.
    pub inode: u64,
}

impl FileAddress {
    pub fn of(file: BorrowedFd<'_>) -> Self {
        let descriptor = file.as_raw_fd();
        Self { pid: std::process::id(), descriptor, inode: descriptor::inode(descriptor).unwrap_or(0) }
    }

    pub fn path(self) -> String {
        procfs::descriptor_path(self.pid, self.descriptor)
    }

    pub fn open(self) -> io::Result<File> {
        Self::open_if(self.pid, self.descriptor, |inode| inode == self.inode)
    }

    pub fn open_if(pid: u32, descriptor: RawFd, is_its_inode: impl Fn(u64) -> bool) -> io::Result<File> {
        let path = procfs::descriptor_path(pid, descriptor);
        match is_its_inode(std::fs::metadata(&path)?.ino()) {
            true => File::options().read(true).write(true).open(path),
            false => Err(io::Error::other("it belongs to another job")),
        }
    }

    pub fn to_words(self) -> [u64; 3] {
        [self.pid.into(), self.descriptor as u64, self.inode]
    }

    pub fn from_words([pid, descriptor, inode]: [u64; 3]) -> Self {
        Self { pid: pid as u32, descriptor: descriptor as RawFd, inode }
    }
}
