//! The real binary, on the real kernel, with real git and real test runners.

mod cgroups;
mod check;
mod checkouts;
mod containment;
mod crashes;
mod exec;
mod limits;
mod machines;
mod modes;
mod records;
mod refusals;
mod run;
mod suites;
mod support;
mod tampering;
