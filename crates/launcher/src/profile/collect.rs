//! The collector: holds the spools of a host's ranks until the job ends, however it does.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::os::fd::AsFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::time::{Duration, Instant};

use fastbox_engine::diag::profile::collector::{FLAG, NAME, Orders};
use fastbox_engine::diag::profile::layout::{self, Header};
use fastbox_engine::sys::{clock, daemon, network, poll, process};

use super::idle::IdleWatch;
use super::{meeting, publish};
use crate::{Failure, Result};

/// When all ranks that have come are gone, those that have not get this long.
const LATECOMER_WAIT: Duration = Duration::from_secs(1);

/// The analysis follows a chain of waiting ranks by recursion.
const STACK_BYTES: usize = 64 << 20;

struct Rank {
    socket: UnixStream,
    spool: File,
    /// On this host's clock.
    exit_time: Option<u64>,
}

impl Rank {
    fn accept(listener: &UnixListener) -> Option<Self> {
        let socket = listener.accept().ok().map(|(socket, _)| socket).filter(network::is_same_user)?;
        Some(Self { spool: network::receive_descriptor(&socket).ok()?.into(), socket, exit_time: None })
    }

    fn record(&self) -> Option<Vec<u64>> {
        let mut words = layout::read(&self.spool).ok()?;
        let time =
            self.exit_time.unwrap_or_else(clock::nanoseconds).wrapping_add(*Header::at(&words)?.offset());
        words[Header::position(|header| header.exit_time())] = time;
        Some(words)
    }
}

pub fn collect(arguments: &[OsString]) -> Result<u8> {
    let orders =
        Orders::decode(arguments).ok_or_else(|| failure!(USAGE, "{FLAG} is for the library's own use"))?;
    let failed = Failure::cannot("collect statistics");
    // SAFETY: this process has just started, with one thread, and has opened nothing.
    #[expect(unsafe_code)]
    unsafe { daemon::detach(NAME) }.map_err(&failed)?;
    process::raise_file_limit();
    let listener = UnixListener::from(io::stdin().as_fd().try_clone_to_owned().map_err(&failed)?);
    let worker = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || serve(&listener, &orders));
    Ok(if worker.map_err(&failed)?.join().is_ok() { 0 } else { Failure::GENERAL })
}

fn serve(listener: &UnixListener, orders: &Orders) {
    let (ranks, from_other_hosts) = watch(listener, orders);
    let mut records = Vec::from_iter(ranks.iter().filter_map(Rank::record));
    let has_finalized = |record: &Vec<u64>| Header::at(record).is_some_and(|header| *header.stop_time() != 0);
    let is_unheard = orders.is_managed && from_other_hosts.is_none();
    match from_other_hosts {
        Some(others) => records.extend(others),
        None if orders.host == 0 => records.extend(meeting::gather(orders)),
        // Rank 0 has had them.
        None if records.iter().all(has_finalized) => return,
        None => return meeting::deliver(orders, &records),
    }
    // Rank 0 waits for its socket to close.
    publish(&orders.options, records, is_unheard);
}

/// Returns when rank 0 has sent the other hosts' records from `MPI_Finalize`, or else when all ranks have ended.
fn watch(listener: &UnixListener, orders: &Orders) -> (Vec<Rank>, Option<Vec<Vec<u64>>>) {
    let (mut ranks, mut idle, mut last_event) = (Vec::<Rank>::new(), IdleWatch::new(), Instant::now());
    loop {
        let living = Vec::from_iter((0..ranks.len()).filter(|&rank| ranks[rank].exit_time.is_none()));
        if living.is_empty() && (ranks.len() >= orders.local_ranks || last_event.elapsed() > LATECOMER_WAIT) {
            return (ranks, None);
        }
        let pause = ranks.first().map_or(LATECOMER_WAIT, |rank| idle.look(&rank.spool));
        let pause = if living.is_empty() { pause.min(LATECOMER_WAIT) } else { pause };
        let sockets = living.iter().map(|&rank| ranks[rank].socket.as_fd());
        let ready = poll::readable(sockets.chain([listener.as_fd()]), Some(pause));
        // Ranks that have joined come first, or a short job could end without them.
        if ready[living.len()] {
            let Some(rank) = Rank::accept(listener) else {
                // With no descriptor left, the listener would stay ready for ever.
                std::thread::sleep(Duration::from_millis(10));
                continue;
            };
            ranks.push(rank);
            last_event = Instant::now();
            continue;
        }
        for (&rank, _) in living.iter().zip(ready).filter(|&(_, is_ready)| is_ready) {
            if let Ok(records) = read_records(&ranks[rank].socket) {
                return (ranks, Some(records));
            }
            (ranks[rank].exit_time, last_event) = (Some(clock::nanoseconds()), Instant::now());
        }
    }
}

/// Each record is a length and that many words, and a length of zero ends them.
pub(super) fn read_records(source: impl Read) -> io::Result<Vec<Vec<u64>>> {
    let (mut source, mut records) = (BufReader::with_capacity(1 << 16, source), Vec::new());
    let mut word = || {
        let mut bytes = [0; 8];
        source.read_exact(&mut bytes).map(|()| u64::from_ne_bytes(bytes))
    };
    while let len @ 1.. = word()? {
        records.push((0..len).map(|_| word()).collect::<io::Result<_>>()?);
    }
    Ok(records)
}
