//! The program's call, in a word.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::Place;
use crate::sys::{call_site, python};

/// An address in the call instruction, or [`IN_SCRIPT`] and a position in [`ScriptLines`]. The default is unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Site(u64);

const IN_SCRIPT: u64 = 1 << 63;

struct ScriptLines {
    frames: Vec<python::Frame>,
    positions: BTreeMap<python::Frame, usize>,
}

fn script_lines() -> MutexGuard<'static, ScriptLines> {
    static ALL: Mutex<ScriptLines> =
        Mutex::new(ScriptLines { frames: Vec::new(), positions: BTreeMap::new() });
    ALL.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Site {
    /// The innermost call that the program has made on this thread. The caller must not hold the global lock, since
    /// under Python this takes the interpreter's.
    #[inline]
    pub fn here() -> Self {
        let in_script = if python::is_present() { Self::in_script() } else { None };
        in_script.unwrap_or_else(|| Self(call_site::find() as u64))
    }

    #[cold]
    fn in_script() -> Option<Self> {
        let frame = script_frame()?;
        let ScriptLines { frames, positions } = &mut *script_lines();
        let position = positions.entry(frame).or_insert_with_key(|frame| {
            frames.push(frame.clone());
            frames.len() - 1
        });
        Some(Self(IN_SCRIPT | *position as u64))
    }

    pub fn to_bits(self) -> u64 {
        self.0
    }

    pub fn from_bits(bits: u64) -> Self {
        Self(bits)
    }

    pub fn place(self) -> Place {
        match self.0 & IN_SCRIPT {
            0 => Place::of_code(self.0 as usize),
            _ => {
                let frame = script_lines().frames.get((self.0 ^ IN_SCRIPT) as usize).cloned();
                frame.map_or(Place::Unknown, Place::Script)
            }
        }
    }
}

/// The innermost frame in a file of the user's own. If the whole program is installed, the innermost outside mpi4py.
pub(super) fn script_frame() -> Option<python::Frame> {
    let mut chosen = None;
    python::frames(|frame| {
        let has = |parts: &[&str]| parts.iter().any(|part| frame.file.contains(part));
        let is_own = frame.file.ends_with(".py") && !has(&["/lib/python3", "/lib64/python3", "-packages/"]);
        if is_own || chosen.is_none() && !has(&["/mpi4py/", "<frozen "]) {
            chosen = Some(frame);
        }
        is_own
    });
    chosen
}
