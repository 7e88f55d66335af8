//! The formats that runners report in. Each parser takes text that the code under test may have written.

pub mod ava;
pub mod go;
pub mod junit;
pub mod libtest;
pub mod lines;

/// Part of the message of every planted test's failure.
pub const PLANTED: &str = "planted by invigil";
