//! A user's buffer as the bytes that the file holds: all at once, or converted a chunk at a time.
#![forbid(unsafe_code)]

use std::ops::Range;
use std::rc::Rc;

use super::representation::LARGEST_ELEMENT;
use super::{Direction, Representation};
use crate::datatype::{Buffer, Converter, Datatype, Measure, Scratch};
use crate::sys::Span;
use crate::{Error, Result, error};

/// Bounds the memory that conversion takes, and is still several rounds of two-phase I/O.
const CHUNK_BYTES: u64 = 4 << 20;
const _: () = assert!(LARGEST_ELEMENT as u64 <= CHUNK_BYTES);

/// Has the program convert a range of its buffer's basic elements to or from the bytes of a file. It is called under
/// the global lock, and with no lock on the file.
pub type Convert = Box<dyn Fn(Range<u64>, Span<'_>) -> Result>;

/// What a program reads or writes.
pub struct Data {
    pub buffer: Buffer,
    pub datatype: Rc<Datatype>,
    /// For a registered representation. Without it, the bytes move as they are in memory.
    pub convert: Option<Convert>,
}

enum Conversion {
    None,
    External32(Converter),
    Program(ByProgram),
}

struct ByProgram {
    convert: Convert,
    in_memory: Rc<Datatype>,
    in_file: Rc<Datatype>,
    /// The file's bytes that have been converted.
    done: u64,
}

impl ByProgram {
    /// Converts the next elements that lie wholly in `packed`, and says how many of its bytes they take.
    fn run(&mut self, packed: Span<'_>) -> Result<usize> {
        let start = self.done;
        loop {
            let limit = (start + packed.len() as u64).min(self.done + CHUNK_BYTES);
            let [from, to] =
                [self.done, limit].map(|bytes| self.in_file.whole_elements(bytes, Measure::Bytes));
            let (at, len) = ((self.done - start) as usize, to.get(Measure::Bytes) - self.done);
            if len == 0 {
                return Ok(at);
            }
            (self.convert)(
                from.get(Measure::Elements)..to.get(Measure::Elements),
                packed.part(at, len as usize),
            )?;
            self.done += len;
        }
    }

    fn native_bytes(&self) -> u64 {
        let elements = self.in_file.whole_elements(self.done, Measure::Bytes).get(Measure::Elements);
        self.in_memory.whole_elements(elements, Measure::Elements).get(Measure::Bytes)
    }
}

/// Unless it [calls the program](Self::calls_program), only making and dropping it touch reference counts, so the rest
/// may run without the global lock.
pub(super) struct Chunks {
    direction: Direction,
    /// The part of the view's stream that is still to be moved.
    left: Range<u64>,
    /// The user's buffer, or the current chunk of the stage.
    current: Buffer,
    conversion: Conversion,
    stage: Option<Scratch>,
    native_bytes: u64,
    failure: Option<Error>,
}

impl Chunks {
    /// A transfer at the start of the view. An `atomic` one that the program converts is a single chunk, as its range
    /// must not stay locked while the program runs.
    pub fn new(
        direction: Direction,
        representation: &Representation,
        data: Data,
        atomic: bool,
    ) -> Result<Self> {
        let Data { buffer, datatype, convert } = data;
        let count = buffer.len() as u64 / datatype.size().max(1);
        let (conversion, len, most) = match (representation, convert) {
            (Representation::External32, _) => {
                let len = count * datatype.external_size();
                (Conversion::External32(Converter::new(buffer, datatype)), len, CHUNK_BYTES)
            }
            (_, Some(convert)) if count > 0 => {
                let in_file = representation.in_file(&datatype)?;
                let len = count.saturating_mul(in_file.size());
                let by_program = ByProgram { convert, in_memory: datatype, in_file, done: 0 };
                (Conversion::Program(by_program), len, if atomic { len } else { CHUNK_BYTES })
            }
            _ => return Ok(Self::unconverted(direction, buffer)),
        };
        let room = most.min(len);
        let stage = usize::try_from(room).ok().and_then(Scratch::try_new);
        let stage = Some(stage.ok_or_else(|| error!(NoMem, "no memory to convert {room} bytes in"))?);
        Ok(Self { left: 0..len, conversion, stage, ..Self::unconverted(direction, Buffer::EMPTY) })
    }

    pub fn unconverted(direction: Direction, buffer: Buffer) -> Self {
        let (left, conversion) = (0..buffer.len() as u64, Conversion::None);
        Self { direction, left, current: buffer, conversion, stage: None, native_bytes: 0, failure: None }
    }

    /// Moves the transfer to another range of the same length, before it begins.
    pub fn place(&mut self, range: Range<u64>) {
        self.left = range;
    }

    pub fn calls_program(&self) -> bool {
        matches!(self.conversion, Conversion::Program(_))
    }

    /// The part of the stream that is still to be moved.
    pub fn left(&self) -> Range<u64> {
        self.left.clone()
    }

    /// Readies the next chunk, which is empty after the last, and returns its range of the stream.
    pub fn begin(&mut self) -> Range<u64> {
        let Some(stage) = self.stage.clone() else { return self.left() };
        let mut len = (stage.span().len() as u64).min(self.left.end - self.left.start) as usize;
        if self.direction == Direction::Write {
            len = self.convert(stage.span().part(0, len));
        }
        self.current = stage.part(0, len);
        self.left.start..self.left.start + len as u64
    }

    /// Returns how much of `packed` it has filled or used. A failure ends the transfer.
    fn convert(&mut self, packed: Span<'_>) -> usize {
        match &mut self.conversion {
            Conversion::None => packed.len(),
            Conversion::External32(converter) if self.direction == Direction::Read => {
                converter.decode(packed)
            }
            Conversion::External32(converter) => converter.encode(packed),
            Conversion::Program(by_program) => by_program.run(packed).unwrap_or_else(|error| {
                (self.failure, self.left.end) = (Some(error), self.left.start);
                0
            }),
        }
    }

    pub fn data(&self) -> &Buffer {
        &self.current
    }

    /// Records that `moved` bytes of the chunk were transferred. Fewer than all end the transfer.
    pub fn end(&mut self, chunk: &Range<u64>, moved: usize) {
        let mut consumed = moved;
        if let Some(stage) = self.stage.clone().filter(|_| self.direction == Direction::Read) {
            // An element that the chunk cuts in two is read again with the next.
            consumed = self.convert(stage.span().part(0, moved));
        }
        self.native_bytes = match &self.conversion {
            Conversion::None => self.native_bytes + moved as u64,
            Conversion::External32(converter) => converter.position() as u64,
            Conversion::Program(by_program) => by_program.native_bytes(),
        };
        let short = (moved as u64) < chunk.end - chunk.start;
        self.left.start = if short { self.left.end } else { self.left.start + consumed as u64 };
    }

    /// How much of the user's buffer has been transferred.
    pub fn outcome(&self) -> Result<u64> {
        self.failure.clone().map_or(Ok(self.native_bytes), Err)
    }
}
