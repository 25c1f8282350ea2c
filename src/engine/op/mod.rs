//! Reductions.

mod builtin;

pub use builtin::Builtin;
