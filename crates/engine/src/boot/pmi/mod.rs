//! A client of PMI-1, which Hydra and `srun --mpi=pmi2` speak on an inherited socket.

pub mod wire;

use std::io::{BufRead, BufReader, Read, Write};
use std::mem::ManuallyDrop;
use std::os::fd::RawFd;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use super::managed::{Identity, Manager};
use super::{cannot, number_in};
use crate::group::Process;
use crate::sys::descriptor::adopt;
use crate::{Result, ensure, error};
use wire::Reply;

/// Far above any real reply, so that a stream of nonsense ends.
const LONGEST_REPLY: u64 = 1 << 20;

/// The bytes of a value under one key. In hex, with the rest of the line, they fit the 1,024 characters
/// that the launchers take.
const LONGEST_PIECE: usize = 256;

/// How long an aborting rank waits to be killed, so that the launcher reads the status before the exit.
const ABORT_WAIT: Duration = Duration::from_secs(1);

pub(super) struct Client {
    /// Never closed: Hydra takes that for the rank's death.
    socket: ManuallyDrop<BufReader<UnixStream>>,
    store: String,
    rank: u32,
    piece: usize,
}

impl Client {
    pub fn connect(descriptor: RawFd) -> Result<Self> {
        let rank = required("PMI_RANK")?;
        // SAFETY: the launcher left this socket for the MPI library, and `detect` has seen it open.
        let socket = UnixStream::from(unsafe { adopt(descriptor) });
        let socket = ManuallyDrop::new(BufReader::new(socket));
        let mut client = Self { socket, store: String::new(), rank, piece: LONGEST_PIECE };
        client.demand("init pmi_version=1 pmi_subversion=1", "response_to_init")?;
        let longest: usize = client.demand("get_maxes", "maxes")?.number("vallen_max")?;
        client.piece = (longest.saturating_sub(2) / 2).clamp(1, LONGEST_PIECE);
        client.store = client.demand("get_my_kvsname", "my_kvsname")?.text("kvsname")?.to_owned();
        Ok(client)
    }

    fn ask(&mut self, command: &str, answer: &str) -> Result<Reply> {
        let failed = cannot("talk to the launcher through PMI_FD");
        self.socket.get_mut().write_all(format!("cmd={command}\n").as_bytes()).map_err(&failed)?;
        let mut line = Vec::new();
        self.socket.by_ref().take(LONGEST_REPLY).read_until(b'\n', &mut line).map_err(failed)?;
        ensure!(
            !line.is_empty(),
            Other,
            "the launcher has closed PMI_FD; it may allow only one MPI program per rank, unlike Fastbox's mpiexec"
        );
        Reply::parse(&line, answer)
    }

    fn demand(&mut self, command: &str, answer: &str) -> Result<Reply> {
        let reply = self.ask(command, answer)?;
        ensure!(reply.succeeded(), Other, "the launcher answered PMI's \"{command}\" with \"{reply}\"");
        Ok(reply)
    }

    fn look_up(&mut self, key: &str) -> Result<Option<String>> {
        let reply = self.ask(&format!("get kvsname={} key={key}", self.store), "get_result")?;
        reply.succeeded().then(|| reply.text("value").map(str::to_owned)).transpose()
    }
}

fn required(variable: &str) -> Result<u32> {
    number_in(variable).ok_or_else(|| error!(Other, "the launcher set PMI_FD, but no number in {variable}"))
}

fn piece_key(owner: u32, key: &str, index: usize) -> String {
    format!("fb-{owner}-{key}-{index}")
}

impl Manager for Client {
    fn identity(&mut self) -> Result<Identity> {
        let appnum = self.ask("get_appnum", "appnum")?.number("appnum").ok();
        Ok(Identity { rank: Process(self.rank), size: required("PMI_SIZE")? as usize, appnum })
    }

    fn placement(&mut self, size: usize) -> Result<Option<Vec<u32>>> {
        Ok(self.look_up("PMI_process_mapping")?.and_then(|text| wire::process_mapping(&text, size)))
    }

    fn put(&mut self, key: &str, value: &[u8]) -> Result {
        for (index, piece) in wire::encode(value, self.piece).iter().enumerate() {
            let key = piece_key(self.rank, key, index);
            self.demand(&format!("put kvsname={} key={key} value={piece}", self.store), "put_result")?;
        }
        Ok(())
    }

    fn fence(&mut self) -> Result {
        self.demand("barrier_in", "barrier_out").map(drop)
    }

    fn get(&mut self, owner: Process, key: &str) -> Result<Vec<u8>> {
        let mut value = Vec::new();
        for index in 0.. {
            let piece = self.look_up(&piece_key(owner.0, key, index))?;
            let piece = piece.ok_or_else(|| error!(Other, "rank {} has published no \"{key}\"", owner.0))?;
            if !wire::decode(&piece, &mut value)? {
                break;
            }
        }
        Ok(value)
    }

    fn finish(&mut self) {
        // The work is done, so a launcher that has gone away changes nothing.
        let _ = self.ask("finalize", "finalize_ack");
    }

    fn abort(&mut self, status: u8) {
        // This may run in a signal handler, so it does not allocate. One write keeps the line whole.
        let (mut socket, mut line) = (self.socket.get_ref(), std::io::Cursor::new([0; 32]));
        let _ = writeln!(line, "cmd=abort exitcode={status}");
        let _ = socket.set_read_timeout(Some(ABORT_WAIT));
        let _ = socket.write_all(&line.get_ref()[..line.position() as usize]);
        let _ = socket.read(&mut [0]);
    }
}
