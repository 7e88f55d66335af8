//! The real binary, on the real kernel, with real git and real test runners.

mod bench;
mod bench_resume;
mod bench_tokens;
mod budget;
mod cgroups;
mod check;
mod checkouts;
mod containment;
mod crashes;
mod exec;
mod gateway;
mod hosts;
mod languages;
mod limits;
mod machines;
mod modes;
mod orchestrator;
mod presets;
mod records;
mod refusals;
mod run;
mod runners;
mod suites;
mod support;
mod tampering;
mod terminal;
