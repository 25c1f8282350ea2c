//! Where on the machine a process runs.
#![forbid(unsafe_code)]

/// The numbers of a socket, a NUMA node and a last-level cache.
#[derive(Clone, Copy, Default)]
pub struct Location(pub [u32; Self::LEVELS]);

impl Location {
    pub const LEVELS: usize = 3;

    pub fn outermost(&self, levels: usize) -> &[u32] {
        &self.0[..levels]
    }
}
