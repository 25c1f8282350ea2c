//! The parsers.
