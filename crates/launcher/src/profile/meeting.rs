//! Brings the hosts' records together when the job has ended without `MPI_Finalize`, and so without a network.
//!
//! The collector of rank 0's host makes a folder, and the others put a file in it if they share its file system.

use std::fs::{self, DirBuilder, File};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::DirBuilderExt;
use std::time::{Duration, Instant};

use fastbox_engine::diag::profile::collector::Orders;

use super::collect::read_records;

/// How far apart the hosts' ranks may end.
const LIMIT: Duration = Duration::from_secs(5);
const PAUSE: Duration = Duration::from_millis(10);

fn wait_until(mut is_done: impl FnMut() -> bool) {
    let began = Instant::now();
    while !is_done() && began.elapsed() < LIMIT {
        std::thread::sleep(PAUSE);
    }
}

pub fn gather(orders: &Orders) -> Vec<Vec<u64>> {
    if orders.hosts == 1 || DirBuilder::new().mode(0o700).create(&orders.folder).is_err() {
        return Vec::new();
    }
    let (mut missing, mut records) = (Vec::from_iter(1..orders.hosts), Vec::new());
    wait_until(|| {
        // Listing the folder makes NFS look again for a name that it has not found.
        _ = fs::read_dir(&orders.folder).map(Iterator::count);
        let read = |host: &usize| read_records(File::open(orders.folder.join(host.to_string()))?);
        missing.retain(|host| read(host).map(|theirs| records.extend(theirs)).is_err());
        missing.is_empty()
    });
    _ = fs::remove_dir_all(&orders.folder);
    records
}

pub fn deliver(orders: &Orders, records: &[Vec<u64>]) {
    let (draft, file) =
        (orders.folder.join(format!("{}.part", orders.host)), orders.folder.join(orders.host.to_string()));
    let attempt = || -> io::Result<()> {
        let mut out = BufWriter::new(File::create(&draft)?);
        for record in records {
            [record.len() as u64]
                .iter()
                .chain(record)
                .try_for_each(|word| out.write_all(&word.to_ne_bytes()))?;
        }
        out.write_all(&[0; 8])?;
        out.into_inner()?.sync_all()?;
        fs::rename(&draft, &file)
    };
    wait_until(|| {
        _ = orders.folder.parent().map(|parent| fs::read_dir(parent).map(Iterator::count));
        attempt().is_ok()
    });
}
