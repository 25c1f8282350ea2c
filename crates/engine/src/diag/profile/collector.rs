//! The process that keeps a host's spools, as the ranks see it. It is `mpiexec` with [`FLAG`].
//!
//! The first rank of a host to bind the socket's name starts it, with that socket as its standard input. Every rank
//! connects and passes its spool, and the connection's end tells of the rank's. In `MPI_Finalize`, rank 0 sends the
//! other hosts' records, each a length and that many words, then a length of zero, and waits for the connection's end.

use std::ffi::{CStr, OsString};
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use once_cell::sync::OnceCell;

use super::Options;
use crate::boot::{self, Job};
use crate::dynamic::PARENT_VARIABLE;
use crate::sys::{install, network};

pub const FLAG: &str = "--collect-statistics";
/// What `ps` calls it.
pub const NAME: &CStr = c"fastbox-report";

/// How long another rank may take from binding the name to listening.
const LISTEN_LIMIT: Duration = Duration::from_secs(20);

/// What a collector is told on its command line.
#[derive(Debug, PartialEq)]
pub struct Orders {
    pub options: Options,
    /// Another launcher has started the job, and drops what is printed once it has failed.
    pub is_managed: bool,
    pub local_ranks: usize,
    pub host: usize,
    pub hosts: usize,
    /// Where the hosts' collectors meet if the job does not reach `MPI_Finalize`.
    pub folder: PathBuf,
}

impl Orders {
    fn encode(&self) -> Vec<OsString> {
        let Options { stats, report, trace, trace_limit } = self.options.clone();
        let numbers = [
            stats.into(),
            trace_limit,
            self.is_managed.into(),
            self.local_ranks as u64,
            self.host as u64,
            self.hosts as u64,
        ];
        let paths = [report.unwrap_or_default(), trace.unwrap_or_default(), self.folder.clone()];
        numbers.iter().map(|number| number.to_string().into()).chain(paths.map(OsString::from)).collect()
    }

    pub fn decode(words: &[OsString]) -> Option<Self> {
        let [stats, limit, is_managed, local_ranks, host, hosts, report, trace, folder] = words else {
            return None;
        };
        let number = |word: &OsString| word.to_str()?.parse::<u64>().ok();
        let count = |word| number(word)?.try_into().ok();
        let path = |word: &OsString| (!word.is_empty()).then(|| word.into());
        let (stats, trace_limit) = (number(stats)? != 0, number(limit)?);
        Some(Self {
            options: Options { stats, report: path(report), trace: path(trace), trace_limit },
            is_managed: number(is_managed)? != 0,
            local_ranks: count(local_ranks)?,
            host: count(host)?,
            hosts: count(hosts)?,
            folder: folder.into(),
        })
    }
}

pub(super) struct Connection(&'static UnixStream);

static SOCKET: OnceCell<UnixStream> = OnceCell::new();

/// Has the collector write what there is, while the launcher still passes it on. This allocates nothing.
fn finish_early() {
    if let Some(mut socket) = SOCKET.get()
        && network::send_all(socket, &[0; 8]).is_ok()
    {
        _ = socket.read(&mut [0]);
    }
}

impl Connection {
    pub fn open(job: &Job, options: &Options, job_name: u64, spool: &File) -> io::Result<Self> {
        let memory = job.memory.metadata()?;
        let name = format!("fastbox-statistics-{}-{}", memory.dev(), memory.ino());
        match network::listen(&name) {
            Ok(listener) => start(listener, &orders(job, options, job_name))?,
            Err(cause) if cause.kind() == ErrorKind::AddrInUse => {}
            Err(cause) => return Err(cause),
        }
        let began = Instant::now();
        let socket = loop {
            match network::connect(&name) {
                Err(cause)
                    if cause.kind() == ErrorKind::ConnectionRefused && began.elapsed() < LISTEN_LIMIT =>
                {
                    std::thread::sleep(Duration::from_millis(1))
                }
                outcome => break outcome?,
            }
        };
        if !network::is_same_user(&socket) {
            return Err(io::Error::other(format!("another user has the socket {name}")));
        }
        network::send_descriptor(&socket, spool.as_fd())?;
        // Across hosts, the other ranks' records come only once they have been ended.
        if job.is_managed() && job.host_count() == 1 {
            boot::before_abort(finish_early);
        }
        Ok(Self(SOCKET.get_or_init(|| socket)))
    }

    /// Returns when the collector has written everything.
    pub fn finish(&self, records: &[Vec<u64>]) -> io::Result<()> {
        let send = |words: &[u64]| {
            network::send_all(self.0, &Vec::from_iter(words.iter().flat_map(|word| word.to_ne_bytes())))
        };
        for record in records.iter().filter(|record| !record.is_empty()) {
            send(&[record.len() as u64])?;
            send(record)?;
        }
        send(&[0])?;
        (&mut &*self.0).read_to_end(&mut Vec::new()).map(drop)
    }
}

fn orders(job: &Job, options: &Options, job_name: u64) -> Orders {
    let mut options = options.clone();
    // A spawned job has its parent's settings, but must leave its files alone.
    if std::env::var_os(PARENT_VARIABLE).is_some() {
        for file in options.report.iter_mut().chain(&mut options.trace) {
            let extension = file.extension().map(|it| format!(".{}", it.display())).unwrap_or_default();
            file.set_extension(format!("spawned-{:08x}{extension}", job_name as u32));
        }
    }
    let beside = options.report.as_ref().or(options.trace.as_ref()).and_then(|file| file.parent());
    let folder = beside.unwrap_or(Path::new(".")).join(format!(".fastbox-{job_name:016x}"));
    Orders {
        options,
        is_managed: job.is_managed(),
        local_ranks: job.neighbours.len(),
        host: job.host_of(job.rank) as usize,
        hosts: job.host_count(),
        folder,
    }
}

fn start(listener: UnixListener, orders: &Orders) -> io::Result<()> {
    let missing = || io::Error::other("bin/mpiexec, which writes them, is not installed beside the library");
    let mut command = Command::new(install::launcher().ok_or_else(missing)?);
    // The rank's own variables could preload this library or a tool.
    command.arg(FLAG).args(orders.encode()).env_clear();
    let mut child = command.stdin(OwnedFd::from(listener)).stdout(Stdio::null()).spawn()?;
    // It leaves a process behind that is no child of ours. The wait fails if the program has collected it already.
    match child.wait() {
        Ok(status) if !status.success() => Err(io::Error::other(format!("mpiexec has ended with {status}"))),
        _ => Ok(()),
    }
}
