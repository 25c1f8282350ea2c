//! What a file's file system promises when several hosts use it: whose writes a read sees, and whom a lock keeps out.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::fs::{AtFlags, StatxFlags};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// On this host, or kept coherent among hosts.
    Coherent,
    Lustre,
    Nfs,
    /// Another whose clients keep caches of their own.
    Caching,
    Unknown,
}

#[derive(Clone, Copy, Debug)]
pub struct FileSystem {
    pub kind: Kind,
    /// Whether range locks are known to keep out the processes of every host.
    pub locks_hold: bool,
    /// Differs between two mounts that do not share a cache.
    pub device: u64,
}

/// ext2 to ext4, XFS, Btrfs, tmpfs, ramfs, overlayfs, ZFS, F2FS, bcachefs, FAT, exFAT, GPFS and CephFS.
#[rustfmt::skip]
const COHERENT: [u32; 13] = [0xEF53, 0x5846_5342, 0x9123_683E, 0x0102_1994, 0x8584_58F6, 0x794C_7630, 0x2FC1_2FC1,
    0xF2F5_2010, 0xCA45_1A4E, 0x4D44, 0x2011_BAB0, 0x4750_4653, 0x00C3_6400];
/// FUSE, 9P, CIFS and SMB2.
const CACHING: [u32; 4] = [0x6573_5546, 0x0102_1997, 0xFF53_4D42, 0xFE53_4D42];
const NFS: u32 = 0x6969;
const LUSTRE: u32 = 0x0BD0_0BD0;

impl FileSystem {
    /// `named` is the kind that the user has asked for. It never makes locks count for more than they do.
    pub fn of(file: &File, named: Option<Kind>) -> io::Result<Self> {
        let kind = match rustix::fs::fstatfs(file).map_or(0, |facts| facts.f_type as u32) {
            NFS => Kind::Nfs,
            LUSTRE => Kind::Lustre,
            magic if COHERENT.contains(&magic) => Kind::Coherent,
            magic if CACHING.contains(&magic) => Kind::Caching,
            _ => Kind::Unknown,
        };
        let device = file.metadata()?.dev();
        let locks_hold = match kind {
            Kind::Coherent => true,
            Kind::Caching | Kind::Unknown => false,
            Kind::Nfs | Kind::Lustre => {
                let mounts = std::fs::read("/proc/self/mountinfo").unwrap_or_default();
                let number = format!("{}:{}", rustix::fs::major(device), rustix::fs::minor(device));
                options_in(&String::from_utf8_lossy(&mounts), &number)
                    .is_some_and(|options| shares_locks(kind, options))
            }
        };
        let keeps_own_cache = matches!(kind, Kind::Nfs | Kind::Caching);
        let named = named.filter(|&named| named == Kind::Nfs || !keeps_own_cache);
        Ok(Self { kind: named.unwrap_or(kind), locks_hold, device })
    }
}

/// The options of the file system with this device number: the last field of its lines.
fn options_in<'a>(mounts: &'a str, number: &str) -> Option<&'a str> {
    mounts.lines().find(|line| line.split(' ').nth(2) == Some(number))?.rsplit(' ').next()
}

fn shares_locks(kind: Kind, options: &str) -> bool {
    let has = |wanted| options.split(',').any(|option| option == wanted);
    match kind {
        Kind::Lustre => has("flock"),
        _ => !["nolock", "local_lock=all", "local_lock=posix"].into_iter().any(has),
    }
}

/// Has a client ask its server for a file's attributes, and drop what they show to be stale.
pub(super) fn revalidate(file: impl AsFd) {
    // Without `statx`, the client's own time-outs apply.
    let flags = AtFlags::EMPTY_PATH | AtFlags::STATX_FORCE_SYNC;
    rustix::fs::statx(file, c"", flags, StatxFlags::BASIC_STATS).ok();
}

pub fn revalidate_folder(path: &Path) {
    rustix::fs::statx(rustix::fs::CWD, path, AtFlags::STATX_FORCE_SYNC, StatxFlags::BASIC_STATS).ok();
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn locks_hold_only_where_the_options_say_so() {
        let rows = [
            (Kind::Nfs, "rw,vers=4.2,local_lock=none,addr=192.0.2.1", true),
            (Kind::Nfs, "rw,vers=3,local_lock=flock", true),
            (Kind::Nfs, "rw,vers=3,nolock,local_lock=all", false),
            (Kind::Nfs, "rw,vers=4.2,local_lock=posix", false),
            (Kind::Lustre, "rw,checksum,flock,lazystatfs", true),
            (Kind::Lustre, "rw,localflock", false),
            (Kind::Lustre, "rw,noflock", false),
            (Kind::Lustre, "rw", false),
        ];
        for (kind, options, expected) in rows {
            assert_eq!(shares_locks(kind, options), expected, "{options}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_mount_is_found_by_its_number_alone(
            mounts in proptest::collection::vec(("[^ \n\r]{1,9}", "( shared:[0-9]){0,2}", "[a-z=,]{1,20}"), 1..14)
        ) {
            let line = |(minor, (folder, tags, options))| {
                format!("7 1 0:{minor} / /{folder} rw{tags} - nfs4 0:{} {options}\n", minor + 1)
            };
            let text: String = mounts.iter().cloned().enumerate().map(line).collect();
            for (minor, (.., options)) in mounts.iter().enumerate() {
                prop_assert_eq!(options_in(&text, &format!("0:{minor}")), Some(&options[..]));
            }
            prop_assert_eq!(options_in(&text, &format!("0:{}", mounts.len())), None);
        }
    }
}
