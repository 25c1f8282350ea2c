//! Datatypes.

mod primitive;
mod scalar;

pub use primitive::{Form, Primitive};
pub use scalar::Scalar;
