//! CHARACTER arguments: padded with blanks, with their lengths passed after all other arguments.

use std::ffi::{CString, c_char, c_int};
use std::ptr::{null_mut, slice_from_raw_parts_mut};

use super::number::Int;
use super::returned::Returned;
use super::sentinel::is_argv_null;
use crate::abi;

/// Room for any string that a C function returns without being told the size of the buffer.
const LONGEST_OUTPUT: usize = {
    let (version, port) = (abi::MPI_MAX_LIBRARY_VERSION_STRING, abi::MPI_MAX_PORT_NAME);
    (if version > port { version } else { port }) as usize
};

/// A string's hidden length.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Length(usize);

impl Length {
    /// Only the low half counts, since older compilers and Open MPI's `mpi_f08` library pass an `int`.
    pub fn get(self) -> c_int {
        (self.0 as c_int).max(0)
    }
}

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Characters(*mut u8);

impl Characters {
    fn slice(self, length: Length) -> *mut [u8] {
        let start = if length.get() == 0 { std::ptr::dangling_mut() } else { self.0 };
        slice_from_raw_parts_mut(start, length.get() as usize)
    }

    pub fn without_trailing_blanks(self, length: Length) -> CString {
        // SAFETY: the caller passed this many characters.
        let text = unsafe { &*self.slice(length) };
        let text = text.split(|&byte| byte == 0).next().unwrap_or_default();
        let end = text.iter().rposition(|&byte| byte != b' ').map_or(0, |last| last + 1);
        CString::new(&text[..end]).unwrap_or_default()
    }

    pub fn trimmed(self, length: Length) -> CString {
        let mut text = self.without_trailing_blanks(length).into_bytes();
        text.drain(..text.iter().take_while(|&&byte| byte == b' ').count());
        CString::new(text).unwrap_or_default()
    }

    /// An output, cut or padded to fit. It stays as it is if the call writes no string.
    pub fn output(self, length: Length) -> Returned<Vec<u8>, impl FnMut(&Vec<u8>)> {
        // It holds a terminator only once the C function has written a string.
        let room = vec![b' '; LONGEST_OUTPUT.max(length.get() as usize) + 1];
        Returned::new(room, move |room| {
            let Some(end) = room.iter().position(|&byte| byte == 0) else { return };
            // SAFETY: the caller passed a variable of this many characters.
            let text = unsafe { &mut *self.slice(length) };
            let (written, padding) = text.split_at_mut(end.min(text.len()));
            written.copy_from_slice(&room[..written.len()]);
            padding.fill(b' ');
        })
    }
}

/// Lists of words, as C's `char ***`.
pub struct WordLists {
    _words: Vec<Vec<CString>>,
    _lists: Vec<Vec<*mut c_char>>,
    starts: Vec<*mut *mut c_char>,
}

impl WordLists {
    fn new(words: Vec<Vec<CString>>) -> Self {
        let list = |words: &Vec<CString>| {
            Vec::from_iter(words.iter().map(|it| it.as_ptr().cast_mut()).chain([null_mut()]))
        };
        let mut lists = Vec::from_iter(words.iter().map(list));
        Self {
            starts: lists.iter_mut().map(|list| list.as_mut_ptr()).collect(),
            _lists: lists,
            _words: words,
        }
    }

    pub fn first(&self) -> *mut *mut c_char {
        self.starts.first().copied().unwrap_or_default()
    }

    pub fn all(&mut self) -> *mut *mut *mut c_char {
        if self.starts.is_empty() { null_mut() } else { self.starts.as_mut_ptr() }
    }
}

impl Characters {
    fn element(self, length: Length, index: usize) -> CString {
        Self(self.0.wrapping_add(index * length.get() as usize)).trimmed(length)
    }

    pub fn commands(self, length: Length, count: usize) -> WordLists {
        WordLists::new(vec![(0..count).map(|index| self.element(length, index)).collect()])
    }

    /// Each row of an array with `count` rows, up to its first blank element.
    pub fn arguments(self, length: Length, count: usize) -> WordLists {
        let row = |row| {
            (0..)
                .map(|column| self.element(length, row + column * count))
                .take_while(|it| !it.is_empty())
                .collect()
        };
        WordLists::new((0..if is_argv_null(self.0) { 0 } else { count }).map(row).collect())
    }
}

impl Int {
    /// The size of a string, in and out, which in C counts the terminator unless it is zero.
    pub fn with_terminator(self, length: Length) -> Returned<[c_int; 1], impl FnMut(&[c_int; 1])> {
        let size = self.get().min(length.get());
        let give_back = move |&[size]: &[c_int; 1]| self.set(size - c_int::from(size > 0));
        Returned::new([size.saturating_add((size > 0).into())], give_back)
    }
}
