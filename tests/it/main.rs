//! The real binary, on the real kernel, with real git and real test runners.

mod run;
mod support;
