//! The memory file that holds a rank's record. Only pages that are written take memory.

use std::cell::Cell;
use std::fs::File;
use std::io;

use super::Options;
use super::layout::{Event, Header, KIND_BITS, RowKind, Sample};
use crate::boot::Job;
use crate::sys::mapping;

pub type Word = Cell<u64>;

/// Enough for some 50,000 call sites, beside a row for each peer.
const ROW_WORDS: usize = 1 << 20;
const ROW_WORDS_PER_RANK: usize = 16;

/// At least half of a rank's samples are in use, which gives a share of the run to about 1%. Large jobs get fewer.
const MOST_SAMPLES: usize = 8192;
const FEWEST_SAMPLES: usize = 512;
const SAMPLES_PER_JOB: usize = 1 << 20;

/// No less than an event takes in the trace's file, but for very long names.
const BYTES_PER_EVENT: u64 = 112;

pub struct Spool {
    pub file: File,
    header: &'static [Word],
    rows: &'static [Word],
    pub samples: &'static [Word],
    pub events: &'static [Word],
}

impl Spool {
    pub fn new(job: &Job, options: &Options) -> io::Result<Self> {
        let size = job.size();
        let row_room = ROW_WORDS + ROW_WORDS_PER_RANK * size;
        let sample_room = (SAMPLES_PER_JOB / size).clamp(FEWEST_SAMPLES, MOST_SAMPLES) * Sample::WORDS;
        let events = (options.trace_limit / size as u64 / BYTES_PER_EVENT).max(1);
        let events = events.min(mapping::address_space() / 8 / BYTES_PER_EVENT).min(u32::MAX.into());
        let event_room = if options.trace.is_some() { events as usize * Event::WORDS } else { 0 };
        let (file, words) = mapping::words_in_file(Header::WORDS + row_room + sample_room + event_room)?;
        let (header, words) = words.split_at(Header::WORDS);
        let (rows, words) = words.split_at(row_room);
        let (samples, events) = words.split_at(sample_room);
        let spool = Self { file, header, rows, samples, events };
        let header = spool.header();
        for (field, value) in [
            (header.rank(), job.rank.index()),
            (header.size(), size),
            (header.host(), job.host_of(job.rank) as usize),
            (header.cores(), job.cores),
            (header.row_room(), row_room),
            (header.sample_room(), sample_room),
            (header.event_room(), event_room),
        ] {
            field.set(value as u64);
        }
        Ok(spool)
    }

    pub fn header(&self) -> Header<'static, Word> {
        Header::at(self.header).expect("it was cut to size")
    }

    /// Adds a row of `zeros` and then `tail`, and returns its name and its words; `None` if there is no room.
    pub fn add_row(&self, kind: RowKind, zeros: usize, tail: &[u64]) -> Option<(u32, &'static [Word])> {
        let (used, len) = (self.header().row_words(), zeros + tail.len());
        let start = used.get() as usize + 1;
        let row = self.rows.get(start..start + len)?;
        self.rows[start - 1].set((len as u64) << KIND_BITS | kind as u64);
        row[zeros..].iter().zip(tail).for_each(|(word, &value)| word.set(value));
        used.set((start + len) as u64);
        Some((start as u32, row))
    }

    /// The words from the start of a row on.
    #[inline(always)]
    pub fn row(&self, name: u32) -> &'static [Word] {
        &self.rows[name as usize..]
    }
}

#[inline(always)]
pub fn add(word: &Word, amount: u64) {
    word.set(word.get().wrapping_add(amount));
}
