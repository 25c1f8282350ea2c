//! Thin layers over the kernel and raw memory.

mod address;
pub mod backtrace;
mod biased;
pub mod bulk;
pub mod cache;
pub mod call;
pub mod clock;
pub mod descriptor;
pub mod library;
pub mod lock;
pub mod malloc;
pub mod mapping;
pub mod mutex;
pub mod numa;
pub mod pages;
pub mod range_tree;
pub mod remote;
pub mod sanitizer;
pub mod settings;
pub mod signals;
pub mod slab;
mod span;
mod staging;
pub mod streams;
pub mod sync;
pub mod threads;
pub mod topology;

pub use address::Address;
pub use span::{Pod, Span};
pub use staging::Staging;
