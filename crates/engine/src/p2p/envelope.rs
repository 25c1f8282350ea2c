//! What messages are matched by, and what a receive reports.

/// A message space. No two communicators of a job ever share one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Context(pub u64);

/// A message's label or, with wildcards, a receive's pattern.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Envelope {
    pub context: Context,
    /// The sender's rank in its communicator.
    pub source: u32,
    pub tag: u32,
}

/// Which fields of a pattern are wildcards.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Wildcards(pub usize);

impl Wildcards {
    pub const ALL: [Self; 4] = [Self(0), Self(1), Self(2), Self(3)];
}

impl Envelope {
    pub const ANY: u32 = u32::MAX;

    #[inline(always)]
    pub fn accepts(&self, message: &Envelope) -> bool {
        self.context == message.context
            && (self.source == message.source || self.source == Self::ANY)
            && (self.tag == message.tag || self.tag == Self::ANY)
    }

    pub(super) fn wildcards(&self) -> Wildcards {
        Wildcards(usize::from(self.source == Self::ANY) | usize::from(self.tag == Self::ANY) << 1)
    }

    /// The one pattern with these wildcards that accepts this message.
    pub(super) fn with(mut self, wildcards: Wildcards) -> Self {
        if wildcards.0 & 1 != 0 {
            self.source = Self::ANY;
        }
        if wildcards.0 & 2 != 0 {
            self.tag = Self::ANY;
        }
        self
    }
}

/// How an operation ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Status {
    /// A rank, [`Envelope::ANY`], [`Status::NO_PROCESS`] or [`Status::NEVER_MATCHED`].
    pub source: u32,
    /// A tag or [`Envelope::ANY`].
    pub tag: u32,
    /// The bytes that were delivered.
    pub bytes: u64,
    /// The bytes that did not fit the buffer.
    pub excess: u64,
}

impl Status {
    pub const NO_PROCESS: u32 = u32::MAX - 1;
    pub const NEVER_MATCHED: u32 = u32::MAX - 2;

    /// The standard's empty status.
    pub const EMPTY: Self = Self { source: Envelope::ANY, tag: Envelope::ANY, bytes: 0, excess: 0 };

    /// What a receive from `MPI_PROC_NULL` reports.
    pub const FROM_NO_PROCESS: Self = Self { source: Self::NO_PROCESS, ..Self::EMPTY };

    pub const CANCELLED: Self = Self { source: Self::NEVER_MATCHED, ..Self::EMPTY };

    /// A message of `len` bytes, received into `room` bytes.
    #[inline(always)]
    pub fn of(message: &Envelope, len: u64, room: u64) -> Self {
        let bytes = len.min(room);
        Self { source: message.source, tag: message.tag, bytes, excess: len - bytes }
    }

    #[inline(always)]
    pub fn is_cancelled(&self) -> bool {
        self.source == Self::NEVER_MATCHED
    }

    #[inline(always)]
    pub fn check_whole(&self) -> crate::Result {
        #[cold]
        #[inline(never)]
        fn truncated(source: u32, len: u64, room: u64) -> crate::Error {
            crate::error!(
                Truncate,
                "the message from rank {source} has {len} bytes, but the receive buffer holds {room}"
            )
        }
        if self.excess == 0 {
            Ok(())
        } else {
            Err(truncated(self.source, self.bytes + self.excess, self.bytes))
        }
    }
}
