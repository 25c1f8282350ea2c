//! What the kernel says about a network interface.
#![forbid(unsafe_code)]

use std::fs;
use std::path::{Path, PathBuf};

/// Bridges over bonds over VLANs are about the deepest that anyone stacks.
const DEEPEST_STACK: u32 = 4;

/// In the order of preference for traffic between hosts, worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Loopback,
    /// A bridge with no hardware behind it, as for containers and virtual machines.
    LocalBridge,
    /// A tunnel, or one end of a pair.
    Virtual,
    /// A device, something stacked on one, or a name that only a fabric's own driver knows.
    Real,
}

pub struct Device {
    pub kind: Kind,
    pub megabits: Option<u64>,
    /// Whether it drops packets whose answers would leave by another interface.
    pub checks_return_path: bool,
}

pub fn describe(name: &str) -> Device {
    let read = |path: PathBuf| fs::read_to_string(path).ok()?.trim().parse::<u64>().ok();
    // An alias such as eth0:1 is its device.
    let name = name.split(':').next().unwrap_or(name);
    let folder = Path::new("/sys/class/net").join(name);
    let kind = if name == "lo" {
        Kind::Loopback
    } else if name.is_empty() || !folder.exists() || has_hardware(&folder, DEEPEST_STACK) {
        Kind::Real
    } else if folder.join("bridge").exists() {
        Kind::LocalBridge
    } else {
        Kind::Virtual
    };
    let filter = |name| read(Path::new("/proc/sys/net/ipv4/conf").join(name).join("rp_filter"));
    Device {
        kind,
        megabits: read(folder.join("speed")),
        checks_return_path: filter("all").max(filter(name)) == Some(1),
    }
}

fn has_hardware(folder: &Path, depth: u32) -> bool {
    let mut entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.any(|entry| match entry.file_name().to_str() {
        Some("device") => true,
        Some(name) => name.starts_with("lower_") && depth > 0 && has_hardware(&entry.path(), depth - 1),
        None => false,
    })
}
