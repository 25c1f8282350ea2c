//! A rank's record, in 64-bit words: what the recorder writes and `mpiexec` reads.
//!
//! ```text
//!   | Header | rows, each a word of kind and length and then its fields | Samples | Events |
//! ```
//!
//! In a spool each part has room to grow; [`read`] leaves that out. A row is named by its position, which is never 0.
//! A *count* is a reading of the rank's [`crate::sys::clock::Counter`], and a *time* is nanoseconds on rank 0's clock.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

/// Declares a view of some words, of which the recorder has `Cell<u64>` and a reader `u64`.
macro_rules! words {
    ($($(#[$meta:meta])* $name:ident { $($(#[$field_meta:meta])* $field:ident,)* })*) => {$(
        $(#[$meta])*
        pub struct $name<'a, W = u64>(pub &'a [W; [$(stringify!($field)),*].len()]);

        impl $name<'_> {
            pub const WORDS: usize = [$(stringify!($field)),*].len();

            /// Where a field is among the words.
            pub fn position(field: impl for<'a> Fn($name<'a, usize>) -> &'a usize) -> usize {
                *field($name(&std::array::from_fn(|position| position)))
            }
        }

        impl<W> Clone for $name<'_, W> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<W> Copy for $name<'_, W> {}

        impl<'a, W> $name<'a, W> {
            /// The view of the first of `words`, if there are enough.
            #[inline(always)]
            pub fn at(words: &'a [W]) -> Option<Self> {
                words.first_chunk().map(Self)
            }

            words!(@fields 0; $($(#[$field_meta])* $field,)*);
        }
    )*};
    (@fields $position:expr;) => {};
    (@fields $position:expr; $(#[$meta:meta])* $field:ident, $($rest:tt)*) => {
        $(#[$meta])*
        #[inline(always)]
        pub fn $field(self) -> &'a W {
            &self.0[$position]
        }

        words!(@fields $position + 1; $($rest)*);
    };
}

words! {
    Header {
        rank,
        size,
        host,
        /// Those that the host's ranks may use together.
        cores,
        row_words,
        row_room,
        sample_words,
        sample_room,
        event_words,
        event_room,
        /// Added to the host's clock, with wrapping, it gives a time.
        offset,
        /// Two moments, from which counts are turned into times.
        first_count,
        first_time,
        last_count,
        last_time,
        /// When recording stopped in `MPI_Finalize`, or 0.
        stop_time,
        /// When the collector saw the rank end, or 0.
        exit_time,
        /// In one rank of a host, the collector notes the CPU that has idled most, and for how many thousandths.
        idlest_cpu,
        idle_share,
        /// Not 0 once the rank has left MPI in good order.
        has_left,
        /// There is a sample for each multiple of 2 to this power.
        interval_power,
        /// The counts for which some thread has been in MPI, and since when one is, or 0.
        inside,
        inside_since,
        /// The CPU time of all threads.
        process_cpu,
        /// The unexpected queue at its longest, the site at which it was, and the last sender, if known.
        longest_queue,
        queue_site,
        queue_sender,
        file_bytes_read,
        file_bytes_written,
        /// When the first event found no room, or 0.
        trace_full_count,
    }

    /// A row: the calls of one function from one place. The name, a space and the encoded place follow as text.
    Site {
        calls,
        counts,
        bytes,
        tiny_sent,
        tiny_received,
        vain_polls,
    }

    /// A row: the traffic with one rank.
    Peer {
        rank,
        messages,
        message_bytes,
        collective_bytes,
        put_bytes,
        got_bytes,
    }

    /// A row: the ranks of a communicator. Runs of them follow, each a first rank, a wrapping stride and a length.
    Group {
        /// The collectives begun so far.
        sequence,
        bytes_to_each,
    }

    /// What a thread has done from one time to another. A thread's own row has the same form, for what it does now;
    /// there, `start` is a count.
    Sample {
        start,
        end,
        thread,
        /// A [`State`].
        state,
        /// The call that the thread is in, or has last left.
        site,
        /// Where the awaited request was started, or 0.
        origin,
        /// The awaited rank or, in a collective, the only source; [`crate::sys::tap::ANY`] if there is none.
        peer,
        /// The thread's last collective.
        group,
        sequence,
        /// [`LockName`]s, or 0.
        wanted_lock,
        held_lock,
        /// [`POLLING`] and [`SLEPT`].
        flags,
        /// The thousandths of the time for which the thread was not running.
        off_cpu,
        cpu,
    }

    /// A step of the timeline. Messages come before the call that they belong to.
    Event {
        /// An [`EventKind`], and the thread above it.
        kind,
        /// A call's site, a message's peer or a phase's level.
        subject,
        /// A call's or a phase's first count, or a number that only the message's two ends share.
        first,
        /// A call's last count, or a message's bytes.
        second,
    }
}

/// A test or probe has found nothing, or the program is between two such.
pub const POLLING: u64 = 1;
/// The thread has left the processor of its own accord.
pub const SLEPT: u64 = 2;

/// A message of up to this many bytes costs about as much as an empty one.
pub const TINY: u64 = 128;

/// Sizes are counted by their number of bits, up to this many less one.
pub const SIZE_CLASSES: usize = 42;

macro_rules! numbered {
    ($($(#[$meta:meta])* $name:ident { $($(#[$variant_meta:meta])* $variant:ident,)* })*) => {$(
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name { $($(#[$variant_meta])* $variant,)* }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// From the low byte of a word.
            #[inline(always)]
            pub fn of(word: u64) -> Option<Self> {
                Self::ALL.get(word as u8 as usize).copied()
            }
        }
    )*};
}

numbered! {
    RowKind {
        Site,
        Peer,
        Group,
        Thread,
        /// [`SIZE_CLASSES`] counts for each [`Traffic`].
        Sizes,
        /// Takes what belongs in a row that has found no room.
        Spare,
    }

    Traffic {
        PointToPoint,
        Collective,
        OneSided,
        File,
    }

    State {
        Computing,
        /// In a call that has not said what it waits for.
        InCall,
        /// In a call that moves a matched message.
        Moving,
        AwaitingSender,
        AwaitingReceiver,
        InCollective,
        AwaitingLock,
    }

    EventKind {
        Call,
        Send,
        Receive,
        Phase,
    }
}

/// The bits below the length in a row's first word, and below the thread in an event's.
pub const KIND_BITS: u32 = 8;

/// A window's lock in one word, which is never 0.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct LockName(pub u64);

impl LockName {
    const EXCLUSIVE: u64 = 1 << 32;

    pub(super) fn of(lock: crate::sys::tap::Lock) -> Self {
        let window = (lock.window.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 33 | 1) << 33;
        Self(window | if lock.is_exclusive { Self::EXCLUSIVE } else { 0 } | u64::from(lock.target))
    }

    /// [`crate::sys::tap::ANY`] stands for all.
    pub fn target(self) -> u32 {
        self.0 as u32
    }

    pub fn excludes(self, other: Self) -> bool {
        let targets = [self.target(), other.target()];
        (self.0 ^ other.0) >> 33 == 0
            && (self.0 | other.0) & Self::EXCLUSIVE != 0
            && (targets[0] == targets[1] || targets.contains(&crate::sys::tap::ANY))
    }
}

/// The used parts of a spool.
pub fn read(spool: &File) -> io::Result<Vec<u64>> {
    let (mut words, limit) = (Vec::new(), spool.metadata()?.len() / 8);
    let append = |words: &mut Vec<u64>, start: u64, len: u64| {
        let mut bytes = vec![0; 8 * len.min(limit) as usize];
        spool.read_exact_at(&mut bytes, start.saturating_mul(8))?;
        words.extend(bytes.as_chunks().0.iter().copied().map(u64::from_ne_bytes));
        io::Result::Ok(())
    };
    let mut start = Header::WORDS as u64;
    append(&mut words, 0, start)?;
    let header = Header::at(&words).ok_or(io::ErrorKind::UnexpectedEof)?;
    let parts = [
        (*header.row_words(), *header.row_room()),
        (*header.sample_words(), *header.sample_room()),
        (*header.event_words(), *header.event_room()),
    ];
    for (used, room) in parts {
        append(&mut words, start, used)?;
        start = start.saturating_add(room);
    }
    Ok(words)
}
