//! Thin layers over the kernel and raw memory. Most of the engine's `unsafe` lives here.

mod address;

pub use address::Address;
