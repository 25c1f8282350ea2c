//! A client of PMI-1, which Hydra and `srun --mpi=pmi2` speak on an inherited socket.

pub mod wire;

use std::ffi::CStr;
use std::io::{BufRead, BufReader, Read, Write};
use std::mem::ManuallyDrop;
use std::os::fd::{AsFd, RawFd};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use super::managed::{Identity, Manager};
use super::{cannot, number_in};
use crate::group::Process;
use crate::sys::descriptor::adopt;
use crate::sys::network::send_all;
use crate::sys::{process, stdio, streams};
use crate::{Result, ensure, error};
use wire::Reply;

/// Far above any real reply, so that a stream of nonsense ends.
const LONGEST_REPLY: u64 = 1 << 20;

/// The bytes of a value under one key. In hex, with the rest of the line, they fit the 1,024 characters
/// that the launchers take.
const LONGEST_PIECE: usize = 256;

/// How long an aborting rank waits to be killed, so that the launcher reads the status before the exit.
const ABORT_WAIT: Duration = Duration::from_secs(1);

/// Hydra drops the output that it has not read by the time of an abort. So a rank gives it this many milliseconds.
const OUTPUT_WAITS: u32 = 500;

/// PMI-1 cannot connect twice, so a rank stays connected between sessions. If it then ends by `_exit` or `exec`, it
/// cannot say "finalize", and Hydra would kill the job. So a shell in the background shares the socket, reads the
/// rank's states until the rank has gone, and says it in the rank's place if the last one was "idle".
const FINALIZER: &CStr = c"exec 3<&0; (while read -r line <&3; do state=$line; done; \
    [ \"$state\" = idle ] && echo cmd=finalize && read -r line <&1) &";

pub(super) struct Client {
    /// Never closed: Hydra takes that for the rank's death.
    socket: ManuallyDrop<BufReader<UnixStream>>,
    store: String,
    rank: u32,
    piece: usize,
    /// The input of the [`FINALIZER`], once the rank has been idle.
    finalizer: Option<UnixStream>,
}

impl Client {
    pub fn connect(descriptor: RawFd) -> Result<Self> {
        let rank = required("PMI_RANK")?;
        // SAFETY: the launcher left this socket for the MPI library, and `detect` has seen it open.
        let socket = UnixStream::from(unsafe { adopt(descriptor) });
        let socket = ManuallyDrop::new(BufReader::new(socket));
        let mut client = Self { socket, store: String::new(), rank, piece: LONGEST_PIECE, finalizer: None };
        client.demand("init pmi_version=1 pmi_subversion=1", "response_to_init")?;
        let longest: usize = client.demand("get_maxes", "maxes")?.number("vallen_max")?;
        client.piece = (longest.saturating_sub(2) / 2).clamp(1, LONGEST_PIECE);
        client.store = client.demand("get_my_kvsname", "my_kvsname")?.text("kvsname")?.to_owned();
        Ok(client)
    }

    fn ask(&mut self, command: &str, answer: &str) -> Result<Reply> {
        let failed = cannot("talk to the launcher through PMI_FD");
        send_all(self.socket.get_ref(), format!("cmd={command}\n").as_bytes()).map_err(&failed)?;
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

    fn set_idle(&mut self, is_idle: bool) {
        if is_idle && self.finalizer.is_none() {
            let _reserved = streams::reserve();
            let Ok((ours, theirs)) = UnixStream::pair() else { return };
            process::run_script(FINALIZER, theirs.as_fd(), self.socket.get_ref().as_fd());
            self.finalizer = Some(ours);
        }
        if let Some(finalizer) = &self.finalizer {
            // Without the shell, a rank that calls `exit` still ends in good order.
            let _ = send_all(finalizer, if is_idle { b"idle\n" } else { b"busy\n" });
        }
    }

    fn finish(&mut self) {
        self.set_idle(false);
        // The work is done, so a launcher that has gone away changes nothing.
        let _ = self.ask("finalize", "finalize_ack");
    }

    fn abort(&mut self, status: u8) {
        for _ in (0..OUTPUT_WAITS).take_while(|_| stdio::has_unread_errors()) {
            std::thread::sleep(Duration::from_millis(1));
        }
        // This may run in a signal handler, so it does not allocate. One write keeps the line whole.
        let (mut socket, mut line) = (self.socket.get_ref(), std::io::Cursor::new([0; 32]));
        let _ = writeln!(line, "cmd=abort exitcode={status}");
        let _ = socket.set_read_timeout(Some(ABORT_WAIT));
        let _ = send_all(socket, &line.get_ref()[..line.position() as usize]);
        let _ = socket.read(&mut [0]);
    }
}
