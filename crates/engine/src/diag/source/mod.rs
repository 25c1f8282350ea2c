//! Where in the program a rank has called MPI.
//!
//! | Form | Holds | Is good for |
//! |---|---|---|
//! | [`Site`] | A word | Noting at every call. It means something only in its own process |
//! | [`Place`] | A file and an offset, or a script and a line | Sending to another process, also inside a text |
//! | [`Source`] | A line and a function | Printing |
//!
//! Only the process that prints a report goes from the second to the third, and `mpiexec` reads the debug information
//! for it, so none of that code or memory is in a rank.

mod marker;
mod place;
pub mod reader;
mod resolve;
mod site;

pub use marker::{caller, in_words};
pub use place::Place;
pub use resolve::{Source, resolve};
pub use site::Site;
