//! The one environment variable through which our launcher tells a rank where its job is.
#![forbid(unsafe_code)]

use std::fmt;
use std::os::fd::RawFd;

use crate::{Result, error};

pub const VARIABLE: &str = "FASTBOX_JOB";

/// Descriptors have the same numbers in the launcher and, if nothing has closed them, in the rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct JobAddress {
    pub rank: u32,
    pub size: u32,
    pub appnum: u32,
    /// The process that started the ranks.
    pub launcher: u32,
    /// The job's shared memory, and the inode that tells it from whatever else may have that number.
    pub memory: RawFd,
    pub inode: u64,
    /// A pipe that only the launcher holds open for writing.
    pub exit_pipe: RawFd,
    /// The socket named by `PMI_FD`, on which another MPI gives itself away.
    pub pmi_socket: RawFd,
}

impl JobAddress {
    pub(super) fn from_environment() -> Result<Option<Self>> {
        let Some(text) = std::env::var_os(VARIABLE) else { return Ok(None) };
        text.to_str().and_then(Self::parse).map(Some).ok_or_else(|| {
            error!(Other, "{VARIABLE} is {text:?}, which this version's mpiexec did not write; unset it")
        })
    }

    fn parse(text: &str) -> Option<Self> {
        let fields: Vec<_> = text.split(',').collect();
        let [rank, size, appnum, launcher, memory, inode, exit_pipe, pmi_socket] = fields[..] else {
            return None;
        };
        let job_address = Self {
            rank: rank.parse().ok()?,
            size: size.parse().ok()?,
            appnum: appnum.parse().ok()?,
            launcher: launcher.parse().ok()?,
            memory: memory.parse().ok()?,
            inode: inode.parse().ok()?,
            exit_pipe: exit_pipe.parse().ok()?,
            pmi_socket: pmi_socket.parse().ok()?,
        };
        (job_address.rank < job_address.size).then_some(job_address)
    }
}

impl fmt::Display for JobAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { rank, size, appnum, launcher, memory, inode, exit_pipe, pmi_socket } = self;
        write!(f, "{rank},{size},{appnum},{launcher},{memory},{inode},{exit_pipe},{pmi_socket}")
    }
}
