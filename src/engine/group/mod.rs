//! Ordered sets of processes.
#![forbid(unsafe_code)]

/// A process of the job, named by its rank in `MPI_COMM_WORLD`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Process(pub u32);

impl Process {
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}
